package ops

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Follow tells an audience all that has happened in a thread, and then all that happens, until the thread is not open
// or no worker is left for it. It returns the last record that it has told.
func (t *Threads) Follow(ctx context.Context, head threads.Record, audience view.Audience) (threads.Record, error) {
	open, ended := context.WithCancelCause(ctx)
	defer ended(nil)
	go func() { ended(t.awaitEnd(open, head)) }()
	last, err := t.narrateWhile(ctx, open, head, audience)
	if err == nil && head.State.Status == threads.Open && last.State.Closed() {
		// The run is tidying its work trees too, and one that is half removed would look changed.
		t.settle(ctx, &last.State)
	}
	return last, err
}

// errFollowedToEnd is the cause of a context that has lasted as long as what was followed.
var errFollowedToEnd = errors.New("it has ended")

// awaitEnd returns errFollowedToEnd once a thread is not open, or nobody is left to bring it to an end.
func (t *Threads) awaitEnd(ctx context.Context, head threads.Record) error {
	if head.State.Status != threads.Open {
		return errFollowedToEnd
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var latest atomic.Pointer[threads.Record]
	latest.Store(&head)
	go func() { stop(t.awaitDesertion(ctx, &latest)) }()
	for r, err := range t.client.Follow(ctx, head) {
		if err != nil {
			return err
		}
		if r.State.Status != threads.Open {
			break
		}
		latest.Store(&r)
	}
	return errFollowedToEnd
}

const (
	desertionPeriod = 2 * time.Second
	// looksAtGone and looksAtUnserved are how many looks in a row must find no worker. One may be reconnecting, or yet to start.
	looksAtGone     = 2
	looksAtUnserved = 5
)

// awaitDesertion returns errFollowedToEnd once a thread's run is gone, or no worker serves its turn.
func (t *Threads) awaitDesertion(ctx context.Context, latest *atomic.Pointer[threads.Record]) error {
	for looks := 1; ; looks++ {
		head := *latest.Load()
		isGone := t.runs.AsIs(ctx, head).State.Status != threads.Open
		isUnserved := head.State.Holder.Worker == "" && t.Activity(ctx, head).State == view.PhaseAwaitsWorker
		switch {
		case !isGone && !isUnserved, !t.conn.Reachable(ctx, desertionPeriod):
			looks = 0
		case isGone && looks >= looksAtGone, looks >= looksAtUnserved:
			return errFollowedToEnd
		}
		if err := pause.For(ctx, desertionPeriod); err != nil {
			return err
		}
	}
}

// narrateWhile tells a thread from its start, and goes on until the context named live ends with errFollowedToEnd.
// It then tells the rest of what is stored, and returns the last record that it told.
func (t *Threads) narrateWhile(ctx, live context.Context, head threads.Record, audience view.Audience) (threads.Record, error) {
	if err := t.recount(ctx, head, audience); err != nil {
		return head, err
	}
	narrator, err := t.NarratorAfter(audience, head)
	if narrator != nil {
		defer narrator.Close()
	}
	if err != nil {
		return head, err
	}
	if err := narrator.Narrate(live, math.MaxUint64); !errors.Is(err, errFollowedToEnd) {
		return head, err
	}
	last, err := t.client.HeadUnder(ctx, head.State.Root, head.State.ID)
	if err != nil {
		return head, err
	}
	return last, narrator.Narrate(ctx, last.Seq)
}

// NarratorAfter is [Threads.Narrator] for an audience that has been told what the record itself holds.
func (t *Threads) NarratorAfter(audience view.Audience, told threads.Record) (*view.Narrator, error) {
	return t.Narrator(audience, threads.Record{Seq: told.Seq, Time: told.Time, State: told.State, Budget: told.Budget})
}

// recount tells an audience of a thread's records up to head. The attempts that are still under way are left to a narrator.
func (t *Threads) recount(ctx context.Context, head threads.Record, audience view.Audience) error {
	before := threads.Record{State: threads.State{ID: head.State.ID, Root: head.State.Root}}
	for r, err := range t.client.Follow(ctx, before) {
		if err != nil {
			return err
		}
		if before.Seq == 0 {
			// A run does not repeat its task.
			r.Turn = nil
		}
		if err := audience.Recorded(r); err != nil {
			return err
		}
		for _, g := range r.State.Grants {
			if before.State.Grant(g.ID) != nil || head.State.Grant(g.ID) != nil {
				continue
			}
			if err := audience.Granted(&r.State, g); err != nil {
				return err
			}
		}
		if r.Seq >= head.Seq {
			break
		}
		before = r
	}
	return nil
}

// awaitThread returns a record of a thread that may be yet to start. If live ends first, the error is [bus.ErrNotFound].
func (t *Threads) awaitThread(ctx, live context.Context, root, id string) (threads.Record, error) {
	head, err := t.client.HeadUnder(ctx, root, id)
	if !errors.Is(err, bus.ErrNotFound) {
		return head, err
	}
	for first, err := range t.client.Follow(live, threads.Record{State: threads.State{ID: id, Root: root}}) {
		if err == nil {
			return first, nil
		}
	}
	// A short thread may have come and gone meanwhile.
	return t.client.HeadUnder(ctx, root, id)
}
