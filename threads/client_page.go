package threads

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/bus"
)

// A Page is a run of a thread's turns, the earliest first.
type Page struct {
	Turns []Turn
	// Seqs has the sequence of each turn's record.
	Seqs []uint64
	// Earlier is the sequence of the turn before the first, and zero at the start of the thread.
	Earlier uint64
}

// Page returns up to most turns, ending with the one whose record has the sequence through, or with
// the latest if that is zero. Its cost is the same anywhere in a thread.
func (c *Client) Page(ctx context.Context, head Record, through uint64, most int) (page Page, err error) {
	if through != 0 {
		r, err := decode(c.conn.Get(ctx, bus.Threads(), through))
		if errors.Is(err, bus.ErrUnavailable) || ctx.Err() != nil {
			return page, cmp.Or(err, context.Cause(ctx))
		}
		if err != nil || r.Turn == nil || (r.State.ID != head.State.ID && r.Turn.N > cmp.Or(head.State.Fork, &Fork{}).Turn) {
			return page, bus.ErrNotFound.With("record %d holds no turn of thread %s", through, head.State.ID)
		}
		head.Turn = nil
		head.PrevTurn = through
		head.State.Turns = r.Turn.N
	}
	for r, err := range c.turnRecords(ctx, head, max(0, head.State.Turns-most)) {
		if err != nil {
			return Page{}, err
		}
		page.Turns = append(page.Turns, *r.Turn)
		page.Seqs = append(page.Seqs, r.Seq)
		page.Earlier = r.PrevTurn
	}
	slices.Reverse(page.Turns)
	slices.Reverse(page.Seqs)
	return page, nil
}
