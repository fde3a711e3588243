package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// ErrHasWork is a tree that is kept, because it holds work that is nowhere else.
var ErrHasWork = errors.New("it holds work that is not merged")

// Remove removes the tree and its branch, unless it has other work than that of the merge, which may be nil.
// The files that no merge covers are first moved out of it, and the user is told where.
func (t Tree) Remove(ctx context.Context, merged *Merge) error {
	return t.removeIf(ctx, func(s *survey) bool { return merged != nil && slices.Equal(s.changes, merged.survey.changes) })
}

// removeIf removes a tree that has no work, or whose work isElsewhere.
func (t Tree) removeIf(ctx context.Context, isElsewhere func(*survey) bool) error {
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer t.tidy(unlock)
	rec, whole, err := t.restore(ctx)
	if err != nil {
		return err
	}
	if whole {
		if err := t.empty(ctx, rec, isElsewhere); err != nil {
			return err
		}
	}
	t.tellOfKept(rec)
	return t.remove(ctx, rec, t.hasOthersCommits(ctx, rec))
}

// empty sees to it that all in the tree is elsewhere too.
func (t Tree) empty(ctx context.Context, rec record, isElsewhere func(*survey) bool) error {
	s, err := t.survey(ctx, rec)
	if err != nil {
		return err
	}
	if len(s.changes) > 0 && !isElsewhere(s) {
		return ErrHasWork
	}
	leftovers, err := t.leftovers(s)
	if err != nil {
		return err
	}
	for _, name := range append(slices.Sorted(maps.Keys(leftovers)), s.setAside()...) {
		to := paths.Unused(filepath.Join(string(rec.Kept), name))
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(rec.top(), name), to); err != nil {
			t.tellOfKept(rec)
			return err
		}
	}
	if !t.hasStrayCommits(ctx, s) {
		return nil
	}
	// It is copied, since the repository may be on another disk.
	return errors.Join(os.MkdirAll(string(rec.Kept), 0o700), copyAll(ctx, t.gitDir(), paths.Unused(filepath.Join(string(rec.Kept), ".git"))))
}

func (t Tree) tellOfKept(rec record) {
	if paths.Exists(string(rec.Kept)) {
		t.repo.options.Warn("the work tree of %s has ignored files or commits that no merge brings: they are kept in %s", t.Agent, rec.Kept)
	}
}

// Discard deletes the tree, whatever is in it and whatever state it is in. Its branch stays if the user has committed there.
func (t Tree) Discard(ctx context.Context) error {
	// On a full disk a tree in format 1 cannot be locked, and this is how the user makes room.
	unlock, err := t.lock(ctx)
	if err == nil {
		defer t.tidy(unlock)
	}
	rec, _, err := t.load(ctx)
	if errors.Is(err, errDamagedRecord) {
		rec = t.newRecord(t.formerTop(ctx))
	} else if err != nil {
		return err
	}
	t.tellOfKept(rec)
	// In format 1 the agent itself commits on the branch.
	keepBranch := !isFormer(rec) && t.hasOthersCommits(ctx, rec)
	if err := t.removeFolder(ctx, rec); err != nil {
		return err
	}
	return t.remove(ctx, rec, keepBranch)
}

// remove may be cut short and repeated. The branch goes first, or the tree would be rebuilt from it.
func (t Tree) remove(ctx context.Context, rec record, keepBranch bool) error {
	r := t.repo
	deletions := []string{"delete " + t.baseRef(), "delete " + workPrefix + t.name()}
	switch refs, _ := t.refs(ctx, rec.Branch); {
	case refs.branch.commit == "":
	case keepBranch || refs.isCheckedOutByUser(rec):
		r.options.Warn("the branch %s is kept, since it is checked out or has commits that rota did not make", rec.Branch)
	default:
		deletions = append(deletions, "delete refs/heads/"+rec.Branch)
	}
	if err := r.updateRefs(ctx, deletions...); err != nil {
		return err
	}
	if _, stored, _ := t.load(ctx); stored || isFormer(rec) {
		if err := t.removeFolder(ctx, rec); err != nil {
			return err
		}
	}
	return errors.Join(t.removeTrial(ctx), os.RemoveAll(t.state("")))
}

// removeFolder deletes the manifest first, since a half-deleted tree would pass for work that deletes files.
func (t Tree) removeFolder(ctx context.Context, rec record) error {
	isLinked := paths.Exists(rec.top() + ".ready")
	if err := errors.Join(t.forgetManifest(), os.RemoveAll(rec.top()+".ready")); err != nil {
		return err
	}
	if err := errors.Join(paths.RemoveAll(rec.top()), paths.RemoveAll(t.gitDir())); err != nil {
		return err
	}
	_ = syscall.Rmdir(filepath.Dir(rec.top()))
	if isLinked {
		// A tree in format 1 is on git's list of work trees, unless that has been pruned.
		_, _ = gitcmd.Output(ctx, t.repo.top, "worktree", "remove", "--force", "--force", rec.top())
	}
	return nil
}

func (t Tree) forgetManifest() error {
	return errors.Join(os.RemoveAll(t.state(manifestFile)), os.RemoveAll(t.state("base")))
}

// tidy lets go of the tree's lock, and leaves no empty folder for a tree that does not exist.
func (t Tree) tidy(unlock func()) {
	_ = syscall.Rmdir(t.state(""))
	_ = syscall.Rmdir(filepath.Dir(t.state("")))
	unlock()
}
