package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A process is what a parser keeps from turn to turn.
type process struct {
	runner *Runner
	// asksFirst is set if the gate decides before Claude Code applies the user's rules and hooks.
	asksFirst bool
	// subfolders is set if Claude Code does not load the instructions of the workspace's folders itself.
	subfolders *instructions

	greeted bool
	billing usage.Billing
	// limit outlasts a turn, since Claude Code reports only its changes.
	limit limit
}

type parser struct {
	process
	team    *runners.MCPServer
	session runners.Session

	started, finished, interrupted bool
	// apiError is the kind of failure in the last message, if that was an error notice.
	apiError string
	steering steering
	account  account
	cutOff   continuation
	// refused has the tools of which the gate has refused a call.
	refused map[string]bool
	// approved has what the gate has allowed before Claude Code asked, by call.
	approved   map[string]runners.Permission
	usersHooks usersHooks
}

func (p *parser) Begin(r *headless.Report, turn runners.Turn) {
	*p = parser{
		process: p.process, team: turn.MCP, session: turn.Session,
		refused: map[string]bool{}, approved: map[string]runners.Permission{},
		usersHooks: usersHooks{begun: map[string]bool{}, running: map[string]bool{}},
		steering:   steering{queued: map[string]runners.Steer{}},
	}
	if !p.greeted {
		p.greeted = true
		p.initialize(r)
		if p.subfolders != nil && p.runner.program.Trusted {
			r.Notice("the workspace's files for Claude Code differ from those that you trusted, so it keeps your settings, " +
				"and runs without the project's skills, agents and MCP servers")
		}
	}
	if p.asksFirst {
		r.Every(releaseInterval, p.usersHooks.release)
	}
	r.Steering(p.steering.hold)
	r.BilledTo(p.billing)
	r.Send(outgoing{Type: "user", Message: &prompt{Role: "user", Content: p.runner.program.EscapeMentions(turn.Prompt)}})
}

// Interrupt has Claude Code end the turn with a result, which holds the cost so far.
func (p *parser) Interrupt(r *headless.Report) bool {
	if p.started {
		p.interrupted = true
		r.Send(outgoing{Type: "control_request", RequestID: "interrupt", Request: &order{Subtype: "interrupt"}})
	}
	return p.started
}

// ShowsBackgroundWork recognises a turn that Claude Code has begun by itself, as a hook or a plugin can make it.
func (*parser) ShowsBackgroundWork(line []byte) bool {
	var e event
	return headless.Decode(line, &e) &&
		(e.Subtype == "init" || slices.Contains([]string{"stream_event", "assistant", "control_request", "result"}, e.Type))
}

func (*parser) Stderr(r *headless.Report, line string) {
	if strings.HasPrefix(line, "Warning: ") {
		r.Notice(line)
	}
}

func (p *parser) Line(r *headless.Report, line []byte) {
	var e event
	if p.finished || !headless.Decode(line, &e) {
		return
	}
	switch e.Type {
	case "system":
		p.system(r, &e)
	case "stream_event":
		if e.Parent == "" {
			p.stream(r, e.Stream)
		}
	case "assistant", "user":
		p.message(r, &e)
	case "control_request":
		p.control(r, e.RequestID, e.Request)
	case "control_response":
		p.initialized(r, e.Response)
	case "rate_limit_event":
		p.limit = e.Limit
	case "command_lifecycle":
		p.steering.moved(e.CommandID, e.State)
	case "result":
		p.result(r, &e)
	}
}

func (p *parser) system(r *headless.Report, e *event) {
	switch e.Subtype {
	case "init":
		p.started = true
		r.Ready()
		r.Version(e.Version)
		p.account.model = e.Model
		p.session.ID = e.SessionID
		r.Session(p.session)
		for _, server := range e.Servers {
			if p.team != nil && server.Name == runners.MCPName && server.Status == "failed" {
				r.Abort(runners.FailCrash, "it could not start the MCP server that offers the team's tools")
			}
		}
	case "api_retry":
		p.retrying(r, e)
	case "hook_started":
		if e.HookEvent == promptEvent {
			p.usersHooks.running[e.HookID] = true
		}
	case "hook_response":
		delete(p.usersHooks.running, e.HookID)
	case "model_fallback":
		r.Notice(e.Content)
	}
}

func (p *parser) stream(r *headless.Report, s stream) {
	p.account.stream(r, s)
	p.cutOff.stopped(s.Delta.StopReason)
	if s.Type == "content_block_delta" {
		r.StreamText(s.Delta.Text)
		r.Thinking(s.Delta.Thinking)
	}
}

func (p *parser) message(r *headless.Report, e *event) {
	ownSpeech := e.Type == "assistant" && e.Parent == ""
	if ownSpeech {
		p.apiError = e.Error
	} else if e.Synthetic && e.Parent == "" {
		p.cutOff.expectNewReply()
	}
	if e.Error != "" || e.Message.Model == "<synthetic>" {
		return // Claude Code wrote this, not the model.
	}
	if ownSpeech {
		p.steering.answered()
	}
	p.account.message(r, e.Message)
	for _, b := range e.Message.Content {
		switch {
		case b.Type == "text" && ownSpeech:
			p.cutOff.said(e.Message, b.Text)
			r.FinishText(b.Text)
		case b.Type == "tool_use":
			if ownSpeech {
				p.cutOff.called()
			}
			r.Call(runners.ToolCall{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
		case b.Type == "tool_result":
			r.Result(runners.ToolResult{ID: b.ToolUseID, Output: string(b.Output), IsError: b.IsError})
		}
	}
}

// explainDenials advises only where the gate has not spoken: no approval mode lifts a claim, say.
func (p *parser) explainDenials(r *headless.Report, e *event) {
	var tools []string
	for _, denial := range e.Denials {
		tools = append(tools, denial.Tool)
	}
	slices.Sort(tools)
	for _, tool := range slices.Compact(tools) {
		// The gate's refusal has been shown already, as the call's result.
		if !p.refused[tool] {
			r.Notice("claude was denied the use of " + tool + ": a rule or hook in its own settings forbids it, or the agent's `approval` does")
		}
	}
}

func (p *parser) result(r *headless.Report, e *event) {
	p.finished = true
	if len(p.steering.queued) > 0 {
		// Claude Code answers such a message with an empty result, which could pass for the next turn's.
		r.Retire()
	}
	p.account.settle(r, e.used())
	p.explainDenials(r, e)
	if e.Subtype == "success" && !e.IsError && p.apiError == "" {
		p.account.close(r)
		// The total tells a warm process whether the session has gone on without it.
		p.session.Total.InputTokens += e.used().InputTokens
		r.Session(p.session)
		r.Reply(p.cutOff.whole(e.Result))
		return
	}
	cause := cmp.Or(strings.Join(e.Errors, "; "), e.Result, e.Subtype)
	switch {
	case p.interrupted:
		// The turn's error is the reason for the interruption.
		r.Fail(runners.FailCrash, cause)
	case e.Subtype == "error_max_turns":
		r.Fail(runners.FailLimit, cause+": raise the agent's `max_turns` if it needs more")
	case e.StartupFailure == "resume_target_not_found" || (!p.started && lostSession(cause)):
		r.Fail(runners.FailUnknownSession, cause)
	case !p.started && strings.Contains(cause, "failIfUnavailable"):
		r.Fail(runners.FailInvalid, cause)
	default:
		p.fail(r, e.result, cause)
	}
}

func (p *parser) End(r *headless.Report, stderr string) {
	p.account.close(r)
	if p.started || p.finished {
		return
	}
	if lostSession(stderr) {
		r.Fail(runners.FailUnknownSession, stderr)
	} else if kind := headless.Classify(0, stderr); kind != runners.FailCrash {
		r.Fail(kind, stderr)
	}
}

func lostSession(cause string) bool {
	return strings.Contains(cause, "No conversation found") || strings.Contains(cause, "--resume requires a valid session")
}
