package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A hookCall is a tool call as rota's hook gets it.
//
// Commands and patches reach the gate through that hook, and not through Codex's requests for approval. Under a policy
// that asks about each, a yes also lets the call out of the sandbox if the model wished so, and the request does not
// always show that wish. Nor would Codex ask about what the user's rules allow, or tell the model the reason for a no.
type hookCall struct {
	ID string `json:"tool_use_id"`
	// Parent is the command that a patch was written in.
	Parent   string    `json:"parent_tool_use_id"`
	Subagent string    `json:"agent_id"`
	Tool     string    `json:"tool_name"`
	Dir      string    `json:"cwd"`
	Input    toolInput `json:"tool_input"`
}

const hookShellTool = "Bash"

// serveHook answers the hook for as long as the turn lasts.
func (p *parser) serveHook(r *headless.Report) {
	judge := func(ctx context.Context, event []byte) (runners.Decision, error) {
		var call hookCall
		_ = json.Unmarshal(event, &call) // The input of other tools may have any shape.
		answer := make(chan runners.Decision, 1)
		r.Do(func() { p.beforeTool(r, &call, func(d runners.Decision) { answer <- d }) })
		select {
		case decision := <-answer:
			return decision, ctx.Err() // The call may be the one at which a limit has stopped the turn.
		case <-ctx.Done():
			return runners.Decision{}, ctx.Err()
		}
	}
	r.Beside(func(ctx context.Context) error {
		_, err := p.hook.Serve(ctx, judge, func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", context.Cause(ctx)
		})
		return err
	})
}

// checkHook is called when a prompt has been taken, which is after the hooks for a session's start and before the model has answered.
func (p *parser) checkHook(r *headless.Report) {
	if p.checkedHook {
		return
	}
	p.checkedHook = true
	const advice = "see allow_managed_hooks_only in its requirements.toml"
	switch mode := p.settings.program.Approval; {
	case p.hook.Hooked():
	case mode == runners.Ask || mode == runners.AutoEdit:
		r.Abort(runners.FailPermission, "it does not run rota's hook, so its commands and edits would pass the gate unasked: "+
			advice+", or use read_only or full_auto")
	default:
		r.Notice("codex does not run rota's hook, so its commands can show secret files such as .env: " +
			advice + ", or deny those files in its permission profile")
	}
}

func (p *parser) beforeTool(r *headless.Report, c *hookCall, answer func(runners.Decision)) {
	if !p.hooked {
		// By now Codex has started the process that runs the model's scripts, and no tool yet.
		p.hooked = true
		r.Ready()
	}
	thread := cmp.Or(c.Subagent, p.main)
	if !p.beforeAnotherCall(r, thread) {
		return
	}
	program := p.settings.program
	if program.Approval != runners.FullAuto && isForeignServer(c.Tool) {
		// A plugin's server is running if the plugin has a hook to be run.
		answer(runners.Decision{Reason: "The user's MCP servers can be used only in full_auto."})
		return
	}
	call, permissions := c.meaning(program)
	if call.Name == "" {
		answer(runners.Decision{Allow: true})
		return
	}
	p.reported(call.ID)
	r.Call(call)
	p.hold(r, thread, call.ID)
	permitAll(r, permissions, func(d runners.Decision) {
		p.release(r, call.ID)
		if d.Allow && c.Tool == hookShellTool {
			p.allowed[call.ID] = commandPermission(c.Input.Command, c.Dir)
		}
		if d.Allow {
			p.unreported = append(p.unreported, call.ID)
		} else {
			r.Result(runners.ToolResult{ID: call.ID, Output: d.Reason, IsError: true})
		}
		answer(d)
	})
}

// permitAll asks the gate about one permission after the other, up to the first that it refuses.
func permitAll(r *headless.Report, permissions []runners.Permission, answer func(runners.Decision)) {
	if len(permissions) == 0 {
		answer(runners.Decision{Allow: true})
		return
	}
	r.Permit(permissions[0], func(d runners.Decision) {
		if d.Allow {
			permitAll(r, permissions[1:], answer)
		} else {
			answer(d)
		}
	})
}

// meaning returns the call as it is shown, and what it needs from the gate. Both are empty for a tool that is not gated.
func (c *hookCall) meaning(program *headless.Program) (runners.ToolCall, []runners.Permission) {
	id := cmp.Or(c.Parent, c.ID)
	dir := paths.From(program.Dir, cmp.Or(c.Dir, "."))
	switch c.Tool {
	case hookShellTool:
		permissions := readsOf(c.Input.Command, dir, program.Env)
		// Codex reads through its shell, so a read-only agent keeps that, and the sandbox keeps it from writing.
		if program.Approval != runners.ReadOnly {
			permissions = append(permissions, commandPermission(c.Input.Command, dir))
		}
		return c.Input.call(id, shellTool), permissions
	case patchTool:
		return toolInput{Patch: c.Input.Command}.call(id, patchTool), []runners.Permission{patchPermission(c.Input.Command, dir)}
	case "view_image":
		return c.Input.call(id, c.Tool), []runners.Permission{routineRead(paths.From(dir, c.Input.Path))}
	}
	return runners.ToolCall{}, nil
}

func commandPermission(command, dir string) runners.Permission {
	return runners.Permission{Tool: shellTool, Access: runners.AccessShell, Command: command, Dir: dir}
}

// patchHeaders begin the lines of a patch that name a file.
var patchHeaders = []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "}

// patchPermission takes any line that looks like a header for one, so that it misses no file that Codex would change.
func patchPermission(patch, dir string) runners.Permission {
	p := runners.Permission{Tool: patchTool, Access: runners.AccessEdit, Preview: patch}
	for line := range strings.Lines(patch) {
		for _, header := range patchHeaders {
			path, found := strings.CutPrefix(strings.TrimSpace(line), header)
			if !found {
				continue
			}
			// The gate would take a path that Codex may expand or trim for another.
			if path[0] == '~' || path != strings.TrimSpace(path) || strings.HasPrefix(path, "file:") {
				return runners.Permission{Tool: patchTool, Access: runners.AccessOther, Preview: patch}
			}
			p.Paths = append(p.Paths, paths.From(dir, path))
		}
	}
	return p
}

func isForeignServer(tool string) bool {
	return strings.HasPrefix(tool, "mcp__") && !strings.HasPrefix(tool, "mcp__"+runners.MCPName+"__")
}
