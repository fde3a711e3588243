package ops

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// errOfTask refuses an operation on a task's thread that would go past its plan.
func errOfTask(thread *threads.State, next nextstep.Kind, problem string) error {
	task := thread.Task
	advice := bus.Advice{Kind: next, Thread: task.Plan, Name: task.ID}
	return threads.ErrHeld.Advising(advice, "thread %s is task %s of plan %s, and %s", thread.ID, task.ID, task.Plan, problem)
}

func (t *Threads) plans() plans.Client { return plans.Client{Conn: t.conn, Threads: t.client} }

// checkDiscardable refuses to delete the tree of a task that is under way. Its work could land all the same.
func (t *Threads) checkDiscardable(ctx context.Context, thread *threads.State) error {
	if thread.Task == nil {
		return nil
	}
	state, err := t.plans().Load(ctx, thread.Task.Plan)
	if isAny(err, bus.ErrNotFound, bus.ErrDamaged) {
		// Such a plan can land nothing.
		return nil
	}
	if err != nil {
		return err
	}
	if task := state.Task(thread.Task.ID); task != nil && (task.Status == plans.Running || task.Status == plans.Landing) {
		return errOfTask(thread, nextstep.SkipTask, "its work may still land")
	}
	return nil
}

// hasWorkLeft reports whether a thread is one that a run without a name should continue. A task's thread stands for its plan.
func (t *Threads) hasWorkLeft(ctx context.Context, thread *threads.State) (bool, error) {
	if thread.Task == nil {
		return thread.Status != threads.Resolved && len(thread.Members) > 0 && thread.Parent == "", nil
	}
	latest, err := t.plans().Latest(ctx, thread.Task.Plan)
	if errors.Is(err, bus.ErrNotFound) {
		return false, nil
	}
	return latest.Plan.Undone > 0, err
}
