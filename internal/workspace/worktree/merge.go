package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// ErrConflict means that nothing was changed.
var ErrConflict = errors.New("the work conflicts with your files, which are left as they are")

// Merge applies the agent's work to the user's files, on top of whatever has changed there since it
// began. It stages and commits nothing. vet, if set, is first shown what would change, and can refuse it.
func (t Tree) Merge(ctx context.Context, vet func([]File) error) error {
	r := t.repo
	work, err := t.Commit(ctx, "Work of "+t.Agent)
	if err != nil {
		return err
	}
	x, err := newIndex(ctx, r.top)
	if err != nil {
		return err
	}
	defer x.close()
	own, err := x.git(ctx, "write-tree")
	if err != nil {
		return err
	}
	merged, err := t.mergeTrees(ctx, own, work+"^{tree}")
	if err == nil {
		err = t.checkApplies(ctx, own, merged)
	}
	if err != nil {
		return err
	}
	if vet != nil {
		files, err := r.changedFiles(ctx, own, merged)
		if err != nil {
			return err
		}
		if err := vet(files); err != nil {
			return err
		}
	}
	// Half a merge would be worse than a late stop.
	if _, err = x.git(context.WithoutCancel(ctx), "read-tree", "-m", "-u", own, merged); err != nil {
		return fmt.Errorf("the work cannot be applied, and stays on the branch %s. A file may have changed just now, or be marked assume-unchanged or skip-worktree: %w", t.Branch(), err)
	}
	return nil
}

func (t Tree) mergeTrees(ctx context.Context, trees ...string) (string, error) {
	args := []string{"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"}
	for _, tree := range trees {
		// Committing each tree as a child of the base makes git merge against the base, whatever has been
		// committed since.
		commit, err := t.repo.commit(ctx, tree, "One side of a merge", t.base())
		if err != nil {
			return "", err
		}
		args = append(args, commit)
	}
	c := gitcmd.Quiet(ctx, t.repo.top, args...)
	out, err := c.Output()
	exit, _ := errors.AsType[*exec.ExitError](err)
	switch found := fields(string(out)); {
	case err == nil:
		return found[0], nil
	case exit != nil && exit.ExitCode() == 1 && len(found) > 0:
		return "", t.conflict(found[1:])
	}
	return "", fmt.Errorf("merging needs git 2.38 or later: %w", c.Explain(ctx, err))
}

func (t Tree) conflict(files []string) error {
	return fmt.Errorf("%w: %.500q. Its work stays on the branch %s: commit yours, then `git cherry-pick -n %s..%[3]s` lets you settle it",
		ErrConflict, slices.Compact(files), t.Branch(), t.base())
}

// checkApplies looks for what git would lose without a word: an ignored file of the user's where
// the merge adds one, and the contents of a repository within the agent's work tree.
func (t Tree) checkApplies(ctx context.Context, own, merged string) error {
	out, err := gitcmd.Output(ctx, t.repo.top, "diff-tree", "-r", "-z", own, merged)
	if err != nil {
		return err
	}
	var added, removed []string
	for change := range slices.Chunk(fields(out), 2) {
		switch modes := strings.Fields(change[0]); {
		case modes[1] == "160000":
			return fmt.Errorf("%w: %q is a repository of its own, which rota cannot merge: copy it from %s", ErrConflict, change[1], t.top())
		case modes[4] == "A":
			added = append(added, change[1])
		case modes[4] == "D":
			removed = append(removed, change[1])
		}
	}
	added = slices.DeleteFunc(added, func(file string) bool { return !t.repo.obstructs(file, removed) })
	if len(added) > 0 {
		return t.conflict(added)
	}
	return nil
}

// obstructs reports whether something that the merge does not remove stands at, above or below a new file.
func (r *Repo) obstructs(file string, removed []string) (found bool) {
	stays := func(path string) bool {
		name, _ := filepath.Rel(r.top, path)
		return !slices.Contains(removed, name)
	}
	path := filepath.Join(r.top, file)
	for dir := filepath.Dir(path); dir != r.top; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return stays(dir)
		}
	}
	_ = filepath.WalkDir(path, func(path string, entry os.DirEntry, err error) error {
		found = found || (err == nil && !entry.IsDir() && stays(path))
		return nil
	})
	return found
}
