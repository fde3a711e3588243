package codex

import (
	"cmp"
	"fmt"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

type tokenUsage struct {
	// Total is that of the whole thread, and Last that of its latest model call.
	Total tokens `json:"total"`
	Last  tokens `json:"last"`
}

// tokens counts what was cached as part of the input.
type tokens struct {
	Input      int64 `json:"inputTokens"`
	Cached     int64 `json:"cachedInputTokens"`
	CacheWrite int64 `json:"cacheWriteInputTokens"`
	Output     int64 `json:"outputTokens"`
}

func (t tokens) used() runners.Usage {
	return runners.Usage{InputTokens: t.Input, OutputTokens: t.Output, CachedTokens: t.Cached, CacheWriteTokens: t.CacheWrite}
}

// A meter counts a turn's model calls. Codex reports one only when its tools have run, and the next is on its way.
// So that next call is left to finish, and the turn is stopped if it shows that yet another would follow.
type meter struct {
	// calls counts those of the agent's own thread, and unchecked those of any thread since the limits were looked at.
	calls, unchecked int
	// spoke is true if the latest call has ended in a message, and so may be the turn's last.
	spoke bool
}

// charge spends what a thread has used since its last report, which Codex may also repeat unchanged.
func (p *parser) charge(r *headless.Report, n *params) {
	t := p.thread(n.Thread)
	var saved runners.Usage
	if n.Thread == p.main {
		saved = p.session.Total
	}
	used := t.advance(n.Usage, saved)
	// A thread that is opened reports its old total, of turns that have been charged already.
	if n.TurnID != t.turn || used.IsZero() {
		return
	}
	r.Recovered()
	p.closeOverdue(r)
	p.callsAreDue()
	r.SpendOn(cmp.Or(t.model, p.thread(p.main).model), used)
	p.unchecked++
	spoke := false
	if n.Thread == p.main {
		p.session.Total = t.total
		r.Session(p.session)
		p.deliverSteers()
		p.calls++
		spoke = p.spoke
		p.spoke = false
	}
	// A script of the model's that uses none of Codex's tools shows in no event.
	if !spoke {
		p.checkOverrun(r)
	}
}

// advance takes a new report, and returns the usage that it adds. saved is the total that the session has stored.
func (t *thread) advance(report tokenUsage, saved runners.Usage) runners.Usage {
	total := report.Total.used()
	before := t.total
	// Codex starts the total afresh when the context overflows.
	hasGrown := t.hasTotal && total.InputTokens >= before.InputTokens && total.OutputTokens >= before.OutputTokens
	isRepeated := !t.hasTotal && total.Tokens() == saved.Tokens()
	t.total = total
	t.hasTotal = true
	switch {
	case hasGrown:
		return total.Balance(before)
	case isRepeated:
		return runners.Usage{}
	}
	return report.Last.used()
}

// modelAnswers notes that a model call has begun to answer.
func (p *parser) modelAnswers(r *headless.Report) {
	p.closeOverdue(r)
	p.spoke = false
	p.checkOverrun(r)
}

// checkOverrun stops a turn that has gone past a limit without calling a tool that rota sees.
func (p *parser) checkOverrun(r *headless.Report) {
	if p.unchecked >= 2 {
		p.unchecked = 0
		r.GoesOn()
	}
	p.limitCalls(r, p.calls)
}

// beforeAnotherCall reports whether the turn may go on, now that the model has asked for a tool.
func (p *parser) beforeAnotherCall(r *headless.Report, thread string) bool {
	p.closeOverdue(r)
	p.unchecked = 0
	r.GoesOn()
	if thread != p.main {
		return true
	}
	p.spoke = false
	return p.limitCalls(r, p.calls+1)
}

// limitCalls reports whether another model call may follow so many, and stops the turn if not.
func (p *parser) limitCalls(r *headless.Report, made int) bool {
	most := p.settings.program.MaxTurns
	if most > 0 && made >= most {
		r.Abort(runners.FailLimit, fmt.Sprintf("it has made %d model calls in this turn: raise `max_turns` if it needs more", most))
		return false
	}
	return true
}
