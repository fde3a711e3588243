package tools

import (
	"context"
	"crypto/rand"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Client is a turn's way to the service, as runners.Tools and runners.Gate.
type Client struct {
	conn *bus.Conn
	// grant returns the turn that the client now acts in, which also names the agent.
	grant func(context.Context) (threads.Grant, error)
}

// NewRemoteClient returns a client for another process, which runs inside the turn that inside is under.
func NewRemoteClient(conn *bus.Conn, inside *threads.Client) Client {
	return Client{conn: conn, grant: inside.CurrentGrant}
}

// List returns the tools on offer.
func (c Client) List(ctx context.Context) (specs []runners.ToolSpec, err error) {
	g, err := c.grant(ctx)
	if err == nil {
		err = c.conn.Request(ctx, bus.Tools(g.Worker, verbList), listRequest{g.ID}, &specs)
	}
	return specs, err
}

// Call runs a tool, unless it has been run under this key.
func (c Client) Call(ctx context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	return c.await(ctx, callRequest{Call: call})
}

// Recall returns the recorded outcome of a call, and does not run the tool.
func (c Client) Recall(ctx context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	return c.await(ctx, callRequest{Call: call, Recall: true})
}

// Permit asks whether a vendor CLI may use a tool of its own.
func (c Client) Permit(ctx context.Context, p runners.Permission) (runners.Decision, error) {
	result, err := c.await(ctx, callRequest{Call: runners.ToolCall{Key: rand.Text(), Name: p.Tool}, Permission: &p})
	return runners.Decision{Allow: err == nil && !result.IsError, Reason: result.Output}, err
}

// await repeats the request for as long as the service says that the call is running.
func (c Client) await(ctx context.Context, request callRequest) (runners.ToolResult, error) {
	g, err := c.grant(ctx)
	for request.Grant = g.ID; err == nil; {
		var reply callReply
		if err = c.conn.Request(ctx, bus.Tools(g.Worker, verbCall), request, &reply); err == nil && reply.Result != nil {
			return *reply.Result, nil
		}
	}
	return runners.ToolResult{}, err
}
