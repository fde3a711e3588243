package planrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// A step is the job of the landing queue: it takes the plan's batch one step on, or asks for a batch.
type step struct {
	*run
	plan plans.Plan
	team plans.Team
	// tasks are those of the batch that have yet to land.
	tasks []plans.Task
}

func (r *run) newStep() step {
	s := step{run: r, plan: r.state.Plan, team: r.state.Team}
	s.plan.Counts = plans.Counts{plans.Running: r.state.Working(), plans.Landing: r.state.Counts[plans.Landing]}
	if s.plan.Batch == nil {
		return s
	}
	for _, id := range s.plan.Batch.Tasks {
		if task := r.state.Task(id); task.Status == plans.Landing {
			s.tasks = append(s.tasks, *task)
		}
	}
	return s
}

func (s step) do(ctx context.Context) error {
	if s.plan.Batch == nil {
		return s.begin(ctx)
	}
	switch batch := *s.plan.Batch; batch.Step {
	case plans.Build:
		return s.build(ctx, batch)
	case plans.Move:
		return s.move(ctx, batch)
	case plans.CheckBase:
		return s.check(ctx, batch, batch.Base)
	default:
		return s.check(ctx, batch, batch.Top().ID)
	}
}

// These bound how long a task waits for others to share its batch. The shortest holds only while all places are taken.
const (
	shortestGathering = 500 * time.Millisecond
	longestGathering  = 5 * time.Second
)

// begin asks for a batch.
func (s step) begin(ctx context.Context) error {
	if err := pause.For(ctx, min(s.gathering(), longestGathering)); err != nil {
		return err
	}
	return s.holder.Begin(ctx, s.plan.Batches)
}

// gathering is how long the queue waits before a batch. Tasks that started together often end together.
func (s step) gathering() time.Duration {
	running := s.plan.Counts[plans.Running]
	switch {
	case running == 0 || s.plan.Counts[plans.Landing] >= plans.MaxBatch || s.plan.Suspects > 0:
		return 0
	case running < s.plan.Parallel:
		// A free place may be waiting for this task to land.
		return s.checkTime / 4
	}
	// No task could start any sooner, and the one that is just starting has the machine first.
	return max(s.checkTime, shortestGathering)
}

var errOutOfTime = errors.New("the plan's time is used up")

func (s step) check(ctx context.Context, batch plans.Batch, commit string) error {
	began := time.Now()
	var passed bool
	var output string
	err := s.onTheClock(ctx, func(ctx context.Context) (err error) {
		passed, output, err = s.Checkouts.CheckCommit(ctx, s.plan.ID, batch.Top().Task, commit, s.team.Until)
		return cmp.Or(context.Cause(ctx), err)
	})
	if errors.Is(err, errOutOfTime) {
		return s.holder.Halt(ctx, threads.Ending{Status: threads.Stopped, Reason: threads.ReasonTimeout, Detail: fmt.Sprintf("the time limit of %s is used up", s.timeout)})
	}
	if err != nil {
		return s.halt(ctx, err)
	}
	s.checkTime = time.Since(began)
	return s.holder.Checked(ctx, batch, passed, output)
}

// onTheClock charges work to the plan's time, and ends it at the limit, if there is one.
func (s step) onTheClock(ctx context.Context, work func(context.Context) error) error {
	root, err := s.threads.SetChecking(ctx, s.plan.ID, s.worker, true)
	if err != nil {
		return err
	}
	err = errOutOfTime
	switch left := root.Budget.Timeout - root.Budget.Elapsed; {
	case root.Budget.Timeout == 0:
		err = work(ctx)
	case left > 0:
		limited, cancel := awake.WithTimeout(ctx, left, errOutOfTime)
		defer cancel()
		err = work(limited)
	}
	_, stopErr := s.threads.SetChecking(ctx, s.plan.ID, s.worker, false)
	return cmp.Or(stopErr, err)
}

func (s step) move(ctx context.Context, batch plans.Batch) error {
	moved, err := s.branch.Move(ctx, batch.Base, batch.Top().ID)
	if err != nil {
		return s.halt(ctx, err)
	}
	return s.holder.Moved(ctx, batch, moved)
}
