// Package group runs a piece of work together with the tasks that support it.
package group

import (
	"context"
	"errors"
	"slices"

	"github.com/oklog/run"
)

// A Task runs beside some work until its context ends, and then returns nil or that
// context's cause. If it fails, the work stops too.
type Task func(context.Context) error

// Run runs work and tasks as one group. The end of ctx reaches only work, so that the tasks
// outlive its clean-up.
func Run(ctx context.Context, work Task, tasks []Task) error {
	var group run.Group
	var workErr error
	workCtx, stopWork := context.WithCancel(ctx)
	defer stopWork()
	group.Add(func() error { workErr = work(workCtx); return nil }, func(error) { stopWork() })

	tasksCtx, stopTasks := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopTasks(nil)
	errs := make([]error, len(tasks))
	for i, task := range tasks {
		group.Add(func() error {
			if err := task(tasksCtx); err != nil && !errors.Is(err, errWorkOver) {
				errs[i] = err
			} else {
				<-tasksCtx.Done()
			}
			return nil
		}, func(error) { stopTasks(errWorkOver) })
	}
	_ = group.Run()
	// A lost connection fails the work and the tasks alike, and is reported once.
	errs = slices.DeleteFunc(errs, func(err error) bool { return errors.Is(workErr, err) })
	return errors.Join(append(slices.Compact(errs), workErr)...)
}

var errWorkOver = errors.New("the work is over")
