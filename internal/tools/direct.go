package tools

import (
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/runners"
)

// Direct offers tools that need no gate, since they only read or talk, to an agent that has no grant.
type Direct []tool.Tool

// List returns the tools' descriptions.
func (d Direct) List(context.Context) ([]runners.ToolSpec, error) {
	specs := make([]runners.ToolSpec, len(d))
	for i, t := range d {
		specs[i] = t.Spec
	}
	return specs, nil
}

// Call runs a tool.
func (d Direct) Call(ctx context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	i := slices.IndexFunc(d, func(t tool.Tool) bool { return t.Spec.Name == call.Name && !t.Effect.NeedsApproval() })
	if i < 0 {
		return runners.ToolResult{}, errors.New("there is no such tool")
	}
	output, err := run(ctx, d[i], tool.Caller{}, call)
	return resultOf(output, err, nil), ctx.Err()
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
