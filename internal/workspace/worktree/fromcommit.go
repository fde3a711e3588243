package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// From returns the tree as one that starts from a commit, and not from the user's files, if it has to be made.
func (t Tree) From(commit string) Tree {
	t.commit = commit
	return t
}

// fillFromCommit is fill for such a tree. Of the user's files it gets only the ignored ones that are asked for.
func (t Tree) fillFromCommit(ctx context.Context, rec *record) error {
	r := t.repo
	top := rec.top()
	if err := makeFolder(*rec); err != nil {
		return err
	}
	if t.suffix == "" {
		if err := r.updateRefs(ctx, "update "+t.baseRef()+" "+t.commit, "update refs/heads/"+rec.Branch+" "+t.commit); err != nil {
			return err
		}
	}
	if err := t.makeRepository(ctx, top, t.commit); err != nil {
		return err
	}
	// The user's sparse patterns would leave out files that the check is meant to see.
	if err := os.RemoveAll(filepath.Join(t.gitDir(), "info", "sparse-checkout")); err != nil {
		return err
	}
	if err := checkOut(ctx, top, t.commit); err != nil {
		return err
	}
	tracked, err := trackedIn(ctx, top)
	if err != nil {
		return err
	}
	t.addSubmodules(ctx, rec, ".", tracked)
	m := newManifest()
	for name, inGit := range tracked {
		e, err := t.begin(filepath.Join(top, name), inGit)
		if err != nil {
			return err
		}
		if e.File.exists() {
			m.Files[name] = e
		}
	}
	ignored, err := r.ignoredToChooseFrom(ctx)
	if err != nil {
		return err
	}
	if rec.Port, err = r.reservePorts(ctx, top, 0); err != nil {
		return err
	}
	return t.finish(ctx, *rec, ignored, m)
}

// checkOut makes the index and the files of the repository at dir those of a commit or a tree.
func checkOut(ctx context.Context, dir, treeish string) error {
	_, err := gitcmd.Output(ctx, dir, "-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false", "read-tree", "--reset", "-u", treeish)
	return err
}

// addSubmodules checks out the submodules under dir that the user has, and adds their files to tracked.
func (t Tree) addSubmodules(ctx context.Context, rec *record, dir string, tracked map[string]trackedFile) {
	for _, name := range slices.Sorted(maps.Keys(tracked)) {
		from := filepath.Join(t.repo.top, name)
		to := filepath.Join(rec.top(), name)
		isWithin := dir == "." || strings.HasPrefix(name, dir+"/")
		if !tracked[name].submodule || !isWithin || !paths.Exists(filepath.Join(from, ".git")) || slices.ContainsFunc(rec.Nested, isPath(name)) {
			continue
		}
		own, err := checkOutSubmodule(ctx, from, to, tracked[name].object)
		if err != nil {
			_ = errors.Join(paths.RemoveAll(to), os.Mkdir(to, 0o777))
			t.repo.options.Warn("the submodule %q stays empty in a work tree, until you fetch its commit %.12s: %v", name, tracked[name].object, err)
			continue
		}
		rec.Nested = append(rec.Nested, path(name))
		for file, inGit := range own {
			inGit.nested = true
			tracked[filepath.Join(name, file)] = inGit
		}
		t.addSubmodules(ctx, rec, name, tracked)
	}
}

func isPath(name string) func(path) bool {
	return func(p path) bool { return string(p) == name }
}

func checkOutSubmodule(ctx context.Context, from, to, commit string) (map[string]trackedFile, error) {
	source := projects.CommonDir(from)
	if err := copyGitData(ctx, source, source, to, filepath.Join(to, ".git")); err != nil {
		return nil, err
	}
	if _, err := gitcmd.Output(ctx, to, "update-ref", "--no-deref", "HEAD", commit); err != nil {
		return nil, err
	}
	if err := checkOut(ctx, to, commit); err != nil {
		return nil, err
	}
	return trackedIn(ctx, to)
}

// ignoredToChooseFrom lists the checkout's ignored paths. It spares reading the checkout if no pattern could choose one.
func (r *Repo) ignoredToChooseFrom(ctx context.Context) ([]string, error) {
	if len(r.options.Copy) == 0 && !paths.Exists(filepath.Join(r.top, includeFile)) && !paths.Exists(filepath.Join(r.root(), includeFile)) {
		return nil, nil
	}
	listing, err := r.list(ctx, r.top)
	if err != nil {
		return nil, err
	}
	return listing.Ignored, nil
}

// CarryOver makes a new tree's files those of a git tree, as work that is staged. notes are further files, by their paths from the top.
func (t Tree) CarryOver(ctx context.Context, treeish string, notes map[string]string) error {
	rec, _, err := t.load(ctx)
	if err != nil {
		return err
	}
	if err := checkOut(ctx, rec.top(), treeish); err != nil {
		return err
	}
	root, err := os.OpenRoot(rec.top())
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range notes {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.WriteFile(name, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return t.Commit(ctx, "Earlier work of "+t.Agent)
}

// A Scratch is a tree with the files of one commit, for the time of one check.
type Scratch struct {
	Tree
	unlock func()
}

// NewScratch makes a tree from a commit, for a plan. Close it afterwards.
func (r *Repo) NewScratch(ctx context.Context, plan, commit string) (*Scratch, error) {
	// A run that is frozen keeps its scratch, so each has a name of its own.
	t := r.Tree(plan, "landing-"+names.NewID(4)).From(commit).trial()
	unlock, err := t.lock(ctx)
	if err != nil {
		return nil, err
	}
	scratch := &Scratch{Tree: t, unlock: unlock}
	rec := t.newRecord(t.newTop())
	if err := t.fillFromCommit(ctx, &rec); err != nil {
		scratch.Close()
		return nil, err
	}
	return scratch, nil
}

// Close deletes the scratch. What it cannot goes with [Repo.RemoveScratches].
func (s *Scratch) Close() {
	_ = s.removeTrial(context.Background())
	s.tidy(s.unlock)
}

// RemoveScratches deletes those of a plan's scratches that no process is using.
func (r *Repo) RemoveScratches(plan string) {
	folders, _ := os.ReadDir(filepath.Join(r.statesDir(), plan))
	for _, folder := range folders {
		name, isScratch := strings.CutSuffix(folder.Name(), trialSuffix)
		t := r.Tree(plan, name).trial()
		lock := flock.New(t.state(""), flock.SetFlag(os.O_RDONLY))
		if isFree, _ := lock.TryLock(); isFree && isScratch {
			(&Scratch{Tree: t, unlock: func() {}}).Close()
		}
		_ = lock.Close()
	}
}
