package live

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// An Inbox finds what one live agent has not been shown.
type Inbox struct {
	Conn    *bus.Conn
	Threads *threads.Client
	Name    string
}

// A Letter holds the turns of one thread that an agent has not been shown.
type Letter struct {
	threads.Call
	Head  threads.Record
	Turns []threads.Turn
	// Skipped counts earlier turns that are left out, of a thread that is new to the agent.
	Skipped int
}

// A bookmark spares a look at every thread. Losing it loses nothing, since each thread has its own cursor.
type bookmark struct {
	Name string `json:"name"`
	// Seq is the last event that has been looked at, and Pending the threads that had something then.
	Seq     uint64   `json:"seq"`
	Pending []string `json:"pending,omitempty"`
}

const (
	// longScan is the number of events past which reading every thread's head is likely to be quicker.
	longScan = 300
	// A newcomer is spared threads that have been still for this long, and all but so many turns of the others.
	stale     = 24 * time.Hour
	firstLook = 30
)

func (in Inbox) topic() bus.Topic { return bus.Inbox(in.Threads.Project().ID, in.Name) }

// Letters returns the news, the oldest first. It marks nothing as seen.
func (in Inbox) Letters(ctx context.Context) ([]Letter, error) {
	var mark bookmark
	known, err := in.Conn.Load(ctx, in.topic(), &mark)
	end, endErr := in.Conn.End(ctx, bus.Events())
	if err := cmp.Or(err, endErr); err != nil {
		return nil, err
	}
	heads, err := in.changed(ctx, mark, end, known)
	if err != nil {
		return nil, err
	}
	var letters []Letter
	next := bookmark{Name: in.Name, Seq: end}
	for _, head := range heads {
		if letter, ok, err := in.letter(ctx, head); err != nil {
			return nil, err
		} else if ok {
			letters = append(letters, letter)
			next.Pending = append(next.Pending, head.State.ID)
		}
	}
	if known && next.Seq == mark.Seq && slices.Equal(next.Pending, mark.Pending) {
		return letters, nil
	}
	return letters, in.Conn.Put(ctx, in.topic(), next)
}

// changed returns the heads of the threads that may have news.
func (in Inbox) changed(ctx context.Context, mark bookmark, end uint64, known bool) (heads []threads.Record, err error) {
	if !known || end < mark.Seq || end-mark.Seq > longScan {
		heads, err = in.Threads.List(ctx)
		heads = slices.DeleteFunc(heads, func(h threads.Record) bool {
			if !known || end < mark.Seq {
				return h.State.Closed() || (len(h.State.Grants) == 0 && time.Since(h.Time) > stale)
			}
			return h.Seq <= mark.Seq && !slices.Contains(mark.Pending, h.State.ID)
		})
		slices.Reverse(heads)
		return heads, err
	}
	byID := map[string]threads.Record{}
	for _, id := range mark.Pending {
		if head, err := in.Threads.Head(ctx, id); err == nil {
			byID[id] = head
		} else if !errors.Is(err, bus.ErrNotFound) {
			return nil, err
		}
	}
	if end > mark.Seq {
		err = in.scan(ctx, mark.Seq, byID)
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b threads.Record) int { return cmp.Compare(a.Seq, b.Seq) }), err
}

func (in Inbox) scan(ctx context.Context, after uint64, heads map[string]threads.Record) error {
	for entry, err := range in.Conn.Scan(ctx, bus.Threads(), after) {
		if err != nil {
			return err
		}
		if r, ok, err := in.Threads.RecordIn(entry); err != nil {
			return err
		} else if ok && r.Seq > heads[r.State.ID].Seq {
			heads[r.State.ID] = r
		}
	}
	return nil
}

func (in Inbox) letter(ctx context.Context, head threads.Record) (l Letter, ok bool, err error) {
	if l.Call, ok, err = in.Threads.CallFor(ctx, head, in.Name); !ok || err != nil {
		return l, false, err
	}
	l.Head = head
	if l.Seen == 0 {
		l.Skipped = max(0, head.State.Turns-firstLook)
	}
	if l.Turns, err = in.Threads.TurnsFor(ctx, head, in.Name, l.Seen+l.Skipped); err == nil && len(l.Turns) == 0 && !l.Floor {
		// Every unseen turn is the agent's own, so there is nothing to deliver.
		return l, false, in.Threads.MarkSeen(ctx, head, in.Name, head.State.Turns)
	}
	return l, err == nil, err
}

// Changes calls look now and after each record of the project's threads, until ctx or the
// connection ends. look must not block.
func (in Inbox) Changes(ctx context.Context, look func()) error {
	end, err := in.Conn.End(ctx, bus.Events())
	if err != nil {
		return err
	}
	look()
	for entry, err := range in.Conn.Follow(ctx, bus.Threads(), end) {
		if err != nil {
			return err
		}
		if _, ours, _ := in.Threads.RecordIn(entry); ours {
			look()
		}
	}
	return context.Cause(ctx)
}

func urgent(letters []Letter) bool {
	return slices.ContainsFunc(letters, func(l Letter) bool { return l.Urgent })
}
