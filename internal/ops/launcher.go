package ops

import (
	"context"
	"fmt"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A Launcher starts runs for a front that holds none itself. Each method returns once the run is under way.
type Launcher interface {
	// StartPlan gives a new plan the launcher's own rights. The launcher fills in the request's worker.
	StartPlan(ctx context.Context, r StartPlanRequest) error
	// Continue resumes a thread or a plan with the options that it has stored, and adds no right to those.
	Continue(ctx context.Context, c Continuation) error
}

// A Continuation says how a thread or a plan is to go on.
type Continuation struct {
	ID     string
	IsPlan bool
	// Message, if set, is a turn of the user's in a thread, and Context has the notes that go with it.
	Message, Context string
	// Reopen includes a thread that is resolved.
	Reopen bool
	// Add is added to the limits. A plan's rounds are for each task.
	Add threads.Limits
	// Parallel, if set, replaces a plan's.
	Parallel         int
	AllowTestChanges bool
}

var errNoLauncher = bus.ErrInvalid.With("this console cannot run plans")

// ResumePlan has a plan that nobody holds go on. The continuation's id may be the start of the plan's.
func (c Console) ResumePlan(ctx context.Context, r Continuation) (view.Plan, error) {
	plan, err := c.Plans.Show(ctx, r.ID)
	switch {
	case err != nil:
		return view.Plan{}, err
	case c.Launcher == nil:
		return view.Plan{}, errNoLauncher
	case plan.Status == view.PlanRunning:
		return view.Plan{}, threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PausePlan, Thread: plan.ID}, "plan %s is running already", plan.ID)
	case plan.Undone == 0:
		return view.Plan{}, threads.ErrNotOpen.With("plan %s has no task left to do", plan.ID)
	case !plan.CanGoOn(r.Add.Rounds > 0 || r.AllowTestChanges):
		return view.Plan{}, threads.ErrNotOpen.With("no task of plan %s can start: first retry or skip those that have not landed", plan.ID)
	}
	r.ID = plan.ID
	r.IsPlan = true
	if err := c.Launcher.Continue(ctx, r); err != nil {
		return view.Plan{}, err
	}
	return c.Plans.Show(ctx, plan.ID)
}

// A SteeredTask is a task that the user has added, retried or skipped.
type SteeredTask struct {
	TaskResult
	// Notice says whether any work follows.
	Notice string `json:"notice"`
}

// FollowUp tells what comes of a change to a task. With resume, it has a plan that nobody holds go on.
// The change is stored either way, so a plan that cannot go on is no error.
func (c Console) FollowUp(ctx context.Context, task TaskResult, resume bool) (SteeredTask, error) {
	result := SteeredTask{TaskResult: task, Notice: fmt.Sprintf("Task %s is %s.", task.ID, task.Status)}
	if task.Plan.Status == view.PlanRunning || task.Plan.Undone == 0 {
		return result, nil
	}
	if !resume {
		result.Notice += " The plan is not running, so no work follows until you resume it."
		return result, nil
	}
	if _, err := c.ResumePlan(ctx, Continuation{ID: task.Plan.ID}); err != nil {
		result.Notice += " No work follows yet, because " + advice.Console(err) + "."
		return result, nil
	}
	now, err := c.Plans.Task(ctx, TaskRequest{Plan: task.Plan.ID, Task: task.ID})
	return SteeredTask{TaskResult: now, Notice: fmt.Sprintf("Task %s is %s, and the plan is resumed.", now.ID, now.Status)}, err
}
