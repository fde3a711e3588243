package threads

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Find returns the head of the project's thread with this id, or with an id that starts so.
func (c *Client) Find(ctx context.Context, prefix string) (Record, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	head, err := readHead(ctx, c.conn, prefix)
	switch {
	case err == nil && head.State.Project(c.project.ID) == nil:
		return Record{}, bus.ErrNotFound.Advising(bus.Advice{Kind: nextstep.UseOwningProject},
			"thread %s belongs to the project %s", prefix, head.State.Projects[0].Name)
	case err == nil && head.State.Erased && !head.State.Solo:
		return Record{}, bus.ErrNotFound.Advising(bus.Advice{Kind: nextstep.ThreadPruned, Thread: prefix}, "thread %s has been pruned", prefix)
	case err == nil && head.State.Plan:
		return Record{}, bus.ErrNotFound.Advising(bus.Advice{Kind: nextstep.SeePlan, Thread: prefix}, "%s is a plan, not a thread", prefix)
	case err == nil && head.State.Solo:
		return Record{}, bus.ErrNotFound.Advising(bus.Advice{Kind: nextstep.SeeSessions, Thread: prefix},
			"%s is a session of one agent, not a thread", prefix)
	case !errors.Is(err, bus.ErrNotFound):
		return head, err
	}
	heads, err := c.List(ctx)
	if err != nil {
		return Record{}, err
	}
	ids := make([]string, len(heads))
	for i, h := range heads {
		ids[i] = h.State.ID
	}
	id, err := names.ByPrefix("thread", prefix, ids)
	if err != nil {
		return Record{}, bus.ErrNotFound.With("%v", err)
	}
	return heads[slices.Index(ids, id)], nil
}

// Head returns the latest record of the project's thread with exactly this id, or [bus.ErrNotFound].
func (c *Client) Head(ctx context.Context, id string) (Record, error) {
	head, err := readHead(ctx, c.conn, id)
	if err == nil && (!c.inProject(&head.State) || !head.State.mode().listed) {
		return Record{}, errNoThread(id)
	}
	return head, err
}

// List returns the heads of the project's threads, the latest to change first, without turns' text.
// Solo threads are left out, as they are by Find, FollowAll and RecordIn.
func (c *Client) List(ctx context.Context) ([]Record, error) {
	heads, err := c.ListAll(ctx)
	heads = slices.DeleteFunc(heads, func(r Record) bool { return !r.State.mode().listed })
	slices.SortFunc(heads, func(a, b Record) int { return cmp.Compare(b.Seq, a.Seq) })
	return heads, err
}

// Turns returns a thread's turns after the one numbered after, up to the record head.
// The cost follows the number of turns returned, not the length of the thread.
func (c *Client) Turns(ctx context.Context, head Record, after int) ([]Turn, error) {
	turns := make([]Turn, max(0, head.State.Turns-after))
	for r, err := range c.turnRecords(ctx, head, after) {
		if err != nil {
			return nil, err
		}
		turns[r.Turn.N-after-1] = *r.Turn
	}
	return turns, nil
}

// turnRecords yields the records of the turns after the one numbered after, the latest first. A turn whose
// loss the user has accepted is yielded as a placeholder.
func (c *Client) turnRecords(ctx context.Context, head Record, after int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		seq := head.lastTurn()
		inherited := cmp.Or(head.State.Fork, &Fork{}).Turn
		for n := head.State.Turns; n > after; n-- {
			r, err := c.recordAt(ctx, seq, &head)
			if errors.Is(err, bus.ErrNotFound) || (err == nil && (r.Turn == nil || r.Turn.N != n || (r.State.ID != head.State.ID && n > inherited))) {
				r, err = c.beforeGap(ctx, head, n)
				for ; err == nil && (r.Turn == nil || r.Turn.N < n) && n > after; n-- {
					if !yield(lostTurn(head, n), nil) {
						return
					}
				}
				if n == after {
					return
				}
			}
			seq = r.PrevTurn
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// recordAt returns the record with this sequence. It reads nothing if that is the head, and the head still has
// its text.
func (c *Client) recordAt(ctx context.Context, seq uint64, head *Record) (Record, error) {
	if head.Seq == seq && head.Turn != nil && head.Turn.Text != "" {
		return *head, nil
	}
	return decode(c.conn.Get(ctx, bus.Threads(), seq))
}

// Follow yields every record of a thread that comes after from, as it is stored.
// It ends only with an error, which is its last item.
func (c *Client) Follow(ctx context.Context, from Record) iter.Seq2[Record, error] {
	return c.follow(ctx, from.topic(), from.Seq)
}

// FollowAll yields the head of each of the project's threads, and then every later record.
// One thread's records never go backwards. It ends only with an error, which is its last item.
func (c *Client) FollowAll(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		start, err := c.conn.End(ctx, bus.Threads())
		var heads []Record
		if err == nil {
			heads, err = c.List(ctx)
		}
		if err != nil {
			yield(Record{}, err)
			return
		}
		listed := map[string]uint64{}
		for _, head := range slices.Backward(heads) {
			if head.Seq > start {
				listed[head.State.ID] = head.Seq
			}
			if !yield(head, nil) {
				return
			}
		}
		for r, err := range c.follow(ctx, bus.Threads(), start) {
			if (err != nil || r.Seq > listed[r.State.ID]) && !yield(r, err) {
				return
			}
		}
	}
}

// RecordIn returns the record that an entry of [bus.Events] holds, if it is of one of the project's threads.
func (c *Client) RecordIn(entry bus.Entry) (r Record, ok bool, err error) {
	if !bus.Threads().Holds(entry) {
		return Record{}, false, nil
	}
	r, err = decode(entry, nil)
	return r, err == nil && c.inProject(&r.State) && r.State.mode().listed, err
}

func (c *Client) follow(ctx context.Context, topic bus.Topic, after uint64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for entry, err := range c.conn.Follow(ctx, topic, after) {
			r, err := decode(entry, err)
			if err == nil && (!c.inProject(&r.State) || (!r.State.mode().listed && topic == bus.Threads())) {
				continue
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}
