package ops

import (
	"context"
	"errors"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/runs"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

const (
	holderAnswerTime = 3 * time.Second
	// reconnectTime is how long a worker may need to find a server that has just come back.
	reconnectTime = 250 * time.Millisecond
)

// holderAnswers reports whether a thread has a holder that answers on the bus right now.
func holderAnswers(ctx context.Context, conn *bus.Conn, thread *threads.State) bool {
	return thread.Holder.Worker != "" && conn.Answers(ctx, bus.WorkerPing(thread.Holder.Worker), holderAnswerTime)
}

// RunID returns the id under which a thread's run is known: that of its plan, if it is a task's.
func RunID(thread *threads.State) string {
	if thread.Task != nil {
		return thread.Task.Plan
	}
	return thread.ID
}

// Runs tells what has become of the processes that serve threads and plans, and keeps their options.
type Runs struct {
	runs.Store
	conn   *bus.Conn
	client *threads.Client
}

// Head returns the latest record of a thread, or of a plan's root, as it is stored.
func (r *Runs) Head(ctx context.Context, id string) (threads.Record, error) {
	head, err := r.client.Head(ctx, id)
	if errors.Is(err, bus.ErrNotFound) {
		return r.client.HeadUnder(ctx, id, id)
	}
	return head, err
}

// AsIs returns a head as the coordinator will have it, once that has noticed a holder that is gone.
func (r *Runs) AsIs(ctx context.Context, head threads.Record) threads.Record {
	return r.allAsIs(ctx, []threads.Record{head})[0]
}

// allAsIs replaces each head as [Runs.AsIs] does. It asks about each holder once.
func (r *Runs) allAsIs(ctx context.Context, heads []threads.Record) []threads.Record {
	// A process in a turn can reach neither the workers nor rota's home.
	if r.conn.IsGuest() {
		return heads
	}
	isGone := map[string]bool{}
	for i := range heads {
		thread := &heads[i].State
		holder := thread.Holder.Worker
		if thread.Status == threads.Open && holder != "" && !thread.Solo {
			if _, asked := isGone[holder]; !asked {
				isGone[holder] = r.holderIsGone(ctx, thread)
			}
			// A run that has ended since the head was read is gone too, and has left a newer one.
			if isGone[holder] && r.isLatest(ctx, heads[i]) {
				abandon(thread)
			}
		}
		if thread.Reason == threads.ReasonInterrupted {
			explainInterruption(thread, r.Process(RunID(thread)))
		}
	}
	return heads
}

func (r *Runs) holderIsGone(ctx context.Context, thread *threads.State) bool {
	process := r.Process(RunID(thread))
	isLocal := process.Worker == thread.Holder.Worker
	switch {
	case isLocal && process.Serving:
		// It may be silent for now: this very command may have just started the hub.
		return false
	case holderAnswers(ctx, r.conn, thread):
		return false
	case isLocal:
		return true
	}
	return pause.For(ctx, reconnectTime) == nil && !holderAnswers(ctx, r.conn, thread)
}

func (r *Runs) isLatest(ctx context.Context, head threads.Record) bool {
	latest, err := r.client.HeadUnder(ctx, head.State.Root, head.State.ID)
	return err == nil && latest.Seq == head.Seq
}

func abandon(thread *threads.State) {
	thread.Status = threads.Paused
	thread.Reason = threads.ReasonInterrupted
	thread.Detail = threads.RunLost
	thread.Grants = nil
	thread.Waits = nil
	thread.Holder = threads.Holder{}
}

func explainInterruption(thread *threads.State, process runs.Process) {
	if process.Died() {
		thread.Detail = view.RunDied
	} else if process.Error != "" {
		thread.Detail = "its run has ended: " + process.Error
	}
}

// Describe returns nil unless there is something to tell of the process that has served a run here.
func (r *Runs) Describe(id string) *view.Run {
	process := r.Process(id)
	run := view.Run{Detached: process.Detached, Died: process.Died(), Error: process.Error, NotifyError: process.NotifyError}
	if process.Detached {
		run.Log = r.Log(id)
	}
	if run == (view.Run{}) {
		return nil
	}
	if process.Serving {
		run.PID = process.PID
	}
	return &run
}

// List returns the heads of the project's threads, the latest first. One whose run is gone is paused.
func (t *Threads) List(ctx context.Context) ([]threads.Record, error) {
	heads, err := t.client.List(ctx)
	return t.runs.allAsIs(ctx, heads), err
}
