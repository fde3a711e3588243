package threads

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
)

// A store keeps records, and an index of the keys of the commands that made them.
type store interface {
	// family returns the heads under a root, or none if there is no such thread. It may return known,
	// which it returned earlier, if nothing has been stored since.
	family(ctx context.Context, root string, known family) (family, error)
	// append returns bus.ErrConflict unless the family's latest record has the sequence after.
	append(ctx context.Context, r *Record, after uint64) (uint64, error)
	record(ctx context.Context, seq uint64) (Record, error)
	index(ctx context.Context, r *Record) error
	// lookUp returns the sequence of the record with this key, or bus.ErrNotFound.
	lookUp(ctx context.Context, thread string, key commandKey) (uint64, error)
}

type busStore struct{ conn *bus.Conn }

func (s busStore) family(ctx context.Context, root string, known family) (family, error) {
	var f family
	latest, err := decode(s.conn.Last(ctx, bus.Family(root)))
	if errors.Is(err, bus.ErrNotFound) {
		return f, nil
	}
	if err != nil {
		return f, err
	}
	if latest.Seq == known.latest.Seq {
		return known, nil
	}
	if latest.Budget.Children > 0 {
		for entry, err := range s.conn.Heads(ctx, bus.Family(root)) {
			head, err := decode(entry, err)
			if err != nil {
				return family{}, err
			}
			f.accept(head)
		}
	}
	// The latest record, which was read first, is accepted last. If a rival wrote during the reading, the next
	// append then conflicts.
	f.accept(latest)
	return f, nil
}

func (s busStore) append(ctx context.Context, r *Record, after uint64) (uint64, error) {
	topic := r.topic()
	// A thread must be closed and erased before it can be pruned.
	if r.Turn == nil && r.State.Status != Open {
		topic = topic.EvenIfFull()
	}
	return s.conn.Append(ctx, topic, after, r)
}

func (s busStore) record(ctx context.Context, seq uint64) (Record, error) {
	return decode(s.conn.Get(ctx, bus.Threads(), seq))
}

func (s busStore) index(ctx context.Context, r *Record) error {
	return s.conn.Put(ctx, r.Key.topic(r.State.ID), r.Seq)
}

func (s busStore) lookUp(ctx context.Context, thread string, key commandKey) (seq uint64, err error) {
	entry, err := s.conn.Last(ctx, key.topic(thread))
	if err == nil {
		err = entry.Decode(&seq)
	}
	return seq, err
}
