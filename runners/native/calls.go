package native

import (
	"context"
	"crypto/rand"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rota-agents/rota/runners"
)

const maxParallelCalls = 8

func callIDs(history []runners.Message) map[string]bool {
	taken := map[string]bool{"": true}
	for _, m := range history {
		for _, call := range m.Calls {
			taken[call.ID] = true
		}
	}
	return taken
}

// identify gives each call a key, and an id that no other call of the session has taken.
func identify(calls []runners.ToolCall, taken map[string]bool) []runners.ToolCall {
	calls = slices.Clone(calls)
	for i := range calls {
		call := &calls[i]
		call.Key = rand.Text()
		if taken[call.ID] {
			call.ID = "call_" + call.Key
		}
		taken[call.ID] = true
		// Providers stream nothing for a tool that takes no arguments.
		if isBlank(call.Arguments) {
			call.Arguments = "{}"
		}
	}
	return calls
}

// recall answers the calls that an interrupted turn left open, without running them again.
func (l *loop) recall(ctx context.Context) error {
	for _, call := range unanswered(l.memory.History()) {
		result, err := l.answer(ctx, call, l.turn.Tools.Recall)
		if err != nil {
			return err
		}
		if err := l.record(ctx, runners.Message{Role: runners.RoleTool, Result: result}); err != nil {
			return err
		}
	}
	return nil
}

// unanswered looks only at the last step, since no step starts before the one before is answered.
func unanswered(history []runners.Message) []runners.ToolCall {
	answered := map[string]bool{}
	for _, m := range slices.Backward(history) {
		if m.Result == nil {
			return slices.DeleteFunc(slices.Clone(m.Calls), func(call runners.ToolCall) bool { return answered[call.ID] })
		}
		answered[m.Result.ID] = true
	}
	return nil
}

// runCalls runs calls in order. Only neighbours that have no effects overlap.
func (l *loop) runCalls(ctx context.Context, calls []runners.ToolCall) error {
	for len(calls) > 0 {
		room, err := l.roomFor(calls[0])
		if err != nil {
			return err
		}
		n := 1
		for n < min(len(calls), room) && l.spec(calls[0]).ReadOnly && l.spec(calls[n]).ReadOnly {
			n++
		}
		if err := l.runTogether(ctx, calls[:n]); err != nil {
			return err
		}
		calls = calls[n:]
	}
	return nil
}

// listTools comes before each model call, since a server may add or remove tools at any time.
func (l *loop) listTools(ctx context.Context) (err error) {
	l.tools, err = l.turn.Tools.List(ctx)
	l.memory.Reserve(l.turn.System, l.tools)
	return err
}

// spec returns the zero value for a tool that is not on offer.
func (l *loop) spec(call runners.ToolCall) (spec runners.ToolSpec) {
	if i := slices.IndexFunc(l.tools, func(tool runners.ToolSpec) bool { return tool.Name == call.Name }); i >= 0 {
		spec = l.tools[i]
	}
	return spec
}

// runTogether journals results in call order. Those after a failed call are left to be recalled.
func (l *loop) runTogether(ctx context.Context, calls []runners.ToolCall) error {
	results := make([]*runners.ToolResult, len(calls))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelCalls)
	for i, call := range calls {
		group.Go(func() (err error) {
			results[i], err = l.answer(groupCtx, call, l.turn.Tools.Call)
			return err
		})
	}
	failure := group.Wait()
	for _, result := range results {
		if result == nil {
			break
		}
		if err := l.record(ctx, runners.Message{Role: runners.RoleTool, Result: result}); err != nil {
			return err
		}
	}
	return failure
}

type toolFunc func(context.Context, runners.ToolCall) (runners.ToolResult, error)

func (l *loop) answer(ctx context.Context, call runners.ToolCall, with toolFunc) (*runners.ToolResult, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.turn.Emit(runners.Event{Kind: runners.EventToolCall, Call: &call})
	result, err := with(ctx, call)
	if err != nil {
		return nil, err
	}
	// A result under any other id would make every later request invalid.
	result.ID = call.ID
	l.turn.Emit(runners.Event{Kind: runners.EventToolResult, Result: new(result)})
	return &result, nil
}
