package threads

import (
	"cmp"
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
)

// AllHeads returns the head of every thread on the bus, without its turn's text: those of all projects,
// sessions and erased threads too. The one that changed longest ago comes first.
// AllHeads is exported for rota's own packages only.
func AllHeads(ctx context.Context, conn *bus.Conn) ([]Record, error) {
	var heads []Record
	for entry, err := range conn.Heads(ctx, bus.Threads()) {
		if err != nil {
			return nil, err
		}
		var head Record
		if err := entry.Decode(&head); err != nil {
			return nil, err
		}
		head.Seq = entry.Seq
		// A record that is not a thread's must not keep the others from being verified or pruned.
		if len(head.State.Projects) > 0 {
			heads = append(heads, head.withoutText())
		}
	}
	slices.SortFunc(heads, func(a, b Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return heads, nil
}

// Reread returns the present head of the thread of a record, even if the thread has been erased since.
// It is exported for rota's own packages only.
func Reread(ctx context.Context, conn *bus.Conn, earlier Record) (Record, error) {
	return decode(conn.Last(ctx, earlier.topic()))
}
