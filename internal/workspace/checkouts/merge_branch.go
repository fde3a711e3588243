package checkouts

import (
	"context"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/landing"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

// MergeBranch merges the branch of a plan into the user's own, whole or not at all.
func (s *Service) MergeBranch(ctx context.Context, plan, name string) error {
	repo, err := s.Repo(ctx)
	if err != nil {
		return err
	}
	branch, err := landing.Open(ctx, repo.Top(), name)
	if err != nil {
		return ErrConflict.With("nothing was merged: %v", err)
	}
	release, other, err := writelock.Of(s.locks(), s.Settings.Root).Try(writelock.Holder{Thread: plan, Agent: "a merge"})
	if err != nil {
		return err
	}
	if release == nil {
		return threads.ErrHeld.With("%s in %s may be writing in this checkout: merge when that turn is over", other.Agent, other.Thread)
	}
	defer release()
	switch conflicts, err := branch.Adopt(ctx); {
	case err != nil:
		return ErrConflict.With("nothing was merged: %v", err)
	case len(conflicts) > 0:
		return ErrConflict.With("nothing was merged, because %s and your branch conflict in %.500s: merge it with git, and settle that", name, strings.Join(conflicts, ", "))
	}
	return nil
}
