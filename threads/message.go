package threads

import (
	"slices"
	"time"
)

// interruptTurns ends the turns that workers are taking, and grants them anew with the latest turn in sight.
//
// A check goes on, since it would only have to run again before anyone speaks. So does the wait for a quota or
// a retry, since the provider would only refuse again.
func (c *change) interruptTurns() {
	s := &c.State
	for _, g := range slices.Clone(s.Grants) {
		underWay := g.Kind == GrantTurn && g.Worker != "" && !g.NotBefore.After(c.Time)
		if !underWay || s.Grant(g.ID) == nil {
			continue
		}
		c.withdraw(g.ID)
		g.Interrupted = s.Turns
		c.regrant(g)
		if again := s.grantTo(g.Member); again != nil {
			// Only the same worker can wait until the old attempt has stopped writing to the files and the session.
			c.assign(again, g.Worker)
		}
	}
}

// AfterMessage returns the record that a post of the user's would make now, or the coordinator's refusal.
// Nothing is sent. It is exported for rota's own packages only.
func (r Record) AfterMessage(interrupt bool, now time.Time) (Record, error) {
	if len(r.State.Projects) == 0 {
		return Record{}, errNoThread(r.State.ID)
	}
	var alone family
	alone.accept(r)
	return alone.decide(postCommand{envelope: envelope{Thread: r.State.ID, By: r.State.user()}, Text: "?", Interrupt: interrupt}, now)
}

// NextSpeakers foresees who speaks once the turns and the check that are under way are over. It returns nobody
// if that depends on what they say, and an ending if no turn can follow. It is exported for rota's own packages only.
func (r Record) NextSpeakers() ([]Speaker, *Ending) {
	if r.State.Closing != nil || !r.State.Policy.known() {
		return nil, r.State.Closing
	}
	c := &change{Record: r}
	c.State = r.State.clone()
	s := &c.State
	s.Resolving = nil
	handsOff := false
	for _, w := range s.Waits {
		s.Grants = append(s.Grants, w.Grant)
	}
	s.Waits = nil
	for _, g := range s.Grants {
		if g.Kind == GrantTurn {
			s.Member(g.Member).Taken++
			s.dequeue(func(who Speaker) bool { return who == g.Member })
			handsOff = handsOff || s.HandsOff(g.Member)
		}
	}
	s.Grants = nil
	speakers, end := c.proposal()
	switch {
	case end != nil && end.Reason == ReasonRounds:
		return nil, end
	case len(speakers) == 0:
		return nil, nil
	}
	if limit := c.Budget.forbidsGrant(s, Grant{Kind: GrantTurn, Member: speakers[0]}); limit != nil {
		return nil, limit
	}
	if handsOff && len(s.participants()) > 1 {
		return nil, nil
	}
	return speakers, nil
}

// WorkLimit returns how the thread ends because no further model call may start, or nil if one may.
// It is exported for rota's own packages only.
func (r Record) WorkLimit() *Ending { return r.Budget.forbidsWork(&r.State) }

// UnansweredMessage returns the number of the user's latest message, if it came after the opening one and no
// member has answered with it in sight. Otherwise it returns zero.
func (s *State) UnansweredMessage() int {
	n := s.lastUserTurn()
	// Where anyone may post at any time, the thread does not learn what a member who posts by hand has read.
	spokeSince := func(m Member) bool { return s.traits().AnyoneMayPost && m.Runner == External && m.Latest > n }
	if len(s.Members) == 0 || n <= 1 || !s.userUnanswered() || slices.ContainsFunc(s.Members, spokeSince) {
		return 0
	}
	return n
}
