package threads

import (
	"fmt"
	"time"
)

// deadlineCommand applies what time has brought about in a thread: a limit that is used up, a wait that is over,
// or a turn that has timed out.
type deadlineCommand struct{ id string }

func (cmd deadlineCommand) thread() string { return cmd.id }

func (cmd deadlineCommand) apply(c *change) error {
	s := &c.State
	if !s.floorIsTaken() {
		return errUnchanged
	}
	if end := c.Budget.forbidsOutstanding(s); end != nil {
		c.end(*end)
		return nil
	}
	if c.wake() {
		return nil
	}
	late := find(s.Grants, func(g Grant) bool { return !g.due().IsZero() && !c.Time.Before(g.due()) })
	if late == nil && c.family.gaps.Between(c.family.heads[s.ID].Time, c.Time) > 0 {
		// The record keeps the postponed deadlines for the next coordinator, which knows nothing of the gap.
		return nil
	}
	if late == nil {
		return errUnchanged
	}
	m := s.Member(late.Member)
	remedy := Retry
	if m.Runner == External {
		remedy = GiveUp
	}
	c.fail(*late, FailedAttempt{Kind: failureTimeout, Message: fmt.Sprintf("no reply within its timeout of %s", m.Timeout), Remedy: remedy})
	return nil
}

// budgetAt returns the family's budget with its clock moved on to now, but for the gaps.
func (f *family) budgetAt(now time.Time) Budget {
	b := f.latest.Budget
	b.AsOf = b.AsOf.Add(f.gaps.Between(b.AsOf, now))
	return b.at(now)
}

// postponeGrants moves the grants' clocks on by the gaps since the thread's last record.
func (c *change) postponeGrants(lastRecord time.Time) {
	for i := range c.State.Grants {
		g := &c.State.Grants[i]
		// A grant that waits is postponed by all of its wait, when that ends.
		if g.Began.IsZero() || !g.WaitingSince.IsZero() {
			continue
		}
		since := lastRecord
		if g.Began.After(since) {
			since = g.Began
		}
		g.postpone(c.family.gaps.Between(since, c.Time))
	}
}

func (g *Grant) postpone(by time.Duration) {
	g.Began = g.Began.Add(by)
	if !g.Deadline.IsZero() {
		g.Deadline = g.Deadline.Add(by)
	}
}

func (g Grant) due() time.Time {
	if !g.WaitingSince.IsZero() {
		return time.Time{}
	}
	return g.Deadline
}

// due returns when a deadlineCommand would next change the thread, or zero if none would.
func (s *State) due(b Budget) time.Time {
	if !s.floorIsTaken() {
		return time.Time{}
	}
	if b.forbidsOutstanding(s) != nil {
		return b.AsOf
	}
	first := soonest(b.expiry(), s.wakesAt(b))
	for _, g := range s.Grants {
		first = soonest(first, g.due())
	}
	return first
}

// loadCommand changes nothing. It makes the coordinator read a thread, and so look after it.
type loadCommand struct{ deadlineCommand }

func (loadCommand) apply(*change) error { return errUnchanged }
