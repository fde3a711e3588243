package acp

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A client is rota's end of the connection to one process. The library's own connection is not
// used, because it limits a line's length and hands events to other goroutines.
type client struct {
	runner  *Runner
	program *headless.Program
	dialect dialect
	session runners.Session
	// model is the agent's own name for the session's model, if it is known.
	model string
	// probe is nil for an unknown agent.
	probe *probe
	// conversed counts the bytes of the prompts, messages and tool calls that have passed through the process.
	conversed int
	// processTotal is what an unknown agent's process has been charged.
	processTotal runners.Usage

	// Only one request is ever open: awaiting takes the response to number lastID.
	lastID   int
	awaiting func(m message)

	turnState
}

// turnState is forgotten at the start of each turn.
type turnState struct {
	report *headless.Report
	turn   runners.Turn
	began  time.Time
	// prompting is true from the prompt to its answer. Updates before it are replayed history.
	prompting bool
	// cancelled is true once the agent has been asked to end the turn.
	cancelled bool
	// unanswered holds the agent's open requests by their ids.
	unanswered map[string]message

	watched watched
	account account
	// context is the size of the model's context, if the agent has told it.
	context int64

	said      strings.Builder
	messageID string
	// calls are the tool calls of the turn, in order.
	calls []*toolCall
	// refusal says what the gate refused, unless the agent has gone on since.
	refusal string
	// nudges counts the prompts that have followed a refusal.
	nudges int
	// granted holds the files that the gate has allowed to be written, and that have not been.
	granted map[string]bool
	// grantedLines counts the shell lines that the gate has allowed, and that have not been run.
	grantedLines map[string]int
	terminals    map[string]*terminal
	// jobs is nil until there is one.
	jobs *jobs
}

// A message is a request, a notification or a response.
type message struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  json.RawMessage   `json:"params,omitempty"`
	Result  json.RawMessage   `json:"result,omitempty"`
	Error   *sdk.RequestError `json:"error,omitempty"`
}

func newClient(r *Runner, d dialect) *client {
	return &client{runner: r, program: r.program, dialect: d}
}

func (c *client) Begin(r *headless.Report, turn runners.Turn) {
	c.turnState = turnState{
		report: r, turn: turn, began: time.Now(), unanswered: map[string]message{},
		granted: map[string]bool{}, grantedLines: map[string]int{}, terminals: map[string]*terminal{},
	}
	c.beginWatch()
	if c.session.ID == "" {
		c.initialize()
		return
	}
	c.session = turn.Session
	c.prompt()
}

func (c *client) Line(_ *headless.Report, line []byte) {
	var m message
	switch {
	case !headless.Decode(line, &m):
	case m.Method == sdk.ClientMethodSessionUpdate:
		c.notified(m.Params)
	case c.probe.hears(m):
		c.watch(m)
	case m.Method != "" && m.ID != nil:
		c.serve(m)
	case m.Method == "" && c.awaiting != nil && c.answers(m):
		take := c.awaiting
		c.awaiting = nil
		take(m)
	}
}

// answers reports whether m responds to the open request. One that could not be read has no id.
func (c *client) answers(m message) bool {
	if m.Error != nil && string(m.ID) == "null" {
		return true
	}
	return string(m.ID) == strconv.Itoa(c.lastID) && (m.Result != nil || m.Error != nil)
}

func (c *client) Stderr(_ *headless.Report, line string) {
	if c.dialect.stderr != nil {
		c.dialect.stderr(c, line)
	}
}

func (c *client) End(_ *headless.Report, stderr string) {
	c.endJobs()
	if c.dialect.end != nil {
		c.dialect.end(c, stderr)
	}
	c.closeAccount()
	// The agent may have refused to start, for a reason that trying again cannot help.
	if kind := headless.Classify(0, stderr); c.awaiting != nil && !c.prompting && kind != runners.FailCrash {
		c.fail(kind, stderr)
	}
	c.closeCalls()
}

func (c *client) serve(m message) {
	c.unanswered[string(m.ID)] = m
	switch {
	case c.cancelled:
		c.dismiss(m)
	case m.Method == sdk.ClientMethodSessionRequestPermission:
		c.permit(m)
	case m.Method == sdk.ClientMethodFsReadTextFile && c.dialect.delegates:
		c.readFile(m)
	case m.Method == sdk.ClientMethodFsWriteTextFile && c.dialect.delegates:
		c.writeFile(m)
	case strings.HasPrefix(m.Method, "terminal/") && c.dialect.delegates:
		c.serveTerminal(m)
	default:
		c.refuse(m, sdk.NewMethodNotFound(m.Method))
	}
}

func (c *client) request(method string, params any, take func(m message)) {
	c.lastID++
	c.awaiting = take
	c.report.Send(struct {
		message
		Params any `json:"params"`
	}{message: message{Version: "2.0", ID: []byte(strconv.Itoa(c.lastID)), Method: method}, Params: params})
}

// call makes a request whose failure ends the turn, and passes on its result.
func call[Result any](c *client, method string, params any, then func(Result)) {
	c.request(method, params, func(m message) {
		if m.Error != nil {
			c.fail(c.judge(method, m.Error))
			return
		}
		var result Result
		headless.Decode(m.Result, &result)
		then(result)
	})
}

func (c *client) respond(to message, result any) {
	delete(c.unanswered, string(to.ID))
	c.report.Send(struct {
		message
		Result any `json:"result"`
	}{message: message{Version: "2.0", ID: to.ID}, Result: result})
}

func (c *client) refuse(to message, e *sdk.RequestError) {
	delete(c.unanswered, string(to.ID))
	c.report.Send(message{Version: "2.0", ID: to.ID, Error: e})
}

// fail ends the turn. The first failure is the one that counts.
func (c *client) fail(kind runners.FailureKind, cause string) { c.report.Fail(kind, cause) }

func (c *client) noticeOnce(text string) {
	if _, shown := c.runner.noticed.LoadOrStore(text, true); !shown {
		c.report.Notice(text)
	}
}

// ShowsBackgroundWork recognises work outside a turn, as when Qwen Code wakes its model for a background command.
// It keeps the probe's news for the next turn, until which no model call is admitted.
func (c *client) ShowsBackgroundWork(line []byte) bool {
	var m message
	var params struct{ Update update }
	headless.Decode(line, &m)
	headless.Decode(m.Params, &params)
	if c.probe.hears(m) {
		c.probe.late = append(c.probe.late, m)
	}
	kind := params.Update.Kind
	asks := m.Method == sdk.ClientMethodSessionRequestPermission || strings.HasPrefix(m.Method, "terminal/")
	return asks || kind == "tool_call" || kind == "agent_message_chunk" || kind == "agent_thought_chunk"
}
