// Package texttools gives tools to an agent that can only write text. The tools are described to it,
// and the tool_call fences in its replies are run and answered until a reply has none.
package texttools

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/runners"
)

const defaultMaxRounds = 25

// Wrap returns a runner that answers at most maxRounds replies of inner in a turn, or 25 if that
// is zero. It has the same [runners.Memory] as inner, which gets neither tools nor an MCP server.
func Wrap(inner runners.Runner, maxRounds int) runners.Runner {
	return &runner{inner: inner, maxRounds: cmp.Or(max(maxRounds, 0), defaultMaxRounds)}
}

type runner struct {
	inner     runners.Runner
	maxRounds int
}

func (r *runner) Memory() runners.Memory {
	if inner, ok := r.inner.(runners.Rememberer); ok {
		return inner.Memory()
	}
	return runners.NoMemory
}

func (r *runner) TakesSteering() bool {
	inner, ok := r.inner.(runners.Steerable)
	return ok && inner.TakesSteering()
}

func (r *runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	tools, err := turn.Tools.List(ctx)
	if err != nil {
		return "", err
	}
	inner := turn
	inner.Tools = runners.NoTools{}
	inner.MCP = nil
	if len(tools) == 0 {
		return r.inner.Run(ctx, inner)
	}

	x := &exchange{turn: turn, memory: r.Memory(), quotes: quotes{}}
	recalled, err := x.recall(ctx)
	if err != nil {
		return "", err
	}
	x.quotes.collect(format)
	x.quotes.collect(turn.Prompt)
	journal := &watchedJournal{Journal: turn.Journal, session: turn.Session, quotes: x.quotes}
	inner.Journal = journal
	switch x.memory {
	case runners.NoMemory:
		inner.Prompt = markdown.Paragraphs(describe(tools), turn.Prompt, recalled)
	default:
		inner.System = markdown.Paragraphs(turn.System, describe(tools))
		inner.Prompt = markdown.Paragraphs(recalled, turn.Prompt)
	}

	for answered := 0; ; answered++ {
		reply, err := r.inner.Run(ctx, inner)
		if err != nil {
			return "", err
		}
		next := x.judge(reply)
		if next == nil {
			return x.finish(ctx, reply)
		}
		if answered == r.maxRounds {
			return "", runners.Failf(runners.FailLimit, "the turn reached its limit of %d rounds of tool calls without a reply: resume with a higher `max_turns`", r.maxRounds)
		}
		if err := x.run(ctx, next); err != nil {
			return "", err
		}
		inner.Session = journal.session
		if x.memory == runners.NoMemory || (x.memory == runners.VendorMemory && inner.Session.ID == "") {
			inner.Prompt = markdown.Paragraphs(inner.Prompt, next.replayPrompt())
		} else {
			inner.Prompt = next.answer()
		}
	}
}

// An exchange is the state of one turn.
type exchange struct {
	turn   runners.Turn
	memory runners.Memory
	quotes quotes
	// explained is true once the model knows why quoted blocks are not run.
	explained bool
	// journalled is true if the journal ends with rounds of this turn.
	journalled bool
}

// judge returns nil if there is nothing in reply to answer.
func (x *exchange) judge(reply string) *round {
	r := &round{reply: reply}
	for i, b := range parse(reply) {
		switch name, arguments, err := b.decode(); {
		case x.quotes[fingerprint(b.body)]:
			r.explain = !x.explained
		case err != nil:
			r.faults = append(r.faults, fmt.Sprintf("Your %s block number %d was not run: %v.", label, i+1, err))
		default:
			r.calls = append(r.calls, runners.ToolCall{Name: name, Arguments: arguments})
		}
	}
	if len(r.calls)+len(r.faults) == 0 && !r.explain {
		return nil
	}
	return r
}

func (x *exchange) run(ctx context.Context, r *round) error {
	if r.explain {
		x.explained = true
		x.turn.Emit(runners.Event{Kind: runners.EventNotice, Text: "a tool call that it only repeated from another's text was not run"})
	}
	for _, fault := range r.faults {
		x.turn.Emit(runners.Event{Kind: runners.EventNotice, Text: "told it: " + fault})
	}
	if err := x.begin(ctx, r); err != nil {
		return err
	}
	return x.settle(ctx, r, x.turn.Tools.Call)
}

// settle gets a result for each call that has none.
func (x *exchange) settle(ctx context.Context, r *round, with func(context.Context, runners.ToolCall) (runners.ToolResult, error)) error {
	for _, call := range r.calls[len(r.results):] {
		if err := ctx.Err(); err != nil {
			return err
		}
		x.turn.Emit(runners.Event{Kind: runners.EventToolCall, Call: &call})
		result, err := with(ctx, call)
		if err != nil {
			return err
		}
		result.ID = call.ID
		x.turn.Emit(runners.Event{Kind: runners.EventToolResult, Result: &result})
		x.quotes.collect(result.Output)
		r.results = append(r.results, result)
		if err := x.record(ctx, runners.Message{Role: runners.RoleTool, Result: &result}); err != nil {
			return err
		}
	}
	return nil
}
