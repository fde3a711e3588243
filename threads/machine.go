package threads

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A family is the heads of a root thread and its descendants, which share one budget and one fence.
type family struct {
	heads map[string]Record
	// latest is the last record of any of them.
	latest Record
}

// A command is a request to change one thread.
type command interface {
	// thread is the id of the thread to change.
	thread() string
	// apply edits c, or returns a refusal or errUnchanged. It reads no clock and does no I/O.
	apply(c *change) error
}

// errUnchanged is the success of a command that leaves nothing to store, such as a repeated one.
var errUnchanged = errors.New("nothing to change")

// decide is the state machine: it turns a command into the one record to append, or a refusal.
func (f *family) decide(cmd command, now time.Time) (Record, error) {
	head, exists := f.heads[cmd.thread()]
	if _, creates := cmd.(createCommand); !exists && !creates {
		return Record{}, errNoThread(cmd.thread())
	}
	c := &change{family: f, counted: shareOf(&head.State), Record: Record{
		Time: now, State: head.State.clone(), Budget: f.latest.Budget.at(now), PrevTurn: head.lastTurn(),
	}}
	if err := cmd.apply(c); err != nil {
		return Record{}, err
	}
	c.advance()
	c.recount()
	if c.State.Status != head.State.Status {
		c.Was = head.State.Status
	}
	return c.Record, nil
}

// accept takes in a record that has been stored.
func (f *family) accept(r Record) {
	if f.heads == nil {
		f.heads = map[string]Record{}
	}
	f.latest = r.withoutText()
	f.heads[r.State.ID] = f.latest
}

// A change is a record in the making.
type change struct {
	Record
	family *family
	// counted is the part of Budget that is this thread's.
	counted share
}

type share struct {
	turns, running int
	tokens         int64
}

func shareOf(s *State) share {
	sh := share{turns: s.taken(), tokens: s.Usage().Tokens()}
	for _, g := range s.Grants {
		if g.Worker != "" {
			sh.turns++
		}
		if g.running() {
			sh.running++
		}
	}
	return sh
}

// recount brings the budget into line with the state.
func (c *change) recount() {
	s, b, now := &c.State, &c.Budget, shareOf(&c.State)
	b.Turns += now.turns - c.counted.turns
	b.Running += now.running - c.counted.running
	b.Tokens += now.tokens - c.counted.tokens
	c.counted = now
	if s.ID != s.Root {
		return
	}
	if b.Halt = ""; !s.Solo {
		b.MaxTurns = s.Rounds * c.policy().seats(s)
	}
	if s.Status == Paused || s.Status == Stopped && s.Reason != ReasonRounds {
		b.Halt = s.Status
	}
}

func (c *change) policy() policy { return policies[c.State.Policy] }

// advance issues the next grants of an open thread that has none, or ends it.
func (c *change) advance() {
	s := &c.State
	if s.Status != Open || len(s.Grants) > 0 {
		return
	}
	speakers, end := c.policy().next(s)
	if end != nil && end.status == Paused && c.outOfRounds() {
		end = &ending{Stopped, ReasonRounds, ""}
	}
	if end != nil {
		c.end(*end)
		return
	}
	for _, who := range speakers {
		if c.outOfRounds() {
			c.end(ending{Stopped, ReasonRounds, ""})
			return
		}
		if !c.grant(Grant{Member: who, Attempt: 1, StandIn: c.Time.Before(s.Member(who).RestsUntil)}) {
			return
		}
	}
}

func (c *change) outOfRounds() bool {
	s := &c.State
	return s.taken()+len(s.Grants) >= s.Rounds*c.policy().seats(s)
}

// forgiveDowntime stops the clock at a vanished worker's last sign of life, unless others still work.
func (c *change) forgiveDowntime(worker string, heard time.Time) {
	before, its := c.family.latest.Budget, 0
	for _, g := range c.State.Grants {
		if g.running() && g.Worker == worker {
			its++
		}
	}
	if its == before.Running {
		c.Budget.Elapsed = min(c.Budget.Elapsed, before.at(heard).Elapsed)
	}
}

// grant issues g if the budget allows, and otherwise ends the thread.
func (c *change) grant(g Grant) bool {
	s := &c.State
	c.recount()
	if end := c.Budget.forbidsGrant(s); end != nil {
		c.end(*end)
		return false
	}
	s.Granted++
	s.Round = s.taken()/c.policy().seats(s) + 1
	g.ID, g.Kind, g.Sees = s.ID+"."+strconv.Itoa(s.Granted), GrantTurn, s.Turns
	if s.Member(g.Member).Runner == External {
		c.startClock(&g)
	}
	c.giveToHolder(&g)
	s.Grants = append(s.Grants, g)
	return true
}

// giveToHolder saves a run the round trip and the record of a claim.
func (c *change) giveToHolder(g *Grant) {
	s := &c.State
	if g.Worker == "" && s.Holder.Project == g.Member.Project && s.Member(g.Member).Runner != External {
		c.assign(g, s.Holder.Worker)
	}
}

func (c *change) assign(g *Grant, worker string) {
	g.Worker, g.Sees = worker, c.State.Turns
	c.startClock(g)
}

func (c *change) startClock(g *Grant) {
	if timeout := c.State.Member(g.Member).Timeout; timeout > 0 {
		g.Deadline = c.Time.Add(max(0, g.NotBefore.Sub(c.Time)) + timeout)
	}
}

func (c *change) withdraw(id string) {
	c.State.Grants = slices.DeleteFunc(c.State.Grants, func(g Grant) bool { return g.ID == id })
}

// end takes the thread out of the open status. Workers see their grants gone, and stop.
func (c *change) end(e ending) {
	s := &c.State
	s.Status, s.Reason, s.Detail = e.status, e.reason, e.detail
	s.EndedAt, s.ResolvedBy = c.Time, Speaker{}
	if s.Grants = nil; !s.Solo {
		s.Holder = Holder{}
	}
}

func (c *change) resolve(by Speaker, resolution string) {
	c.end(ending{Resolved, ReasonResolved, resolution})
	c.State.ResolvedBy = by
}

func (c *change) open() {
	s := &c.State
	// Whoever resumes after a failure may have mended its cause.
	for i := range s.Members {
		if s.Reason != ReasonRounds {
			s.Members[i].RestsUntil = time.Time{}
		}
	}
	s.Status, s.Reason, s.Detail, s.EndedAt, s.ResolvedBy = Open, "", "", time.Time{}, Speaker{}
}

func (c *change) addTurn(turn Turn) {
	s := &c.State
	if m := s.Member(turn.Author); m != nil {
		m.Passed, m.Latest = false, cmp.Or(turn.Continues, s.Turns+1)
		if m.Seen == s.Turns {
			m.Seen++
		}
	}
	s.Turns++
	s.SinceUser++
	if turn.Author.IsUser() {
		s.SinceUser = 0
	}
	s.LastSpeaker = turn.Author
	if turn.N, turn.Time = s.Turns, c.Time; turn.Filed != nil && !turn.Filed.Time.IsZero() {
		turn.Time = turn.Filed.Time.UTC()
	}
	c.Turn = &turn
}

// answer uses up a grant with a turn or a pass. saw is the last turn that the answer took into account.
func (c *change) answer(g Grant, saw int, turn Turn) {
	m := c.State.Member(g.Member)
	c.withdraw(g.ID)
	m.Seen, m.Answered = max(m.Seen, min(saw, g.Sees)), g.ID
	turn.Author, turn.Nth = g.Member, m.Taken
	if m.Taken++; g.StandIn {
		turn.StandIn = c.State.Actor(g).Name
	}
	if !c.State.Solo && strings.TrimSpace(turn.Text) == "PASS" {
		m.Passed, c.Pass = true, &g.Member
	} else {
		if m.Meter.Grant == g.ID {
			turn.Usage = m.Meter.Spent
		}
		c.addTurn(turn)
	}
	if g.Resolution != nil {
		c.resolve(g.Member, *g.Resolution)
	}
}
