package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/tools/shell"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
	"github.com/rota-agents/rota/runners"
)

// permit judges what a vendor CLI wants to do with a tool of its own, as if it were a call of
// rota's. A result that is no error allows it.
func (g *gate) permit(ctx context.Context, p runners.Permission, j *journal) (runners.ToolResult, error) {
	t, action, err := g.equivalentTool(ctx, p)
	if p.Tool != t.Spec.Name {
		t.VendorName = p.Tool
	}
	action.NeedsPerson = cmp.Or(action.NeedsPerson, p.NeedsPerson)
	if err == nil && t.Effect != tool.Reads && g.Approval == approval.ReadOnly {
		err = errReadOnly
	}
	if err != nil {
		g.noteDenied(t, tool.Action{Paths: p.Paths, Preview: cmp.Or(p.Command, p.Preview)}, err)
	}
	if err != nil || (t.Effect == tool.Reads && action.NeedsPerson == "") {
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
		action, err := g.prepareCommand(ctx, p)
		return g.Toolset.Shell, action, err
	case p.Access == runners.AccessRead && (p.Routine || p.Search != nil):
		effect, err := g.withoutSecrets(ctx, p)
		return like(vendorName(p), effect), tool.Action{Preview: cmp.Or(p.Preview, strings.Join(p.Paths, ", "))}, err
	case p.Access == runners.AccessRead:
		action, err := g.throughFirewall(p)
		return like(vendorName(p), tool.Reads), action, err
	case p.Access == runners.AccessEdit && len(p.Paths) > 0:
		action, err := g.throughFirewall(p)
		return like("edit_file", tool.Edits), action, err
	}
	return like(vendorName(p), tool.Acts), tool.Action{Preview: cmp.Or(p.Preview, p.Tool)}, nil
}

// prepareCommand judges a command from the root if its folder is unknown, or is none of the workspace's.
func (g *gate) prepareCommand(ctx context.Context, p runners.Permission) (tool.Action, error) {
	root := g.Toolset.Workspace.Root()
	dir := paths.Real(root, p.Dir)
	caller := g.caller()
	caller.FolderUnknown = p.Dir == "" || !paths.Within(dir, root) || !paths.IsDir(dir)
	if caller.FolderUnknown {
		dir = ""
	}
	return g.Toolset.Shell.Prepare(ctx, caller, shell.Arguments(p.Command, dir))
}

// vendorName is one word, as patterns require. A pattern for one of rota's tools must not cover a vendor's
// tool of the same name.
func vendorName(p runners.Permission) string {
	name := strings.Join(strings.Fields(cmp.Or(p.Tool, "tool")), "_")
	if name == shell.Name || name == "edit_file" {
		return "vendor_" + name
	}
	return name
}

// withoutSecrets refuses a read or a search that would show a secret. A search outside the workspace that the
// CLI itself would ask about is left to the approval mode.
func (g *gate) withoutSecrets(ctx context.Context, p runners.Permission) (tool.Effect, error) {
	view, err := g.Toolset.Workspace.View()
	if err != nil {
		return tool.Reads, err
	}
	if p.Search == nil {
		for _, path := range p.Paths {
			if err := view.CheckSecret(path); err != nil {
				return tool.Reads, err
			}
		}
		return tool.Reads, nil
	}
	err = view.CheckSearch(ctx, firewall.Search{
		Paths: p.Paths, Pattern: p.Search.Pattern, Globs: p.Search.Globs, SkipsIgnored: p.Search.SkipsIgnored, Refusals: &g.refusedSearches,
	})
	if !p.Routine && slices.ContainsFunc(p.Paths, func(path string) bool { return !view.Holds(path) }) {
		return tool.Acts, err
	}
	return tool.Reads, err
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
