package ops

import (
	"context"

	"github.com/rota-agents/rota/threads"
)

// Wait blocks until a member may speak, and hands show the turns that it has not seen.
// Meanwhile the threads that the caller's turn has started may write in its checkout.
func (t *Threads) Wait(ctx context.Context, head threads.Record, as string, show func(threads.Record, []threads.Turn) error) error {
	done := t.checkouts.Lend(t.client.Inside())
	defer done()
	return t.client.Wait(ctx, head, as, show)
}

// Review returns what a member who posts by hand is to review, or "" if it reviews nothing.
// Its next verdict is about these files.
func (t *Threads) Review(ctx context.Context, thread *threads.State, as string) (string, error) {
	return t.checkouts.Review(ctx, thread, as)
}

// DiffFor is [Threads.Diff] for a member, whose next verdict is about these files.
func (t *Threads) DiffFor(ctx context.Context, thread *threads.State, as string) (string, error) {
	if thread.Sealed > 0 {
		return "", threads.ErrOutOfTurn.With("the members of a panel see each other's work only in the next round")
	}
	diff, err := t.Diff(ctx, thread)
	if err != nil {
		return "", err
	}
	return diff, t.client.MarkShown(ctx, thread.ID, as)
}
