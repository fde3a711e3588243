package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/runners"
)

// permit judges what a vendor CLI wants to do with a tool of its own, as if it were a call of
// rota's. A result that is no error allows it.
func (g *gate) permit(ctx context.Context, p runners.Permission, j *journal) (runners.ToolResult, error) {
	t, action, err := g.equivalentTool(ctx, p)
	if err == nil && t.Effect != tool.Reads && g.Approval == approval.ReadOnly {
		err = errReadOnly
	}
	if err != nil || t.Effect == tool.Reads {
		return g.result("", err), ctx.Err()
	}
	j.entry.Approval, err = g.approve(ctx, t, action)
	if _, refused := errors.AsType[denial](err); err != nil && !refused {
		return runners.ToolResult{}, err
	}
	if err := g.Floor.Check(ctx); err != nil {
		return runners.ToolResult{}, err
	}
	result := g.result("", err)
	return result, j.finish(ctx, result)
}

// equivalentTool returns the tool and action of rota's that a permission amounts to.
func (g *gate) equivalentTool(ctx context.Context, p runners.Permission) (tool.Tool, tool.Action, error) {
	like := func(name string, effect tool.Effect) tool.Tool {
		return tool.Tool{Spec: runners.ToolSpec{Name: name}, Effect: effect}
	}
	switch {
	case p.Access == runners.AccessShell && p.Command != "":
		shell := g.Toolset.Shell
		arguments, _ := json.Marshal(map[string]string{"command": p.Command})
		action, err := shell.Prepare(ctx, g.caller(), string(arguments))
		return shell, action, err
	case p.Access == runners.AccessRead:
		action, err := g.throughFirewall(p)
		return like(p.Tool, tool.Reads), action, err
	case p.Access == runners.AccessEdit && len(p.Paths) > 0:
		action, err := g.throughFirewall(p)
		return like("edit_file", tool.Edits), action, err
	}
	// The name must be one word, as patterns require. A pattern for one of rota's tools must not cover a vendor's
	// tool of the same name.
	name := strings.Join(strings.Fields(cmp.Or(p.Tool, "tool")), "_")
	if name == g.Toolset.Shell.Spec.Name || name == "edit_file" {
		name = "vendor_" + name
	}
	return like(name, tool.Acts), tool.Action{Preview: cmp.Or(p.Preview, p.Tool)}, nil
}

func (g *gate) throughFirewall(p runners.Permission) (tool.Action, error) {
	view, err := g.Toolset.Workspace.View()
	if err != nil {
		return tool.Action{}, err
	}
	admit := view.ForWriting
	if p.Access == runners.AccessRead {
		admit = view.ForReading
	}
	var action tool.Action
	for _, path := range p.Paths {
		target, err := admit(path)
		if err != nil {
			return tool.Action{}, err
		}
		action.Subjects = append(action.Subjects, target.Path)
		action.NeedsPerson = cmp.Or(action.NeedsPerson, target.NeedsPerson)
	}
	action.Preview = fmt.Sprintf("%s\n%s", strings.Join(action.Subjects, ", "), p.Preview)
	return action, nil
}
