package worktree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

type fixture struct {
	*testing.T
	top  string
	repo *Repo
}

func (f *fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

const commit = "git -c user.name=t -c user.email=t@example.invalid commit -qm c"

// start runs setup in a new repository, and makes a work tree for the project in its folder sub.
func start(t *testing.T, sub, setup string) (*fixture, Tree) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	top, _ := filepath.EvalSymlinks(t.TempDir())
	f := &fixture{T: t, top: top + "/repo"}
	f.sh(top, "git init -q repo; cd repo; "+setup)
	return f, f.open(sub)
}

func (f *fixture) open(sub string) Tree {
	var err error
	f.repo, err = Open(f.Context(), filepath.Join(f.top, sub))
	f.check(err)
	f.check(f.repo.Ensure(f.Context(), "thread", "a.lock"))
	return f.repo.Tree("thread", "a.lock")
}

const state = "git status --porcelain; git stash list; git rev-parse HEAD; git diff; git diff --cached"

func TestWorkMergesOnTopOfTheUsersLaterChanges(t *testing.T) {
	f, tree := start(t, "app", "mkdir app; seq 9 >app/n; echo old >app/gone; git add -A; "+commit+"; echo staged >app/s; git add app/s; echo new >app/untracked")
	if got := f.sh(tree.Dir(), "cat s untracked"); got != "staged\nnew\n" {
		t.Errorf("the work tree starts with %q", got)
	}
	f.sh(tree.Dir(), "sed -i.bak s/9/nine/ n; rm gone n.bak; echo more >>untracked; "+commit+" n")
	f.sh(f.top, "sed -i.bak s/1/one/ app/n; rm app/n.bak; "+commit+" app/n")
	if files, err := tree.Files(t.Context()); err != nil || !slices.Equal(files, []string{"gone", "n", "untracked"}) {
		t.Errorf("it has changed %q (%v)", files, err)
	}
	var vetted []string
	f.check(tree.Merge(t.Context(), func(files []File) error {
		for _, file := range files {
			vetted = append(vetted, fmt.Sprintf("%s %t %.3s", file.Path, file.Removed, file.Content))
		}
		return nil
	}))
	if want := []string{"gone true ", "n false one", "untracked false new"}; !slices.Equal(vetted, want) {
		t.Errorf("the merge was announced as %q", vetted)
	}
	f.check(tree.Remove(t.Context()))
	const want = "one\nnine\nnew\nmore\n D app/gone\n M app/n\nA  app/s\n?? app/untracked\n1\n1\n"
	if got := f.sh(f.top, "sed -n '1p;9p' app/n; cat app/untracked; git status --porcelain; git for-each-ref | grep -c .; git worktree list | grep -c ."); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAConflictChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ agent, user string }{
		"one line":          {"echo theirs >n; echo x >other", "echo ours >n"},
		"an ignored file":   {"rm .gitignore; echo theirs >local", "echo ours >local"},
		"an ignored folder": {"rm .gitignore; echo theirs >local", "mkdir local; echo ours >local/f"},
		"a repository":      {"git init -q lib; cd lib; echo x >f; git add f; " + commit, "echo ours >n"},
	} {
		t.Run(name, func(t *testing.T) {
			f, tree := start(t, ".", "echo base >n; echo local >.gitignore; git add -A; "+commit)
			f.sh(tree.Dir(), c.agent)
			before := f.sh(f.top, c.user+"; "+state)
			if err := tree.Merge(t.Context(), nil); !errors.Is(err, ErrConflict) {
				t.Errorf("the merge gave %v", err)
			}
			if after := f.sh(f.top, "grep -rq ours n local* 2>/dev/null || grep -q ours n; "+state); after != before {
				t.Errorf("the user's tree went from %q to %q", before, after)
			}
		})
	}
}

func TestWorkSurvivesAMoveAndTheLossOfItsFolder(t *testing.T) {
	f, tree := start(t, ".", "echo draft >n")
	f.sh(tree.Dir(), "echo work >n")
	f.check(os.Rename(f.top, f.top+"-moved"))
	f.top += "-moved"
	tree = f.open(".")
	_, err := tree.Commit(t.Context(), "work")
	f.check(errors.Join(err, os.RemoveAll(tree.Dir())))
	if got := f.sh(f.open(".").Dir(), "cat n"); got != "work\n" {
		t.Errorf("the new folder has %q", got)
	}
}
