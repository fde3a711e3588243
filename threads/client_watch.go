package threads

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/grace"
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
		if found, err := c.conn.Load(ctx, w.cursor(), &w.after); found || err != nil {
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

// Delivery says what a reader did with a record.
type Delivery int

const (
	// Skipped records are of no interest to the reader.
	Skipped Delivery = iota
	// Delivered moves the reader's place past the record.
	Delivered
	// DeliveredLast does that and ends the watch.
	DeliveredLast
)

// Each hands records to deliver as they are stored. The place moves on only when deliver has
// returned, so after a crash a record may come again, with the same Seq.
func (w *Watch) Each(ctx context.Context, deliver func(Record) (Delivery, error)) error {
	saveCtx, cancel := grace.After(ctx)
	defer cancel()
	for r, err := range w.client.follow(ctx, bus.Threads(), w.after) {
		delivery := Skipped
		if err == nil {
			delivery, err = deliver(r)
		}
		if err == nil && delivery != Skipped {
			w.after = r.Seq
			err = w.save(saveCtx)
		}
		if err != nil || delivery == DeliveredLast {
			return err
		}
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
