package ops

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/threads"
)

// NeedsRun reports whether a thread would get no turn from being reopened here. That is so if one of its agents is not
// served here. One that ran detached also needs its own run again, for the options that it has stored.
func (c Console) NeedsRun(thread *threads.State) bool {
	if c.Launcher == nil || thread.ID == c.Held {
		return false
	}
	isUnserved := func(m threads.Member) bool { return m.Project == c.Threads.Project().ID && !c.serves(m.Name, m.Runner) }
	return slices.ContainsFunc(thread.Members, isUnserved) || c.Threads.runs.Process(RunID(thread)).Detached
}

// Launch has a thread go on in a detached run.
func (c Console) Launch(ctx context.Context, r Continuation) (Result, error) {
	if err := c.Launcher.Continue(ctx, r); err != nil {
		return Result{}, err
	}
	head, err := c.Threads.Head(ctx, r.ID)
	return Result{Head: head}, err
}
