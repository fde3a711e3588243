package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
	// SetAside has those whose changes are left out, and kept when the tree is removed.
	SetAside []string
}

// A Changed is a file of a tree's work.
type Changed struct {
	// Name is from the project's folder.
	Name string
	// New is set if the tree began without it, and Generated if it was a check that made it.
	New, Generated bool
}

// A Sorter says what belongs to a tree's work.
type Sorter interface {
	Fate(Changed) Fate
	// IsDeleted reports whether a file counts as deleted, as it does if it is untracked and ignored, although it is still there.
	IsDeleted(name string) bool
}

// An UnfitError is work that no commit can hold.
type UnfitError struct{ File, Why string }

func (e *UnfitError) Error() string { return fmt.Sprintf("it changes %q, %s", e.File, e.Why) }

// Freeze commits the work of a tree that was made from a commit.
func (t Tree) Freeze(ctx context.Context, sorter Sorter) (Frozen, error) {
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
	inIndex, err := t.stagedIn(ctx, rec, sorter.IsDeleted)
	if err != nil {
		return Frozen{}, err
	}
	var frozen Frozen
	var included []change
	rec.SetAside = nil
	for _, c := range s.changesWith(inIndex) {
		name := t.repo.fromRoot(c.Path)
		fate := sorter.Fate(Changed{Name: name, New: !c.Before.exists(), Generated: slices.ContainsFunc(rec.Generated, isPath(name))})
		switch {
		case c.staged:
			fate = Include
		case fate == Include && s.manifest.Files[c.Path].Made:
			// What the set-up makes is not in the repository, and may hold what the user keeps out of that.
			fate = SetAside
		}
		switch fate {
		case Include:
			if why := s.unfit(c.change); why != "" {
				return Frozen{}, &UnfitError{File: name, Why: why}
			}
			included = append(included, c.change)
			frozen.Files = append(frozen.Files, name)
		case SetAside:
			rec.SetAside = append(rec.SetAside, path(c.Path))
			frozen.SetAside = append(frozen.SetAside, name)
		}
	}
	if frozen.Commit, err = t.commitOnBase(ctx, s, included, inIndex.executable); err != nil {
		return Frozen{}, err
	}
	rec.Frozen = s.digest()
	return frozen, t.save(rec)
}

// NoteGenerated records that a check has made these files, which are named from the project's folder.
func (t Tree) NoteGenerated(ctx context.Context, names []string) error {
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	rec, _, err := t.load(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		rec.Generated = append(rec.Generated, path(name))
	}
	return t.save(rec)
}

// Untracked returns the ignored files that a tree began with, by their paths from its top.
func (t Tree) Untracked() []string {
	m, err := t.loadManifest()
	if err != nil {
		return nil
	}
	return slices.Collect(maps.Keys(m.Others))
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

func (t Tree) commitOnBase(ctx context.Context, s *survey, changes []change, executable []string) (string, error) {
	rec := s.record
	if len(changes) == 0 {
		return "", nil
	}
	x, err := t.indexOf(ctx, rec, changes)
	if err != nil {
		return "", err
	}
	defer x.close()
	for _, c := range changes {
		if s.manifest.Files[c.Path].SetUp && c.After.exists() {
			if err := t.withoutSetUp(ctx, x, c); err != nil {
				return "", err
			}
		}
	}
	if len(executable) > 0 {
		if _, err := x.git(ctx, executable, "update-index", "--chmod=+x", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	refs, err := t.refs(ctx, rec.Branch)
	if err != nil {
		return "", err
	}
	commit, err := x.commit(ctx, "Work of "+t.Agent, refs.base)
	if err != nil || commit == refs.base.commit {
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
