package cli

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/threads"
)

// A heldPlan is the launcher of a run's own console. The run takes its plan back itself, so that Ctrl-C
// still pauses it and the exit code tells how it has ended.
type heldPlan struct {
	launcher
	id string
	// resumptions is read only while the run has let go of the plan.
	resumptions chan resumption
	// gone is closed once the run takes no more of them.
	gone chan struct{}
	// resuming lets only the first of two requests through.
	resuming sync.Mutex
}

type resumption struct {
	ops.Continuation
	outcome chan error
}

func (h *heldPlan) Continue(ctx context.Context, c ops.Continuation) error {
	if c.ID != h.id {
		return h.launcher.Continue(ctx, c)
	}
	h.resuming.Lock()
	defer h.resuming.Unlock()
	root, err := h.conn.Runs.Head(ctx, h.id)
	if err != nil {
		return err
	}
	if root.State.Status == threads.Open {
		return threads.ErrHeld.With("plan %s is running already", h.id)
	}
	request := resumption{Continuation: c, outcome: make(chan error, 1)}
	select {
	case h.resumptions <- request:
		return <-request.outcome
	case <-h.gone:
		return threads.ErrNotOpen.With("the run behind this console is ending")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A planHolding works on a plan from a record of its root, until the plan is no longer open.
type planHolding func(root threads.Record) error

// planInConsole serves the console around hold, and holds the plan again whenever it is resumed there.
func (r *runCommand) planInConsole(ctx context.Context, w *attendedWorker, hold planHolding) planHolding {
	return func(root threads.Record) (err error) {
		held := &heldPlan{launcher: launcher{cli: r.cli}, id: root.State.ID, resumptions: make(chan resumption), gone: make(chan struct{})}
		wanted, stop, err := r.serveConsole(ctx, ops.Console{HeldPlan: held.id, Launcher: held})
		if err != nil {
			return err
		}
		defer func() {
			close(held.gone)
			err = errors.Join(err, stop())
		}()
		for {
			if err := hold(root); err != nil || ctx.Err() != nil || !wanted() {
				return err
			}
			r.screen.Status()
			r.screen.Notef("The plan is not running. The console stays until you close it, or press Ctrl-C.")
			var isResumed bool
			if root, isResumed = r.awaitPlanResumption(ctx, w, held, wanted); !isResumed {
				return nil
			}
		}
	}
}

// awaitPlanResumption returns the plan's root once the run holds it again. It reports false once nobody is looking.
func (r *runCommand) awaitPlanResumption(ctx context.Context, w *attendedWorker, held *heldPlan, wanted func() bool) (root threads.Record, isResumed bool) {
	for ctx.Err() == nil && wanted() {
		select {
		case <-time.After(100 * time.Millisecond):
		case request := <-held.resumptions:
			plan, err := r.conn.Plans.FindResumable(ctx, held.id)
			if err == nil {
				root, err = r.conn.Plans.Resume(ctx, ops.ResumePlanRequest{
					Plan: plan, Add: request.Add, Parallel: request.Parallel, AllowTestChanges: request.AllowTestChanges, Worker: w.ID(),
				})
			}
			request.outcome <- err
			if err == nil {
				return root, true
			}
		}
	}
	return root, false
}
