package threads

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
)

// pendingWork is what can change a thread without a command: a deadline that passes, a wait that ends, or a
// worker that goes away.
type pendingWork struct {
	root string
	// asOf is the time of the thread's last record.
	asOf    time.Time
	due     time.Time
	workers []string
}

func (c pendingWork) empty() bool { return c.due.IsZero() && len(c.workers) == 0 }

func pendingWorkOf(head *Record, b Budget) pendingWork {
	s := &head.State
	c := pendingWork{root: s.Root, asOf: head.Time, due: s.due(b)}
	// Nothing waits for the holder of a session between prompts. Whoever wants it next asks whether it is there.
	if s.Holder.Worker != "" && s.Status == Open {
		c.workers = append(c.workers, s.Holder.Worker)
	}
	for _, g := range s.Grants {
		if g.Worker != "" && g.Worker != s.Holder.Worker {
			c.workers = append(c.workers, g.Worker)
		}
	}
	return c
}

const (
	deadlinePollPeriod = 200 * time.Millisecond
	// farDeadlinePollPeriod is for a deadline that is further off. One timer would not do, since it stands still
	// while the machine sleeps.
	farDeadlinePollPeriod = time.Second
	// pingsPerLease is how many pings in a row a worker must miss to count as lost. Counting pings, and not
	// time, means that a machine that slept loses no worker.
	pingsPerLease = 5
)

// loadPendingWork finds what earlier coordinators left pending. It reads only heads.
func (co *coordinator) loadPendingWork(ctx context.Context) (through uint64, _ error) {
	end, err := co.conn.End(ctx, bus.Threads())
	if err != nil {
		return 0, err
	}
	for entry, err := range co.conn.Heads(ctx, bus.Threads()) {
		if err := co.loadThread(ctx, entry, err); err != nil {
			return 0, err
		}
	}
	return end, nil
}

// watchRecords finds what this coordinator has not seen stored: the work of those before it, of one
// that does not know yet that it has been replaced, and its own writes whose answers were lost.
func (co *coordinator) watchRecords(ctx context.Context) {
	at, err := co.loadPendingWork(ctx)
	for recovered := err == nil; pause.For(ctx, co.opts.Lease/pingsPerLease) == nil; {
		if err != nil {
			co.opts.Logger.Error("cannot list the threads", "error", err)
		}
		if recovered {
			at, err = co.loadAfter(ctx, at)
		} else {
			at, err = co.loadPendingWork(ctx)
			recovered = err == nil
		}
	}
}

// loadAfter loads the threads of the records after the sequence at that this coordinator did not write. It
// returns the sequence up to which it has read.
func (co *coordinator) loadAfter(ctx context.Context, at uint64) (uint64, error) {
	defer co.written.Range(func(seq, _ any) bool {
		if seq.(uint64) <= at {
			co.written.Delete(seq)
		}
		return true
	})
	own := func(seq uint64) bool { _, ok := co.written.Load(seq); return ok }
	for {
		for own(at + 1) {
			at++
		}
		entry, err := co.conn.Next(ctx, bus.Threads(), at)
		if errors.Is(err, bus.ErrNotFound) {
			return at, nil
		}
		if err != nil || !own(entry.Seq) {
			if err := co.loadThread(ctx, entry, err); err != nil {
				return at, err
			}
		}
		at = entry.Seq
	}
}

// loadThread has the coordinator load the thread of a record, if that has grants, waits or a holder to watch. It
// returns an error only if another try may help.
func (co *coordinator) loadThread(ctx context.Context, entry bus.Entry, err error) error {
	if err != nil {
		return err
	}
	switch head, err := decode(entry, nil); {
	case err != nil:
		co.opts.Logger.Error("cannot read a thread", "error", err)
	case head.State.floorIsTaken() || (head.State.Holder.Worker != "" && head.State.Status == Open):
		if err := co.submitOwn(ctx, loadCommand{deadlineCommand{head.State.ID}}); errors.Is(err, bus.ErrUnavailable) {
			return err
		}
	}
	return nil
}

func (co *coordinator) watchDeadlines(ctx context.Context) {
	var nextLook <-chan time.Time
	for co.awaitDeadline(ctx, nextLook) && pause.For(ctx, deadlinePollPeriod) == nil {
		nextLook = nil
		if due := co.applyDeadlines(ctx); !due.IsZero() {
			nextLook = time.After(min(due.Sub(co.opts.now()), farDeadlinePollPeriod) - deadlinePollPeriod)
		}
	}
}

// applyDeadlines returns the earliest deadline that it has seen, or zero.
func (co *coordinator) applyDeadlines(ctx context.Context) (first time.Time) {
	for id, c := range co.currentPendingWork() {
		if c.due.IsZero() {
			continue
		}
		first = soonest(first, c.due)
		now, gaps := co.clock.Read()
		if now.Before(c.due) && gaps.Between(c.asOf, now) == 0 {
			continue
		}
		// A worker that has vanished did not use the time up, so watchWorkers deals with that thread.
		if len(co.silentAmong(ctx, c.workers, co.opts.Lease/pingsPerLease)) == 0 {
			_ = co.submitOwn(ctx, deadlineCommand{id})
		}
	}
	return first
}

func (co *coordinator) awaitDeadline(ctx context.Context, nextLook <-chan time.Time) bool {
	select {
	case <-co.deadlineSet:
	case <-nextLook:
	case <-ctx.Done():
		return false
	}
	return true
}

func (co *coordinator) wakeDeadlineWatcher() {
	select {
	case co.deadlineSet <- struct{}{}:
	default:
	}
}

func (co *coordinator) watchWorkers(ctx context.Context) {
	period := co.opts.Lease / pingsPerLease
	missed := map[string]int{}
	for next := time.Now().Add(period); pause.For(ctx, time.Until(next)) == nil; {
		next = time.Now().Add(period)
		threadsOf := map[string][]string{}
		for id, c := range co.currentPendingWork() {
			for _, worker := range c.workers {
				threadsOf[worker] = append(threadsOf[worker], id)
			}
		}
		silent := co.silentAmong(ctx, slices.Collect(maps.Keys(threadsOf)), period)
		co.forgetAllBut(threadsOf)
		if len(silent) > 0 && !co.conn.Reachable(ctx, period) {
			clear(silent)
		}
		maps.DeleteFunc(missed, func(worker string, _ int) bool { return !silent[worker] })
		for worker := range silent {
			missed[worker]++
			if missed[worker] < pingsPerLease {
				continue
			}
			for _, id := range threadsOf[worker] {
				_ = co.submitOwn(ctx, leaveCommand{Thread: id, Worker: worker, Lost: true, lastPing: co.lastPingOf(worker)})
			}
		}
	}
}

func (co *coordinator) silentAmong(ctx context.Context, workers []string, timeout time.Duration) map[string]bool {
	var pings sync.WaitGroup
	silent := map[string]bool{}
	for _, worker := range workers {
		pings.Go(func() {
			answers := co.conn.Answers(ctx, bus.WorkerPing(worker), timeout)
			co.mu.Lock()
			defer co.mu.Unlock()
			if answers {
				co.lastPing[worker] = co.opts.now()
			} else {
				silent[worker] = true
			}
		})
	}
	pings.Wait()
	return silent
}

func (co *coordinator) lastPingOf(worker string) time.Time {
	co.mu.Lock()
	defer co.mu.Unlock()
	return co.lastPing[worker]
}

func (co *coordinator) forgetAllBut(workers map[string][]string) {
	co.mu.Lock()
	defer co.mu.Unlock()
	maps.DeleteFunc(co.lastPing, func(worker string, _ time.Time) bool { return workers[worker] == nil })
}

func (co *coordinator) currentPendingWork() map[string]pendingWork {
	co.mu.Lock()
	defer co.mu.Unlock()
	return maps.Clone(co.pending)
}

// submitOwn submits a command that no client sent. If it fails, the watcher that made it tries again later.
func (co *coordinator) submitOwn(ctx context.Context, cmd command) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	_, err := co.submit(ctx, cmd)
	if err == nil || ctx.Err() != nil {
		return err
	}
	co.opts.Logger.Error("cannot update a thread", "thread", cmd.thread(), "error", err)
	if errors.Is(err, bus.ErrNotFound) {
		co.mu.Lock()
		defer co.mu.Unlock()
		delete(co.pending, cmd.thread())
	}
	return err
}
