package threads

import (
	"context"

	"github.com/rota-agents/rota/bus"
)

// A Watch is a reader's place among the records of a project's threads.
type Watch struct {
	client *Client
	name   string
	after  uint64
}

// Watch starts after the sequence since, if that is not nil. Otherwise it starts where the reader
// with this name stopped, or else from now. A reader without a name keeps no place.
func (c *Client) Watch(ctx context.Context, name string, since *uint64) (*Watch, error) {
	w := &Watch{client: c, name: name}
	if name != "" && since == nil {
		if found, err := c.readCursor(ctx, w.cursor(), &w.after); found || err != nil {
			return w, err
		}
	}
	end, err := c.conn.End(ctx, bus.Threads())
	if err != nil {
		return nil, err
	}
	if w.after = end; since != nil {
		if *since > end {
			return nil, bus.ErrInvalid.With("there is no event %d yet: the latest is %d", *since, end)
		}
		w.after = *since
	}
	return w, w.save(ctx)
}

// Next waits for the next record that want accepts, and hands it to deliver. The place moves on
// only when deliver has returned nil, so after a crash a record may come again, with the same Seq.
func (w *Watch) Next(ctx context.Context, want func(Record) bool, deliver func(Record) error) error {
	for r, err := range w.client.follow(ctx, bus.Threads(), w.after) {
		if err != nil {
			return err
		}
		if !want(r) {
			continue
		}
		if err := deliver(r); err != nil {
			return err
		}
		w.after = r.Seq
		return w.save(context.WithoutCancel(ctx))
	}
	return context.Cause(ctx)
}

func (w *Watch) cursor() bus.Topic { return bus.Cursor("watch-"+w.client.project.ID, w.name) }

func (w *Watch) save(ctx context.Context) error {
	if w.name == "" {
		return nil
	}
	return w.client.conn.Put(ctx, w.cursor(), w.after)
}
