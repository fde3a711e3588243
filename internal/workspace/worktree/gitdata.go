package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/filecopy"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// A tree, and each repository in it, has a git folder of its own that borrows the user's objects. A linked
// work tree would share the user's branches, stash and list of work trees, which any git command can change.

// gitDir lies within the user's, so that settings which apply by that path apply to the tree too.
func (t Tree) gitDir() string { return t.state("git") }

// makeRepository makes the tree's folder a repository that is at a commit, and on no branch.
func (t Tree) makeRepository(ctx context.Context, top, commit string) error {
	r := t.repo
	if paths.Within(top, r.top) {
		// The checkout is the user's whole home, so there is no place outside it.
		_ = os.WriteFile(filepath.Join(r.options.Home, ".gitignore"), []byte("*\n"), 0o644)
	}
	if err := t.pointAtGitDir(top); err != nil {
		return err
	}
	if err := copyGitData(ctx, r.gitDir, r.commonDir, top, t.gitDir()); err != nil {
		return err
	}
	_, err := gitcmd.Output(ctx, top, "update-ref", "--create-reflog", "--no-deref", "HEAD", commit)
	return err
}

func (t Tree) pointAtGitDir(top string) error {
	return os.WriteFile(filepath.Join(top, ".git"), []byte("gitdir: "+t.gitDir()+"\n"), 0o644)
}

// copyRepository gives the copy of a nested repository its git folder.
func copyRepository(ctx context.Context, from, to string) error {
	source := projects.CommonDir(from)
	target := filepath.Join(to, ".git")
	if err := copyGitData(ctx, source, source, to, target); err != nil {
		return err
	}
	return copyIndex(source, target)
}

// copyGitData makes target the git folder of top. own is the git folder of the user's work tree, and common
// that of its repository. The index is left to the caller.
func copyGitData(ctx context.Context, own, common, top, target string) error {
	if err := copyHooks(ctx, paths.Real(common, "hooks"), filepath.Join(target, "hooks")); err != nil {
		return err
	}
	for _, name := range []string{"config", "info", "packed-refs", "refs", "reftable", "shallow"} {
		if err := copyAll(ctx, paths.Real(common, name), filepath.Join(target, name)); err != nil {
			return err
		}
	}
	for _, name := range []string{"HEAD", "config.worktree", "info/sparse-checkout"} {
		to := filepath.Join(target, name)
		if err := errors.Join(os.RemoveAll(to), copyAll(ctx, paths.Real(own, name), to)); err != nil {
			return err
		}
	}
	err := errors.Join(os.RemoveAll(filepath.Join(target, "refs", "stash")), borrowObjects(common, target), linkToolData(own, target), linkToolData(common, target), trustCopies(target))
	if err != nil {
		return err
	}
	return pointAtItself(ctx, top, target)
}

// copyHooks leaves out git's samples, which never run, and are most of the files in a new git folder.
func copyHooks(ctx context.Context, from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return copyAll(ctx, from, to)
	}
	err = os.MkdirAll(to, 0o777)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".sample" {
			err = errors.Join(err, copyAll(ctx, filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
		}
	}
	return err
}

// pointAtItself drops the settings of a submodule or a bare repository, by which git in the copy would
// work on the user's files, or on none.
func pointAtItself(ctx context.Context, top, gitDir string) error {
	if seen, _ := askPath(ctx, top, "--show-toplevel"); sameFolder(seen, top) {
		return nil
	}
	for _, file := range []string{"config", "config.worktree"} {
		for _, setting := range []string{"core.worktree", "core.bare"} {
			// This fails if the setting is not there.
			_, _ = gitcmd.Output(ctx, "/", "config", "--file", filepath.Join(gitDir, file), "--unset-all", setting)
		}
	}
	// A repository that is broken for the user too can still have its files copied.
	if seen, err := askPath(ctx, top, "--show-toplevel"); err == nil && !sameFolder(seen, top) {
		return fmt.Errorf("git in the copy would work on %s: correct core.worktree in git's settings", seen)
	}
	return nil
}

// gitsOwn has the names in a git folder that belong to git itself, apart from those in capitals.
// LFS counts as git's, since it finds the user's files by the borrowed objects.
var gitsOwn = []string{
	"branches", "commondir", "config", "description", "gc", "gitdir", "hooks", "index", "info", "lfs", "locked", "logs", "modules", "objects",
	"packed-refs", "rebase-apply", "rebase-merge", "refs", "reftable", "rr-cache", "sequencer", "shallow", "sharedindex", "worktrees",
}

// isToolData reports whether an entry of a git folder belongs to another tool than git and rota, such as git-crypt.
func isToolData(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	isOwn := stem == strings.ToUpper(stem) || slices.Contains(gitsOwn, stem) || strings.HasPrefix(stem, "rota-") || strings.HasPrefix(stem, "fsmonitor")
	return !isOwn
}

// linkToolData lets a filter find its key, if it keeps that in the user's git folder.
func linkToolData(source, target string) error {
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		link := filepath.Join(target, entry.Name())
		if isToolData(entry.Name()) && !paths.Exists(link) {
			err = errors.Join(err, os.RemoveAll(link), os.Symlink(filepath.Join(source, entry.Name()), link))
		}
	}
	return err
}

// borrowObjects may be repeated, after the user's repository has moved.
func borrowObjects(source, target string) error {
	info := filepath.Join(target, "objects", "info")
	if err := os.MkdirAll(info, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(info, "alternates"), []byte(filepath.Join(source, "objects")+"\n"), 0o644)
}

// copyAll copies a file or a folder. It passes over what is gone, or may not be read.
func copyAll(ctx context.Context, from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := to + strings.TrimPrefix(path, from)
		if err != nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if entry.IsDir() {
			return os.MkdirAll(target, 0o777)
		}
		if err := filecopy.Copy(path, target); !filecopy.IsUncopiable(err, path) {
			return err
		}
		return nil
	})
}

// trustCopies lets git go by the size and the time of modification, which the copies share with the user's
// files. Otherwise it would have to read every file, and its quick checks would take them all for changed.
func trustCopies(gitDir string) error {
	config, err := os.OpenFile(filepath.Join(gitDir, "config"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = config.WriteString("\n[core]\n\tcheckStat = minimal\n\ttrustCtime = false\n")
	return errors.Join(err, config.Close())
}

// repair mends git's links after the user's repository has moved, or the tree has lost its .git.
// The work can be read and merged without git, so a failure here stops nothing.
func (t Tree) repair(ctx context.Context, rec record) {
	r := t.repo
	if sameFolder(projects.CommonDir(rec.top()), r.commonDir) {
		return
	}
	if isFormer(rec) {
		_, _ = gitcmd.Output(ctx, r.top, "worktree", "repair", rec.top())
		return
	}
	_ = errors.Join(t.pointAtGitDir(rec.top()), borrowObjects(r.commonDir, t.gitDir()), linkToolData(r.gitDir, t.gitDir()))
	for _, nested := range rec.Nested {
		source := projects.CommonDir(filepath.Join(r.top, string(nested)))
		target := filepath.Join(rec.top(), string(nested), ".git")
		if source != "" && paths.IsDir(target) {
			_ = borrowObjects(source, target)
		}
	}
}

// hasStrayCommits reports whether the tree's git folder has commits that did not lead to its files, such as a
// stash or a branch that the agent has left, or those in a submodule that the agent has checked out.
func (t Tree) hasStrayCommits(ctx context.Context, s *survey) bool {
	hasAnyBut := func(gitDir string, known ...string) bool {
		args := append([]string{"--git-dir", gitDir, "--work-tree", s.record.top(), "rev-list", "--all", "--reflog", "--not"}, known...)
		commits, err := gitcmd.Output(ctx, "/", args...)
		return err != nil || (commits != "" && !t.repo.hasAll(ctx, commits))
	}
	if objectsStamp(t.gitDir()) != (stamp{}) && hasAnyBut(t.gitDir(), "--alternate-refs", "HEAD") {
		return true
	}
	return slices.ContainsFunc(s.listing.Repositories, func(dir string) bool {
		gitDir := projects.CommonDir(filepath.Join(s.record.top(), dir))
		return paths.Within(gitDir, t.state("git/modules")) && hasAnyBut(gitDir, "--remotes", "--tags")
	})
}

// hasAll reports whether the user's repository has the commits on these lines. A tree begins with a copy of its branches,
// and one that has been deleted there since is no work of the agent's.
func (r *Repo) hasAll(ctx context.Context, commits string) bool {
	c := gitcmd.Quiet(ctx, r.top, "cat-file", "--batch-check")
	c.Stdin = strings.NewReader(strings.TrimSpace(commits) + "\n")
	out, err := c.Text(ctx)
	return err == nil && !strings.Contains(out, " missing")
}

// objectsStamp changes when a repository gains objects of its own.
func objectsStamp(gitDir string) (sum stamp) {
	objects := filepath.Join(gitDir, "objects")
	_ = filepath.WalkDir(objects, func(path string, e fs.DirEntry, _ error) error {
		if e != nil && !e.IsDir() && filepath.Dir(path) != filepath.Join(objects, "info") {
			sum.Size += stampOf(path).Size
		}
		return nil
	})
	return sum
}
