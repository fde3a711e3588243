// Package worktree gives agents git work trees of their own, and brings their work back.
//
// An agent's branch is rota/THREAD/AGENT, and refs/rota-base/THREAD/AGENT is the commit that it began
// from, which holds the user's files as they were. The user's index, branch and stash are never touched.
package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// ErrNoGit is a project that is not in a git work tree.
var ErrNoGit = errors.New("work trees need a git repository: run git init, or leave out --isolate")

// A Repo is a project's checkout.
type Repo struct {
	root, top string
	// prefix leads from top to root.
	prefix string
}

// Open writes nothing.
func Open(ctx context.Context, root string) (*Repo, error) {
	out, err := gitcmd.Output(ctx, root, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, errors.Join(ErrNoGit, ctx.Err())
	}
	r := &Repo{root: root, top: strings.TrimSuffix(out, "\n")}
	r.prefix, err = filepath.Rel(r.top, root)
	return r, err
}

// A Tree is one agent's work tree in one thread. It need not exist.
type Tree struct {
	repo          *Repo
	Thread, Agent string
}

// Tree names a work tree.
func (r *Repo) Tree(thread, agent string) Tree { return Tree{repo: r, Thread: thread, Agent: agent} }

// Trees lists the work trees that exist, for one thread or for all.
func (r *Repo) Trees(ctx context.Context, thread string) (trees []Tree, err error) {
	out, err := gitcmd.Output(ctx, r.top, "for-each-ref", "--format=%(refname:lstrip=2)", basePrefix+thread)
	for line := range strings.Lines(out) {
		thread, agent, _ := strings.Cut(strings.TrimSpace(line), "/")
		trees = append(trees, r.Tree(thread, strings.ReplaceAll(agent, dot, ".")))
	}
	return trees, err
}

const (
	homeDir    = projects.Dir + "/worktrees"
	basePrefix = "refs/rota-base/"
	// dot stands for the one character of an agent's name that git is particular about.
	dot = "+"
)

func (t Tree) name() string { return t.Thread + "/" + strings.ReplaceAll(t.Agent, ".", dot) }
func (t Tree) base() string { return basePrefix + t.name() }
func (t Tree) top() string  { return filepath.Join(t.repo.home(), t.name()) }

func (r *Repo) home() string { return filepath.Join(r.root, homeDir) }

// Branch is where the agent's work is committed after each turn.
func (t Tree) Branch() string { return "rota/" + t.name() }

// Dir is the project's root within the work tree.
func (t Tree) Dir() string { return filepath.Join(t.top(), t.repo.prefix) }

func (t Tree) present() bool { return paths.Exists(filepath.Join(t.top(), ".git")) }

// Elsewhere returns the work tree's folder if that is in another checkout of the repository, from
// where alone its uncommitted files can be seen.
func (t Tree) Elsewhere(ctx context.Context) (string, error) {
	if t.present() {
		return "", nil
	}
	out, err := gitcmd.Output(ctx, t.repo.top, "for-each-ref", "--format=%(worktreepath)", "refs/heads/"+t.Branch())
	dir := strings.TrimSuffix(out, "\n")
	if !paths.Exists(filepath.Join(dir, ".git")) {
		dir = ""
	}
	return dir, err
}

func (r *Repo) resolve(ctx context.Context, revision string) string {
	out, _ := gitcmd.Output(ctx, r.top, "rev-parse", "--verify", "--quiet", revision)
	return strings.TrimSpace(out)
}

func (r *Repo) lock(ctx context.Context) (*flock.Flock, error) {
	if _, err := projects.EnsureSubdir(r.root, homeDir); err != nil {
		return nil, err
	}
	// The project may have a .rota/.gitignore of its own.
	if err := atomicfile.Create(filepath.Join(r.home(), ".gitignore"), []byte("*\n"), 0o644); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	lock := flock.New(filepath.Join(r.home(), ".lock"))
	_, err := lock.TryLockContext(ctx, 5*time.Millisecond)
	return lock, err
}

// Ensure makes the work trees that are missing. New ones all start from the user's files as they are now.
func (r *Repo) Ensure(ctx context.Context, thread string, agents ...string) error {
	lock, err := r.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	start := sync.OnceValues(func() (string, error) {
		return r.snapshot(ctx, r.top, "Uncommitted changes at the start of thread "+thread, r.resolve(ctx, "HEAD^{commit}"))
	})
	for _, agent := range agents {
		if err := r.Tree(thread, agent).ensure(ctx, start); err != nil {
			return fmt.Errorf("make a work tree for %s: %w", agent, err)
		}
	}
	return nil
}

func (t Tree) ensure(ctx context.Context, start func() (string, error)) error {
	r := t.repo
	ready := t.top() + ".ready"
	if paths.Exists(ready) && t.present() {
		return t.repair(ctx)
	}
	if r.resolve(ctx, t.base()) == "" || r.resolve(ctx, "refs/heads/"+t.Branch()) == "" {
		commit, err := start()
		if err != nil {
			return err
		}
		refs := gitcmd.Quiet(ctx, r.top, "update-ref", "--stdin")
		refs.Stdin = strings.NewReader(fmt.Sprintf("update %s %s\ncreate refs/heads/%s %[2]s\n", t.base(), commit, t.Branch()))
		if _, err := refs.Text(ctx); err != nil {
			return err
		}
	}
	// What is there was never ready, or has lost its .git. It is kept, in case that is wrong.
	if paths.Exists(t.top()) {
		if err := os.Rename(t.top(), t.top()+".broken-"+names.NewID(4)); err != nil {
			return err
		}
	}
	if _, err := gitcmd.Output(ctx, r.top, "worktree", "add", "--quiet", "--force", "--force", t.top(), t.Branch()); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(t.Dir(), 0o777), os.WriteFile(ready, nil, 0o644))
}

// repair mends git's links after the project's folder has moved or been copied.
func (t Tree) repair(ctx context.Context) error {
	if link, _ := os.ReadFile(filepath.Join(t.top(), ".git")); strings.HasPrefix(string(link), "gitdir: "+t.repo.top+"/") {
		return nil
	}
	_, err := gitcmd.Output(ctx, t.repo.top, "worktree", "repair", t.top())
	return err
}

// Commit puts the work tree's files on its branch. It returns that commit, also if the folder is gone.
func (t Tree) Commit(ctx context.Context, message string) (string, error) {
	r := t.repo
	branch := "refs/heads/" + t.Branch()
	tip := r.resolve(ctx, branch)
	commit, err := t.asCommit(ctx, tip, message)
	if err != nil || commit == tip {
		return commit, err
	}
	if _, err := gitcmd.Output(ctx, r.top, "update-ref", branch, commit, tip); err != nil {
		return "", err
	}
	_, err = gitcmd.Output(ctx, t.top(), "read-tree", "--reset", commit)
	return commit, err
}

// asCommit returns a commit after tip that has the tree's files as they are now. It moves no branch.
func (t Tree) asCommit(ctx context.Context, tip, message string) (string, error) {
	switch {
	case tip == "" && !t.present():
		return "", errors.Join(fs.ErrNotExist, ctx.Err())
	case !t.present():
		return tip, nil
	}
	if err := t.repair(ctx); err != nil {
		return "", err
	}
	return t.repo.snapshot(ctx, t.top(), message, cmp.Or(tip, t.repo.resolve(ctx, t.base())))
}

// Files lists the paths that the agent has changed, committed or not, from the project's root.
func (t Tree) Files(ctx context.Context) ([]string, error) {
	files, _, err := t.Changes(ctx)
	return files, err
}

// Changes is [Tree.Files], and also reports whether the tree's branch has all of that work.
func (t Tree) Changes(ctx context.Context) (files []string, committed bool, err error) {
	tip := t.repo.resolve(ctx, "refs/heads/"+t.Branch())
	commit, err := t.asCommit(ctx, tip, "Work of "+t.Agent)
	if err != nil {
		return nil, false, err
	}
	files, err = t.FilesIn(ctx, commit)
	return files, commit == tip, err
}

// FilesIn lists the paths in which one of the tree's commits differs from its start.
func (t Tree) FilesIn(ctx context.Context, commit string) ([]string, error) {
	out, err := gitcmd.Output(ctx, t.repo.top, "diff-tree", "-r", "-z", "--name-only", t.base(), commit)
	files := fields(out)
	for i, file := range files {
		files[i], _ = filepath.Rel(t.repo.prefix, file)
	}
	return files, err
}

func fields(out string) []string { return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }) }

// Remove deletes the work tree and its branch, whatever is in them.
func (t Tree) Remove(ctx context.Context) error {
	lock, err := t.repo.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = os.Remove(t.top() + ".ready")
	if t.present() {
		if err := t.repair(ctx); err != nil {
			return err
		}
	}
	if _, err := gitcmd.Output(ctx, t.repo.top, "worktree", "remove", "--force", "--force", t.top()); err != nil && t.present() {
		return err
	}
	_ = os.Remove(filepath.Dir(t.top()))
	refs := gitcmd.Quiet(ctx, t.repo.top, "update-ref", "--stdin")
	refs.Stdin = strings.NewReader(fmt.Sprintf("delete refs/heads/%s\ndelete %s\n", t.Branch(), t.base()))
	_, err = refs.Text(ctx)
	return err
}
