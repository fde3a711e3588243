package bus

import (
	"context"

	"github.com/rota-agents/rota/internal/base/grace"
)

const watchScope = "watch-"

// A Reader is one subscriber's place among [Events].
type Reader struct {
	conn *Conn
	// cursor is zero for a reader that keeps no place.
	cursor Topic
	after  uint64
}

// Reader starts after the sequence since, if that is not nil. Otherwise it starts where the
// project's reader with this name stopped, or else from now. A reader without a name keeps no place.
func (c *Conn) Reader(ctx context.Context, project, name string, since *uint64) (*Reader, error) {
	r := &Reader{conn: c}
	if name != "" {
		r.cursor = Cursor(watchScope+project, name)
	}
	if name != "" && since == nil {
		if found, err := c.Load(ctx, r.cursor, &r.after); found || err != nil {
			return r, err
		}
	}
	end, err := c.End(ctx, Events())
	if err != nil {
		return nil, err
	}
	r.after = end
	if since != nil {
		if *since > end {
			return nil, ErrInvalid.With("there is no event %d yet: the latest is %d", *since, end)
		}
		r.after = *since
	}
	return r, r.save(ctx)
}

// Delivery says what a reader did with a record.
type Delivery int

const (
	// Skipped records are of no interest to the reader.
	Skipped Delivery = iota
	// Delivered moves the reader's place past the record.
	Delivered
	// DeliveredLast does that and ends the reading.
	DeliveredLast
)

// Each hands records to deliver as they are stored. The place moves on only when deliver has
// returned, so after a crash a record may come again, with the same Seq.
func (r *Reader) Each(ctx context.Context, deliver func(Entry) (Delivery, error)) error {
	saveCtx, cancel := grace.After(ctx)
	defer cancel()
	for entry, err := range r.conn.Follow(ctx, Events(), r.after) {
		delivery := Skipped
		if err == nil {
			delivery, err = deliver(entry)
		}
		if err == nil && delivery != Skipped {
			r.after = entry.Seq
			err = r.save(saveCtx)
		}
		if err != nil || delivery == DeliveredLast {
			return err
		}
	}
	return context.Cause(ctx)
}

func (r *Reader) save(ctx context.Context) error {
	if r.cursor == (Topic{}) {
		return nil
	}
	return r.conn.Put(ctx, r.cursor, r.after)
}
