package codex

import (
	"encoding/json"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A granularPolicy says what Codex may ask about. It refuses the rest by itself.
type granularPolicy struct {
	Granular *questions `json:"granular"`
}

type questions struct {
	// Sandbox is leave to run a command or a patch outside the sandbox.
	Sandbox     bool `json:"sandbox_approval"`
	Rules       bool `json:"rules"`
	Skills      bool `json:"skill_approval"`
	Permissions bool `json:"request_permissions"`
	Servers     bool `json:"mcp_elicitations"`
}

// approvalPolicy lets Codex ask nothing that would widen its sandbox.
func approvalPolicy(mode runners.Approval) any {
	if mode == runners.ReadOnly {
		return "never"
	}
	return granularPolicy{Granular: &questions{Rules: true, Servers: mode == runners.FullAuto}}
}

// An approvalRequest is about a command, or about a tool of an MCP server.
type approvalRequest struct {
	Kind    string `json:"kind"`
	Command string `json:"command"`
	Dir     string `json:"cwd"`
	// Reason is set if a rule wants a person's approval, and not if Codex merely takes the command for risky.
	Reason string `json:"reason"`
	// Network and MorePermissions are set if a yes would widen the sandbox.
	Network         *struct{} `json:"networkApprovalContext"`
	MorePermissions *struct{} `json:"additionalPermissions"`

	Server string `json:"serverName"`
	Meta   struct {
		Kind      string          `json:"codex_approval_kind"`
		Tool      string          `json:"tool_name"`
		Arguments json.RawMessage `json:"tool_params"`
	} `json:"_meta"`
}

// A verdict has Decision for a command or a patch, and Action for an MCP server.
type verdict struct {
	Decision string `json:"decision,omitempty"`
	Action   string `json:"action,omitempty"`
}

func wordFor(d runners.Decision) string {
	if d.Allow {
		return "accept"
	}
	return "decline"
}

// asked answers a request of Codex's.
func (p *parser) asked(r *headless.Report, m *message) {
	decide := func(d runners.Decision) { r.Send(outgoing{ID: m.ID, Result: verdict{Decision: wordFor(d)}}) }
	switch m.Method {
	case "item/commandExecution/requestApproval":
		p.approveCommand(r, &m.Params, decide)
	case "item/fileChange/requestApproval":
		decide(runners.Decision{}) // Codex asks only about a patch that its sandbox forbids.
	case "mcpServer/elicitation/request":
		p.approveServerTool(r, &m.Params, func(d runners.Decision) { r.Send(outgoing{ID: m.ID, Result: verdict{Action: wordFor(d)}}) })
	default:
		const methodNotFound = -32601
		r.Send(outgoing{ID: m.ID, Error: &rpcError{Code: methodNotFound, Message: "not supported: " + m.Method}})
	}
}

func (p *parser) approveCommand(r *headless.Report, q *params, decide func(runners.Decision)) {
	isPlain := (q.Kind == "" || q.Kind == "command") && q.Network == nil && q.MorePermissions == nil
	if !isPlain || !p.staysConfined {
		decide(runners.Decision{})
		return
	}
	permission, allowed := p.allowed[q.ItemID]
	if allowed && q.Reason == "" {
		decide(runners.Decision{Allow: true})
		return
	}
	if !allowed {
		permission = commandPermission(q.Command, q.Dir)
	}
	if q.Reason != "" {
		permission.NeedsPerson = "a rule in Codex's settings: " + q.Reason
	}
	r.Permit(permission, decide)
}

// approveServerTool declines a server's own questions, since nobody is there to fill in its form.
func (p *parser) approveServerTool(r *headless.Report, q *params, decide func(runners.Decision)) {
	if q.Meta.Kind != "mcp_tool_call" {
		decide(runners.Decision{})
		return
	}
	permission := runners.Permission{
		Tool: "mcp__" + q.Server + "__" + q.Meta.Tool, Access: runners.AccessOther, Preview: string(q.Meta.Arguments),
	}
	// The servers of plugins and apps have their settings elsewhere, so those count as wanting a person.
	if server, known := p.settings.Servers[q.Server]; !known || server.wantsPerson(q.Meta.Tool) {
		permission.NeedsPerson = "the tool's approval mode in Codex's settings"
	}
	r.Permit(permission, decide)
}
