package threads

import (
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
)

// The obstacles that the coordinator names.
const (
	// ObstacleQuota lasts until a vendor's quota is back.
	ObstacleQuota Obstacle = "quota"
	// ObstacleOutage lasts until a vendor that is down, or throttles, is tried again.
	ObstacleOutage Obstacle = "outage"
	// ObstaclePlace lasts until fewer of a plan's tasks are at work.
	ObstaclePlace Obstacle = "place"
)

// IsPerson reports whether it takes a person to end the wait.
func (o Obstacle) IsPerson() bool { return o == ObstacleApproval || o == ObstacleQuestion }

// freesPlace reports whether another of a plan's tasks may work while a turn that has begun waits for this.
func (o Obstacle) freesPlace() bool { return o.IsPerson() || o == ObstaclePlace }

// A Wait is a grant that the coordinator holds back. So no worker can take it, and no clock runs for it.
type Wait struct {
	For Obstacle `json:"for"`
	// Grant is issued when the wait is over. It has no ID yet.
	Grant Grant     `json:"grant"`
	Since time.Time `json:"since"`
	// Until is when the vendor is tried again, by the wall clock. It is zero in a wait for a place.
	Until time.Time `json:"until,omitzero"`
	// ResetsAt is when the quota comes back, if the vendor said.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Message is the start of what the vendor said.
	Message string `json:"message,omitempty"`
}

// NextWait returns the wait that ends first, or nil.
func (s *State) NextWait() *Wait {
	if len(s.Waits) == 0 {
		return nil
	}
	return new(slices.MinFunc(s.Waits, func(a, b Wait) int { return a.Until.Compare(b.Until) }))
}

// NewWaits returns the waits that begin with this record.
func (r *Record) NewWaits() []Wait {
	return slices.DeleteFunc(slices.Clone(r.State.Waits), func(w Wait) bool { return !w.Since.Equal(r.Time) })
}

// floorIsTaken reports whether a turn or a check is under way, or waits to begin.
func (s *State) floorIsTaken() bool { return len(s.Grants) > 0 || len(s.Waits) > 0 }

// Never takes back an earlier [Limits.WaitForQuota] or [Limits.RetryFor].
const Never time.Duration = -1

// setPatience stores how long the family waits for its vendors, and starts the time for waiting for a quota.
func (c *change) setPatience(chosen Limits) {
	b := &c.Budget
	if chosen.RetryFor != 0 {
		b.RetryFor = max(chosen.RetryFor, 0)
	}
	if chosen.WaitForQuota != 0 {
		b.WaitForQuota = max(chosen.WaitForQuota, 0)
	}
	b.WaitsUntil = time.Time{}
	if b.WaitForQuota > 0 {
		b.WaitsUntil = c.Time.Add(b.WaitForQuota)
	}
}

// refusePatience keeps an agent from deciding when the user's quota is spent.
func refusePatience(chosen Limits) error {
	if chosen.WaitForQuota != 0 || chosen.RetryFor != 0 {
		return ErrInTurn.With("only the user can say how long to wait for a quota or an outage, and does so for the whole run")
	}
	return nil
}

func (l Limits) validatePatience() error {
	if min(l.WaitForQuota, l.RetryFor) < Never || max(l.WaitForQuota, l.RetryFor) > mostTimeout {
		return bus.ErrInvalid.With("the time to wait for a quota or an outage must be positive and at most a year")
	}
	return nil
}

// lateWaking is how long after [Budget.WaitsUntil] a turn may still be woken, since a last try is due just then.
const lateWaking = time.Minute

// wake ends the waits that are over, and reports whether there was one.
func (c *change) wake() bool {
	s := &c.State
	if g := find(s.Grants, func(g Grant) bool { return g.WaitingFor == ObstaclePlace }); g != nil && !c.lacksPlace() {
		c.endSuspension(g)
		return true
	}
	i := slices.IndexFunc(s.Waits, func(w Wait) bool { return !c.Time.Before(w.Until) && (w.For != ObstaclePlace || !c.lacksPlace()) })
	if i < 0 {
		return false
	}
	w := s.Waits[i]
	s.Waits = slices.Delete(s.Waits, i, i+1)
	if w.For != ObstacleQuota {
		c.regrant(w.Grant)
		return true
	}
	// A machine that has slept through the night must not spend the morning's quota.
	if c.Time.After(later(c.Budget.WaitsUntil, w.Until).Add(lateWaking)) {
		detail := s.Label(w.Grant.Member) + ": " + w.Message + "\nThe time for waiting ran out while this machine slept, or the hub was down."
		c.endSoon(Ending{Status: Paused, Reason: ReasonQuota, Detail: detail, FailureKind: failureQuota, ResetsAt: w.ResetsAt})
		return true
	}
	// An outage after the wait is a new one.
	w.Grant.FailingSince = time.Time{}
	c.regrant(w.Grant)
	return true
}

// reviewWaits decides on each wait again, after what it rests on has changed.
func (c *change) reviewWaits() {
	waits := c.State.Waits
	c.State.Waits = nil
	for _, w := range waits {
		if c.State.Status == Open {
			c.regrant(w.Grant)
		}
	}
}

// wakesAt returns when [change.wake] would next do something, or zero.
func (s *State) wakesAt(b Budget) time.Time {
	wantsPlace := slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.WaitingFor == ObstaclePlace })
	var first time.Time
	for _, w := range s.Waits {
		wantsPlace = wantsPlace || w.For == ObstaclePlace
		first = soonest(first, w.Until)
	}
	if wantsPlace && b.hasPlaceFor(s) {
		return b.AsOf
	}
	return first
}

// soonest returns the earlier of two times, of which a zero one is never.
func soonest(a, b time.Time) time.Time {
	if a.IsZero() || b.IsZero() {
		return later(a, b)
	}
	return earlier(a, b)
}

// showReset keeps [State.ResetsAt] of an open thread in line with its waits.
func (s *State) showReset() {
	if s.Status != Open {
		return
	}
	s.ResetsAt = time.Time{}
	for _, w := range s.Waits {
		s.ResetsAt = soonest(s.ResetsAt, w.ResetsAt)
	}
}

// takesPlace reports whether the thread is one of a plan's tasks that are at work.
func (s *State) takesPlace() bool {
	return s.Task != nil && slices.ContainsFunc(s.Grants, func(g Grant) bool { return !g.WaitingFor.freesPlace() })
}

func (b Budget) hasPlaceFor(s *State) bool {
	return s.Task == nil || b.Places == 0 || b.Placed < b.Places || s.takesPlace()
}

func (c *change) lacksPlace() bool {
	c.recount()
	return !c.Budget.hasPlaceFor(&c.State)
}
