package plans

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/threads"
)

// GuestRoute is the one command that the processes of a turn may send to a plan: a proposal, in the member's
// name and from the thread of its turn.
func (c Client) GuestRoute(floor *threads.Floor) bus.Route {
	return bus.Handle(bus.Command(verbAdd), func(ctx context.Context, cmd addCommand) (receipt, error) {
		name := floor.Member.Name
		if cmd.By != name {
			return receipt{}, threads.ErrInTurn.Advising(bus.Advice{Kind: nextstep.SpeakAsSelf}, "%s can speak only in its own name", name)
		}
		cmd.sender = sender{address: c.address(cmd.Plan), By: name, Under: floor.Head.State.ID}
		cmd.Task = c.redacted(name, cmd.Task)
		var out receipt
		err := c.Conn.Request(ctx, bus.Command(verbAdd), cmd, &out)
		return out, err
	})
}
