package app

import (
	"context"
	"fmt"
	"sync"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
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
