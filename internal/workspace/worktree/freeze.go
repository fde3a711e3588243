package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rota-agents/rota/internal/base/paths"
)

// workPrefix is where the commits of [Tree.Freeze] are kept from git's garbage collection.
const workPrefix = "refs/rota-work/"

// A Fate says what becomes of one changed file when a tree's work is frozen.
type Fate int

// The fates.
const (
	// Include puts the change into the commit.
	Include Fate = iota
	// Drop leaves out a change that is of no worth, such as a file that a check has made.
	Drop
	// SetAside leaves a change out, and keeps the file when the tree is removed.
	SetAside
)

// Frozen is a tree's work as one commit on top of the one that the tree started from.
type Frozen struct {
	// Commit is empty if no change is included.
	Commit string
	// Files are those that it changes, from the project's folder.
	Files []string
}

// An UnfitError is work that no commit can hold.
type UnfitError struct{ File, Why string }

func (e *UnfitError) Error() string { return fmt.Sprintf("it changes %q, %s", e.File, e.Why) }

// Freeze commits the tree's work. fate is asked about each changed file, by its path from the project's folder.
func (t Tree) Freeze(ctx context.Context, fate func(name string, isNew bool) Fate) (Frozen, error) {
	unlock, err := t.lock(ctx)
	if err != nil {
		return Frozen{}, err
	}
	defer t.tidy(unlock)
	rec, whole, err := t.restore(ctx)
	if err != nil || !whole {
		return Frozen{}, cmp.Or(err, ErrNoTree)
	}
	s, err := t.survey(ctx, rec)
	if err != nil {
		return Frozen{}, err
	}
	var frozen Frozen
	var included []change
	rec.SetAside = nil
	for _, c := range s.changes {
		name := t.repo.fromRoot(c.Path)
		switch fate(name, !c.Before.exists()) {
		case Include:
			if why := s.unfit(c); why != "" {
				return Frozen{}, &UnfitError{File: name, Why: why}
			}
			included = append(included, c)
			frozen.Files = append(frozen.Files, name)
		case SetAside:
			rec.SetAside = append(rec.SetAside, path(c.Path))
		}
	}
	if frozen.Commit, err = t.commitOnBase(ctx, rec, included); err != nil {
		return Frozen{}, err
	}
	rec.Frozen = s.digest()
	return frozen, t.save(rec)
}

// unfit says why a change cannot be in a commit of the user's repository, or is empty.
func (s *survey) unfit(c change) string {
	if _, wasCopied := s.manifest.Others[c.Path]; wasCopied {
		return "which is one of your ignored files, and so stays out of git"
	}
	if slices.ContainsFunc(s.listing.Repositories, func(dir string) bool { return paths.Within(c.Path, dir) }) {
		return "which is in a submodule or a nested repository, and so needs a commit there"
	}
	return ""
}

func (t Tree) commitOnBase(ctx context.Context, rec record, changes []change) (string, error) {
	if len(changes) == 0 {
		return "", nil
	}
	x, err := t.indexOf(ctx, rec, changes)
	if err != nil {
		return "", err
	}
	defer x.close()
	base := t.repo.resolve(ctx, t.baseRef())
	commit, err := x.commit(ctx, "Work of "+t.Agent, base)
	if err != nil || commit == base {
		return "", err
	}
	return commit, t.repo.updateRefs(ctx, "update "+workPrefix+t.name()+" "+commit)
}

// RemoveFrozen is [Tree.Remove] for a tree whose frozen work is no longer needed. It is kept if it has changed since.
func (t Tree) RemoveFrozen(ctx context.Context) error {
	return t.removeIf(ctx, func(s *survey) bool { return s.digest() == s.record.Frozen })
}

// setAside returns the files that [Tree.Freeze] has left out, and that are still there.
func (s *survey) setAside() []string {
	var names []string
	for _, name := range s.record.SetAside {
		if paths.Exists(filepath.Join(s.record.top(), string(name))) {
			names = append(names, string(name))
		}
	}
	return names
}
