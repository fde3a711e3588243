package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A threadFrame is what all of a thread's tabs have in common.
type threadFrame struct {
	view.Thread
	Tab      string
	Outcome  string
	Budget   shownBudget
	Seats    []seat
	Speakers []speaker
	Holdups  []holdup
	Requests []asks.Request
	Composer composer

	unrecorded time.Duration
}

// A seat is a member as a thread's pages show it.
type seat struct {
	threads.Member
	Label    string
	Activity view.Activity
}

// A speaker is taking a turn or running a check, or is about to.
type speaker struct {
	threads.Grant
	Label    string
	Activity view.Activity
	// Missing is the command that would serve it, if nobody does.
	Missing string
}

// IsRunning reports whether its clock is.
func (s speaker) IsRunning() bool { return s.Activity.State.Tone() == view.ToneBusy || s.IsSilent() }

func (s speaker) IsSilent() bool { return s.Activity.State == view.PhaseSilent }

// A holdup keeps a member from its turn.
type holdup struct {
	view.Activity
	// CanEnd is set for a rest that the user can end.
	CanEnd bool
}

// A composer says what would become of a message.
type composer struct {
	Hint string
	// Interrupts is empty unless a turn is under way, and then says whose a message could cut off.
	Interrupts string
}

func (c *console) frame(r *http.Request, head threads.Record, tab string) (threadFrame, error) {
	details, detailsErr := c.Threads.Details(r.Context(), head, nil)
	pending, pendingErr := c.Approvals.Pending(r.Context())
	s := &details.Head.State
	f := frameOf(details.Head, c.Threads.Formatter(r.Context()).Detailed(nil, details), time.Now())
	f.Tab = tab
	f.Requests = slices.DeleteFunc(pending, func(r asks.Request) bool { return r.Thread != s.ID })
	for i, who := range f.Speakers {
		f.Speakers[i].Missing = c.Console.CommandToUnblock(r.Context(), s, who.Grant)
	}
	return f, cmp.Or(detailsErr, pendingErr)
}

func frameOf(head threads.Record, thread view.Thread, now time.Time) threadFrame {
	s := &head.State
	f := threadFrame{Thread: thread, Composer: composerOf(head), unrecorded: unrecorded(head, now)}
	f.Budget = budgetOf(head, f.unrecorded)
	// A merge is recorded before its work tree is removed, and that record is what refreshes the page.
	f.Candidates = slices.DeleteFunc(f.Candidates, func(c view.Candidate) bool { return slices.Contains(f.Merged, c.Agent) })
	if s.Status != threads.Open && len(s.Members) > 0 {
		f.Outcome = view.Outcome(s)
	}
	for i, m := range s.Members {
		f.Seats = append(f.Seats, seat{Member: m, Label: s.Label(m.Speaker), Activity: thread.Activity.Agents[i]})
	}
	for i, g := range s.Grants {
		who := speaker{Grant: g, Label: thread.Floor[i], Activity: thread.Activity}
		if at := slices.IndexFunc(f.Seats, func(m seat) bool { return m.Speaker == g.Member }); at >= 0 && g.Kind == threads.GrantTurn {
			who.Activity = f.Seats[at].Activity
		}
		if who.Activity.State != view.PhaseResting {
			f.Speakers = append(f.Speakers, who)
		}
	}
	for _, m := range f.Seats {
		waits := slices.ContainsFunc(s.Waits, func(w threads.Wait) bool { return w.Grant.Member == m.Speaker })
		if waits {
			f.Holdups = append(f.Holdups, holdup{Activity: m.Activity})
		}
		if rest, rests := view.RestOf(s, m.Member, m.Activity, now); rests {
			f.Holdups = append(f.Holdups, holdup{Activity: rest, CanEnd: s.Task == nil})
		}
	}
	return f
}

func composerOf(head threads.Record) composer {
	var c composer
	switch delivery := view.DeliveryIfSent(head, false); {
	case head.State.Closed() && head.State.Task == nil:
		c.Hint = "The thread has ended. A message reopens it."
	case delivery.Held != "":
		c.Hint = delivery.Sentence()
	default:
		c.Hint = "A message " + delivery.Text + "."
	}
	interrupting := view.DeliveryIfSent(head, true)
	if slices.ContainsFunc(interrupting.To, func(to view.Recipient) bool { return to.When == view.ByInterrupt }) {
		c.Interrupts = interrupting.Sentence()
	}
	return c
}
