package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// startOnBranch runs a task as a plan that has no other.
func (r *runCommand) startOnBranch(ctx context.Context, task task, as string) error {
	if err := onlyForPeople("land work on a branch"); err != nil {
		return err
	}
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	message := task.outgoing()
	source := ops.SingleTask(conn.Threads.SubjectAs(as, task.words), message)
	return r.startPlan(ctx, source, func(ctx context.Context, w *attendedWorker, run ops.RunPlanRequest) error {
		applied, err := message.Apply(ctx)
		if err != nil {
			r.screen.Warn("the note is not saved: " + err.Error())
		}
		r.reportChange(ops.Result{Applied: applied, Redacted: conn.Threads.RedactAs(as, message.Text) != message.Text})
		return r.serveSingle(ctx, w, run, task.late)
	})
}

// resumeTask continues the thread of a task, which only its plan's run can do. With a message, or if more rounds
// would not help, the task is retried.
func (r *runCommand) resumeTask(ctx context.Context, head threads.Record, as string, more task) error {
	if err := onlyForPeople("run a plan"); err != nil {
		return err
	}
	request := ops.TaskRequest{Plan: head.State.Task.Plan, Task: head.State.Task.ID, As: as, Note: more.outgoing().Text}
	task, err := r.conn.Plans.Task(ctx, request)
	if err != nil {
		return err
	}
	if !task.Plan.Single {
		return bus.ErrInvalid.With("thread %s is task %s of a plan: `%s` continues that, and `%s` says what its tasks need", head.State.ID, task.ID,
			r.planResumeLine(task.Plan.ID), r.commandLine("plan", "show", task.Plan.ID))
	}
	eased := task.RanOut && (r.flags.Limits.Rounds > 0 || r.flags.AllowTestChanges)
	gaveUp := task.Status == plans.Failed || task.Status == plans.Skipped
	if request.Note != "" || (gaveUp && !eased) {
		if _, err := r.conn.Plans.Retry(ctx, request); err != nil {
			return err
		}
	}
	plan, err := r.conn.Plans.FindResumable(ctx, request.Plan)
	if err != nil {
		return err
	}
	return r.resumePlan(ctx, plan, func(ctx context.Context, w *attendedWorker, run ops.RunPlanRequest) error {
		return r.serveSingle(ctx, w, run, nil)
	})
}

// serveSingle shows a plan of one task as a run of that task's thread. late is piped input that may yet come.
func (r *runCommand) serveSingle(ctx context.Context, w *attendedWorker, run ops.RunPlanRequest, late *reading) error {
	person, audience := r.audience()
	steering := r.steer(audience, names.User)
	defer steering.showUnsent(ctx)
	run.Observe = func(state *plans.State, record plans.Record) { render.TellQueue(r.screen, state, record) }
	run.Hold = func(ctx context.Context, head threads.Record) (threads.Record, error) {
		defer func() { late = nil }()
		defer r.screen.Status()
		r.screen.Notef("Thread %s: %s", head.State.ID, head.State.Subject)
		return r.narrate(ctx, w.Worker, head, steering, r.postLate(late, head.State.ID, names.User))
	}
	plan, err := r.runPlan(ctx, w, run, steering.task(ctx))
	if err != nil {
		return err
	}
	steering.branch = plan.Into
	return r.tellSingleOutcome(ctx, person, plan)
}

// tellSingleOutcome says how a plan of one task ended, and returns the exit code of its run.
func (r *runCommand) tellSingleOutcome(ctx context.Context, person *render.Person, plan view.Plan) error {
	interrupted := wasInterrupted(ctx, plan)
	ctx, cancel := grace.After(ctx)
	defer cancel()
	task := plan.Tasks[0]
	why := cmp.Or(plan.Detail, task.Detail, "it is "+string(plan.Status))
	if task.Thread == "" {
		return fmt.Errorf("the work has not begun: %s\nTo continue: %s", why, r.planResumeLine(plan.ID))
	}
	head, err := r.conn.Threads.Head(ctx, task.Thread)
	if err != nil {
		return err
	}
	details, err := r.conn.Threads.Outcome(ctx, head)
	if err != nil {
		return err
	}
	person.Summary(details)
	r.tellLanding(plan, details, why)
	if err := r.printThread(ctx, details); err != nil {
		return err
	}
	switch {
	case task.Status == plans.Landed:
		return nil
	case interrupted:
		return exitInterrupted
	}
	return cmp.Or(outcomeOf(&details.Head.State), error(exitLimit))
}

func (r *runCommand) tellLanding(plan view.Plan, details view.Details, why string) {
	task := plan.Tasks[0]
	if task.Status == plans.Landed {
		r.screen.Notef("Landed on %s as %.12s. To see it: git show %.12[2]s", plan.Into, task.Commit)
		return
	}
	if details.Head.State.Status == threads.Resolved {
		r.screen.Notef("Nothing has landed on %s: %s", plan.Into, why)
	} else {
		r.screen.Notef("Nothing has landed on %s.", plan.Into)
	}
	if len(details.Changes) > 0 {
		r.screen.Notef("To see the changes: %s", r.commandLine("thread", "diff", task.Thread))
	}
	words := append([]string{r.resumeLine(task.Thread)}, plan.Exhausted...)
	if render.NeedsAcceptance(&details.Head.State) {
		r.screen.Notef("To accept the changed tests: %s --allow-test-changes", r.resumeLine(task.Thread))
	}
	if task.RanOut {
		words = append(words, "--rounds N")
	}
	r.screen.Notef("To continue: %s", strings.Join(words, " "))
	if line := plan.Patience.Line(r.resumeLine(task.Thread)); line != "" {
		r.screen.Notef("%s", line)
	}
}
