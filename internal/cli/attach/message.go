package attach

import (
	"context"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A route is how a message gets to an entry's agents.
type route int

const (
	noRoute route = iota
	// byPost adds a turn to a thread that takes one.
	byPost
	// byRetry sets the thread or the task going again, with the message.
	byRetry
)

func routeTo(e *view.Entry) route {
	s := &e.Head.State
	takesPosts := s.Status == threads.Open || (s.Status == threads.Paused && (e.Task == nil || s.Reason == threads.ReasonInterrupted))
	switch {
	case e.ID == "" || e.IsPlan():
		return noRoute
	case e.Task != nil && (hasGivenUp(*e.Task) || (e.Task.Status == plans.Waiting && !takesPosts)):
		return byRetry
	case e.Task == nil && canContinue(e) && (s.Closed() || s.Reason == threads.ReasonNeedsUser):
		return byRetry
	case takesPosts:
		return byPost
	}
	return noRoute
}

func (m *model) messageHint() string {
	if routeTo(m.list.selected()) == noRoute {
		return ""
	}
	return "message"
}

// openMessage begins a message to the selected entry. It goes to that one, whatever the list does meanwhile.
func (m *model) openMessage() {
	opened := m.list.selected()
	key := opened.Key()
	target := func() *view.Entry {
		if i := slices.IndexFunc(m.list.all, func(e view.Entry) bool { return e.Key() == key }); i >= 0 {
			return &m.list.all[i]
		}
		return opened
	}
	// If a thread ends while the user writes, Enter must not start a run that they have not asked for.
	way := routeTo(opened)
	m.openInput(&input{
		hint:         func() string { return enterHint(target(), way) },
		canInterrupt: func() bool { return way == byPost && canInterrupt(target()) },
		cancelled:    func(text string) { m.drafts[key] = text },
		enter:        func(text string, interrupts bool) { m.sendMessage(target(), way, text, interrupts) },
	}, "message", m.drafts[key], m.sent...)
}

func canInterrupt(e *view.Entry) bool {
	return slices.ContainsFunc(view.DeliveryIfSent(e.Head, true).To, func(r view.Recipient) bool { return r.When == view.ByInterrupt })
}

func enterHint(e *view.Entry, way route) string {
	switch {
	case way == byPost:
		return view.DeliveryIfSent(e.Head, false).Sentence()
	case e.Task == nil:
		return "Enter continues the thread with this message, detached."
	case e.Plan.Status != view.PlanRunning:
		return "Enter gives the task this note, and continues the plan, detached."
	}
	return "Enter gives the task this note for its next start."
}

func (m *model) sendMessage(e *view.Entry, way route, text string, interrupts bool) {
	delete(m.drafts, e.Key())
	m.sent = append(m.sent, text)
	do := func(ctx context.Context) (string, error) { return m.post(ctx, e.Head.State.ID, text, interrupts) }
	if way == byRetry {
		do = m.retrying(e, text)
	}
	m.stream.scrolled = false
	m.act(action{do: do, failed: func() { m.drafts[e.Key()] = text }})
}

func (m *model) post(ctx context.Context, thread, text string, interrupts bool) (string, error) {
	message, err := ops.ParseMessage(ctx, text, func(context.Context) (*ops.Notes, error) { return m.Ops.Notes, nil })
	if err != nil {
		return "", err
	}
	if message.ForKeeper() {
		return "", bus.ErrInvalid.With("that is a command for Keeper alone, so nothing was sent: use `rota keeper` for it")
	}
	result, err := m.Ops.Threads.Post(ctx, ops.PostRequest{Thread: thread, As: m.As, Message: message, Interrupt: interrupts})
	told := []string{"Sent.", result.Delivery.Sentence(), result.Confirmation}
	if message.Doubt != nil {
		told = append(told, "Note: "+message.Doubt.Warning+".")
	}
	if message.Warning != "" {
		told = append(told, "Note: "+message.Warning+".")
	}
	if result.Redacted {
		told = append(told, "What looks like a key is replaced with [REDACTED].")
	}
	return strings.Join(slices.DeleteFunc(told, func(part string) bool { return part == "" }), " "), err
}
