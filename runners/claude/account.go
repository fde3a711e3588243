package claude

import (
	"cmp"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// An account charges the tokens of each model message as it ends, so that a crash does not lose
// them. The cost, and calls that the output does not show, come only with a result.
type account struct {
	// paid is what has been charged since the last result, and byMessage the part of each message.
	paid      runners.Usage
	byMessage map[string]runners.Usage
	// streaming is the message that has begun. One that never ends is broken, and is left to the
	// result, because nothing that is charged can be taken back.
	streaming message
	broken    runners.Usage
	// model is that of the latest message, or else the one that the session starts with.
	model string
}

func (a *account) stream(r *headless.Report, s stream) {
	so := &a.streaming.Usage
	switch s.Type {
	case "message_start":
		a.broken = a.unpaid()
		a.streaming = s.Message
		a.model = cmp.Or(s.Message.Model, a.model)
	case "message_delta":
		so.Input = cmp.Or(s.Usage.Input, so.Input)
		so.Output = cmp.Or(s.Usage.Output, so.Output)
		so.CacheRead = cmp.Or(s.Usage.CacheRead, so.CacheRead)
		so.CacheWrite = cmp.Or(s.Usage.CacheWrite, so.CacheWrite)
	case "message_stop":
		a.charge(r, a.streaming)
		a.streaming = message{}
	}
}

// message charges a message that was not streamed, such as a subagent's.
func (a *account) message(r *headless.Report, m message) {
	if m.ID != a.streaming.ID {
		a.charge(r, m)
	}
}

// charge takes only what is new, because a message is repeated for each of its blocks.
func (a *account) charge(r *headless.Report, m message) {
	if a.byMessage == nil {
		a.byMessage = map[string]runners.Usage{}
	}
	due := m.Usage.Used().Balance(a.byMessage[m.ID]).Instalment()
	a.paid = a.paid.Add(due)
	a.byMessage[m.ID] = a.byMessage[m.ID].Add(due)
	r.SpendOn(cmp.Or(m.Model, a.model), due)
}

// settle charges what a result's total shows beyond the amounts already paid. A zero total is unknown.
func (a *account) settle(r *headless.Report, total runners.Usage) {
	if !total.IsZero() {
		r.SpendOn(a.model, total.Balance(a.paid))
		*a = account{byMessage: a.byMessage, model: a.model}
	}
}

// unpaid returns the usage that was streamed for messages that have not ended.
func (a *account) unpaid() runners.Usage { return a.broken.Add(a.streaming.Usage.Used()) }

// close charges that too, at the end of a turn. It may be repeated.
func (a *account) close(r *headless.Report) {
	r.SpendOn(a.model, a.unpaid())
	a.broken = runners.Usage{}
	a.streaming = message{}
}
