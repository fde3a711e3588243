package ops

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/threads"
)

// needsRun reports whether a thread would get no turn from being reopened here. That is so if one of its agents is not
// served here. One that ran detached also needs its own run again, for the options that it has stored.
func (c Console) needsRun(thread *threads.State) bool {
	isHeld := thread.ID == c.Held || (thread.Status == threads.Open && thread.Holder.Worker != "")
	if c.Launcher == nil || isHeld || thread.Task != nil {
		return false
	}
	isUnserved := func(m threads.Member) bool { return m.Project == c.Threads.Project().ID && !c.serves(m.Name, m.Runner) }
	return slices.ContainsFunc(thread.Members, isUnserved) || c.Threads.runs.Process(RunID(thread)).Detached
}

// Continue is [Console.Reopen], in a detached run for a thread that needs one.
func (c Console) Continue(ctx context.Context, r ResumeRequest) (Result, error) {
	t := c.Threads
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return Result{}, err
	}
	head = t.runs.AsIs(ctx, head)
	if !c.needsRun(&head.State) {
		return c.Reopen(ctx, r)
	}
	run := Continuation{
		ID: head.State.ID, Message: r.Message.Text, Context: r.Message.Context, Reopen: true, Add: r.Add, AllowTestChanges: r.AllowTestChanges,
	}
	if err := c.Launcher.Continue(ctx, run); err != nil {
		return Result{}, err
	}
	if head, err = t.Head(ctx, run.ID); err != nil {
		return Result{}, err
	}
	return withNote(ctx, Result{Head: head, Redacted: t.client.RedactAs(r.As, run.Message) != run.Message}, r.Message)
}
