package tools

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/runners"
)

// client is a turn's way to the service.
type client struct {
	conn          *bus.Conn
	worker, grant string
}

func (c client) List(ctx context.Context) (specs []runners.ToolSpec, err error) {
	err = c.conn.Request(ctx, bus.Tools(c.worker, verbList), listRequest{c.grant}, &specs)
	return specs, err
}

func (c client) Call(ctx context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	return c.await(ctx, callRequest{Grant: c.grant, Call: call})
}

func (c client) Recall(ctx context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	return c.await(ctx, callRequest{Grant: c.grant, Call: call, Recall: true})
}

// await repeats the request for as long as the service says that the call is running.
func (c client) await(ctx context.Context, request callRequest) (runners.ToolResult, error) {
	for {
		var reply callReply
		if err := c.conn.Request(ctx, bus.Tools(c.worker, verbCall), request, &reply); err != nil {
			return runners.ToolResult{}, err
		}
		if reply.Result != nil {
			return *reply.Result, nil
		}
	}
}
