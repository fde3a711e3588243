package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) planCommand() *cobra.Command {
	cmd := commandGroup("plan", "Work through a backlog, and land each task on a branch",
		c.planRunCommand(), c.planShowCommand(), c.planNewCommand(),
		c.readCommand("list", "List the project's plans, the latest first", "rota plan list", 0, 0, c.listPlans),
		c.planSteerCommand("pause", "Cancel the work under way, and start no more until resumed", (*ops.Plans).Pause),
		c.planSteerCommand("stop", "Cancel the work under way, and close the plan", (*ops.Plans).Stop),
	)
	cmd.Long = cmd.Short + ".\nPLAN is an id, or the start of one. Without it, the plan is the one that is running, or else the latest."
	cmd.Example = "  rota plan show BACKLOG.md\n  rota plan run BACKLOG.md --into night"
	return cmd
}

func (c *cli) planShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show [SOURCE|PLAN]", Short: "Show the tasks of a file or folder, or how far a plan has got", Args: takes(0, 1),
		Example: "  rota plan show BACKLOG.md\n  rota plan show p7k2 --json",
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := c.findPlan(cmd.Context(), append(args, "")[0])
		if err != nil {
			return err
		}
		return c.printPlan(plan, *asJSON)
	}
	return cmd
}

func (c *cli) planResumeLine(id string) string { return c.continueLine(id, true) }

func (c *cli) findPlan(ctx context.Context, name string) (view.Plan, error) {
	if name != "" && (paths.Exists(name) || strings.ContainsAny(name, "./")) {
		source, err := c.readSource(name)
		if err != nil {
			return view.Plan{}, err
		}
		return view.SourceOf(source.Path, source.Plan), nil
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return view.Plan{}, err
	}
	plan, err := conn.Plans.Show(ctx, name)
	if name != "" && errors.Is(err, bus.ErrNotFound) {
		err = bus.ErrNotFound.With("no file or folder is called %.80q, and %v", name, err)
	}
	return plan, err
}

func (c *cli) readSource(path string) (ops.Source, error) {
	a, err := c.open()
	if err != nil {
		return ops.Source{}, err
	}
	source, err := ops.ReadSource(a.Project, path)
	if err != nil {
		return source, err
	}
	for _, notice := range source.Notices {
		c.screen.Warn(notice)
	}
	return source, nil
}

// printPlan prints a plan as JSON, or as a table with the commands that come next.
func (c *cli) printPlan(plan view.Plan, asJSON bool) error {
	if asJSON {
		return c.printJSON(plan)
	}
	return render.WritePlan(c.stdout, plan, render.PlanCommands{Spell: c.commandLine, Resume: c.planResumeLine(plan.ID), Quote: quoted})
}

func (c *cli) listPlans(ctx context.Context, _ []string, asJSON bool) error {
	all, err := c.conn.Plans.List(ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return c.printJSON(all)
	case len(all) == 0:
		c.screen.Notef("There is no plan yet. Start one with: rota plan run FILE")
		return nil
	}
	if err := render.WritePlans(c.stdout, all); err != nil {
		return err
	}
	for _, plan := range all {
		if plan.Reason == threads.ReasonInterrupted && plan.Detail != "" {
			c.screen.Notef("Plan %s is paused, as %s\nTo continue: %s", plan.ID, plan.Detail, c.planResumeLine(plan.ID))
		}
	}
	return nil
}

func (c *cli) planSteerCommand(verb, short string, steer func(*ops.Plans, context.Context, ops.PlanRequest) (view.Plan, error)) *cobra.Command {
	return c.readCommand(verb+" [PLAN]", short, "rota plan "+verb, 0, 1, func(ctx context.Context, args []string, asJSON bool) error {
		as, err := c.runAuthor()
		if err != nil {
			return err
		}
		plan, err := steer(c.conn.Plans, ctx, ops.PlanRequest{Plan: append(args, "")[0], As: as})
		switch {
		case err != nil:
			return err
		case asJSON:
			return c.printJSON(plan)
		case plan.Undone == 0:
			c.screen.Notef("Plan %s is %s.", plan.ID, plan.Status)
		default:
			c.screen.Notef("Plan %s is %s. To continue: %s", plan.ID, plan.Status, c.planResumeLine(plan.ID))
		}
		return nil
	})
}
