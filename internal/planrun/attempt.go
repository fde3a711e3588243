package planrun

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// An attempt is the job of a running task: it takes the task's present thread to its end, and reports that.
type attempt struct {
	*run
	plan plans.Plan
	team plans.Team
	task plans.Task
	// outline is the part of the plan around the task, and needs the tasks whose hand-offs it gets.
	outline, needs []plans.Task
	total          int
}

func (r *run) newAttempt(task plans.Task) attempt {
	a := attempt{run: r, plan: r.state.Plan, team: r.state.Team, task: task, outline: r.state.Around(task.ID, mostOutlined), total: len(r.state.Tasks)}
	for _, id := range task.Spec.Needs[max(0, len(task.Spec.Needs)-mostHandoffs):] {
		a.needs = append(a.needs, *r.state.Task(id))
	}
	return a
}

// An early end is one that an attempt comes to without running its thread.
type earlyEnd struct{ plans.End }

func (e earlyEnd) Error() string { return e.Detail }

// heldBy is the end for trouble that the next task would meet too.
func heldBy(err error) error {
	return earlyEnd{End: plans.End{Outcome: plans.Held, Ending: needsUser(err)}}
}

func needsUser(problem error) threads.Ending {
	return threads.Ending{Status: threads.Paused, Reason: threads.ReasonNeedsUser, Detail: problem.Error()}
}

// failure is the end for trouble of this task alone.
func failure(detail string) earlyEnd {
	return earlyEnd{End: plans.End{Outcome: plans.Unfinished, Ending: threads.Ending{Detail: detail}}}
}

func (a attempt) do(ctx context.Context) error {
	end, err := a.finish(ctx)
	if early, ok := errors.AsType[earlyEnd](err); ok {
		end = early.End
		err = nil
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	return a.holder.Ended(ctx, a.task.Progress, end)
}

func (a attempt) finish(ctx context.Context) (plans.End, error) {
	head, err := a.open(ctx)
	if err == nil && head.State.Status == threads.Open {
		head, err = a.hold(ctx, head)
	}
	if err != nil || ctx.Err() != nil {
		return plans.End{}, err
	}
	return a.conclude(ctx, head)
}

// open returns the task's thread: held by this run if it has more to do, and otherwise as it has ended.
func (a attempt) open(ctx context.Context) (threads.Record, error) {
	head, err := a.threads.HeadUnder(ctx, a.plan.ID, a.task.Thread())
	if errors.Is(err, bus.ErrNotFound) {
		head, err = a.create(ctx)
	}
	if err == nil && head.State.Holder.Worker != a.worker && a.goesOn(&head.State) {
		head, err = a.resume(ctx, head)
	}
	if !errors.Is(err, threads.ErrLimit) {
		return head, err
	}
	if held := a.checkBudget(ctx); held != nil {
		return head, held
	}
	ranOut := failure(err.Error())
	ranOut.RanOut = true
	return head, ranOut
}

// goesOn reports whether a thread should be resumed. If not, a crash came between its end and the report of that.
func (a attempt) goesOn(thread *threads.State) bool {
	if thread.Status == threads.Resolved {
		return false
	}
	eased := a.team.Rounds > thread.Rounds || a.team.AllowTestChanges != thread.AllowTestChanges
	outcome := plans.EndOf(thread).Outcome
	return thread.Status == threads.Open || eased || outcome == plans.Held || outcome == plans.VendorOut
}

// leavingTime is how long a run that has lost the plan may take to let go of its threads.
const leavingTime = 20 * time.Second

func (a attempt) resume(ctx context.Context, head threads.Record) (threads.Record, error) {
	resumption := threads.Resumption{
		Add: threads.Limits{Rounds: max(0, a.team.Rounds-head.State.Rounds)}, AllowTestChanges: a.team.AllowTestChanges,
		Worker: a.worker, Priced: a.Priced,
	}
	for began := time.Now(); ; {
		resumed, err := a.threads.Resume(ctx, head.State.ID, names.User, resumption)
		if errors.Is(err, threads.ErrNotOpen) {
			// The earlier run has just finished it.
			return a.threads.HeadUnder(ctx, a.plan.ID, head.State.ID)
		}
		if !errors.Is(err, threads.ErrHeld) || time.Since(began) > leavingTime {
			return resumed, err
		}
		if err := pause.For(ctx, 200*time.Millisecond); err != nil {
			return head, err
		}
	}
}

// checkBudget returns an early end if the plan's budget lets no work start.
func (a attempt) checkBudget(ctx context.Context) error {
	_, ending, err := a.threads.PlanBudget(ctx, a.plan.ID)
	if err != nil || ending == nil {
		return err
	}
	return earlyEnd{End: plans.End{Outcome: plans.Held, Ending: *ending}}
}

// create prepares a work tree from the branch's tip, and only then makes the thread. So a thread always has its whole tree.
func (a attempt) create(ctx context.Context) (none threads.Record, _ error) {
	if err := a.checkBudget(ctx); err != nil {
		return none, err
	}
	earlier, err := a.earlierWork(ctx)
	if err != nil {
		return none, err
	}
	tip, err := a.branch.Tip(ctx)
	if err != nil {
		return none, heldBy(err)
	}
	spec := a.spec(&threads.Task{Plan: a.plan.ID, ID: a.task.ID, Commit: tip, Carried: earlier.commit, Repair: a.task.Repair != nil})
	planned := a.planned(spec)
	release, err := a.Checkouts.LockTask(ctx, planned)
	if err != nil {
		return none, heldBy(err)
	}
	defer release()
	// A run that has lost the plan, and does not know yet, may have made the thread while this one waited.
	if head, err := a.threads.HeadUnder(ctx, a.plan.ID, spec.ID); !errors.Is(err, bus.ErrNotFound) {
		return head, err
	}
	tree, base, err := a.Checkouts.PrepareTask(ctx, planned)
	if err != nil {
		return none, heldBy(err)
	}
	spec.Base = base
	if err := a.carryOver(ctx, tree, tip, &earlier); err != nil {
		return none, errors.Join(failure("its earlier work cannot be carried over: "+err.Error()), tree.Discard(context.WithoutCancel(ctx)))
	}
	spec.Text, spec.Context = a.prompt(earlier)
	head, err := a.threads.Create(ctx, names.User, spec)
	if errors.Is(err, threads.ErrLimit) || errors.Is(err, threads.ErrRevoked) {
		err = errors.Join(err, tree.Discard(context.WithoutCancel(ctx)))
	}
	return head, err
}

const subjectWidth = 120

func (a attempt) spec(task *threads.Task) threads.Spec {
	subject := a.task.ID + ": " + a.task.Spec.Title
	if a.plan.Single {
		subject = a.task.Spec.Title
	}
	agents := slices.Clone(a.team.Agents)
	for i, agent := range agents {
		agents[i].Project = a.plan.Project
		if slices.Contains(a.Priced, agent.Name) {
			agents[i].Unpriced = ""
		}
	}
	return threads.Spec{
		ID: a.task.Thread(), Subject: terminal.Line(subject, subjectWidth), Task: task, Isolate: true, Worker: a.worker,
		Agents: agents, Policy: a.team.Policy, Limits: threads.Limits{Rounds: a.team.Rounds},
		Until: a.team.Until, Verdict: a.team.Verdict, Protect: a.team.Protect, AllowTestChanges: a.team.AllowTestChanges,
	}
}

// planned is as much of a thread's state as its work tree depends on.
func (a attempt) planned(spec threads.Spec) *threads.State {
	thread := &threads.State{
		ID: spec.ID, Projects: []threads.Project{a.threads.Project()}, Task: spec.Task, Isolated: true, Until: spec.Until, Protect: spec.Protect,
	}
	for _, agent := range spec.Agents {
		thread.Members = append(thread.Members, threads.Member{Agent: agent})
	}
	return thread
}
