package checkouts

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/pipeline"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
)

// Checkpoints records agents' steps, and tells the user once of each thing that undo will not cover.
type Checkpoints struct {
	service *Service
	dir     string
	// opening guards opened, which stays nil where there can be no checkpoints.
	opening sync.Mutex
	opened  *checkpoint.Store
	noGit   bool
	warned  sync.Map

	// sharers counts the turns within the step that endShared ends.
	sharing   sync.Mutex
	sharers   int
	endShared func()
}

// Checkpoints returns those of one of the project's folders.
func (s *Service) Checkpoints(dir string) *Checkpoints {
	return &Checkpoints{service: s, dir: dir}
}

// store returns nil if checkpoints are turned off, or the folder is outside git. Any other failure is an
// error, so that no agent works unprotected for a passing reason, and the next call tries again.
func (c *Checkpoints) store() (*checkpoint.Store, error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.opened != nil || c.noGit || !c.service.Settings.Config.Checkpoints {
		return c.opened, nil
	}
	store, err := checkpoint.Open(c.dir)
	if errors.Is(err, checkpoint.ErrNoGit) {
		c.noGit = true
		c.service.Settings.Warnf("the agents' changes cannot be undone: %v", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c.markOwnFiles(store)
	c.opened = store
	return store, nil
}

// markOwnFiles tells a store of the files that rota itself writes during a step.
func (c *Checkpoints) markOwnFiles(store *checkpoint.Store) {
	root := paths.Real("/", c.dir)
	inRoot := func(name string) string {
		relative, _ := filepath.Rel(root, paths.Real(root, name))
		return relative
	}
	home := inRoot(string(c.service.Settings.Home))
	threadFiles := inRoot(c.service.Settings.Config.Threads.Dir)
	store.IsOwn = func(name string) bool {
		isTemporary := strings.HasSuffix(name, ".tmp") && strings.HasPrefix(path.Base(name), ".rota-")
		return name == home || isTemporary || (strings.HasSuffix(name, ".md") && path.Dir(name) == threadFiles)
	}
	outputs := sync.OnceValue(pipeline.Outputs)
	store.IsOutput = func(name string) bool { return slices.Contains(outputs(), filepath.Join(root, name)) }
}

// Begin takes the checkpoint before a step that may change these paths, or any if there are none. end takes the one after.
func (c *Checkpoints) Begin(ctx context.Context, label checkpoint.Label, what string, paths []string) (end func(), err error) {
	label.What = what
	_, end, err = c.begin(ctx, label, func(store *checkpoint.Store) (*checkpoint.Step, error) { return store.Begin(ctx, label, paths) })
	return end, err
}

// BeginTurn is Begin for a whole turn, or a part of one. At its end, calls says what the agent did, and when.
func (c *Checkpoints) BeginTurn(ctx context.Context, label checkpoint.Label, what string, calls func() []checkpoint.Call) (end func(), err error) {
	label.What = what
	step, endStep, err := c.begin(ctx, label, func(store *checkpoint.Store) (*checkpoint.Step, error) { return store.Begin(ctx, label, nil) })
	if step == nil {
		return endStep, err
	}
	return func() {
		step.Report(calls())
		endStep()
	}, nil
}

// beginExact is Begin for a step that replaces just these paths. It also returns those of which it has no copy.
func (c *Checkpoints) beginExact(ctx context.Context, label checkpoint.Label, what string, paths []string) (end func(), uncovered map[string]bool, err error) {
	label.What = what
	step, end, err := c.begin(ctx, label, func(store *checkpoint.Store) (*checkpoint.Step, error) { return store.BeginExact(ctx, label, paths) })
	if step == nil {
		return end, nil, err
	}
	uncovered = map[string]bool{}
	for _, skipped := range step.Skipped() {
		uncovered[skipped.Path] = true
	}
	return end, uncovered, nil
}

// begin returns no step where there are no checkpoints.
func (c *Checkpoints) begin(ctx context.Context, label checkpoint.Label, open func(*checkpoint.Store) (*checkpoint.Step, error)) (_ *checkpoint.Step, end func(), _ error) {
	store, err := c.store()
	if err != nil {
		return nil, nil, errNoCheckpoint(err)
	}
	if store == nil {
		return nil, func() {}, nil
	}
	step, err := open(store)
	if err != nil {
		return nil, nil, errNoCheckpoint(err)
	}
	c.warnOfSkipped(step.Skipped())
	return step, func() {
		ctx, cancel := grace.After(ctx)
		defer cancel()
		if err := step.End(ctx); err != nil {
			c.service.Settings.Warnf("the checkpoint after %s failed, so undoing it will need --yes: %v", label.What, err)
		}
		c.trim(ctx, store)
	}, nil
}

func errNoCheckpoint(err error) error {
	return fmt.Errorf("cannot take the checkpoint for undo (the setting `checkpoints: false` goes without): %w", err)
}

func (c *Checkpoints) warnOfSkipped(list []checkpoint.Skipped) {
	for _, skipped := range list {
		_, told := c.warned.LoadOrStore(skipped.Reason, true)
		switch {
		case told:
		case skipped.Reason == checkpoint.TooLarge:
			c.service.Settings.Warnf("undo keeps no copy of very large files, such as %q", skipped.Path)
		case skipped.Reason == checkpoint.Crowded:
			c.service.Settings.Warnf("undo keeps no copy of %q, which is %s", skipped.Path, skipped.Reason)
		}
	}
}

// trim keeps the store within its limit. The step is recorded either way, so trouble is only a warning.
func (c *Checkpoints) trim(ctx context.Context, store *checkpoint.Store) {
	settings := c.service.Settings
	limit := settings.Config.CheckpointLimitMiB
	dropped, err := store.Trim(ctx, int64(limit)<<20)
	if dropped > 0 {
		settings.WarnOnce(fmt.Sprintf("the checkpoints have reached their limit of %d MiB, so the oldest are dropped, "+
			"and those steps cannot be undone: the setting checkpoint_limit_mib raises it", limit))
	}
	if err != nil {
		settings.Warnf("the checkpoints may be over their limit of %d MiB: %v", limit, err)
	}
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
