package claude

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// The events for which rota registers hooks of its own. Claude Code calls them over its input and output,
// whatever its settings say of hooks.
const (
	toolEvent   = "PreToolUse"
	batchEvent  = "PostToolBatch"
	changeEvent = "ConfigChange"
)

// forTheGate is the reason with which rota's hook has Claude Code ask for permission.
const forTheGate = "rota decides on this call"

// An order is a request of rota's to Claude Code. The first that a process gets is initialize, with the hooks.
type order struct {
	Subtype string                `json:"subtype"`
	Hooks   map[string][]callback `json:"hooks,omitempty"`
}

type callback struct {
	IDs     []string `json:"hookCallbackIds"`
	Seconds int      `json:"timeout"`
}

func (p *parser) initialize(r *headless.Report) {
	// A hook that times out blocks nothing. This is about the longest time that JavaScript's timers take.
	const patience = 2_000_000
	events := []string{toolEvent, batchEvent, changeEvent}
	if p.asksFirst {
		events = append(events, promptEvent)
	}
	hooks := map[string][]callback{}
	for _, event := range events {
		hooks[event] = []callback{{IDs: []string{event}, Seconds: patience}}
	}
	r.Send(outgoing{Type: "control_request", RequestID: "initialize", Request: &order{Subtype: "initialize", Hooks: hooks}})
}

func (p *parser) initialized(r *headless.Report, answer response) {
	if answer.RequestID != "initialize" {
		return
	}
	if answer.Subtype == "error" {
		r.Abort(runners.FailInvalid, "it did not accept rota's hooks, so update it: "+answer.Error)
		return
	}
	var body struct {
		Login login `json:"account"`
	}
	_ = json.Unmarshal(answer.Body, &body) // The billing is then unknown.
	p.billing = body.Login.billing(p.runner.gatewayHost() != "")
	r.BilledTo(p.billing)
}

type hookAnswer struct {
	Decision string     `json:"decision,omitempty"`
	Reason   string     `json:"reason,omitempty"`
	Tool     toolAnswer `json:"hookSpecificOutput,omitzero"`
}

type toolAnswer struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
}

func (p *parser) hook(r *headless.Report, id string, q request) {
	switch q.Hook {
	case toolEvent:
		input := objectOf(q.Input)
		p.beforeTool(r, call{id: q.CallID, tool: input.text("tool_name"), input: input["tool_input"]}, func(answer toolAnswer) {
			answer.Event = toolEvent
			respond(r, id, hookAnswer{Tool: answer})
		})
	case batchEvent:
		p.beforeModelCall(r, id, objectOf(q.Input).text("agent_id") == "")
	case changeEvent:
		// Claude Code would load settings and skills that a command has just written, and run their hooks.
		respond(r, id, hookAnswer{Decision: "block", Reason: "rota keeps the settings that the agent started with"})
	default:
		p.usersHooks.begun[q.CallID] = true
		respond(r, id, hookAnswer{})
	}
}

// beforeModelCall answers the hook that follows a message's tool calls. Claude Code waits for that,
// so a turn that has crossed a limit makes no further call.
func (p *parser) beforeModelCall(r *headless.Report, id string, isMainAgent bool) {
	if !r.GoesOn() {
		return
	}
	if isMainAgent {
		p.steering.send(r, p.runner.program)
	}
	respond(r, id, hookAnswer{})
}

// beforeTool sees every call, also the reads that Claude Code makes unasked.
func (p *parser) beforeTool(r *headless.Report, c call, answer func(toolAnswer)) {
	if c.tool != "Read" && c.tool != "Grep" {
		p.sendToGate(r, c, answer)
		return
	}
	r.Permit(c.routineRead(p.home()), func(d runners.Decision) {
		if d.Allow {
			p.sendToGate(r, c, answer)
		} else {
			answer(toolAnswer{Decision: "deny", Reason: p.refuse(c, d)})
		}
	})
}

// sendToGate makes sure that no allow rule or hook takes a call past the gate. As a rule, Claude Code asks for
// permission once the user's own rules and hooks have had their say. If that request could be overruled, the gate decides now.
func (p *parser) sendToGate(r *headless.Report, c call, answer func(toolAnswer)) {
	mustAsk := p.mustAsk(c)
	switch {
	case p.asksFirst && (mustAsk || isGated(c.tool)):
		permission := p.permissionFor(c)
		r.Permit(permission, func(d runners.Decision) {
			if !d.Allow {
				answer(toolAnswer{Decision: "deny", Reason: p.refuse(c, d)})
				return
			}
			p.approved[c.id] = permission
			answer(toolAnswer{})
		})
	case mustAsk:
		answer(toolAnswer{Decision: "ask", Reason: forTheGate})
	case c.tool == "Read" && p.subfolders != nil:
		file := paths.Real(p.runner.program.Dir, c.readPath(p.home()))
		answer(toolAnswer{Context: strings.TrimSpace(p.subfolders.above(file))})
	default:
		answer(toolAnswer{})
	}
}

// mustAsk reports whether the gate has to decide on a call that none of rota's ask rules covers.
func (p *parser) mustAsk(c call) bool {
	switch {
	case p.runner.program.Approval == runners.FullAuto:
		return false
	case c.reads():
		return p.isForeign(c.readPath(p.home()))
	}
	return strings.HasPrefix(c.tool, "mcp__") && !p.isTeamTool(c.tool)
}

// isForeign reports whether a path is neither in the workspace, nor in the folders where Claude Code keeps
// skills and long outputs. In those it knows best what may be read.
func (p *parser) isForeign(path string) bool {
	dir := p.runner.program.Dir
	if paths.Within(paths.Real(dir, path), paths.Real("/", dir)) {
		return false
	}
	userDir := p.runner.places.User
	inUserDir := userDir != "" && paths.Within(paths.From(dir, path), userDir)
	return !inUserDir && !strings.Contains(path, fmt.Sprintf("/claude-%d/", os.Getuid()))
}

func (p *parser) home() string { return p.runner.program.Getenv("HOME") }
