package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/ignore"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

func (a *App) repo(ctx context.Context) (*worktree.Repo, error) {
	repo, err := worktree.Open(ctx, a.Root)
	if errors.Is(err, worktree.ErrNoGit) {
		err = usageError{err}
	}
	return repo, err
}

// ensureTrees makes the work trees that an isolated thread lacks.
func (a *App) ensureTrees(ctx context.Context, thread *threads.State) (*worktree.Repo, error) {
	repo, err := a.repo(ctx)
	if err != nil {
		return nil, err
	}
	var members []string
	for _, m := range thread.Candidates() {
		members = append(members, m.Name)
	}
	return repo, repo.Ensure(ctx, thread.ID, members...)
}

// Candidates returns the work trees of a thread that hold unmerged work. Once the thread is
// closed, it removes those that hold none.
func (a *App) Candidates(ctx context.Context, thread *threads.State) ([]view.Candidate, error) {
	if !thread.Isolated {
		return nil, nil
	}
	repo, err := a.repo(ctx)
	if err != nil {
		return nil, err
	}
	trees, err := repo.Trees(ctx, thread.ID)
	var found []view.Candidate
	for i := 0; i < len(trees) && err == nil && thread.Status != threads.Open; i++ {
		c := view.Candidate{Agent: trees[i].Agent, Branch: trees[i].Branch(), Path: trees[i].Dir(), Best: trees[i].Agent == thread.Best}
		c.BlockedBy = view.Blockers(thread)
		// A pass says nothing of the work that came after it.
		if k := slices.IndexFunc(thread.Checks, func(k threads.Check) bool { return k.Of.Name == c.Agent && k.Runs > 0 && (k.Current || !k.Passed) }); k >= 0 {
			c.Passed = new(thread.Checks[k].Passed && thread.TestsAccepted(thread.Checks[k]))
		}
		if c.Files, err = a.sweep(ctx, trees[i], thread.Closed()); len(c.Files) > 0 {
			found = append(found, c)
		}
	}
	return found, err
}

// sweep returns the files that a work tree has changed. If there are none, it may remove it.
func (a *App) sweep(ctx context.Context, tree worktree.Tree, remove bool) ([]string, error) {
	// A turn that has been cancelled takes a moment to stop.
	patient, cancel := context.WithTimeoutCause(ctx, 10*time.Second, threads.ErrHeld.With("%s is still writing in its work tree", tree.Agent))
	defer cancel()
	release, err := writelock.Of(a.locks(), tree.Dir()).Wait(patient, writelock.Holder{Thread: tree.Thread, Agent: "rota"})
	if err != nil {
		return nil, err
	}
	defer release()
	files, err := tree.Files(ctx)
	if err != nil || len(files) > 0 || !remove {
		return files, err
	}
	if dir, err := tree.Elsewhere(ctx); dir != "" || err != nil {
		return nil, err
	}
	return nil, a.retire(ctx, tree)
}

// retire removes a work tree whose branch is no longer needed, and keeps what that does not hold.
func (a *App) retire(ctx context.Context, tree worktree.Tree) error {
	rules, err := ignore.New(ignore.Options{Root: a.Root})
	if err != nil {
		return err
	}
	dir, err := tree.SetAside(ctx, func(file string) bool {
		rule, _ := rules.Match(file, false, ignore.Secrets, ignore.GitData, ignore.Git, ignore.Project, ignore.User)
		return rule != nil
	})
	if dir != "" {
		a.Warn(fmt.Sprintf("git ignores some files in the work tree of %s, so no merge brings them: they are kept in %s", tree.Agent, dir))
	}
	if err != nil {
		return err
	}
	return tree.Remove(ctx)
}

func (a *App) unmerged(ctx context.Context, thread *threads.State) ([]view.Candidate, *worktree.Repo, error) {
	switch {
	case !thread.Isolated:
		return nil, nil, Usagef("thread %s was not run with --isolate, so its agents' changes are in your files already", thread.ID)
	case thread.Status == threads.Open:
		return nil, nil, threads.ErrHeld.With("thread %s is still at work: let it finish, or `rota thread pause %[1]s`", thread.ID)
	}
	candidates, err := a.Candidates(ctx, thread)
	if err == nil && len(candidates) == 0 {
		err = Usagef("thread %s has no unmerged work in this checkout", thread.ID)
	}
	if err != nil {
		return nil, nil, err
	}
	repo, err := a.repo(ctx)
	return candidates, repo, err
}

func named(candidates []view.Candidate, agent string) ([]view.Candidate, error) {
	var all []string
	for _, c := range candidates {
		if all = append(all, c.Agent); strings.EqualFold(c.Agent, agent) {
			return []view.Candidate{c}, nil
		}
	}
	return nil, Usagef("%.40q has no unmerged work in this thread; %s", agent, names.Hint(agent, all))
}
