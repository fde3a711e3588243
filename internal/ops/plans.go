package ops

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/threads"
)

// Plans are the operations on plans and their tasks. Wherever a request names a plan, that may be its id or the
// start of its id. If it names none, the plan is the one that is running, or else the latest.
type Plans struct {
	client    plans.Client
	settings  *settings.Project
	planner   *team.Planner
	checkouts *checkouts.Service
	runs      *Runs
	kept      *keptPlans
}

// Under returns the operations as an agent has them during its turn.
func (p *Plans) Under(grant string) *Plans {
	inTurn := *p
	inTurn.client.Threads = p.client.Threads.Under(grant)
	return &inTurn
}

// GuestRoute is what the processes of a turn may do with plans, besides reading them.
func (p *Plans) GuestRoute(floor *threads.Floor) bus.Route { return p.client.GuestRoute(floor) }

// TakesProposals reports whether a thread is that of a task whose agents may add others.
func (p *Plans) TakesProposals(ctx context.Context, thread *threads.State) (bool, error) {
	if thread.Task == nil {
		return false, nil
	}
	latest, err := p.client.Latest(ctx, thread.Task.Plan)
	return !latest.Plan.Single, err
}

// List describes the project's plans, the one that changed last first.
func (p *Plans) List(ctx context.Context) ([]view.PlanSummary, error) {
	heads, err := p.client.List(ctx)
	summaries := []view.PlanSummary{}
	for _, head := range heads {
		root, err := p.client.Root(ctx, head.Plan.ID)
		if errors.Is(err, bus.ErrNotFound) {
			// A prune has removed the root, and the plan's records go next.
			continue
		}
		if err != nil {
			return nil, err
		}
		root = p.runs.AsIs(ctx, root)
		summary := view.SummaryOf(head.Plan, head.Time, &root.State)
		summary.Run = p.runs.Describe(summary.ID)
		summaries = append(summaries, summary)
	}
	return summaries, err
}

// identify returns the id of the plan that a request names.
func (p *Plans) identify(ctx context.Context, name string) (string, error) {
	if name != "" {
		return p.client.Identify(ctx, name)
	}
	if inside := p.client.Threads.Inside(); inside != "" {
		if head, err := p.client.Threads.Head(ctx, inside); err == nil && head.State.Task != nil {
			return head.State.Task.Plan, nil
		}
	}
	all, err := p.List(ctx)
	if err != nil {
		return "", err
	}
	all = slices.DeleteFunc(all, func(s view.PlanSummary) bool { return s.Single })
	var running []string
	for _, s := range all {
		if s.Status == view.PlanRunning {
			running = append(running, s.ID)
		}
	}
	switch {
	case len(running) > 1:
		return "", bus.ErrInvalid.With("several plans are running, so name one: %s", strings.Join(running, ", "))
	case len(running) == 1:
		return running[0], nil
	case len(all) == 0:
		return "", bus.ErrNotFound.Advising(bus.Advice{Kind: nextstep.StartPlan}, "%s has no plan", p.settings.Config.Name)
	}
	return all[0].ID, nil
}

// find reads a plan afresh, for a caller that keeps its state.
func (p *Plans) find(ctx context.Context, name string) (*plans.State, error) {
	id, err := p.identify(ctx, name)
	if err != nil {
		return nil, err
	}
	return p.client.Load(ctx, id)
}

// Show describes a plan with all its tasks.
func (p *Plans) Show(ctx context.Context, name string) (view.Plan, error) {
	id, err := p.identify(ctx, name)
	if err != nil {
		return view.Plan{}, err
	}
	return p.describe(ctx, id)
}

func (p *Plans) describe(ctx context.Context, id string) (plan view.Plan, err error) {
	err = p.look(ctx, id, func(state *plans.State, family map[string]threads.Record) error {
		plan = p.planOf(state, family)
		return nil
	})
	return plan, err
}

func (p *Plans) planOf(state *plans.State, family map[string]threads.Record) view.Plan {
	plan := view.PlanOf(state, family)
	plan.Run = p.runs.Describe(plan.ID)
	return plan
}

// A PlanRequest pauses or stops a plan.
type PlanRequest struct{ Plan, As string }

// Pause cancels the turns and the check under way, and starts nothing until the plan is resumed.
func (p *Plans) Pause(ctx context.Context, r PlanRequest) (view.Plan, error) {
	return p.steer(ctx, r, p.client.Threads.Pause)
}

// Stop is [Plans.Pause] for a plan that is not meant to go on. All its work is kept.
func (p *Plans) Stop(ctx context.Context, r PlanRequest) (view.Plan, error) {
	return p.steer(ctx, r, p.client.Threads.Stop)
}

func (p *Plans) steer(ctx context.Context, r PlanRequest, change func(ctx context.Context, id, as string) (threads.Record, error)) (view.Plan, error) {
	id, err := p.identify(ctx, r.Plan)
	if err != nil {
		return view.Plan{}, err
	}
	if _, err := change(ctx, id, r.As); errors.Is(err, threads.ErrNotOpen) {
		return view.Plan{}, threads.ErrNotOpen.With("plan %s has ended already", id)
	} else if err != nil {
		return view.Plan{}, err
	}
	return p.describe(ctx, id)
}

// A TaskRequest names one of a plan's tasks.
type TaskRequest struct {
	Plan, Task, As string
	// Note is what a retried task's agents are told.
	Note string
}

// A TaskResult is a task, and the plan that it is in.
type TaskResult struct {
	view.Task
	Plan view.PlanSummary `json:"plan"`
}

// Task describes one task in full.
func (p *Plans) Task(ctx context.Context, r TaskRequest) (result TaskResult, _ error) {
	id, err := p.identify(ctx, r.Plan)
	if err != nil {
		return result, err
	}
	err = p.look(ctx, id, func(state *plans.State, family map[string]threads.Record) error {
		stored, err := state.Find(r.Task)
		if err != nil {
			return err
		}
		plan := p.planOf(state, family)
		task := plan.Tasks[slices.IndexFunc(plan.Tasks, func(t view.Task) bool { return t.ID == stored.ID })]
		task.Text = stored.Spec.Text
		if stored.Work != nil {
			task.Handoff = stored.Work.Handoff
		}
		result = TaskResult{Task: task, Plan: plan.PlanSummary}
		return nil
	})
	return result, err
}

// Retry gives a task that has failed, or was skipped, a new thread that has its work so far.
func (p *Plans) Retry(ctx context.Context, r TaskRequest) (TaskResult, error) {
	return p.changeTask(ctx, r, func(plan string, task plans.Task) error { return p.client.Retry(ctx, plan, r.As, task, r.Note) })
}

// Skip lets a plan go on without a task, also with the tasks that need it.
func (p *Plans) Skip(ctx context.Context, r TaskRequest) (TaskResult, error) {
	return p.changeTask(ctx, r, func(plan string, task plans.Task) error { return p.client.Skip(ctx, plan, r.As, task.ID) })
}

func (p *Plans) changeTask(ctx context.Context, r TaskRequest, change func(plan string, task plans.Task) error) (TaskResult, error) {
	id, err := p.identify(ctx, r.Plan)
	if err != nil {
		return TaskResult{}, err
	}
	var task plans.Task
	err = p.look(ctx, id, func(state *plans.State, _ map[string]threads.Record) (err error) {
		task, err = state.Find(r.Task)
		return err
	})
	if err == nil {
		err = change(id, task)
	}
	if err != nil {
		return TaskResult{}, err
	}
	return p.Task(ctx, TaskRequest{Plan: id, Task: task.ID})
}

// An AddRequest adds a task to a plan.
type AddRequest struct {
	Plan, As string
	// ID is made up if it is empty.
	ID string
	// Text has the task's title as its first line.
	Text string
	// Needs has the tasks that must land first.
	Needs []string
}

// Add adds a task to the end of a plan. From inside a turn it is that agent's proposal.
func (p *Plans) Add(ctx context.Context, r AddRequest) (TaskResult, error) {
	id, err := p.identify(ctx, r.Plan)
	if err != nil {
		return TaskResult{}, err
	}
	title, text, _ := strings.Cut(strings.TrimSpace(r.Text), "\n")
	if title == "" {
		return TaskResult{}, bus.ErrInvalid.With("the task is empty: say what the agents should do")
	}
	added, err := p.client.Add(ctx, id, r.As, planfile.Task{ID: r.ID, Title: strings.TrimSpace(title), Text: strings.TrimSpace(text), Needs: r.Needs})
	if err != nil {
		return TaskResult{}, err
	}
	return p.Task(ctx, TaskRequest{Plan: id, Task: added.ID})
}
