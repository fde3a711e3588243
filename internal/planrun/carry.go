package planrun

import (
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// earlier is what a task's next thread takes over from the one before.
type earlier struct {
	// asked is that thread's opening message, with all that the user has written there since. It is empty if there is none.
	asked string
	// commit is empty if there is no work to take over.
	commit string
	// conflicts are the files in which that work conflicts with the branch, and hunks has the first such passages.
	conflicts []string
	hunks     string
}

// earlierWork freezes the work of the task's latest thread so far, as its tree has it now.
func (a attempt) earlierWork(ctx context.Context) (earlier, error) {
	for _, id := range slices.Backward(a.task.Threads[:len(a.task.Threads)-1]) {
		head, err := a.threads.HeadUnder(ctx, a.plan.ID, id)
		if errors.Is(err, bus.ErrNotFound) {
			continue
		}
		if err == nil && head.State.Status == threads.Open {
			head, err = a.threads.Stop(ctx, id, names.User)
		}
		if err != nil || head.State.Erased {
			return earlier{}, err
		}
		asked, err := a.askedIn(ctx, head)
		if err != nil {
			return earlier{}, err
		}
		work, err := a.freeze(ctx, head)
		if _, unfit := errors.AsType[*worktree.UnfitError](err); unfit {
			// That work can never land, so the task starts afresh. Its tree stays.
			return earlier{asked: asked}, nil
		}
		if err != nil {
			return earlier{}, failure("its earlier work cannot be read: " + err.Error())
		}
		return earlier{asked: asked, commit: work.Commit}, nil
	}
	return earlier{}, nil
}

// mostMessageBytes keeps a message that was nearly too long for a turn from making the next opening so.
const mostMessageBytes = 64 << 10

// askedIn returns the [earlier.asked] of a thread. Without the user's messages, the next thread's agents would undo
// or block what those have asked for.
func (a attempt) askedIn(ctx context.Context, head threads.Record) (string, error) {
	turns, err := a.threads.Turns(ctx, head, 0)
	if err != nil || len(turns) == 0 || !turns[0].Author.IsUser() {
		return "", err
	}
	parts := []string{turns[0].Text}
	for _, turn := range turns[1:] {
		if turn.Author.IsUser() {
			parts = append(parts, "During an earlier attempt, the user added:\n"+clip.Middle(turn.Whole(), mostMessageBytes))
		}
	}
	return markdown.Paragraphs(parts...), nil
}

const (
	mostShownFiles = 20
	mostHunkBytes  = 16 << 10
)

// carryOver applies the earlier work to a new tree, and notes its conflicts.
func (a attempt) carryOver(ctx context.Context, tree worktree.Tree, tip string, e *earlier) error {
	if e.commit == "" {
		return nil
	}
	dispute, err := a.branch.Dispute(ctx, tip, e.commit)
	if err != nil {
		return err
	}
	e.conflicts = a.fromRoot(dispute.Files)
	for i, file := range dispute.Files[:min(len(dispute.Files), mostShownFiles)] {
		e.hunks += e.conflicts[i] + ":\n" + a.branch.Hunks(ctx, dispute, file)
	}
	e.hunks = clip.Middle(e.hunks, mostHunkBytes)
	return tree.CarryOver(ctx, dispute.Tree, a.branch.Notes(ctx, dispute.Merge, tip, e.commit))
}

// retire removes the work trees of a task that has landed. The task is on the branch either way, so trouble is only a warning.
func (r *run) retire(ctx context.Context, plan string, task plans.Task) {
	for _, id := range task.Threads {
		head, err := r.threads.HeadUnder(ctx, plan, id)
		commit := ""
		if id == task.Thread() {
			commit = task.Commit
		}
		if err == nil && !head.State.Erased {
			err = r.Checkouts.RetireTask(ctx, &head.State, commit)
		}
		if err != nil && !errors.Is(err, bus.ErrNotFound) && ctx.Err() == nil {
			r.Checkouts.Settings.Warnf("task %s has landed, but the work tree of its thread %s is kept: %v", task.ID, id, err)
		}
	}
}

// removeLeftovers removes what is left of the trees of landed tasks, such as those that a run which was killed had no time for.
func (r *run) removeLeftovers(ctx context.Context, state *plans.State) {
	r.repo.RemoveScratches(state.ID)
	hasTree := func(thread string) bool {
		return slices.ContainsFunc(state.Team.Agents, func(a threads.Agent) bool { return r.repo.Tree(thread, a.Name).Exists() })
	}
	plan := state.ID
	for _, task := range state.Tasks {
		if task.Status == plans.Landed && slices.ContainsFunc(task.Threads, hasTree) {
			r.background.Go(func() { r.retire(ctx, plan, task) })
		}
	}
}

// tidyAfterLosing cleans up after a run that no longer has the plan. If it was frozen, a turn of its own may
// have begun a tree again whose task another run has landed meanwhile.
func (r *run) tidyAfterLosing(ctx context.Context) {
	state, err := r.Plans.Load(ctx, r.state.ID)
	if err != nil {
		// The next run does this too.
		return
	}
	r.removeLeftovers(ctx, state)
	r.background.Wait()
}
