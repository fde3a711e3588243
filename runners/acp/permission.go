package acp

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

type permissionRequest struct {
	Call    toolCall `json:"toolCall"`
	Options []struct {
		ID   sdk.PermissionOptionId   `json:"optionId"`
		Kind sdk.PermissionOptionKind `json:"kind"`
	} `json:"options"`
}

// outcome selects the first option of a kind, and reports whether there is one.
func (r permissionRequest) outcome(kind sdk.PermissionOptionKind) (sdk.RequestPermissionResponse, bool) {
	for _, option := range r.Options {
		if option.Kind == kind {
			return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeSelected(option.ID)}, true
		}
	}
	return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}, false
}

// permit answers a request for permission, for one call only. Answering "always" would keep later calls from the
// gate.
func (c *client) permit(m message) {
	var request permissionRequest
	headless.Decode(m.Params, &request)
	if !c.prompting {
		reject, _ := request.outcome(sdk.PermissionOptionKindRejectOnce)
		c.respond(m, reject)
		return
	}
	call := c.find(request.Call.ID)
	if call == nil || call.finished {
		call = c.open(request.Call.ID)
	}
	c.learn(call, request.Call)
	if c.dialect.vet == nil || c.isTeam(*call) {
		c.decide(m, request, call, objection{})
		return
	}
	c.dialect.vet(c, call, func(o objection) { c.decide(m, request, call, o) })
}

func (c *client) decide(m message, request permissionRequest, call *toolCall, o objection) {
	allow, canAllow := request.outcome(sdk.PermissionOptionKindAllowOnce)
	reject, _ := request.outcome(sdk.PermissionOptionKindRejectOnce)
	c.announce(call)
	p := c.permission(*call)
	p.NeedsPerson = cmp.Or(o.needsPerson, p.NeedsPerson)
	acts := p.Access == runners.AccessEdit || p.Access == runners.AccessShell
	isFree := slices.Contains(c.dialect.free, call.Name) && !acts && p.NeedsPerson == ""
	decide := func(d runners.Decision) {
		if d.Allow && c.dialect.allowed != nil {
			if err := c.dialect.allowed(*call); err != nil {
				d = runners.Decision{Reason: err.Error()}
			}
		}
		if d.Allow {
			c.grant(*call, p)
			c.respond(m, allow)
			return
		}
		c.refused(p, d)
		c.finish(call, d.Reason, true)
		c.estimateNextCall()
		c.respond(m, reject)
	}
	switch {
	case !canAllow:
		decide(runners.Decision{Reason: "The agent offered no way to allow it just once."})
	case o.refusal != "":
		decide(runners.Decision{Reason: o.refusal})
	case c.isTeam(*call) || isFree:
		c.respond(m, allow)
	default:
		c.report.Permit(p, decide)
	}
}

func (c *client) refused(p runners.Permission, d runners.Decision) {
	c.refusal = strings.TrimSpace(p.Tool + ". " + d.Reason)
}

func (c *client) isTeam(call toolCall) bool {
	if c.turn.MCP == nil {
		return false
	}
	if c.dialect.team != nil {
		return c.dialect.team(call, c.turn.MCP)
	}
	// The title of a command or an edit is the model's to choose.
	if call.Kind != "" && call.Kind != sdk.ToolKindOther {
		return false
	}
	return slices.ContainsFunc(c.turn.MCP.Tools, func(tool string) bool {
		return call.Name == "mcp__"+runners.MCPName+"__"+tool || call.Name == runners.MCPName+"_"+tool
	})
}

// permission describes a call to the gate. One that does not say what it touches is AccessOther.
func (c *client) permission(call toolCall) runners.Permission {
	p := runners.Permission{Tool: cmp.Or(call.Name, string(call.Kind), "a tool"), Access: runners.AccessOther, Preview: call.preview()}
	paths := call.paths()
	command, dir := call.command(c.program.Dir)
	switch {
	case call.Kind == sdk.ToolKindExecute && command != "":
		p.Access = runners.AccessShell
		p.Command = command
		// An unknown agent may keep a shell that has moved to another folder.
		if !c.dialect.unproven {
			p.Dir = dir
		}
		p.Preview = ""
	case len(paths) == 0:
	case call.Kind == sdk.ToolKindRead || call.Kind == sdk.ToolKindSearch:
		p.Access = runners.AccessRead
		p.Paths = paths
	case call.Kind == sdk.ToolKindEdit || call.Kind == sdk.ToolKindDelete:
		p.Access = runners.AccessEdit
		p.Paths = paths
	}
	if c.dialect.permission != nil {
		c.dialect.permission(call, &p)
	}
	// In full_auto, a read is refused only for a secret.
	if p.Access == runners.AccessRead && c.program.Approval == runners.FullAuto {
		p.Routine = true
	}
	for _, rule := range c.runner.setup.asks {
		if rule.matches(p, string(call.Input), c.program.Dir) {
			p.NeedsPerson = "a rule in " + rule.source + " asks for it"
		}
	}
	return p
}

func (t *toolCall) paths() (paths []string) {
	for _, l := range t.Locations {
		paths = append(paths, l.Path)
	}
	for _, c := range t.Content {
		paths = append(paths, c.Path)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// line returns the shell line as the model wrote it.
func (t *toolCall) line() string {
	var input struct {
		Command string `json:"command"`
	}
	headless.Decode(t.Input, &input)
	return input.Command
}

// command returns the shell line and where it starts. One that is to run outside the workspace begins by going there.
func (t *toolCall) command(workspace string) (line, dir string) {
	var input struct {
		Command   string `json:"command"`
		Cwd       string `json:"cwd"`
		Workdir   string `json:"workdir"`
		Directory string `json:"directory"`
		DirPath   string `json:"dir_path"`
	}
	headless.Decode(t.Input, &input)
	dir = paths.From(workspace, cmp.Or(input.Workdir, input.Cwd, input.Directory, input.DirPath))
	if input.Command == "" || paths.Within(dir, workspace) {
		return input.Command, dir
	}
	return "cd " + shellWord(dir) + " && " + input.Command, workspace
}

func (t *toolCall) preview() string {
	var changes strings.Builder
	for _, c := range t.Content {
		if c.Path != "" {
			changes.WriteString(diff(c.Path, c.OldText, c.NewText))
		}
	}
	return cmp.Or(changes.String(), string(t.Input), t.text(), t.Title)
}

// diff shows the lines from the first that differs to the last.
func diff(path, before, after string) string {
	removed := slices.Collect(strings.Lines(before))
	added := slices.Collect(strings.Lines(after))
	for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
		removed = removed[1:]
		added = added[1:]
	}
	for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
		removed = removed[:len(removed)-1]
		added = added[:len(added)-1]
	}
	var b strings.Builder
	b.WriteString("--- " + path + "\n+++ " + path + "\n")
	for _, line := range removed {
		b.WriteString("-" + strings.TrimSuffix(line, "\n") + "\n")
	}
	for _, line := range added {
		b.WriteString("+" + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}
