package tools

import (
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/internal/asks"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// Direct offers tools to an agent that has no grant, and so no gate: a live harness. They must
// leave the workspace alone. For one that has other effects it asks a person, every time.
type Direct struct {
	Tools  []tool.Tool
	Client *threads.Client
	Desk   asks.Desk
	Agent  string
}

// List returns the tools' descriptions.
func (d Direct) List(context.Context) ([]runners.ToolSpec, error) {
	specs := make([]runners.ToolSpec, len(d.Tools))
	for i, t := range d.Tools {
		specs[i] = t.Spec
	}
	return specs, nil
}

// Call runs a tool.
func (d Direct) Call(ctx context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	i := slices.IndexFunc(d.Tools, func(t tool.Tool) bool { return t.Spec.Name == call.Name })
	if i < 0 {
		return runners.ToolResult{}, errors.New("there is no such tool")
	}
	var output string
	action, err := d.Tools[i].Prepare(ctx, tool.Caller{}, call.Arguments)
	if err == nil && d.Tools[i].Effect.NeedsApproval() {
		err = d.approve(ctx, call.Name, action)
	}
	if err == nil {
		output, err = action.Run(ctx)
	}
	return resultOf(output, err, nil), ctx.Err()
}

const errUnanswered = denial("nobody approved it in time. Tell the user what you want to do; `rota approvals` shows the request while you wait")

func (d Direct) approve(ctx context.Context, name string, action tool.Action) error {
	// A request is pending only while its worker answers.
	presence, err := d.Client.Attend(ctx)
	if err != nil {
		return err
	}
	defer presence.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, tool.LongestWait, errUnanswered)
	defer cancel()
	answer, err := d.Desk.Ask(ctx, asks.Request{
		Kind: asks.Approval, Worker: presence.ID, Agent: d.Agent, Tool: name, Preview: action.Preview, Why: action.NeedsPerson,
	})
	if err != nil {
		return err
	}
	return refusalIn(answer)
}

// Recall knows of no earlier calls.
func (Direct) Recall(context.Context, runners.ToolCall) (runners.ToolResult, error) {
	return resultOf("", errInterrupted, nil), nil
}

func run(ctx context.Context, t tool.Tool, caller tool.Caller, call runners.ToolCall) (string, error) {
	action, err := t.Prepare(ctx, caller, call.Arguments)
	if err != nil {
		return "", err
	}
	return action.Run(ctx)
}
