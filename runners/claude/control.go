package claude

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/vendors/claudesettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A request is what Claude Code asks of its host: permission for a call, or the answer of one of rota's hooks.
type request struct {
	Subtype string `json:"subtype"`
	CallID  string `json:"tool_use_id"`
	// Input is the arguments of the tool, or the input of the hook.
	Input json.RawMessage `json:"input"`
	Hook  string          `json:"callback_id"`

	Tool string `json:"tool_name"`
	// These say why Claude Code asks. AlsoMatched is rota's rule for the whole tool, if something else came first.
	ReasonType  string    `json:"decision_reason_type"`
	Reason      string    `json:"decision_reason"`
	RuleSource  string    `json:"decision_reason_rule_source"`
	AlsoMatched *struct{} `json:"matched_ask_rule"`
	HookAsked   bool      `json:"hook_asked"`
	HookReason  string    `json:"hook_ask_reason"`
}

type response struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Body      json.RawMessage `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
}

type verdict struct {
	Behavior string          `json:"behavior"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Message  string          `json:"message,omitempty"`
}

// An outgoing is a line of Claude Code's input.
type outgoing struct {
	Type      string    `json:"type"`
	ID        string    `json:"uuid,omitempty"`
	Message   *prompt   `json:"message,omitempty"`
	RequestID string    `json:"request_id,omitempty"`
	Request   *order    `json:"request,omitempty"`
	Response  *response `json:"response,omitempty"`
	// BeginsTurn is false for a message that must not lead to a model call of its own.
	BeginsTurn *bool `json:"shouldQuery,omitempty"`
}

type prompt struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func respond(r *headless.Report, id string, body any) {
	text, _ := json.Marshal(body) // It holds only strings and parsed JSON.
	r.Send(outgoing{Type: "control_response", Response: &response{Subtype: "success", RequestID: id, Body: text}})
}

func (p *parser) control(r *headless.Report, id string, q request) {
	switch q.Subtype {
	case "can_use_tool":
		p.permit(r, id, q)
	case "hook_callback":
		p.hook(r, id, q)
	default:
		r.Send(outgoing{Type: "control_response", Response: &response{Subtype: "error", RequestID: id, Error: "not supported: " + q.Subtype}})
	}
}

func (p *parser) permit(r *headless.Report, id string, q request) {
	c := call{id: q.CallID, tool: q.Tool, input: q.Input}
	decide := func(d runners.Decision) {
		if d.Allow {
			p.afterUsersHooks(c.id, func() { respond(r, id, verdict{Behavior: "allow", Input: q.Input}) })
		} else {
			respond(r, id, verdict{Behavior: "deny", Message: p.refuse(c, d)})
		}
	}
	permission := p.permissionFor(c)
	permission.NeedsPerson = cmp.Or(permission.NeedsPerson, q.usersReason())
	switch {
	case p.isTeamTool(c.tool) && permission.NeedsPerson == "", reflect.DeepEqual(p.approved[c.id], permission):
		decide(runners.Decision{Allow: true})
	default:
		r.Permit(permission, decide)
	}
}

func (p *parser) isTeamTool(tool string) bool {
	name, ours := strings.CutPrefix(tool, teamTools+"__")
	return ours && p.team != nil && slices.Contains(p.team.Tools, name)
}

// permissionFor adds a reason for asking a person that Claude Code's request does not show.
func (p *parser) permissionFor(c call) runners.Permission {
	permission := c.permission()
	for _, file := range p.runner.files {
		// A user's rule for a whole tool looks just like rota's own.
		if slices.ContainsFunc(file.Permissions.Ask, func(rule claudesettings.Rule) bool { return coversWholly(rule, c.tool) }) {
			permission.NeedsPerson = "an ask rule in " + file.Path
		}
	}
	return permission
}

func coversWholly(rule claudesettings.Rule, tool string) bool {
	edits := tool == "Write" || tool == "NotebookEdit"
	return rule.Covers(tool) || (edits && rule.Covers("Edit"))
}

// usersReason names the rule or hook of the user's that wants a person's approval, or returns "".
func (q request) usersReason() string {
	isOwnRule := isGated(q.Tool) && q.RuleSource == "flagSettings" && q.AlsoMatched == nil
	hookReason := q.HookReason
	if q.ReasonType == "hook" {
		hookReason = q.Reason
	}
	switch {
	case q.ReasonType == "rule" && !isOwnRule:
		return "an ask rule in Claude Code's settings"
	case (q.HookAsked || q.ReasonType == "hook") && hookReason != forTheGate:
		return strings.TrimSuffix("a hook in Claude Code's settings: "+hookReason, ": ")
	}
	return ""
}

// refuse notes the gate's refusal, and returns what the model is told.
func (p *parser) refuse(c call, d runners.Decision) string {
	p.refused[c.tool] = true
	return cmp.Or(d.Reason, "This was not approved.")
}
