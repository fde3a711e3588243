package cli

import (
	"context"
	"errors"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) planRunCommand() *cobra.Command {
	r := &runCommand{cli: c}
	r.ofPlans = true
	cmd := &cobra.Command{
		Use:   "run SOURCE",
		Short: "Work on a plan's tasks, and land each as a commit",
		Long: `Work on the tasks in a file or a folder, several at once, each in a work tree of its own.
A task that is checked and reviewed lands on the branch as one commit. Your checkout is not touched.
--rounds is for each task, and the other limits are for the whole plan.
Ctrl-C pauses the plan. --resume [PLAN] continues it, and adds any limits given.`,
		Example: `  rota plan run BACKLOG.md -a coder=claude -a reviewer=codex --until "go test ./..." --max-cost 20 --into night
  rota plan run --resume --max-cost 5`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := onlyForPeople("run a plan"); err != nil {
				return err
			}
			return r.live(cmd.Context(), args, r.workOnPlan)
		},
	}
	addTaskFlags(cmd, &r.flags)
	c.addWorkerFlags(cmd, &r.options)
	r.addLifeFlags(cmd)
	addCount(cmd, &r.parallel, "parallel", "how many tasks run at once (default 3)")
	addBranchFlag(cmd, &r.branch, "into", "where the tasks land (default: rota/plan-ID, or that of this source's last plan if it is not merged)")
	cmd.Flags().BoolVar(&r.resume, "resume", false, "continue PLAN (default: the latest that has tasks left)")
	cmd.Flags().BoolVar(&r.web, "web", false, "show the plan in the browser, and take approvals there")
	asJSON := addJSONFlag(cmd)
	r.format = func() string {
		if *asJSON {
			return formatJSON
		}
		return formatText
	}
	return cmd
}

func (r *runCommand) workOnPlan(ctx context.Context, args []string) error {
	if r.resume {
		return r.resumePlanNamed(ctx, append(args, "")[0])
	}
	if len(args) == 0 {
		return bus.ErrInvalid.With("name the file or folder with the tasks, as in rota plan run BACKLOG.md")
	}
	source, err := r.readSource(args[0])
	if err != nil {
		return err
	}
	return r.startPlan(ctx, source, r.servePlan)
}

// A planServer runs a plan that its worker holds, shows it, and returns the exit code.
type planServer func(ctx context.Context, w *attendedWorker, run ops.RunPlanRequest) error

func (r *runCommand) startPlan(ctx context.Context, source ops.Source, serve planServer) error {
	if err := ops.CheckRepository(ctx, r.app.Project); err != nil {
		return err
	}
	r.flags.Isolate = true
	members, spec, err := r.plan(ctx, r.app)
	if err != nil {
		return err
	}
	request := ops.StartPlanRequest{ID: ops.NewPlanID(), Source: source, Thread: spec, Into: r.branch, Parallel: r.parallel}
	return r.openNewPlan(ctx, members, request, serve)
}

func (r *runCommand) openNewPlan(ctx context.Context, members team.Team, request ops.StartPlanRequest, serve planServer) error {
	return r.openPlan(ctx, members, serve, func(ctx context.Context, worker string) (root threads.Record, err error) {
		request.Worker = worker
		err = r.create(request.ID, func() (bool, error) {
			root, err = r.conn.Plans.Start(ctx, request)
			return root.State.ID != "", err
		})
		return root, err
	})
}

func (r *runCommand) resumePlanNamed(ctx context.Context, name string) error {
	if !r.onlyAddsLimits() {
		return bus.ErrInvalid.With("a resumed plan keeps its agents, check and branch: write rota plan run --resume [PLAN], with any limits to add. " +
			"To change the others, run its source again, which does only what has not landed")
	}
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	plan, err := conn.Plans.FindResumable(ctx, name)
	if err != nil {
		return err
	}
	return r.resumePlan(ctx, plan, r.servePlan)
}

// onlyAddsLimits reports whether the flags are those that go with --resume.
func (r *runCommand) onlyAddsLimits() bool {
	allowed := team.ThreadFlags{Spec: threads.Spec{Limits: r.flags.Limits, AllowTestChanges: r.flags.AllowTestChanges}}
	return reflect.DeepEqual(r.flags, allowed) && r.branch == ""
}

func (r *runCommand) resumePlan(ctx context.Context, plan ops.Resumable, serve planServer) error {
	r.hadNothingToDo = plan.IsDone
	return r.openPlan(ctx, plan.Team, serve, func(ctx context.Context, worker string) (threads.Record, error) {
		return r.conn.Plans.Resume(ctx, ops.ResumePlanRequest{
			Plan: plan, Add: r.flags.Limits, Parallel: r.parallel, AllowTestChanges: r.flags.AllowTestChanges, Worker: worker,
		})
	})
}

// openPlan starts a worker, has open make it a plan's holder, and serves that plan.
func (r *runCommand) openPlan(ctx context.Context, members team.Team, serve planServer, open func(context.Context, string) (threads.Record, error)) error {
	w, err := r.newWorker(ctx, members, r.options)
	if err != nil {
		return err
	}
	defer w.Close()
	// Once asked for, the plan may be open, so an interrupt waits to learn its id and pause it.
	openCtx, cancel := grace.After(ctx)
	defer cancel()
	root, err := open(openCtx, w.ID())
	if err != nil {
		return err
	}
	r.opened(ctx, w, &root.State)
	return serve(ctx, w, ops.RunPlanRequest{Root: root, Team: members})
}

// runPlan runs a plan to its end, and returns it as it is then.
func (r *runCommand) runPlan(ctx context.Context, w *attendedWorker, run ops.RunPlanRequest, tasks ...group.Task) (view.Plan, error) {
	id := run.Root.State.ID
	observe := run.Observe
	run.Observe = func(state *plans.State, record plans.Record) {
		observe(state, record)
		// The first record comes once the branch is there, and before any task begins.
		r.handOver(ctx)
	}
	mirrorFiles := func(ctx context.Context) error { return r.conn.Mirror.Run(ctx, mirror.RunOptions{}) }
	hold := func(root threads.Record) error {
		run.Root = root
		return group.Run(ctx, func(ctx context.Context) error { return r.conn.Plans.Run(ctx, run) }, append(tasks, mirrorFiles, w.approver))
	}
	if r.web {
		hold = r.planInConsole(ctx, w, hold)
	}
	err := hold(run.Root)
	r.screen.Status()
	showCtx, cancel := grace.After(ctx)
	defer cancel()
	var plan view.Plan
	if err == nil {
		plan, err = r.conn.Plans.Show(showCtx, id)
	}
	if err == nil && ctx.Err() == nil && plan.Reason == threads.ReasonInterrupted {
		err = r.errOutOfContact(id)
	}
	if err != nil && !errors.Is(err, threads.ErrHeld) {
		r.screen.Notef("All work so far is stored. To continue: %s", r.planResumeLine(id))
	}
	return plan, err
}

func (r *runCommand) servePlan(ctx context.Context, w *attendedWorker, run ops.RunPlanRequest) error {
	board := render.NewBoard(r.screen)
	run.Observe = board.Observe
	run.Hold = func(ctx context.Context, head threads.Record) (threads.Record, error) {
		return r.narrate(ctx, w.Worker, head, board.Task(head.State.Task.ID))
	}
	plan, err := r.runPlan(ctx, w, run, board.Draw, r.pointToAttach)
	if err != nil {
		return err
	}
	return r.tellPlanOutcome(ctx, plan)
}

// tellPlanOutcome says how a plan ended, and returns the exit code of its run.
func (r *runCommand) tellPlanOutcome(ctx context.Context, plan view.Plan) error {
	if err := r.printPlan(plan, r.format() != formatText); err != nil {
		return err
	}
	switch {
	case plan.Undone == 0:
		return nil
	case wasInterrupted(ctx, plan):
		return exitInterrupted
	}
	return exitLimit
}

func wasInterrupted(ctx context.Context, plan view.Plan) bool {
	return ctx.Err() != nil || plan.Reason == threads.ReasonInterrupted
}
