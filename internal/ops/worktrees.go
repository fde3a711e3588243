package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/threads"
)

// A WorkRequest merges or discards work from an isolated thread.
type WorkRequest struct {
	Thread string
	// Agent says whose work. If it is empty, a merge takes the one that the evidence leaves, and a discard takes all.
	Agent string
	// Snapshot, if set, is the [view.FolderDiff.Snapshot] that the work must still have.
	Snapshot string
	// Force merges in spite of a block, and without running the check.
	Force bool
	// MarkConflicts merges in spite of conflicts, and leaves both versions in the user's files.
	MarkConflicts bool
}

// A MergeResult is the work that was merged, and what the other agents have left.
type MergeResult struct {
	Thread string
	Merged view.Candidate
	Left   []view.Candidate
}

// Merge applies one agent's work to the user's files, as a step that undo takes back.
func (t *Threads) Merge(ctx context.Context, r WorkRequest) (MergeResult, error) {
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return MergeResult{}, err
	}
	if head.State.Task != nil {
		return MergeResult{}, errOfTask(&head.State, nextstep.SeeTask, "its work reaches you only through the plan's branch")
	}
	if err := t.checkShown(ctx, head, r); err != nil {
		return MergeResult{}, err
	}
	merged, left, err := t.checkouts.Merge(ctx, head, checkouts.MergeOptions{Agent: r.Agent, Force: r.Force, MarkConflicts: r.MarkConflicts})
	return MergeResult{Thread: head.State.ID, Merged: merged, Left: left}, err
}

// Discard deletes unmerged work, and returns it.
func (t *Threads) Discard(ctx context.Context, r WorkRequest) ([]view.Candidate, error) {
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return nil, err
	}
	if err := t.checkDiscardable(ctx, &head.State); err != nil {
		return nil, err
	}
	if err := t.checkShown(ctx, head, r); err != nil {
		return nil, err
	}
	return t.checkouts.Discard(ctx, &head.State, r.Agent)
}

// checkShown refuses work whose files are no longer those that the user has decided on.
func (t *Threads) checkShown(ctx context.Context, head threads.Record, r WorkRequest) error {
	if r.Snapshot == "" {
		return nil
	}
	folders, err := t.checkouts.Folders(ctx, head, Selection{IDs: []string{}}, nil)
	isShown := func(f view.FolderDiff) bool { return f.Snapshot == r.Snapshot && strings.EqualFold(f.Agent, r.Agent) }
	if err != nil || slices.ContainsFunc(folders, isShown) {
		return err
	}
	return checkouts.ErrConflict.With("the work has changed since you were shown it, so nothing was done: load its changes again")
}
