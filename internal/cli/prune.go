package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/age"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
)

type pruneFlags struct {
	age                 time.Duration
	yes, dryRun, asJSON bool
}

func (c *cli) pruneCommand() *cobra.Command {
	f := pruneFlags{age: 30 * age.Day}
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove this project's old sessions, closed threads, finished plans, work trees and checkpoints",
		Long: `Remove this project's old sessions, closed threads, finished plans, work trees and checkpoints, and the history of
notes that were deleted long ago, for good.
It lists them and asks first. Other notes, unmerged work and the turns that a fork needs are kept.`,
		Example: "  rota prune\n  rota prune --older-than 7d --yes",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.prune(cmd.Context(), f) },
	}
	cmd.Flags().Var(&parsed{kind: "age", parse: func(text string) (err error) {
		f.age, err = parseAge(text)
		return err
	}}, "older-than", "how long a thing must have been left alone, such as 90d or 12h (default 30d)")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show what would be removed")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func parseAge(text string) (time.Duration, error) {
	parsed, ok := age.Parse(text)
	if !ok {
		return 0, errors.New("give an age with a unit, such as 90d or 12h, or 0 for any age")
	}
	return parsed, nil
}

func (c *cli) prune(ctx context.Context, f pruneFlags) error {
	if err := onlyForPeople("prune"); err != nil {
		return err
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	plan, err := conn.Pruner.Plan(ctx, time.Now().Add(-f.age))
	if err != nil {
		return err
	}
	result := plan.Pruning
	if !f.asJSON {
		if err := c.println(result.String()); err != nil {
			return err
		}
	}
	if !f.dryRun && !plan.Empty() {
		if err := c.confirmPrune(ctx, f, result); err != nil {
			return err
		}
		if result, err = plan.Apply(ctx, names.User); err != nil {
			return err
		}
		result.Removed = true
	}
	switch {
	case f.asJSON:
		return c.printJSON(result)
	case result.Removed:
		return c.println("Removed " + result.Summary() + ".")
	}
	return nil
}

func (c *cli) confirmPrune(ctx context.Context, f pruneFlags, plan view.Pruning) error {
	if f.yes {
		return nil
	}
	reply := nobodyToAsk
	if terminal.Is(c.stdin) && !f.asJSON {
		// An interrupt counts as a no.
		reply, _ = c.askYesOrNo(ctx, "Remove "+plan.Summary()+" for good?")
	}
	switch reply {
	case nobodyToAsk:
		return bus.ErrInvalid.With("nothing was removed, as there is nobody to ask: add --yes to remove %s", plan.Summary())
	case answeredNo:
		return errors.New("nothing was removed")
	}
	return nil
}
