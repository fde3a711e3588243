package threads

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// advance issues the next grants of an open thread that has none, or ends it.
//
// The policy proposes. At the end of a round, and before any end of the thread, the checks run and
// then the judge speaks. Only then is it decided whether the thread's goals are met.
func (c *change) advance() {
	s := &c.State
	if s.Status != Open || len(s.Grants) > 0 {
		return
	}
	if s.Closing != nil {
		c.end(*s.Closing)
		return
	}
	speakers, end := c.proposal()
	if s.takesStock(end) && (c.runCheck() || c.callJudge(end) || c.conclude(end)) {
		return
	}
	if s.Resolving != nil {
		// The goals are not met, whatever was claimed.
		s.Resolving = nil
		c.advance()
		return
	}
	if end != nil {
		c.end(*end)
		return
	}
	for i, who := range speakers {
		// Those of a panel who find no room now get it once the others have been billed.
		if c.recount(); i > 0 && c.Budget.forbidsGrant(s, Grant{Member: who}) != nil || !c.grantTurn(who) {
			return
		}
	}
}

// proposal is who the policy wants next, or how the thread would end, within its rounds.
func (c *change) proposal() ([]Speaker, *Ending) {
	s := &c.State
	if s.Resolving != nil {
		return nil, &Ending{Resolved, ReasonResolved, s.Resolving.Text}
	}
	speakers, end := c.policy().next(s)
	if end != nil && end.Status == Resolved && s.Gated() && s.Shortcoming() != nil {
		end = needsUser("everyone has passed")
	}
	if (len(speakers) > 0 || end != nil && end.Status == Paused) && s.taken() >= s.Rounds*s.seats() {
		return nil, &Ending{Stopped, ReasonRounds, ""}
	}
	return speakers, end
}

func (s *State) seats() int { return policies[s.Policy].seats(s) }

func (s *State) roundIsOver() bool { return s.taken() > 0 && s.taken()%s.seats() == 0 }

func (s *State) takesStock(end *Ending) bool {
	if s.Gated() && s.taken() == s.Reopened && s.Resolving == nil {
		// Goals that were met before anyone had worked prove nothing.
		return false
	}
	last := s.Member(s.LastSpeaker)
	return end != nil || s.roundIsOver() || last != nil && last.Votes && s.approved()
}

// runCheck grants the first check that is out of date. They run one at a time, since they may share ports.
func (c *change) runCheck() bool {
	s := &c.State
	check := find(s.Checks, func(k Check) bool { return !k.Current })
	if check != nil {
		c.grant(Grant{Kind: GrantCheck, Member: check.Of, Attempt: 1})
	}
	return check != nil
}

// callJudge has a judge that votes speak after each round, and one that only concludes at the end.
func (c *change) callJudge(end *Ending) bool {
	s := &c.State
	judge := find(s.Members, func(m Member) bool { return m.Judge })
	concluding := end != nil && end.Status != Paused || len(s.Checks) > 0 && s.green() && !s.userUnheard()
	if judge == nil || s.Judged == s.taken() || !judge.Votes && !concluding {
		return false
	}
	c.grantTurn(judge.Speaker)
	return true
}

// conclude resolves a thread that has reached its goals, or that has none and is to be resolved.
func (c *change) conclude(end *Ending) bool {
	s := &c.State
	claim := s.Resolving
	switch {
	case s.Shortcoming() != nil, !s.Gated() && claim == nil, end == nil && s.userUnheard():
		return false
	case len(s.Checks) > 0:
		end = &Ending{Resolved, ReasonCheck, ""}
	case s.Gated():
		end = &Ending{Resolved, ReasonApproved, ""}
	}
	if c.end(*end); claim != nil {
		s.ResolvedBy, s.Detail = claim.By, claim.Text
	}
	return true
}

func (c *change) grantTurn(who Speaker) bool {
	return c.grant(Grant{Kind: GrantTurn, Member: who, Attempt: 1, StandIn: c.Time.Before(c.State.Member(who).RestsUntil)})
}

// grant issues g if the budget allows, and otherwise lets the thread run out.
func (c *change) grant(g Grant) bool {
	s := &c.State
	c.recount()
	if end := c.Budget.forbidsGrant(s, g); end != nil {
		c.runOut(*end)
		return false
	}
	s.Granted++
	if s.usesTurn(g) {
		s.Round = s.taken()/s.seats() + 1
	}
	g.ID, g.Sees = s.ID+"."+strconv.Itoa(s.Granted), s.visible()
	if s.byHand(g) {
		c.startClock(&g)
	} else if s.Holder.Project == g.Member.Project {
		// This saves a run the round trip and the record of a claim.
		c.assign(&g, s.Holder.Worker)
	}
	s.Grants = append(s.Grants, g)
	return true
}

// regrant issues a grant anew, unless the thread is only waiting for others to finish.
func (c *change) regrant(g Grant) {
	if c.State.Closing == nil {
		c.grant(Grant{Kind: g.Kind, Member: g.Member, StandIn: g.StandIn, Attempt: g.Attempt, NotBefore: g.NotBefore})
	}
}

func (c *change) assign(g *Grant, worker string) {
	g.Worker, g.Sees = worker, c.State.visible()
	if c.State.Actor(*g).writes() {
		// A turn that is cut off has changed files too.
		c.State.outdateChecks()
	}
	c.startClock(g)
}

func (c *change) startClock(g *Grant) {
	g.Began = c.Time.Add(max(0, g.NotBefore.Sub(c.Time)))
	if timeout := c.State.Actor(Grant{Kind: g.Kind, Member: g.Member}).Timeout; timeout > 0 {
		g.Deadline = g.Began.Add(timeout)
	}
}

func (c *change) withdraw(id string) {
	c.State.Grants = slices.DeleteFunc(c.State.Grants, func(g Grant) bool { return g.ID == id })
}

// runOut ends the thread at a limit, unless turns are under way. Those have been paid for, and when
// they are over the limit is looked at again.
func (c *change) runOut(e Ending) (ended bool) {
	s := &c.State
	if s.Grants = slices.DeleteFunc(s.Grants, func(g Grant) bool { return g.Worker == "" }); len(s.Grants) > 0 {
		return false
	}
	c.end(e)
	return true
}

// endSoon ends the thread once the turns that are under way are over.
func (c *change) endSoon(e Ending) {
	if s := &c.State; s.Closing != nil {
		e = *s.Closing
	}
	if !c.runOut(e) {
		c.State.Closing = &e
	}
}

// end takes the thread out of the open status. Workers see their grants gone, and stop.
func (c *change) end(e Ending) {
	s := &c.State
	s.Status, s.Reason, s.Detail = e.Status, e.Reason, e.Detail
	if short := s.Shortcoming(); short != nil && (e.Reason == ReasonRounds || e.Reason == ReasonNeedsUser) {
		s.Detail = strings.TrimPrefix(e.Detail+", and ", ", and ") + short.Error()
	}
	s.EndedAt, s.ResolvedBy, s.Closing, s.Resolving = c.Time, Speaker{}, nil, nil
	if s.Grants = nil; !s.Solo {
		s.Holder = Holder{}
	}
}

func (c *change) open() {
	s := &c.State
	for i := range s.Members {
		// Whoever resumes after a failure may have mended its cause.
		if s.Reason != ReasonRounds {
			s.Members[i].RestsUntil = time.Time{}
		}
		if s.Closed() || s.Reason == ReasonNeedsUser && s.Gated() {
			s.Members[i].Passed = false
		}
		// Or else it would be resolved again at once.
		if s.Status == Resolved {
			s.Members[i].Verdict = ""
		}
	}
	if s.Status == Resolved {
		s.Reopened = s.taken()
	}
	if s.Status != Open {
		s.outdateChecks()
	}
	s.Status, s.Reason, s.Detail, s.EndedAt, s.ResolvedBy = Open, "", "", time.Time{}, Speaker{}
}
