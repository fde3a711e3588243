package checkouts

import (
	"context"
	"fmt"
	"sync"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
)

// Checkpoints records agents' steps, and tells the user once of each thing that undo will not cover.
type Checkpoints struct {
	service *Service
	dir     string
	// store is nil where there can be no checkpoints.
	store  func() *checkpoint.Store
	warned sync.Map

	// sharers counts the turns within the step that endShared ends.
	sharing   sync.Mutex
	sharers   int
	endShared func()
}

// Checkpoints returns those of one of the project's folders.
func (s *Service) Checkpoints(dir string) *Checkpoints {
	return &Checkpoints{service: s, dir: dir, store: sync.OnceValue(func() *checkpoint.Store {
		if !s.Settings.Config.Checkpoints {
			return nil
		}
		store, err := checkpoint.Open(dir)
		if err != nil {
			s.Settings.Warnf("the agents' changes cannot be undone: %v", err)
			return nil
		}
		return store
	})}
}

// Begin takes the checkpoint before a step that may change these paths, or any if there are none. end takes the one after.
func (c *Checkpoints) Begin(ctx context.Context, label checkpoint.Label, what string, paths []string) (end func(), err error) {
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
			c.service.Settings.Warnf("undo keeps no copy of very large files, such as %q", skipped.Path)
		}
	}
	return func() {
		ctx, cancel := grace.After(ctx)
		defer cancel()
		if err := step.End(ctx); err != nil {
			c.service.Settings.Warnf("the checkpoint after %s failed, so undoing it will need --yes: %v", label.What, err)
		}
	}, nil
}

// BeginShared is Begin for turns that run at once and are not to write. One step covers them all.
func (c *Checkpoints) BeginShared(ctx context.Context, label checkpoint.Label, what string, paths []string) (end func(), err error) {
	c.sharing.Lock()
	defer c.sharing.Unlock()
	if c.sharers == 0 {
		if c.endShared, err = c.Begin(ctx, label, what, paths); err != nil {
			return nil, err
		}
	}
	c.sharers++
	return func() {
		c.sharing.Lock()
		defer c.sharing.Unlock()
		c.sharers--
		if c.sharers == 0 {
			c.endShared()
		}
	}, nil
}
