package threads

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
)

// A concern is how a thread can change without a command: time passes, or a worker goes away.
type concern struct {
	root    string
	due     time.Time
	workers []string
}

func (c concern) empty() bool { return c.due.IsZero() && len(c.workers) == 0 }

func concernOf(s *State, b Budget) concern {
	c := concern{root: s.Root, due: s.due(b)}
	if s.Holder.Worker != "" {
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
	patrolPeriod = 200 * time.Millisecond
	// pingsPerLease are counted rather than timed, so that a machine that slept loses no worker.
	pingsPerLease = 5
)

// recoverConcerns finds what earlier coordinators left pending. It reads only heads.
func (co *coordinator) recoverConcerns(ctx context.Context) {
	for ctx.Err() == nil {
		var failed error
		for entry, err := range co.conn.Heads(ctx, bus.Threads()) {
			if failed = err; failed != nil {
				break
			}
			if head, err := decode(entry, nil); err != nil {
				co.opts.Logger.Error("cannot read a thread", "error", err)
			} else if len(head.State.Grants) > 0 || head.State.Holder.Worker != "" {
				co.act(ctx, noticeCommand{tickCommand{head.State.ID}})
			}
		}
		if failed == nil || ctx.Err() != nil {
			return
		}
		co.opts.Logger.Error("cannot list the threads", "error", failed)
		sleep(ctx, co.opts.Lease)
	}
}

func (co *coordinator) patrolDeadlines(ctx context.Context) {
	for sleep(ctx, patrolPeriod) {
		for id, c := range co.currentConcerns() {
			if c.due.IsZero() || time.Now().Before(c.due) {
				continue
			}
			// A worker that has vanished did not use the time up. It is the other patrol's to deal with.
			if len(co.silentAmong(ctx, c.workers, co.opts.Lease/pingsPerLease)) == 0 {
				co.act(ctx, tickCommand{id})
			}
		}
	}
}

func (co *coordinator) patrolWorkers(ctx context.Context) {
	period := co.opts.Lease / pingsPerLease
	missed := map[string]int{}
	for next := time.Now().Add(period); sleep(ctx, time.Until(next)); {
		next = time.Now().Add(period)
		threadsOf := map[string][]string{}
		for id, c := range co.currentConcerns() {
			for _, worker := range c.workers {
				threadsOf[worker] = append(threadsOf[worker], id)
			}
		}
		silent := co.silentAmong(ctx, slices.Collect(maps.Keys(threadsOf)), period)
		co.forgetAllBut(threadsOf)
		if !co.conn.Connected() {
			clear(silent)
		}
		maps.DeleteFunc(missed, func(worker string, _ int) bool { return !silent[worker] })
		for worker := range silent {
			if missed[worker]++; missed[worker] < pingsPerLease {
				continue
			}
			for _, id := range threadsOf[worker] {
				co.act(ctx, leaveCommand{Thread: id, Worker: worker, Lost: true, heard: co.lastHeard(worker)})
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
				co.heard[worker] = time.Now()
			} else {
				silent[worker] = true
			}
		})
	}
	pings.Wait()
	return silent
}

func (co *coordinator) lastHeard(worker string) time.Time {
	co.mu.Lock()
	defer co.mu.Unlock()
	return co.heard[worker]
}

func (co *coordinator) forgetAllBut(workers map[string][]string) {
	co.mu.Lock()
	defer co.mu.Unlock()
	maps.DeleteFunc(co.heard, func(worker string, _ time.Time) bool { return workers[worker] == nil })
}

func (co *coordinator) currentConcerns() map[string]concern {
	co.mu.Lock()
	defer co.mu.Unlock()
	return maps.Clone(co.concerns)
}

// act submits a command of the coordinator's own. If it fails, a later patrol repeats it.
func (co *coordinator) act(ctx context.Context, cmd command) {
	if ctx.Err() != nil {
		return
	}
	_, err := co.submit(ctx, cmd)
	if err == nil || ctx.Err() != nil {
		return
	}
	co.opts.Logger.Error("cannot update a thread", "thread", cmd.thread(), "error", err)
	if errors.Is(err, bus.ErrNotFound) {
		co.mu.Lock()
		defer co.mu.Unlock()
		delete(co.concerns, cmd.thread())
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
