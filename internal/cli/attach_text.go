package cli

import (
	"context"
	"time"

	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// followAsText prints a run as the run itself would have, and returns its exit code.
func (r *runCommand) followAsText(ctx context.Context, name string) error {
	head, err := r.findRun(ctx, name)
	if err != nil {
		return err
	}
	r.runFailure.ID = head.State.ID
	follow := r.followThread
	if head.State.Plan || head.State.Task != nil {
		follow = r.followPlan
	}
	err = group.Run(ctx, func(ctx context.Context) error { return follow(ctx, head) }, []group.Task{r.tellRequestsOf(&head.State)})
	if err != nil && ctx.Err() != nil {
		return coded{error: errLeft(head.State.ID), code: exitInterrupted}
	}
	return err
}

// errLeft is the id of a run that the user has stopped following.
type errLeft string

func (id errLeft) Error() string {
	return "no longer following " + string(id) + ", which is left as it is"
}

func (r *runCommand) findRun(ctx context.Context, name string) (threads.Record, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return threads.Record{}, err
	}
	if name != "" {
		return conn.Follower.Find(ctx, name)
	}
	head, err := conn.Follower.Current(ctx)
	if err != nil {
		return head, err
	}
	if view.IsRunning(&head.State) {
		r.screen.Notef("Following %s, the run that is under way.", head.State.ID)
	} else {
		r.screen.Notef("No run is under way, so this is the latest, %s.", head.State.ID)
	}
	return head, nil
}

func (r *runCommand) followThread(ctx context.Context, head threads.Record) error {
	person, audience := r.audience()
	last, err := r.conn.Threads.Follow(ctx, head, r.introduce(head, audience))
	if err != nil {
		return err
	}
	details, err := r.conn.Threads.Outcome(ctx, last)
	if err != nil {
		return err
	}
	if details.Head.State.Status == threads.Open {
		r.screen.Notef("No worker serves this thread, so it does not go on.")
	}
	person.Began = render.BeganAsOfNow(&last.State)
	return r.tellOutcome(ctx, person, details)
}

// introduce names a thread, and returns its audience without the status line, whose keys are those of the run's own terminal.
func (r *runCommand) introduce(head threads.Record, audience view.Audience) view.Audience {
	r.screen.Notef("Thread %s: %s", head.State.ID, head.State.Subject)
	return withoutStatus{Audience: audience}
}

type withoutStatus struct{ view.Audience }

func (withoutStatus) Tick(*threads.State) {}

// followPlan takes the root of a plan, or the thread of one of its tasks. With --branch, the two are one run.
func (r *runCommand) followPlan(ctx context.Context, head threads.Record) error {
	plan, err := r.conn.Plans.Show(ctx, head.State.Root)
	if err != nil {
		return err
	}
	if !head.State.Plan && !plan.Single {
		return r.followThread(ctx, head)
	}
	person, audience := r.audience()
	board := render.NewBoard(r.screen)
	request := ops.FollowPlanRequest{
		Plan: plan.ID, Observe: board.Observe,
		Audience: func(head threads.Record) view.Audience { return board.Task(head.State.Task.ID) },
	}
	if plan.Single {
		request.Observe = func(state *plans.State, record plans.Record) { render.TellQueue(r.screen, state, record) }
		request.Audience = func(head threads.Record) view.Audience { return r.introduce(head, audience) }
	}
	if err := r.conn.Follower.FollowPlan(ctx, request); err != nil {
		return err
	}
	if plan, err = r.conn.Plans.Show(ctx, plan.ID); err != nil {
		return err
	}
	if !plan.Single {
		return r.tellPlanOutcome(ctx, plan)
	}
	person.Began = time.Now().Add(plan.Created.Sub(plan.Updated))
	return r.tellSingleOutcome(ctx, person, plan)
}

// tellRequestsOf prints each request of a run's agents, since the run waits for its answer.
func (r *runCommand) tellRequestsOf(run *threads.State) group.Task {
	told := map[string]bool{}
	return func(ctx context.Context) error {
		return r.conn.Approvals.Watch(ctx, func(pending []asks.Request) error {
			for _, request := range pending {
				asker, err := r.conn.Threads.Head(ctx, request.Thread)
				if err == nil && asker.State.Root == run.Root && !told[request.ID] {
					told[request.ID] = true
					r.screen.Println(render.Request(r.screen.Paint, request) + "\n" + render.HowToAnswer(request))
				}
			}
			return nil
		})
	}
}
