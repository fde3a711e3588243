package codex

import (
	"cmp"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/hookgate"
)

// A parser is the [headless.Dialogue] with one process of `codex app-server`.
type parser struct {
	settings  *settings
	overrides *overrides
	hook      *hookgate.Gate

	requests  int
	effective effectiveConfig
	login     login
	// main is the agent's thread, once it is open. The others among threads are those of subagents.
	main    string
	threads map[string]*thread
	// staysConfined is true if Codex has confirmed a policy under which an approved command stays in the sandbox.
	staysConfined bool
	checkedHook   bool

	turnState
}

type thread struct {
	model string
	// turn is the id of the latest turn that this process has begun.
	turn    string
	working bool
	// total is Codex's running total of usage, if hasTotal is set.
	total    runners.Usage
	hasTotal bool
}

// turnState is what a parser forgets when a turn begins.
type turnState struct {
	turn    runners.Turn
	session runners.Session
	started bool
	// lastNews is when Codex last said anything unasked.
	lastNews time.Time
	// reasoning is the id of the latest item whose reasoning was streamed.
	reasoning string
	resetsAt  time.Time

	meter
	toolCalls
	steering
}

func newParser(own *settings, overrides *overrides, hook *hookgate.Gate) *parser {
	return &parser{settings: own, overrides: overrides, hook: hook, threads: map[string]*thread{}}
}

func (p *parser) thread(id string) *thread {
	if p.threads[id] == nil {
		p.threads[id] = new(thread)
	}
	return p.threads[id]
}

func (p *parser) Begin(r *headless.Report, turn runners.Turn) {
	p.turnState = turnState{turn: turn, session: turn.Session, toolCalls: newToolCalls()}
	r.BilledTo(p.login.billing)
	p.serveHook(r)
	if p.main == "" {
		p.initialize(r)
	} else {
		p.startTurn(r)
	}
}

func (p *parser) Interrupt(r *headless.Report) bool {
	if p.started {
		p.request(r, "turn/interrupt", turnParams{Thread: p.main, Turn: p.thread(p.main).turn})
	}
	return p.started
}

// ShowsBackgroundWork is true of a turn that Codex begins by itself, and of a script of the model's that goes on calling tools.
func (*parser) ShowsBackgroundWork(line []byte) bool {
	var m struct {
		Method string `json:"method"`
	}
	headless.Decode(line, &m)
	return m.Method == "turn/started" || m.Method == "hook/started" || strings.HasPrefix(m.Method, "item/")
}

func (p *parser) Line(r *headless.Report, line []byte) {
	var m message
	switch {
	case !headless.Decode(line, &m):
	case m.Method != "" && m.ID != nil:
		p.asked(r, &m)
	case m.Method != "":
		p.lastNews = time.Now()
		p.notified(r, m.Method, &m.Params)
	case m.Error != nil:
		p.refused(r, m.answers(), m.Error.Message)
	default:
		p.answered(r, m.answers(), &m.Result)
	}
}

// notified handles what counts in any thread, a subagent's too.
func (p *parser) notified(r *headless.Report, method string, n *params) {
	switch method {
	case "turn/started":
		p.thread(n.Thread).turn = n.Turn.ID
		p.thread(n.Thread).working = true
	case "turn/completed":
		p.thread(n.Thread).working = false
	case "item/started":
		p.callStarted(r, n.Thread, &n.Item)
	case "item/completed":
		p.callCompleted(r, &n.Item)
	case "thread/tokenUsage/updated":
		p.charge(r, n)
	case "model/rerouted":
		p.thread(n.Thread).model = n.NewModel
	case "account/rateLimits/updated":
		p.resetsAt = n.RateLimits.resetsAt()
	case "warning":
		r.Notice(n.Message)
	}
	if n.Thread == p.main && p.main != "" {
		p.notifiedInMain(r, method, n)
	}
}

func (p *parser) notifiedInMain(r *headless.Report, method string, n *params) {
	switch method {
	case "turn/started":
		p.turnStarted(r)
	case "item/started":
		p.itemStarted(r, &n.Item)
	case "item/agentMessage/delta":
		r.StreamText(n.Delta)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		p.reasoning = n.ItemID
		r.Thinking(n.Delta)
	case "item/reasoning/summaryPartAdded":
		if n.SummaryIndex > 0 {
			r.Thinking("\n\n")
		}
	case "item/completed":
		p.itemCompleted(r, &n.Item)
	case "error":
		// The end of the turn repeats an error that is final.
		if n.WillRetry {
			p.retrying(r, &n.Error)
		}
	case "turn/completed":
		p.turnCompleted(r, n.Turn.Status, &n.Turn.Error)
	}
}

func (p *parser) turnStarted(r *headless.Report) {
	if p.started {
		return
	}
	p.started = true
	p.session.ID = p.main
	r.Session(p.session)
	r.Steering(func(steer runners.Steer) { p.steer(r, steer) })
	r.Every(max(p.settings.program.IdleTimeout/4, time.Millisecond), func() { p.ping(r) })
}

// longestQuiet is more than a model takes for its longest reply.
const longestQuiet = time.Hour

// ping draws a sign of life from a Codex that is waiting for its model. It prints nothing while a tool call
// streams or the model reasons in private, and it ends a stream that has stalled by itself. But it would wait
// for ever for a server that sends no headers, so the pings do not go on for ever.
func (p *parser) ping(r *headless.Report) {
	if time.Since(p.lastNews) < longestQuiet {
		p.request(r, "thread/loaded/list", struct{}{})
	}
}

func (p *parser) itemStarted(r *headless.Report, it *item) {
	switch it.Type {
	case "userMessage":
		p.checkHook(r)
		p.steerRecorded(it.ClientID)
	case "agentMessage", "reasoning":
		r.Billable()
		p.deliverSteers()
		p.modelAnswers(r)
	}
}

func (p *parser) itemCompleted(r *headless.Report, it *item) {
	switch it.Type {
	case "agentMessage":
		p.spoke = true
		r.FinishText(it.Text)
	case "reasoning":
		if it.ID != p.reasoning {
			r.Thinking(strings.Join(it.Summary, "\n\n"))
		}
	case "contextCompaction":
		r.Notice("codex has compacted its context")
	}
}

func (p *parser) retrying(r *headless.Report, trouble *problem) {
	kind, cause := trouble.failure()
	if kind == runners.FailRefusal || trouble.isCutShort() {
		// Asking again would be paid for, and end in the same way.
		r.Billable()
		r.Abort(kind, cause)
		return
	}
	r.RetryAt(trouble.retryAt(p.resetsAt))
	r.Retrying(kind, cause)
}

func (p *parser) turnCompleted(r *headless.Report, status string, trouble *problem) {
	p.callsAreDue()
	p.closeOverdue(r)
	if status != "completed" {
		trouble.Message = cmp.Or(trouble.Message, "its turn ended as "+status)
		r.RetryAt(trouble.retryAt(p.resetsAt))
		r.Fail(trouble.failure())
		return
	}
	for _, t := range p.threads {
		if t.working {
			r.Retire()
		}
	}
	if len(p.held) > 0 {
		r.Retire()
	}
	r.Reply("") // The reply is its last message.
}

// End explains a process that has exited before its turn began.
func (p *parser) End(r *headless.Report, stderr string) {
	if kind, cause := startFailure(stderr); p.main == "" && kind != runners.FailCrash {
		r.Fail(kind, cause)
	}
}
