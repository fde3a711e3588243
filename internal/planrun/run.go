// Package planrun does what a plan's state asks for: it runs the threads of its tasks, and lands their work.
//
// [Runner.Run] holds one plan until nothing is left to do. It decides nothing itself. Each piece of work is a job
// that ends with a report to the coordinator, and the state that follows says which jobs come next. So a run
// that takes over from one that was killed needs nothing but that state and the repository.
package planrun

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/internal/workspace/landing"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// A Runner runs plans of one project.
type Runner struct {
	Plans     plans.Client
	Checkouts *checkouts.Service
	// Priced names the agents whose cost can be known today.
	Priced []string
	// Hold serves a task's thread to its end. It is called for several threads at once.
	Hold func(context.Context, threads.Record) (threads.Record, error)
	// Observe is called after each of the plan's records, by one goroutine. It must not keep the state.
	Observe func(*plans.State, plans.Record)
}

// A run is one holder's time with a plan. Only the goroutine in [run.loop] touches state and jobs.
type run struct {
	Runner
	threads *threads.Client
	repo    *worktree.Repo
	branch  *landing.Branch
	holder  plans.Holder
	worker  string
	// timeout is the plan's limit on time, or zero.
	timeout time.Duration

	state *plans.State
	// jobs are those under way.
	jobs     map[jobKey]*job
	finished chan jobResult
	// sources has the files that the plan was read from, and never changes.
	sources map[string]bool
	// checkTime is how long the queue's latest check took. Only the queue's one job touches it.
	checkTime time.Duration
	// ticker too belongs to that job.
	ticker planfile.Ticker
	// background has the followers, and the removals of work trees.
	background sync.WaitGroup
}

// A jobKey names a job. The queue's has no task, so it never runs twice at once. Neither does a task's.
type jobKey struct{ task string }

type job struct {
	cancel context.CancelFunc
	// starts is the [plans.Progress.Starts] of the job's task.
	starts int
}

type jobResult struct {
	key jobKey
	err error
}

// errEnded stops a run whose plan has been paused or stopped.
var errEnded = errors.New("the plan is no longer open")

// Run holds a plan, from the record of its root thread that has made the worker the holder. If ctx ends, it pauses
// the plan. No agent or check is running when it returns.
func (r Runner) Run(ctx context.Context, root threads.Record) error {
	run := &run{
		Runner: r, threads: r.Plans.Threads, worker: root.State.Holder.Worker, timeout: root.Budget.Timeout,
		jobs: map[jobKey]*job{}, finished: make(chan jobResult),
	}
	err := run.take(ctx, root)
	if err == nil {
		err = run.work(ctx, root)
	}
	ending := threads.Ending{Status: threads.Paused, Reason: threads.ReasonInterrupted}
	if err == nil {
		ending = run.state.Ending()
	}
	leaveCtx, cancel := grace.After(ctx)
	defer cancel()
	last, leaveErr := run.threads.EndPlan(leaveCtx, root.State.ID, run.worker, ending)
	switch {
	case leaveErr == nil && last.State.Status == threads.Open:
		return threads.ErrHeld.With("another run has taken over plan %s", root.State.ID)
	case ctx.Err() != nil || errors.Is(err, errEnded):
		return leaveErr
	}
	return cmp.Or(err, leaveErr)
}

// take makes this run the plan's holder, and tells the plan what is on its branch.
func (r *run) take(ctx context.Context, root threads.Record) (err error) {
	if r.state, err = r.Plans.Load(ctx, root.State.ID); err != nil {
		return err
	}
	if r.repo, err = r.Checkouts.Repo(ctx); err != nil {
		return err
	}
	if r.branch, err = landing.Open(ctx, r.repo.Top(), r.state.Into); err != nil {
		return err
	}
	tip, err := r.branch.Ensure(ctx, r.state.Tip)
	if err != nil {
		return err
	}
	seen, err := sight(ctx, r.branch, r.state, tip)
	if err != nil {
		return err
	}
	r.sources = map[string]bool{}
	for _, task := range r.state.Tasks {
		r.sources[task.Spec.File] = true
	}
	if r.holder, err = r.Plans.Take(ctx, root, seen); err != nil {
		return err
	}
	return r.Plans.CatchUp(ctx, r.state, func(record plans.Record) { r.Observe(r.state, record) })
}

// work runs the jobs until none is left, and then waits for all that it has started.
func (r *run) work(outer context.Context, root threads.Record) error {
	ctx, stop := context.WithCancelCause(outer)
	changed := make(chan struct{}, 1)
	from := r.state.Seq
	r.background.Go(func() { stop(r.followPlan(ctx, root.State.ID, from, changed)) })
	r.background.Go(func() { stop(r.followRoot(ctx, root)) })

	// A removal that has begun is finished even if the plan is paused meanwhile.
	r.removeLeftovers(outer, r.state)
	err := r.loop(ctx, changed, func(task plans.Task) { r.background.Go(func() { r.retire(outer, root.State.ID, task) }) })
	stop(err)
	for range r.jobs {
		<-r.finished
	}
	r.background.Wait()
	r.repo.RemoveScratches(root.State.ID)
	if err != nil && outer.Err() == nil && !errors.Is(err, bus.ErrUnavailable) {
		r.tidyAfterLosing(outer)
	}
	return err
}

func (r *run) followPlan(ctx context.Context, plan string, after uint64, changed chan<- struct{}) error {
	for _, err := range r.Plans.Follow(ctx, plan, after) {
		if err != nil {
			return err
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	return nil
}

func (r *run) followRoot(ctx context.Context, from threads.Record) error {
	for root, err := range r.threads.Follow(ctx, from) {
		if err != nil {
			return err
		}
		if root.State.Holder.Worker != r.worker {
			break
		}
	}
	return errEnded
}

func (r *run) loop(ctx context.Context, changed <-chan struct{}, landed func(plans.Task)) error {
	for {
		r.startJobs(ctx)
		if len(r.jobs) == 0 {
			// Nothing is called landed that someone has taken off the branch since.
			_, moved, err := r.look(ctx, r.state.Plan)
			if err != nil || !moved {
				return err
			}
		} else if err := r.await(ctx, changed); err != nil {
			return err
		}
		err := r.Plans.CatchUp(ctx, r.state, func(record plans.Record) {
			r.Observe(r.state, record)
			for _, p := range record.Changed {
				if p.Status == plans.Landed {
					landed(*r.state.Task(p.ID))
				}
			}
		})
		if err != nil {
			return err
		}
	}
}

// await returns once the plan may have changed.
func (r *run) await(ctx context.Context, changed <-chan struct{}) error {
	var err error
	select {
	case <-ctx.Done():
	case <-changed:
	case result := <-r.finished:
		r.jobs[result.key].cancel()
		delete(r.jobs, result.key)
		err = result.err
	}
	return cmp.Or(context.Cause(ctx), err)
}

// startJobs starts the jobs that the state asks for, and cancels those of tasks that no longer run, or have started anew.
func (r *run) startJobs(ctx context.Context) {
	for key, job := range r.jobs {
		if task := r.state.Task(key.task); task != nil && (task.Status != plans.Running || task.Starts != job.starts) {
			job.cancel()
		}
	}
	for _, task := range r.state.InStatus(plans.Running) {
		if key := (jobKey{task: task.ID}); r.jobs[key] == nil && !task.IsHeld() {
			r.start(ctx, key, task.Starts, r.newAttempt(task).do)
		}
	}
	hasWork := r.state.Batch != nil || len(r.state.Landable()) > 0
	if hasWork && r.jobs[jobKey{}] == nil {
		r.start(ctx, jobKey{}, 0, r.newStep().do)
	}
}

func (r *run) start(ctx context.Context, key jobKey, starts int, do func(context.Context) error) {
	ctx, cancel := context.WithCancel(ctx)
	r.jobs[key] = &job{cancel: cancel, starts: starts}
	go func() {
		err := do(ctx)
		if ctx.Err() != nil {
			err = nil
		}
		r.finished <- jobResult{key: key, err: err}
	}()
}
