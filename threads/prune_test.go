package threads_test

import (
	"errors"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

func TestAPrunedThreadStaysGoneAndItsForkWhole(t *testing.T) {
	t.Parallel()
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	ctx, client := t.Context(), team.Client
	open := team.Create(threads.Spec{})
	id := open.State.ID
	fork := threadtest.Must(client.Fork(ctx, "user", open, 1, threads.Spec{Subject: "fork", Text: "on"}))
	closed := threadtest.Must(client.Stop(ctx, id, "user"))
	if err := client.Prune(ctx, "user", open); !errors.Is(err, threads.ErrHeld) {
		t.Errorf("a thread that has changed since: %v", err)
	}
	if err := client.Prune(ctx, "user", fork); !errors.Is(err, threads.ErrHeld) {
		t.Errorf("an open thread: %v", err)
	}
	if err := client.Prune(ctx, "user", closed); err != nil {
		t.Fatal(err)
	}
	team.Restart()
	if turns := team.Turns(fork.State.ID); turns[0].Text != "task" {
		t.Errorf("the fork starts with %q", turns[0].Text)
	}
	_, reopenErr := client.Resume(ctx, id, "user", threads.Resumption{Reopen: true})
	_, forkErr := client.Fork(ctx, "user", closed, 1, threads.Spec{Subject: "late"})
	_, createErr := client.Create(ctx, "user", threads.Spec{ID: id, Subject: "again", Text: "again"})
	if !errors.Is(reopenErr, bus.ErrNotFound) || !errors.Is(forkErr, bus.ErrNotFound) || !errors.Is(createErr, bus.ErrInvalid) {
		t.Errorf("reopen: %v; fork: %v; create: %v", reopenErr, forkErr, createErr)
	}

	if err := client.Prune(ctx, "user", closed, threadtest.Must(client.Stop(ctx, fork.State.ID, "user")), team.Create(threads.Spec{})); !errors.Is(err, threads.ErrHeld) {
		t.Fatalf("two closed threads, and then an open one: %v", err)
	}
	left := 0
	for entry, err := range team.Conn.Scan(ctx, bus.Threads(), 0) {
		threadtest.Must(entry, err)
		left++
	}
	if _, findings, err := team.Conn.Verify(ctx); left != 3 || len(findings) > 0 || err != nil {
		t.Errorf("%d records are left; verify: %q, %v", left, findings, err)
	}
}
