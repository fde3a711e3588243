package app

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rota-agents/rota/internal/checkpoint"
	"github.com/rota-agents/rota/internal/grace"
	"github.com/rota-agents/rota/threads"
)

// checkpoints records agents' steps, and tells the user once of each thing that undo will not cover.
type checkpoints struct {
	app *App
	// store is nil where there can be no checkpoints.
	store  func() *checkpoint.Store
	warned sync.Map

	// sharers counts the turns within the step that endShared ends.
	sharing   sync.Mutex
	sharers   int
	endShared func()
}

func (a *App) newCheckpoints() *checkpoints {
	return &checkpoints{app: a, store: sync.OnceValue(func() *checkpoint.Store {
		if !a.Config.Checkpoints {
			return nil
		}
		store, err := checkpoint.Open(a.Root)
		if err != nil {
			a.Warn(fmt.Sprintf("the agents' changes cannot be undone: %v", err))
			return nil
		}
		return store
	})}
}

func (c *checkpoints) begin(ctx context.Context, label checkpoint.Label, what string, paths []string) (end func(), err error) {
	store := c.store()
	if store == nil {
		return func() {}, nil
	}
	label.What = what
	step, err := store.Begin(ctx, label, paths)
	if err != nil {
		return nil, fmt.Errorf("cannot take the checkpoint for undo (the setting `checkpoints: false` goes without): %w", err)
	}
	for _, skipped := range step.Skipped() {
		if _, told := c.warned.LoadOrStore(skipped.Reason, true); !told && skipped.Reason == checkpoint.TooLarge {
			c.app.Warn(fmt.Sprintf("undo keeps no copy of very large files, such as %q", skipped.Path))
		}
	}
	return func() {
		ctx, cancel := grace.After(ctx)
		defer cancel()
		if err := step.End(ctx); err != nil {
			c.app.Warn(fmt.Sprintf("the checkpoint after %s failed, so undoing it will need --yes: %v", label.What, err))
		}
	}, nil
}

// beginShared is begin for turns that run at once and are not to write. One step covers them all.
func (c *checkpoints) beginShared(ctx context.Context, label checkpoint.Label, what string, paths []string) (end func(), err error) {
	c.sharing.Lock()
	defer c.sharing.Unlock()
	if c.sharers == 0 {
		if c.endShared, err = c.begin(ctx, label, what, paths); err != nil {
			return nil, err
		}
	}
	c.sharers++
	return func() {
		c.sharing.Lock()
		defer c.sharing.Unlock()
		if c.sharers--; c.sharers == 0 {
			c.endShared()
		}
	}, nil
}

// An UndoTarget says what to undo. If it is empty, that is the latest step in the project.
type UndoTarget struct {
	// Session chooses its latest step.
	Session string
	// Thread chooses its turn numbered Turn, or else its latest turn that has something to undo.
	Thread string
	Turn   int
}

// PlanUndo works out an undo, and changes nothing.
func (a *App) PlanUndo(ctx context.Context, target UndoTarget) (*checkpoint.Plan, error) {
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
