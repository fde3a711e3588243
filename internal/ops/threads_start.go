package ops

import (
	"cmp"
	"context"
	"strings"

	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/threads"
)

// A NewRequest starts a thread from flags.
type NewRequest struct {
	As      string
	Message Message
	Flags   team.ThreadFlags
}

// New plans a thread and starts it.
func (t *Threads) New(ctx context.Context, r NewRequest) (Result, error) {
	_, spec, err := t.planner.PlanThread(ctx, r.Flags)
	if err != nil {
		return Result{}, err
	}
	return t.Start(ctx, StartRequest{As: r.As, Message: r.Message, Spec: spec})
}

// A StartRequest starts a thread that is planned already.
type StartRequest struct {
	As      string
	Message Message
	// Spec gets its text from the message, and also its subject if it has none.
	Spec threads.Spec
}

// Start creates a thread.
func (t *Threads) Start(ctx context.Context, r StartRequest) (Result, error) {
	spec := r.Spec
	spec.Text = r.Message.Text
	spec.Context = r.Message.Context
	spec.Subject = cmp.Or(strings.TrimSpace(spec.Subject), t.SubjectAs(r.As, spec.Text))
	if err := t.checkouts.AddBase(ctx, &spec); err != nil {
		return Result{}, err
	}
	head, err := t.client.Create(ctx, r.As, spec)
	if err != nil {
		return Result{}, err
	}
	result := t.afterCreate(ctx, head, r.As, r.Message)
	result.Redacted = result.Redacted || t.client.RedactAs(r.As, spec.Subject) != spec.Subject
	return withNote(ctx, result, r.Message)
}

// afterCreate prepares what a new thread needs beside its record.
func (t *Threads) afterCreate(ctx context.Context, head threads.Record, as string, message Message) Result {
	if head.State.Isolated {
		// The work trees take the user's files as they are now. If that fails, the first turn tries again and reports it.
		_ = t.checkouts.EnsureTrees(ctx, &head.State)
	}
	result := t.afterChange(ctx, head, as, message.Text)
	for _, project := range head.State.Projects[1:] {
		if !t.links.Listening(ctx, project.ID) {
			result.NotListening = append(result.NotListening, project.Name)
		}
	}
	return result
}

// A ForkRequest starts a thread from a turn of another.
type ForkRequest struct {
	Thread, As string
	// At is the last turn to keep. Nil keeps all.
	At *int
	// Message, if it has a text, is the fork's next turn.
	Message Message
	// Flags replace the other thread's members, policy, goals and limits, as far as they are given.
	Flags team.ThreadFlags
}

// Fork starts a thread from a turn of another.
func (t *Threads) Fork(ctx context.Context, r ForkRequest) (Result, error) {
	of, err := t.Find(ctx, r.Thread)
	if err != nil {
		return Result{}, err
	}
	spec, err := t.planner.PlanFork(ctx, of, t.checkouts.TrustedCheck(&of.State), r.Flags)
	if err != nil {
		return Result{}, err
	}
	spec.Text = r.Message.Text
	spec.Context = r.Message.Context
	spec.WaitsForUser = r.Flags.WaitsForUser
	spec.Base = t.checkouts.UnfinishedBase(&of.State)
	if err := t.checkouts.AddBase(ctx, &spec); err != nil {
		return Result{}, err
	}
	head, err := t.client.Fork(ctx, r.As, of, *cmp.Or(r.At, &of.State.Turns), spec)
	if err != nil {
		return Result{}, err
	}
	return withNote(ctx, t.afterCreate(ctx, head, r.As, r.Message), r.Message)
}
