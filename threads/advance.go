package threads

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// advance issues the next grants of an open thread that has none, or ends the thread.
//
// The policy only proposes speakers or an ending. The checks run before the first turn and before each review.
// At the end of a round, and before any end of the thread, the checks run and then the judge speaks. Only then
// is it decided whether the thread's goals are met.
func (c *change) advance() {
	s := &c.State
	if s.Status != Open || s.floorIsTaken() || s.Plan {
		return
	}
	if s.Closing != nil {
		c.end(*s.Closing)
		return
	}
	if s.stuck() != nil {
		c.end(Ending{Status: Paused, Reason: ReasonNeedsUser})
		return
	}
	speakers, end := c.proposal()
	if s.shouldEvaluateGoals(end) {
		acted := c.evaluateGoals(end)
		if acted {
			return
		}
	}
	voter := s.awaitedVoter(end)
	if voter != nil {
		s.enqueue(voter.Speaker)
	}
	if s.Resolving != nil || voter != nil {
		// The goals are not met, whatever was claimed.
		s.Resolving = nil
		c.advance()
		return
	}
	if end != nil {
		c.finish(*end)
		return
	}
	c.grantTurns(speakers)
}

// proposal is who the policy wants next, or how the thread would end, within its rounds.
func (c *change) proposal() ([]Speaker, *Ending) {
	s := &c.State
	if s.Resolving != nil {
		return nil, &Ending{Status: Resolved, Reason: ReasonResolved, Detail: s.Resolving.Text}
	}
	speakers, end := s.rule().next(s)
	if end != nil && end.Status == Resolved && s.unmetGoal() != nil {
		end = needsUser("everyone has passed")
	}
	if slices.ContainsFunc(s.Members, func(m Member) bool { return m.Votes && m.Unclear && m.Verdict == "" }) {
		speakers = nil
		end = needsUser("a reply stayed unclear when its author was asked again")
	}
	if (len(speakers) > 0 || (end != nil && end.Status == Paused)) && s.taken() >= s.Rounds*s.turnsPerRound() {
		return nil, &Ending{Status: Stopped, Reason: ReasonRounds}
	}
	return speakers, end
}

// awaitedVoter returns a voter whom nobody has named, if the thread is about to end and lacks only that
// verdict. It returns nil under a policy that gives every member a turn anyway.
func (s *State) awaitedVoter(end *Ending) *Member {
	if !s.traits().speakWhenNamed() || end == nil || end.Status == Stopped || len(s.Queue) > 0 || !s.checksSatisfy(Check.passes) {
		return nil
	}
	return find(s.Members, func(m Member) bool { return m.Votes && !m.Judge && !m.Reviewed })
}

func (c *change) grantTurns(speakers []Speaker) {
	s := &c.State
	for i, who := range speakers {
		c.recount()
		forbidden := c.Budget.forbidsGrant(s, Grant{Member: who}) != nil
		if forbidden && i > 0 {
			// The budget has no room for the rest of the round now. They are granted once the turns under way
			// have been billed.
			return
		}
		if check := s.checkBefore(who); check != nil && i == 0 && !forbidden {
			c.grantCheck(check)
			return
		}
		granted := c.grantTurn(who)
		if !granted {
			return
		}
	}
}

// checkBefore returns a check that must run before a member speaks: one that has never run, or that the member is to review.
func (s *State) checkBefore(who Speaker) *Check {
	reviews := s.Member(who).reviews() && !s.traits().Concurrent
	return find(s.Checks, func(k Check) bool { return k.Baseline == "" || (reviews && !k.Current) })
}

func (s *State) turnsPerRound() int { return s.rule().turnsPerRound(s) }

func (s *State) roundIsOver() bool { return s.taken() > 0 && s.taken()%s.turnsPerRound() == 0 }

func (s *State) shouldEvaluateGoals(end *Ending) bool {
	if s.Gated() && s.taken() == s.Reopened && s.Resolving == nil {
		// Goals that were met before anyone had worked prove nothing.
		return false
	}
	last := s.Member(s.LastSpeaker)
	return end != nil || s.roundIsOver() || (last != nil && last.Votes && s.approved())
}

// evaluateGoals grants a check or the judge's turn, or resolves the thread. It reports whether it did any of these.
func (c *change) evaluateGoals(end *Ending) bool {
	if check := find(c.State.Checks, func(k Check) bool { return !k.Current }); check != nil {
		c.grantCheck(check)
		return true
	}
	if judge := c.State.dueJudge(end); judge != nil {
		c.grantTurn(judge.Speaker)
		return true
	}
	if !c.State.concluded(end) {
		return false
	}
	c.conclude()
	return true
}

// grantCheck issues the grant for one check. Checks never run together, since they may use the same ports.
func (c *change) grantCheck(check *Check) {
	c.grant(Grant{Kind: GrantCheck, Member: check.Of, Attempt: 1})
}

// dueJudge returns the judge if it is to speak now. A judge that votes speaks after each round, and any other
// only when the thread is ending.
func (s *State) dueJudge(end *Ending) *Member {
	judge := find(s.Members, func(m Member) bool { return m.Judge })
	if judge == nil || s.Judged == s.taken() {
		return nil
	}
	ending := end != nil && end.Status != Paused
	if judge.Votes || ending || s.concluded(end) {
		return judge
	}
	return nil
}

// concluded reports whether a thread has reached its goals, or has none and is to be resolved.
func (s *State) concluded(end *Ending) bool {
	if s.unmetGoal() != nil || s.userUnanswered() || s.handOffPending() || s.UnknownName != "" {
		return false
	}
	if !s.Gated() {
		return s.Resolving != nil
	}
	// A lead may have more to hand out after a part that happens to satisfy the check.
	return end != nil || !s.traits().HasLeader || s.hasVoters()
}

func (c *change) conclude() {
	s := &c.State
	claim := s.Resolving
	end := Ending{Status: Resolved, Reason: ReasonResolved}
	if len(s.Checks) > 0 {
		end.Reason = ReasonCheck
	} else if s.hasVoters() {
		end.Reason = ReasonApproved
	}
	c.finish(end)
	if claim != nil && s.Status == Resolved {
		s.ResolvedBy = claim.By
		s.Detail = claim.Text
	}
}

// finish ends a thread that has run its course. It is not resolved while threads that its agents started are unfinished.
func (c *change) finish(e Ending) {
	s := &c.State
	if s.mode().tracksGoals && e.Status != Paused {
		s.Unfinished = c.unfinishedChildren()
	}
	if e.Status == Resolved && len(s.Unfinished) > 0 {
		e = Ending{Status: Stopped, Reason: ReasonUnfinished}
	}
	c.end(e)
}

func (c *change) grantTurn(who Speaker) bool {
	return c.grant(Grant{Kind: GrantTurn, Member: who, Attempt: 1, StandIn: c.Time.Before(c.State.Member(who).RestsUntil)})
}

// grant issues g, or holds it back until it can be. It reports false if the thread is to end instead.
func (c *change) grant(g Grant) bool {
	s := &c.State
	c.recount()
	if end := c.Budget.forbidsGrant(s, g); end != nil {
		c.endAtLimit(*end)
		return false
	}
	if s.usesTurn(g) {
		s.Round = s.taken()/s.turnsPerRound() + 1
	}
	g, hindrance := c.avoidOutages(g)
	if hindrance != nil {
		return c.holdBack(*hindrance)
	}
	if c.lacksPlace() {
		s.Waits = append(s.Waits, Wait{For: ObstaclePlace, Grant: g, Since: c.Time})
		return true
	}
	c.shortenRetries(&g)
	s.Granted++
	g.ID = s.ID + "." + strconv.Itoa(s.Granted)
	g.Sees = s.visible()
	if s.answeredByPost(g) {
		c.startClock(&g)
	} else if s.Holder.Project == g.Member.Project {
		// Assigning the grant to the holder at once saves the round trip and the record of a claim.
		c.assign(&g, s.Holder.Worker)
	}
	s.Grants = append(s.Grants, g)
	return true
}

// regrant issues a grant anew, unless the thread is only waiting for others to finish.
func (c *change) regrant(g Grant) {
	if c.State.Closing == nil {
		c.grant(Grant{
			Kind: g.Kind, Member: g.Member, StandIn: g.StandIn, Attempt: g.Attempt, NotBefore: g.NotBefore,
			Outlasted: g.Outlasted, FailingSince: g.FailingSince, Interrupted: g.Interrupted,
		})
	}
}

func (c *change) assign(g *Grant, worker string) {
	g.Worker = worker
	g.Sees = c.State.visible()
	if c.State.Actor(*g).writes() {
		// The files count as changed from the start, since a turn that is cut off reports nothing.
		c.State.beginWriting(g.Member)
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

// endAtLimit ends the thread because a limit is reached, and reports whether it did. Turns under way have been
// paid for, so they may finish, and the limit is looked at again after them.
func (c *change) endAtLimit(e Ending) (ended bool) {
	s := &c.State
	s.Grants = slices.DeleteFunc(s.Grants, func(g Grant) bool { return g.Worker == "" })
	s.Waits = nil
	if len(s.Grants) > 0 {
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
	ended := c.endAtLimit(e)
	if !ended {
		c.State.Closing = &e
	}
}

// end takes the thread out of the open status. Workers see their grants gone, and stop.
func (c *change) end(e Ending) {
	s := &c.State
	s.Status = e.Status
	s.Reason = e.Reason
	s.Detail = e.Detail
	s.FailureKind = e.FailureKind
	s.ResetsAt = e.ResetsAt
	for _, checkout := range s.Checkouts {
		s.assumeChanged(checkout.Of)
	}
	explains := e.Reason == ReasonRounds || e.Reason == ReasonNeedsUser || e.Reason == ReasonUnfinished
	if short := s.Shortcoming(); short != nil && explains {
		s.Detail = strings.TrimPrefix(e.Detail+", and ", ", and ") + short.Error()
	}
	s.EndedAt = c.Time
	s.ResolvedBy = Speaker{}
	s.Closing = nil
	s.Resolving = nil
	s.Grants = nil
	s.Waits = nil
	if !s.mode().keepsHolder {
		s.Holder = Holder{}
	}
}

func (c *change) open() {
	s := &c.State
	for i := range s.Members {
		// The member is tried again before its fallback, since whoever resumes may have fixed the cause of its
		// failure.
		if s.Reason != ReasonRounds {
			s.Members[i].RestsUntil = time.Time{}
		}
		if s.Closed() || (s.Reason == ReasonNeedsUser && s.Gated()) {
			s.Members[i].Passed = false
		}
		s.Members[i].Stuck = ""
		s.Members[i].Unclear = false
	}
	if s.Status == Resolved {
		s.startAfresh()
	}
	if s.Status != Open {
		s.outdateChecks()
	}
	if len(s.Checks) == 0 && s.Status != Open {
		// Without a check, nothing would look whether the files are still those that were approved.
		s.voidApprovals()
	}
	s.Unfinished = nil
	s.Status = Open
	s.Reason = ""
	s.Detail = ""
	s.FailureKind = ""
	s.ResetsAt = time.Time{}
	s.EndedAt = time.Time{}
	s.ResolvedBy = Speaker{}
}

// startAfresh drops the evidence of a resolved thread that is reopened. The earlier work proves nothing about
// what is asked now.
func (s *State) startAfresh() {
	s.Reopened = s.taken()
	s.voidDoneAndApprovals()
	for i := range s.Members {
		s.Members[i].Verdict = ""
		s.Members[i].Outdated = false
	}
	for i, k := range s.Checks {
		s.Checks[i] = Check{Of: k.Of}
	}
	// A work tree's changes are still to be merged, so they stay under review.
	if !s.Isolated {
		s.Checkouts = nil
	}
}
