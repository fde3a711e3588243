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

// An Unreadable is a thread whose latest record cannot be read. Not even its project is known.
// It is exported for rota's own packages only.
type Unreadable struct {
	Root, ID string
	Err      error
}

// Survey is [AllHeads] for a reader that goes on without the heads which it cannot read.
// It is exported for rota's own packages only.
func Survey(ctx context.Context, conn *bus.Conn) (heads []Record, unreadable []Unreadable, err error) {
	for entry, err := range conn.Heads(ctx, bus.Threads()) {
		head, err := decode(entry, err)
		root, id := entry.Thread()
		switch {
		case err == nil:
			heads = append(heads, head.withoutText())
		case id == "":
			return nil, nil, err
		default:
			unreadable = append(unreadable, Unreadable{Root: root, ID: id, Err: err})
		}
	}
	slices.SortFunc(heads, func(a, b Record) int { return cmp.Compare(a.Seq, b.Seq) })
	slices.SortFunc(unreadable, func(a, b Unreadable) int { return cmp.Compare(a.ID, b.ID) })
	return heads, unreadable, nil
}
