package grok

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

type event struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	Parent    string `json:"parent_tool_use_id"`
	KeySource string `json:"apiKeySource"`
	Model     string `json:"model"`
	Stream    stream `json:"event"`
	Message   struct {
		Model   string          `json:"model"`
		Content []block         `json:"content"`
		Usage   headless.Tokens `json:"usage"`
	} `json:"message"`

	IsError    bool            `json:"is_error"`
	Result     string          `json:"result"`
	StopReason string          `json:"stop_reason"`
	Errors     []string        `json:"errors"`
	Usage      headless.Tokens `json:"usage"`
	Cost       float64         `json:"total_cost_usd"`
}

type stream struct {
	Type  string `json:"type"`
	Block block  `json:"content_block"`
	Delta struct {
		Text     string `json:"text"`
		Thinking string `json:"thinking"`
		JSON     string `json:"partial_json"`
	} `json:"delta"`
}

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	CallID  string          `json:"tool_use_id"`
	Content string          `json:"content"`
	IsError bool            `json:"is_error"`
}

type parser struct {
	// home is Grok's own folder.
	home, resumes string
	// guarded, if set, has to hold by the time that the model answers.
	guarded func() bool
	// gateway is set if the user has named a server in place of xAI's.
	gateway bool
	// version is what `grok inspect` has said, if it was asked.
	version string
	log     *debugLog
	updates growingFile

	model string
	// lastFailed is the latest in Grok's record, and resultError what its result has said of a failed turn.
	lastFailed  failedCall
	resultError string

	started        bool
	session, reply string
	// call and speech are what is being streamed, and streamed is true until its message is repeated whole.
	call     runners.ToolCall
	speech   strings.Builder
	streamed bool
	paid     runners.Usage
}

func (p *parser) Line(r *headless.Report, line []byte) {
	var e event
	if !headless.Decode(line, &e) {
		return
	}
	switch {
	case e.Type == "system" && e.Subtype == "init":
		r.BilledTo(p.billing(e.KeySource))
		r.Version(p.version)
		p.model = e.Model
		p.start(r, e.SessionID)
	case e.Type == "result":
		p.result(r, &e)
	case e.Parent != "":
		// A subagent's work shows as one call, and its tokens come with the result.
	case e.Type == "stream_event":
		p.stream(r, e.Stream)
	case e.Type == "assistant" || e.Type == "user":
		p.message(r, &e)
	}
}

func (p *parser) billing(keySource string) usage.Billing {
	switch {
	case p.gateway:
		return usage.Gateway
	case keySource == "user":
		return usage.APIKey
	case keySource == "oauth":
		return usage.Subscription
	}
	return ""
}

func (p *parser) start(r *headless.Report, session string) {
	p.started = true
	switch {
	case session == "":
	case p.resumes != "" && session != p.resumes:
		r.Abort(runners.FailUnknownSession, "it opened another session than "+p.resumes)
	default:
		p.session = session
		r.Session(runners.Session{ID: session})
	}
}

func (p *parser) stream(r *headless.Report, s stream) {
	switch s.Type {
	case "message_start":
		p.streamed = true
		if p.guarded != nil && !p.guarded() {
			r.Billable()
			r.Abort(runners.FailPermission, noHooks)
		}
	case "content_block_start":
		if s.Block.Type == "tool_use" {
			p.call = runners.ToolCall{ID: s.Block.ID, Name: s.Block.Name}
		}
	case "content_block_delta":
		p.call.Arguments += s.Delta.JSON
		p.speech.WriteString(s.Delta.Text)
		r.StreamText(s.Delta.Text)
		r.Thinking(s.Delta.Thinking)
	case "content_block_stop":
		r.FinishText(p.speech.String())
		if p.call.ID != "" {
			r.Call(p.call)
		}
		p.call = runners.ToolCall{}
		p.speech.Reset()
	}
}

func (p *parser) message(r *headless.Report, e *event) {
	for _, b := range e.Message.Content {
		switch {
		case b.Type == "tool_result":
			r.Result(runners.ToolResult{ID: b.CallID, Output: readable(b.Content), IsError: b.IsError})
		case b.Type == "tool_use":
			r.Call(runners.ToolCall{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
		case b.Type == "text" && e.Type == "assistant" && !p.streamed:
			r.FinishText(b.Text)
		}
	}
	if e.Type == "assistant" {
		due := e.Message.Usage.Used().Instalment()
		p.paid = p.paid.Add(due)
		p.streamed = false
		p.model = cmp.Or(e.Message.Model, p.model)
		r.SpendOn(p.model, due)
	}
}

// readable finds the text in a result, which is JSON of a shape that depends on the tool.
func readable(content string) string {
	var known struct {
		Shell  string                      `json:"output_for_prompt"`
		Output struct{ OkayOutput string } `json:"output"`
	}
	var parts []struct{ Content struct{ Text string } }
	if headless.Decode([]byte(content), &parts) && len(parts) == 1 {
		return cmp.Or(parts[0].Content.Text, content)
	}
	headless.Decode([]byte(content), &known)
	return cmp.Or(known.Shell, known.Output.OkayOutput, content)
}

func (p *parser) result(r *headless.Report, e *event) {
	total := e.Usage.Used()
	if e.Cost > 0 { // Zero means that it knows no price.
		total.CostUSD = &e.Cost
	}
	r.SpendOn(p.model, total.Balance(p.paid))
	p.paid = runners.Usage{}

	cause := cmp.Or(strings.Join(e.Errors, "; "), e.Subtype, "it gave no reason")
	if strings.Contains(cause, emptyAnswerWords) {
		var finished bool
		if p.reply, finished = r.NothingToAdd(); finished {
			return
		}
	}
	switch {
	case e.Subtype == "error_max_turns":
		r.Fail(runners.FailLimit, "the turn reached its limit of model calls without a reply: resume with a higher `max_turns`")
	case e.StopReason == "cancelled":
		r.Fail(runners.FailPermission, "it ended the turn at a call that needs a person's approval: look for an `ask` rule or a policy in `grok inspect`")
	case e.StopReason == "refusal":
		r.Fail(runners.FailRefusal, "the model's reply was cut short: refusal")
	case e.StopReason == "max_tokens":
		r.Fail(runners.FailInvalid, "the model's reply was cut short: max_tokens")
	case e.IsError || e.Subtype != "success":
		p.resultError = cause
	default:
		p.reply = e.Result
		r.Reply(p.reply)
	}
}

// Stderr spares the wait while Grok looks for a lost session on its maker's servers.
func (p *parser) Stderr(r *headless.Report, line string) {
	if !p.started && p.resumes != "" && strings.Contains(line, "not found locally") {
		r.Abort(runners.FailUnknownSession, "it has no session "+p.resumes)
	}
}

func (p *parser) End(r *headless.Report, stderr string) {
	if p.reply != "" { // Only now is its history sure to be written.
		r.Reply(withoutAbandoned(p.reply, p.home, p.session))
	}
	if p.resultError != "" {
		p.fail(r, p.resultError)
	}
	if p.started {
		return
	}
	if kind := classify(0, stderr); kind != runners.FailCrash {
		r.Fail(kind, stderr)
	}
}
