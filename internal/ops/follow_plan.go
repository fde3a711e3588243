package ops

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A FollowPlanRequest follows a plan that another process runs.
type FollowPlanRequest struct {
	// Plan is the plan's whole id.
	Plan string
	// Observe is called after each of the plan's records, from the first, by one goroutine.
	Observe func(*plans.State, plans.Record)
	// Audience returns who is told of a task's thread. That is each thread of a plan with a single task,
	// one after the other. In any other plan it is those of the running tasks, all at once.
	Audience func(threads.Record) view.Audience
}

// FollowPlan tells what has happened in a plan, and then all that happens, until the plan is not running.
func (f *Follower) FollowPlan(ctx context.Context, request FollowPlanRequest) error {
	root, err := f.plans.client.Root(ctx, request.Plan)
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	running, ended := context.WithCancelCause(ctx)
	defer ended(nil)
	plan := &planFollower{FollowPlanRequest: request, wasRunning: root.State.Status == threads.Open, threads: f.threads, plans: f.plans.client, tasks: tasks, finishers: map[string]func(){}}
	go func() { ended(f.threads.awaitEnd(running, root)) }()
	tasks.Go(func() error { return plan.follow(ctx, running) })
	return tasks.Wait()
}

// A planFollower is the state of one call of [Follower.FollowPlan].
type planFollower struct {
	FollowPlanRequest
	wasRunning bool
	threads    *Threads
	plans      plans.Client
	tasks      *errgroup.Group
	state      plans.State
	// finishers has a function for each thread that is being told, which tells the rest of it.
	finishers map[string]func()
}

func (f *planFollower) follow(ctx, running context.Context) error {
	f.state.ID = f.Plan
	if err := f.catchUp(ctx); err != nil {
		return err
	}
	for record, err := range f.plans.Follow(running, f.state.ID, f.state.Seq) {
		if errors.Is(err, errFollowedToEnd) {
			break
		}
		if err != nil {
			return err
		}
		f.state.Apply(record)
		f.adjust(ctx)
		f.Observe(&f.state, record)
	}
	err := f.catchUp(ctx)
	f.finishAllBut(nil)
	return err
}

func (f *planFollower) catchUp(ctx context.Context) error {
	err := f.plans.CatchUp(ctx, &f.state, func(record plans.Record) {
		if f.state.Single {
			f.adjust(ctx)
		}
		f.Observe(&f.state, record)
	})
	if err == nil && f.wasRunning {
		f.adjust(ctx)
	}
	return err
}

// adjust makes the threads of the running tasks the ones that are told. It keeps on with the thread of a task that
// waits, since the task may go on in that thread, and its start must not be told twice.
func (f *planFollower) adjust(ctx context.Context) {
	var wanted []string
	for _, task := range f.state.Tasks {
		mayGoOn := task.Status == plans.Waiting || (f.state.Single && task.Status == plans.Failed)
		if task.Status == plans.Running || (mayGoOn && f.finishers[task.Thread()] != nil) {
			wanted = append(wanted, task.Thread())
		}
	}
	f.finishAllBut(wanted)
	for _, id := range wanted {
		if f.finishers[id] == nil {
			f.begin(ctx, id)
		}
	}
}

func (f *planFollower) finishAllBut(wanted []string) {
	for id, finish := range f.finishers {
		if !slices.Contains(wanted, id) {
			finish()
			delete(f.finishers, id)
		}
	}
}

func (f *planFollower) begin(ctx context.Context, thread string) {
	live, end := context.WithCancelCause(ctx)
	told := make(chan struct{})
	f.finishers[thread] = func() {
		end(errFollowedToEnd)
		<-told
	}
	f.tasks.Go(func() error {
		defer close(told)
		head, err := f.threads.awaitThread(ctx, live, f.Plan, thread)
		if errors.Is(err, bus.ErrNotFound) {
			// The task has ended before its thread began.
			return nil
		}
		if err == nil {
			_, err = f.threads.narrateWhile(ctx, live, head, f.Audience(head))
		}
		return err
	})
}
