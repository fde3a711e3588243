package threads

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
)

// A Fork is where a thread branched off. Its first turns are the other's, and are not stored again.
type Fork struct {
	Thread string `json:"thread"`
	Turn   int    `json:"turn"`
}

// A branchPoint is a fork with what the coordinator needs of the turn, which it does not read.
type branchPoint struct {
	Fork
	Seq  uint64 `json:"seq"`
	Last Turn   `json:"last"`
}

// Fork starts a thread that has the turns of another up to the one numbered at. The other does not
// change. If the spec has a text, that is the next turn.
func (c *Client) Fork(ctx context.Context, as string, of Record, at int, spec Spec) (Record, error) {
	if at < 1 || at > of.State.Turns {
		return Record{}, bus.ErrInvalid.With("thread %s has no turn %d: its turns are 1 to %d", of.State.ID, at, of.State.Turns)
	}
	point := &branchPoint{Fork: Fork{Thread: of.State.ID, Turn: at}}
	for r, err := range c.turnRecords(ctx, of, at-1) {
		if err != nil {
			return Record{}, err
		}
		point.Seq = r.Seq
		point.Last = *r.Turn
	}
	if point.Seq == 0 {
		return Record{}, bus.ErrInvalid.With("turn %d of thread %s was lost when the store was damaged: fork at another", at, of.State.ID)
	}
	return c.create(ctx, as, spec, point)
}

// branch sets up a new thread as if it had just had the turn at which it was forked.
func (c *change) branch(p *branchPoint) {
	s := &c.State
	s.Fork = &p.Fork
	s.Turns = p.Turn
	s.LastSpeaker = p.Last.Author
	c.PrevTurn = p.Seq
	if i := slices.IndexFunc(s.participants(), func(m Member) bool { return m.Speaker == p.Last.Author }); i >= 0 {
		s.FirstSeat = i + 1
		s.Member(p.Last.Author).Latest = p.Turn
	}
	s.rule().onTurn(s, p.Last)
	// The fork must continue, so any ending that the last turn asked for is dropped.
	s.UnknownName = ""
	s.Resolving = nil
	s.Sealed = 0
	s.dequeue(Speaker.IsUser)
	if s.traits().AnyoneHandsOff && len(s.Queue) == 0 {
		s.enqueue(s.participants()[s.FirstSeat%s.turnsPerRound()].Speaker)
	}
}
