package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rota-agents/rota/internal/base/paths"
)

var (
	// ErrConflict means that nothing was undone, because of the plan's Conflicts.
	ErrConflict = errors.New("undo would overwrite later changes")
	// ErrIncomplete means that the steps were undone, but for the plan's Skipped paths.
	ErrIncomplete = errors.New("undone only in part")
)

// Apply undoes the plan's steps. It looks at the tree again and updates the plan first. Without
// force, any conflict refuses the whole undo. If it fails halfway, the same undo can be run again.
func (p *Plan) Apply(ctx context.Context, force bool) error {
	lock, _, err := p.store.enter(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	tasks, err := p.assess(ctx)
	if err != nil {
		return err
	}
	if len(p.Conflicts) > 0 && !force {
		return fmt.Errorf("%w to %q%s", ErrConflict, p.Conflicts[0], andMore(len(p.Conflicts)))
	}
	if err := p.store.restore(ctx, tasks, p.Moves, p.Saved); err != nil {
		return err
	}
	if err := p.markUndone(); err != nil {
		return err
	}
	if !paths.Exists(p.Saved) {
		p.Saved = ""
	}
	if len(p.Skipped) > 0 {
		first := p.Skipped[0]
		return fmt.Errorf("%w: no checkpoint covers %q (%s)%s", ErrIncomplete, first.Path, first.Reason, andMore(len(p.Skipped)))
	}
	return nil
}

// markUndone ends with the step that began first. Whatever a crash leaves unmarked then still has
// the present tree as its target.
func (p *Plan) markUndone() error {
	steps := slices.Clone(p.steps)
	slices.SortStableFunc(steps, func(a, b header) int { return b.Began.Compare(a.Began) })
	for _, h := range steps {
		if err := os.Rename(p.store.stepPath(h.number, false), p.store.stepPath(h.number, true)); err != nil {
			return err
		}
	}
	return nil
}

func andMore(total int) string {
	if total == 1 {
		return ""
	}
	return fmt.Sprintf(" and %d more", total-1)
}
