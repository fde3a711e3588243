package plans

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// steeringRoute is [route] for a command that may come while no run holds the plan. Only the root thread shows
// that, and the state machine reads nothing, so the route looks there first.
func steeringRoute[C command](co *coordinator, verb string) bus.Route {
	return bus.Handle(bus.Command(verb), func(ctx context.Context, cmd C) (receipt, error) {
		plan := cmd.target()
		root, err := threads.NewClient(co.conn, threads.Project{ID: plan.Project}).HeadUnder(ctx, plan.Plan, plan.Plan)
		if errors.Is(err, bus.ErrNotFound) {
			err = errNoPlan(plan.Plan)
		}
		if err != nil {
			return receipt{}, err
		}
		if root.State.Status == threads.Open {
			return co.ledgerOf(plan).submit(ctx, cmd)
		}
		return co.ledgerOf(plan).submit(ctx, afterRun{command: cmd, ended: root.Seq})
	})
}

// afterRun is a command for a plan whose run has ended. It starts no task, unless another run has taken the plan since.
type afterRun struct {
	command
	// ended is a record of the root thread that shows the end.
	ended uint64
}

func (cmd afterRun) apply(c *change) error {
	c.holderGone = c.HeldSince < cmd.ended
	return cmd.command.apply(c)
}
