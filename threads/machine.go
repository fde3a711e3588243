package threads

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
)

// A family is the heads of a root thread and its descendants, which share one budget and one fence.
type family struct {
	heads map[string]Record
	// children has the ids of the threads that each thread's agents started.
	children map[string][]string
	// stirred has the threads that may have pending work. A plan has thousands of others, which no command should pay for.
	stirred map[string]bool
	// latest is the last record of any of them.
	latest Record
	// gaps are the times at which the coordinator was frozen or asleep. They count against no limit.
	gaps awake.Gaps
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
	if _, creates := cmd.(createCommand); (!exists && !creates) || refusedByErased(&head.State, cmd) {
		return Record{}, errNoThread(cmd.thread())
	}
	if exists && !head.State.Policy.known() {
		return Record{}, bus.ErrNewerFormat.With("thread %s has the policy %.40q, which the coordinator's release of rota lacks: upgrade that",
			head.State.ID, head.State.Policy)
	}
	c := &change{family: f, counted: budgetShareOf(&head.State), Record: Record{
		Time: now, State: head.State.clone(), Budget: f.budgetAt(now), PrevTurn: head.lastTurn(),
		Outages: slices.Clone(f.latest.Outages),
	}}
	c.State.locateChecks(&head)
	c.postponeGrants(head.Time)
	if err := cmd.apply(c); err != nil {
		return Record{}, err
	}
	c.advance()
	c.recount()
	c.State.showReset()
	if c.State.Status != head.State.Status {
		c.Was = head.State.Status
	}
	return c.Record, nil
}

// accept takes in a record that has been stored.
func (f *family) accept(r Record) {
	if f.heads == nil {
		f.heads = map[string]Record{}
		f.children = map[string][]string{}
		f.stirred = map[string]bool{}
	}
	if _, known := f.heads[r.State.ID]; !known && r.State.Parent != "" {
		f.children[r.State.Parent] = append(f.children[r.State.Parent], r.State.ID)
	}
	f.stirred[r.State.ID] = true
	f.latest = r.withoutText()
	f.heads[r.State.ID] = f.latest
}

// A change is the record that a command is building, with the family that it will join.
type change struct {
	Record
	family *family
	// counted is the part of Budget that is this thread's.
	counted budgetShare
}

type budgetShare struct {
	turns, running, placed int
	tokens                 int64
	cost                   float64
}

func budgetShareOf(s *State) budgetShare {
	sh := budgetShare{turns: s.taken(), tokens: s.Usage().Tokens(), cost: s.Charged}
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
	if s.isChecking() {
		sh.running++
	}
	if s.takesPlace() {
		sh.placed = 1
	}
	return sh
}

// recount brings the budget into line with the state.
func (c *change) recount() {
	s := &c.State
	b := &c.Budget
	now := budgetShareOf(&c.State)
	b.Turns += now.turns - c.counted.turns
	b.Running += now.running - c.counted.running
	// A task that an earlier release has started was never counted.
	b.Placed = max(0, b.Placed+now.placed-c.counted.placed)
	b.Tokens += now.tokens - c.counted.tokens
	b.Cost += now.cost - c.counted.cost
	c.counted = now
	if s.ID != s.Root {
		return
	}
	b.Halt = ""
	if s.mode().limitsTurns {
		b.MaxTurns = s.Rounds * s.turnsPerRound()
	}
	// A root that only ran out of rounds, or waits for its children, lets its descendants finish.
	ranOut := s.Reason == ReasonRounds || s.Reason == ReasonUnfinished
	if s.Status == Paused || (s.Status == Stopped && !ranOut) {
		b.Halt = s.Status
	}
}

// refundDowntime takes the time since a lost worker's last ping off the budget, unless other workers were
// running meanwhile.
func (c *change) refundDowntime(worker string, lastPing time.Time) {
	before := c.family.latest.Budget
	its := 0
	for _, g := range c.State.Grants {
		if g.running() && g.Worker == worker {
			its++
		}
	}
	if c.State.isChecking() && c.State.Checker == worker {
		its++
	}
	if its == before.Running {
		c.Budget.Elapsed = min(c.Budget.Elapsed, c.family.budgetAt(lastPing).Elapsed)
	}
}

func (c *change) addTurn(turn Turn) {
	s := &c.State
	s.Turns++
	turn.N = s.Turns
	turn.Time = c.Time
	if turn.Filed != nil && !turn.Filed.Time.IsZero() {
		turn.Time = turn.Filed.Time.UTC()
	}
	// The opening message sets the task, so the policy does not treat it as its author's answer.
	forRule := turn
	opens := s.Created.IsZero()
	if opens {
		forRule.Author = Speaker{}
	}
	if m := s.Member(turn.Author); m != nil && !opens {
		m.Passed = false
		m.Latest = cmp.Or(turn.Continues, turn.N)
		if m.Seen == turn.N-1 {
			m.Seen++
		}
	}
	s.SinceUser++
	if turn.Author.IsUser() {
		s.SinceUser = 0
		s.UnknownName = ""
		s.dequeue(Speaker.IsUser)
		s.voidDoneAndApprovals()
	}
	s.LastSpeaker = turn.Author
	c.Turn = &turn
	s.rule().onTurn(s, forRule)
	if s.roundIsOver() {
		s.Sealed = 0
	}
}
