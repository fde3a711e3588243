package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/threads"
)

// An Undoer takes back agents' changes to files. It needs the bus only for a thread's steps.
type Undoer struct {
	Settings *settings.Project
	Threads  func(context.Context) (*Threads, error)
}

// An UndoRequest says what to undo. If it names nothing, that is the latest step in the project.
type UndoRequest struct {
	// Session chooses its latest step.
	Session string
	// Thread chooses its turn numbered Turn, or else its latest turn that has something to undo.
	Thread string
	Turn   int

	DryRun bool
	// Overwrite includes the files that have changed since.
	Overwrite bool
}

// Undo returns what was or would be done, if it got as far as a plan.
func (u Undoer) Undo(ctx context.Context, r UndoRequest) (*view.Undo, error) {
	plan, err := u.planUndo(ctx, r)
	if err != nil {
		return nil, err
	}
	if !r.DryRun {
		err = plan.Apply(ctx, r.Overwrite)
	}
	done := !r.DryRun && (err == nil || errors.Is(err, checkpoint.ErrIncomplete))
	if done {
		u.recordUndo(ctx, plan.Steps[0])
	}
	return new(view.UndoOf(plan, done)), err
}

// recordUndo voids the evidence of the thread whose step was undone, and tells its agents.
// The files are restored either way, so trouble is only a warning.
func (u Undoer) recordUndo(ctx context.Context, step checkpoint.Record) {
	// A session of one agent is its own thread, and has no evidence.
	if step.Thread == "" || step.Thread == step.Session || u.Settings.Private {
		return
	}
	// The text names no file, because a name is an agent's text and this turn is the user's.
	text := fmt.Sprintf("I have undone changes that %s made to the files. Read the files again before you rely on them.", step.Agent)
	t, err := u.Threads(ctx)
	if err == nil {
		_, err = t.client.Void(ctx, step.Thread, names.User, text)
	}
	switch {
	case err == nil:
		t.writeFile(ctx, step.Thread)
	case !errors.Is(err, bus.ErrNotFound):
		u.Settings.Warnf("thread %s has not been told of the undo: %v", step.Thread, err)
	}
}

// planUndo works out an undo, and changes nothing.
func (u Undoer) planUndo(ctx context.Context, r UndoRequest) (*checkpoint.Plan, error) {
	store, err := checkpoint.Open(u.Settings.Root)
	if err != nil {
		return nil, err
	}
	selector := checkpoint.Selector{Session: r.Session}
	if r.Thread != "" {
		if selector, err = u.selectTurn(ctx, store, r); err != nil {
			return nil, err
		}
	}
	plan, err := store.Plan(ctx, selector)
	if errors.Is(err, checkpoint.ErrUnknown) && r.Turn > 0 {
		err = fmt.Errorf("%w: turn %d changed no file here", checkpoint.ErrNothingToUndo, r.Turn)
	}
	if errors.Is(err, checkpoint.ErrUnknown) || errors.Is(err, checkpoint.ErrAmbiguous) {
		err = bus.ErrInvalid.With("%v", err)
	}
	return plan, err
}

func (u Undoer) selectTurn(ctx context.Context, store *checkpoint.Store, r UndoRequest) (none checkpoint.Selector, err error) {
	t, err := u.Threads(ctx)
	if err != nil {
		return none, err
	}
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return none, err
	}
	if r.Turn == 0 {
		latest, err := store.Plan(ctx, checkpoint.Selector{Thread: head.State.ID})
		if err != nil {
			return none, err
		}
		return checkpoint.Selector{Session: latest.Steps[0].Session, Nth: &latest.Steps[0].Nth}, nil
	}
	var turns []threads.Turn
	switch turns, err = t.Turns(ctx, head, r.Turn-1); {
	case err != nil:
		return none, err
	case len(turns) == 0:
		return none, bus.ErrInvalid.With("thread %s has no turn %d: its latest is %d", head.State.ID, r.Turn, head.State.Turns)
	case turns[0].Session == "":
		return none, fmt.Errorf("%w: turn %d was posted by %s, and rota ran nothing for it", checkpoint.ErrNothingToUndo, r.Turn, turns[0].Author.Name)
	}
	return checkpoint.Selector{Session: turns[0].Session, Nth: &turns[0].Nth}, nil
}
