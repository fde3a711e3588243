package threads

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/approval"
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
	if _, creates := cmd.(createCommand); !exists && !creates || refusedByErased(&head.State, cmd) {
		return Record{}, errNoThread(cmd.thread())
	}
	c := &change{family: f, counted: shareOf(&head.State), Record: Record{
		Time: now, State: head.State.clone(), Budget: f.latest.Budget.at(now), PrevTurn: head.lastTurn(),
	}}
	c.State.locateChecks(&head)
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
	cost           float64
}

func shareOf(s *State) share {
	sh := share{turns: s.taken(), tokens: s.Usage().Tokens(), cost: s.Charged}
	if judge := find(s.Members, func(m Member) bool { return m.Judge }); judge != nil && s.ID != s.Root {
		sh.turns += judge.Taken
	}
	for _, g := range s.Grants {
		if g.Worker != "" && s.drawsTurn(g) {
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
	b.Cost += now.cost - c.counted.cost
	c.counted = now
	if s.ID != s.Root {
		return
	}
	if b.Halt = ""; !s.Solo {
		b.MaxTurns = s.Rounds * s.seats()
	}
	if s.Status == Paused || s.Status == Stopped && s.Reason != ReasonRounds {
		b.Halt = s.Status
	}
}

func (c *change) policy() policy { return policies[c.State.Policy] }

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

func (c *change) addTurn(turn Turn) {
	s := &c.State
	s.Turns++
	if turn.N, turn.Time = s.Turns, c.Time; turn.Filed != nil && !turn.Filed.Time.IsZero() {
		turn.Time = turn.Filed.Time.UTC()
	}
	// A member who starts a thread sets its task, and that is no answer.
	heard, opens := turn, s.Created.IsZero()
	if opens {
		heard.Author = Speaker{}
	}
	if m := s.Member(turn.Author); m != nil && !opens {
		m.Passed, m.Latest = false, cmp.Or(turn.Continues, turn.N)
		if m.Seen == turn.N-1 {
			m.Seen++
		}
		// Anyone can post under a name, so an agent that rota runs judges only in answer to a grant.
		if m.Runner == External {
			s.noteJudgement(m, &turn)
		}
	}
	if s.SinceUser++; turn.Author.IsUser() {
		s.SinceUser = 0
		s.dequeue(Speaker.IsUser)
	}
	s.LastSpeaker, c.Turn = turn.Author, &turn
	c.policy().hear(s, heard)
	if s.roundIsOver() {
		s.Sealed = 0
	}
}

func (s *State) noteJudgement(m *Member, turn *Turn) {
	if s.Solo {
		return
	}
	turn.Verdict = verdictIn(turn.Text)
	if m.Verdict = cmp.Or(turn.Verdict, m.Verdict); m.Verdict == Approve && doubts(turn.Text) {
		m.Verdict = ""
	}
	if !m.Judge {
		return
	}
	name, _ := closingLine(turn.Text, wordBest)
	// An approval is of that one candidate, so no other's check may stand in for its own.
	fails := slices.ContainsFunc(s.Checks, func(k Check) bool { return k.Of.Name == name && !k.Passed })
	if s.Best = ""; (m.Votes || !fails) && slices.ContainsFunc(s.Candidates(), func(c Member) bool { return c.Name == name }) {
		s.Best = name
	}
}

// answer uses up a grant with a turn or a pass. saw is the last turn that the answer took into account.
func (c *change) answer(g Grant, saw int, turn Turn) {
	s := &c.State
	m := s.Member(g.Member)
	c.withdraw(g.ID)
	s.dequeue(func(who Speaker) bool { return who == g.Member })
	m.Seen, m.Answered, m.KnowsChecks = max(m.Seen, min(saw, g.Sees)), g.ID, true
	turn.Author, turn.Nth, turn.Duration = g.Member, m.Taken, max(0, c.Time.Sub(cmp.Or(g.Began, c.Time)))
	if m.Taken++; g.StandIn {
		turn.StandIn = s.Actor(g).Name
	}
	if m.Judge {
		s.Judged = s.taken()
	} else {
		s.Best = ""
	}
	if !m.Judge || m.Approval != approval.ReadOnly {
		s.outdateChecks()
	}
	if !s.Solo && strings.TrimSpace(turn.Text) == "PASS" {
		if m.Passed, c.Pass = true, &g.Member; s.roundIsOver() {
			s.Sealed = 0
		}
	} else {
		if m.Meter.Grant == g.ID {
			turn.Usage = m.Meter.Spent
		}
		if m.Runner != External {
			s.noteJudgement(m, &turn)
		}
		c.addTurn(turn)
	}
	if g.Resolution != nil {
		s.Resolving = &Resolution{g.Member, *g.Resolution}
	}
}
