package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/threads"
)

// An UndoTarget says what to undo. If it is empty, that is the latest step in the project.
type UndoTarget struct {
	// Session chooses its latest step.
	Session string
	// Thread chooses its turn numbered Turn, or else its latest turn that has something to undo.
	Thread string
	Turn   int
}

// UndoOptions says how far an undo goes.
type UndoOptions struct {
	DryRun bool
	// Overwrite includes the files that have changed since.
	Overwrite bool
}

// Undo returns what was or would be done, if it got as far as a plan.
func (a *App) Undo(ctx context.Context, target UndoTarget, opts UndoOptions) (*view.Undo, error) {
	plan, err := a.planUndo(ctx, target)
	if err != nil {
		return nil, err
	}
	if !opts.DryRun {
		err = plan.Apply(ctx, opts.Overwrite)
	}
	done := !opts.DryRun && (err == nil || errors.Is(err, checkpoint.ErrIncomplete))
	if done {
		a.recordUndo(ctx, plan.Steps[0])
	}
	return new(view.UndoOf(plan, done)), err
}

// recordUndo voids the evidence of the thread whose step was undone, and tells its agents.
// The files are restored either way, so trouble is only a warning.
func (a *App) recordUndo(ctx context.Context, step checkpoint.Record) {
	// A session of one agent is its own thread, and has no evidence.
	if step.Thread == "" || step.Thread == step.Session || a.Private {
		return
	}
	// The text names no file, because a name is an agent's text and this turn is the user's.
	text := fmt.Sprintf("I have undone changes that %s made to the files. Read the files again before you rely on them.", step.Agent)
	err := a.Connect(ctx)
	if err == nil {
		_, err = a.Threads.Void(ctx, step.Thread, names.User, text)
	}
	switch {
	case err == nil:
		a.WriteThread(ctx, step.Thread)
	case !errors.Is(err, bus.ErrNotFound):
		a.Warn(fmt.Sprintf("thread %s has not been told of the undo: %s", step.Thread, advice.CommandLine(err)))
	}
}

// planUndo works out an undo, and changes nothing.
func (a *App) planUndo(ctx context.Context, target UndoTarget) (*checkpoint.Plan, error) {
	switch {
	case target.Session != "" && target.Thread != "":
		return nil, Usagef("give either --session or --thread")
	case target.Turn != 0 && target.Thread == "":
		return nil, Usagef("--turn needs --thread")
	}
	store, err := checkpoint.Open(a.Root)
	if err != nil {
		return nil, err
	}
	selector := checkpoint.Selector{Session: target.Session}
	if target.Thread != "" {
		if selector, err = a.selectTurn(ctx, store, target); err != nil {
			return nil, err
		}
	}
	plan, err := store.Plan(ctx, selector)
	if errors.Is(err, checkpoint.ErrUnknown) && target.Turn > 0 {
		err = fmt.Errorf("%w: turn %d changed no file here", checkpoint.ErrNothingToUndo, target.Turn)
	}
	if errors.Is(err, checkpoint.ErrUnknown) || errors.Is(err, checkpoint.ErrAmbiguous) {
		err = usageError{err}
	}
	return plan, err
}

func (a *App) selectTurn(ctx context.Context, store *checkpoint.Store, target UndoTarget) (none checkpoint.Selector, err error) {
	if err := a.Connect(ctx); err != nil {
		return none, err
	}
	head, err := a.Threads.Find(ctx, target.Thread)
	if err != nil {
		return none, err
	}
	if target.Turn == 0 {
		latest, err := store.Plan(ctx, checkpoint.Selector{Thread: head.State.ID})
		if err != nil {
			return none, err
		}
		return checkpoint.Selector{Session: latest.Steps[0].Session, Nth: &latest.Steps[0].Nth}, nil
	}
	var turns []threads.Turn
	switch turns, err = a.Threads.Turns(ctx, head, target.Turn-1); {
	case err != nil:
		return none, err
	case len(turns) == 0:
		return none, Usagef("thread %s has no turn %d: its latest is %d", head.State.ID, target.Turn, head.State.Turns)
	case turns[0].Session == "":
		return none, fmt.Errorf("%w: turn %d was posted by %s, and rota ran nothing for it", checkpoint.ErrNothingToUndo, target.Turn, turns[0].Author.Name)
	}
	return checkpoint.Selector{Session: turns[0].Session, Nth: &turns[0].Nth}, nil
}
