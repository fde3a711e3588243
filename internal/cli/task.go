package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
)

func (c *cli) taskCommand() *cobra.Command {
	cmd := commandGroup("task", "Add, retry, skip and show the tasks of a plan",
		c.taskAddCommand(),
		c.taskChangeCommand("retry TASK [TEXT]", "Give a task another try from its work so far, and tell its agents TEXT",
			`rota task retry T3 "Use the existing mailer"`, 2, (*ops.Plans).Retry),
		c.taskChangeCommand("skip TASK", "Go on without a task, also with the tasks that need it", "rota task skip T3", 1, (*ops.Plans).Skip),
		c.taskShowCommand(),
	)
	cmd.Long = cmd.Short + ".\nWithout --plan, the plan is the one that is running, or else the latest."
	cmd.Example = "  rota task show T3\n  rota task retry T3"
	return cmd
}

func addPlanFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "plan", "", "the `plan` (default: the one that is running, or else the latest)")
}

func (c *cli) taskAddCommand() *cobra.Command {
	var request ops.AddRequest
	add := func(ctx context.Context, args []string, asJSON bool) (err error) {
		if request.As, err = c.runAuthor(); err != nil {
			return err
		}
		if request.Text, err = c.text(ctx, args[0]); err != nil {
			return err
		}
		added, err := c.conn.Plans.Add(ctx, request)
		if err != nil {
			return err
		}
		if !asJSON {
			err = c.println(added.ID)
		}
		return cmp.Or(err, c.reportTask(added, asJSON))
	}
	cmd := c.readCommand("add TEXT", "Add a task, whose title is the first line of TEXT, and print its id", `rota task add --needs T2 "Document the endpoint"`, 1, 1, add)
	addPlanFlag(cmd, &request.Plan)
	cmd.Flags().StringVar(&request.ID, "id", "", "the task's `id` (default: the next free one)")
	cmd.Flags().StringSliceVar(&request.Needs, "needs", nil, "the `tasks` that must land first")
	return cmd
}

func (c *cli) taskChangeCommand(use, short, example string, most int, change func(*ops.Plans, context.Context, ops.TaskRequest) (ops.TaskResult, error)) *cobra.Command {
	var request ops.TaskRequest
	cmd := c.readCommand(use, short, example, 1, most, func(ctx context.Context, args []string, asJSON bool) (err error) {
		request.Task = args[0]
		if request.As, err = c.runAuthor(); err != nil {
			return err
		}
		if request.Note, err = c.text(ctx, append(args, "")[1]); err != nil {
			return err
		}
		changed, err := change(c.conn.Plans, ctx, request)
		if err != nil {
			return err
		}
		return c.reportTask(changed, asJSON)
	})
	addPlanFlag(cmd, &request.Plan)
	return cmd
}

func (c *cli) reportTask(task ops.TaskResult, asJSON bool) error {
	if asJSON {
		return c.printJSON(task)
	}
	c.screen.Notef("Task %s of plan %s is %s.", task.ID, task.Plan.ID, task.Status)
	if task.Plan.Status != view.PlanRunning && task.Plan.Undone > 0 {
		c.screen.Notef("The plan is not running. To continue: %s", c.planResumeLine(task.Plan.ID))
	}
	return nil
}

func (c *cli) taskShowCommand() *cobra.Command {
	var request ops.TaskRequest
	show := func(ctx context.Context, args []string, asJSON bool) error {
		request.Task = args[0]
		task, err := c.conn.Plans.Task(ctx, request)
		if err != nil {
			return err
		}
		if asJSON {
			return c.printJSON(task)
		}
		return render.WriteTask(c.stdout, task.Plan, task.Task, render.PlanCommands{Spell: c.commandLine, Resume: c.planResumeLine(task.Plan.ID), Quote: quoted})
	}
	cmd := c.readCommand("show TASK", "Show a task: its text, its outcome and its threads", "rota task show T3", 1, 1, show)
	addPlanFlag(cmd, &request.Plan)
	return cmd
}
