package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/threads"
)

// A Wait is the JSON form of a turn that waits to begin. Scripts rely on it: fields may be added, never changed.
type Wait struct {
	// Agent is the member's label, and is empty for a check.
	Agent string           `json:"agent,omitempty"`
	For   threads.Obstacle `json:"for"`
	// Until is when the vendor is tried again, and ResetsAt when it has said that its quota is back.
	Until    time.Time `json:"until,omitzero"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Message is the start of what the vendor said.
	Message string `json:"message,omitempty"`
}

// WaitOf describes one of a thread's waits.
func WaitOf(s *threads.State, w threads.Wait) Wait {
	wait := Wait{For: w.For, Until: w.Until.Truncate(time.Second), ResetsAt: w.ResetsAt, Message: w.Message}
	if w.Grant.Kind == threads.GrantTurn {
		wait.Agent = s.Label(w.Grant.Member)
	}
	return wait
}

// Words describes the wait in lower case and without a full stop, as in "coder waits for its quota until 03:00".
func (w Wait) Words(now time.Time) string {
	switch {
	case w.For == "":
		return ""
	case w.For == threads.ObstacleApproval:
		return w.Agent + " waits for your approval"
	case w.For == threads.ObstacleQuestion:
		return w.Agent + " waits for your answer"
	case w.For == threads.ObstaclePlace:
		return "waiting for another task to make room"
	case w.For == threads.ObstacleOutage:
		return w.Agent + " waits out an outage, and tries again at " + exactClock(w.Until, now)
	case w.ResetsAt.IsZero():
		return w.Agent + " waits for its quota, and tries again at " + exactClock(w.Until, now)
	}
	return w.Agent + " waits for its quota until " + exactClock(w.Until, now)
}

// exactClock is [Clock] with the seconds, if the time is so near that they matter.
func exactClock(t, now time.Time) string {
	if t.Sub(now) < 2*time.Minute {
		return Clock(t, now) + t.Format(":05")
	}
	return Clock(t, now)
}

// A Patience is the flag with which a run would have waited, and not ended.
type Patience struct {
	// Purpose begins a line, as in "To wait for the quota".
	Purpose string
	Flag    []string
	// isPast is set once the quota is back.
	isPast bool
}

// NeededFlag is the flag for the one command that continues a run. It is nil once the quota is back, since whoever
// pastes that command would let the run wait for later quotas too.
func (p Patience) NeededFlag() []string {
	if p.isPast {
		return nil
	}
	return p.Flag
}

// overnight is suggested for a quota whose reset is not known.
const overnight = 8 * time.Hour

// PatienceFor returns the zero value unless a thread, or a plan's root, has ended at a quota or an outage.
func PatienceFor(head threads.Record, now time.Time) Patience {
	s := &head.State
	switch {
	case s.Reason == threads.ReasonQuota:
		period := overnight
		if s.ResetsAt.After(now) {
			period = s.ResetsAt.Sub(now)
		}
		return Patience{
			Purpose: "To wait for the quota, and go on by itself", Flag: []string{"--wait-for-quota", wholeHours(period)},
			isPast: !s.ResetsAt.IsZero() && !s.ResetsAt.After(now),
		}
	case s.EndedInOutage():
		return Patience{Purpose: "To wait out a longer outage", Flag: []string{"--retry-for", wholeHours(max(time.Hour, 2*head.Budget.RetryFor))}}
	}
	return Patience{}
}

// Line words the advice for a command that resumes the run. It is empty for the zero value.
func (p Patience) Line(resume string) string {
	if p.Flag == nil {
		return ""
	}
	return p.Purpose + ": " + resume + " " + strings.Join(p.Flag, " ")
}

// wholeHours rounds up.
func wholeHours(d time.Duration) string { return fmt.Sprintf("%dh", (d+time.Hour-1)/time.Hour) }

// NextWait describes what an open thread waits for: a person, a vendor or a place. It is zero if the thread waits
// for none of these.
func NextWait(s *threads.State) Wait {
	for _, g := range s.Grants {
		if g.WaitingFor.IsPerson() || g.WaitingFor == threads.ObstaclePlace {
			return Wait{Agent: s.Label(g.Member), For: g.WaitingFor}
		}
	}
	if w := s.NextWait(); w != nil {
		return WaitOf(s, *w)
	}
	return Wait{}
}

// noteWait says what a running task waits for, and when the first quota that the plan waits for is back.
func (p *Plan) noteWait(task *Task, w Wait) {
	task.WaitsFor = w.For
	task.ResetsAt = w.ResetsAt
	task.Detail = w.Words(time.Now())
	if !w.ResetsAt.IsZero() && (p.ResetsAt.IsZero() || w.ResetsAt.Before(p.ResetsAt)) {
		p.ResetsAt = w.ResetsAt
	}
}
