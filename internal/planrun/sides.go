package planrun

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/workspace/landing"
)

// weighSides refuses work in which a repair has dropped one side. Only a reviewer may let the task's own side go, which is then noted.
func (a attempt) weighSides(ctx context.Context, commit string, reviewed bool) (note string, _ error) {
	losses, err := a.losses(ctx, commit)
	if err != nil {
		return "", err
	}
	var why string
	switch {
	case len(losses.OfBranch) > 0:
		why = "its repair drops the branch's side in " + list(a.fromRoot(losses.OfBranch))
	case len(losses.OfTask) > 0 && !reviewed:
		why = "its repair drops its own side in " + list(a.fromRoot(losses.OfTask))
	case len(losses.OfTask) > 0:
		return "its reviewed repair keeps only the branch's side in " + list(a.fromRoot(losses.OfTask)), nil
	default:
		return "", nil
	}
	refusal := failure(why + ": if that is right, retry the task")
	refusal.Weighed = true
	return "", refusal
}

// losses compares finished work with what each thread had carried over. A thread that has ended short was never
// weighed, and may have dropped a side before it did.
func (a attempt) losses(ctx context.Context, commit string) (all landing.Losses, _ error) {
	// The first thread carries nothing over.
	for _, id := range a.task.Threads[max(1, a.task.Weighed):] {
		head, err := a.threads.HeadUnder(ctx, a.plan.ID, id)
		if errors.Is(err, bus.ErrNotFound) {
			continue
		}
		if err != nil {
			return all, err
		}
		task := head.State.Task
		if task.Carried == "" {
			// The task has started afresh here.
			all = landing.Losses{}
			continue
		}
		dispute, err := a.branch.Dispute(ctx, task.Commit, task.Carried)
		var losses landing.Losses
		if err == nil {
			losses, err = a.branch.Losses(ctx, dispute, commit, task.Repair)
		}
		if err != nil {
			return all, failure("its repair cannot be compared with its earlier work: " + err.Error())
		}
		all.Add(losses)
	}
	return all, nil
}
