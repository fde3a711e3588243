package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

type parser struct {
	escapeMentions func(string) string
	team           *runners.MCPServer
	session        runners.Session

	started, finished bool
	// apiError is the kind of failure in the last message, if that was an error notice.
	apiError string
	account  account
	cutOff   continuation
	// refused has the gate's latest reason, by tool.
	refused map[string]string
}

func (p *parser) Begin(r *headless.Report, turn runners.Turn) {
	*p = parser{escapeMentions: p.escapeMentions, team: turn.MCP, session: turn.Session, refused: map[string]string{}}
	r.Send(outgoing{Type: "user", Message: &prompt{Role: "user", Content: p.escapeMentions(turn.Prompt)}})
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
	if !headless.Decode(line, &e) {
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
	case "result":
		p.result(r, &e)
	}
}

func (p *parser) system(r *headless.Report, e *event) {
	switch e.Subtype {
	case "init":
		p.started = true
		r.Ready()
		p.session.ID = e.SessionID
		r.Session(p.session)
		for _, server := range e.Servers {
			if p.team != nil && server.Name == runners.MCPName && server.Status == "failed" {
				r.Abort(runners.FailCrash, "it could not start the MCP server that offers the team's tools")
			}
		}
	case "api_retry":
		cause := cmp.Or(strings.ReplaceAll(e.Error, "_", " "), "unknown") + " from the API"
		if e.RetryStatus != 0 {
			cause += fmt.Sprintf(" (status %d)", e.RetryStatus)
		}
		r.Retrying(classify(e.Error, e.RetryStatus, ""), cause)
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
		r.Notice("claude was denied the use of " + tool + ": " + cmp.Or(p.refused[tool], "to permit more, add to the agent's `allow` or raise its `approval`"))
	}
}

func (p *parser) result(r *headless.Report, e *event) {
	p.finished = true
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
	case e.Subtype == "error_max_turns":
		r.Fail(runners.FailLimit, cause+": raise the agent's `max_turns` if it needs more")
	case e.StartupFailure == "resume_target_not_found" || (!p.started && lostSession(cause)):
		r.Fail(runners.FailUnknownSession, cause)
	default:
		r.Fail(classify(p.apiError, e.Status, cause), cause)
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

// classify trusts Claude Code's name for an error, except that a used-up subscription is a
// rate_limit to it, and only the words tell.
func classify(name string, status int, cause string) runners.FailureKind {
	kind := headless.Classify(status, cause)
	switch {
	case name == "authentication_failed":
		return runners.FailAuth
	case name == "billing_error":
		return runners.FailQuota
	case name == "rate_limit" && kind != runners.FailQuota:
		return runners.FailRateLimit
	case name == "invalid_request" && kind == runners.FailCrash, name == "model_not_found", name == "max_output_tokens":
		return runners.FailInvalid
	}
	return kind
}
