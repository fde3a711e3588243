package checkouts

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/ignore"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

func (s *Service) repo(ctx context.Context) (*worktree.Repo, error) {
	repo, err := worktree.Open(ctx, s.Settings.Root)
	if errors.Is(err, worktree.ErrNoGit) {
		err = bus.ErrInvalid.With("%v", err)
	}
	return repo, err
}

// EnsureTrees makes the work trees that an isolated thread lacks.
func (s *Service) EnsureTrees(ctx context.Context, thread *threads.State) (*worktree.Repo, error) {
	repo, err := s.repo(ctx)
	if err != nil {
		return nil, err
	}
	var members []string
	for _, m := range thread.Candidates() {
		members = append(members, m.Name)
	}
	return repo, repo.Ensure(ctx, thread.ID, members...)
}

// Candidates returns the work trees of a thread that hold unmerged work. It changes none of them.
func (s *Service) Candidates(ctx context.Context, thread *threads.State) ([]view.Candidate, error) {
	trees, err := s.treesAtRest(ctx, thread)
	if err != nil {
		return nil, err
	}
	var found []view.Candidate
	for _, tree := range trees {
		files, committed, err := tree.Changes(ctx)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
		if len(files) == 0 {
			continue
		}
		found = append(found, view.Candidate{
			Agent: tree.Agent, Branch: tree.Branch(), Path: tree.Dir(), Files: files, Uncommitted: !committed,
			Best: tree.Agent == thread.Best, BlockedBy: view.Blockers(thread), Passed: checkPassed(thread, tree.Agent),
		})
	}
	return found, nil
}

// treesAtRest returns a thread's work trees, or none while it is open.
func (s *Service) treesAtRest(ctx context.Context, thread *threads.State) ([]worktree.Tree, error) {
	if !thread.Isolated || thread.Status == threads.Open {
		return nil, nil
	}
	repo, err := s.repo(ctx)
	if err != nil {
		return nil, err
	}
	return repo.Trees(ctx, thread.ID)
}

// checkPassed is nil if no check has judged an agent's work as it is now.
func checkPassed(thread *threads.State, agent string) *bool {
	for _, check := range thread.Checks {
		// A pass says nothing of the work that came after it.
		counts := check.Current || !check.Passed
		if check.Of.Name == agent && check.Runs > 0 && counts {
			return new(check.Passed && thread.TestsAccepted(check))
		}
	}
	return nil
}

// Settle waits for the last turns of a thread to stop, and puts their work on the work trees' branches.
// If the thread is closed, it removes the work trees that hold none.
func (s *Service) Settle(ctx context.Context, thread *threads.State) error {
	trees, err := s.treesAtRest(ctx, thread)
	if err != nil {
		return err
	}
	for _, tree := range trees {
		// Another process may have removed the tree meanwhile.
		if _, err := s.SettleTree(ctx, tree, thread.Closed()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// SettleTree commits a work tree, and returns the files that it has changed. If there are none, and remove is set, it removes the tree.
func (s *Service) SettleTree(ctx context.Context, tree worktree.Tree, remove bool) ([]string, error) {
	// A turn that has been cancelled takes a moment to stop.
	patient, cancel := context.WithTimeoutCause(ctx, 10*time.Second, threads.ErrHeld.With("%s is still writing in its work tree", tree.Agent))
	defer cancel()
	release, err := writelock.Of(s.locks(), tree.Dir()).Wait(patient, writelock.Holder{Thread: tree.Thread, Agent: "rota"})
	if err != nil {
		return nil, err
	}
	defer release()
	commit, err := tree.Commit(ctx, "Work of "+tree.Agent)
	if err != nil {
		return nil, err
	}
	files, err := tree.FilesIn(ctx, commit)
	if err != nil || len(files) > 0 || !remove {
		return files, err
	}
	if dir, err := tree.Elsewhere(ctx); dir != "" || err != nil {
		return nil, err
	}
	return nil, s.retire(ctx, tree)
}

// retire removes a work tree, after setting aside the files that its branch lacks.
func (s *Service) retire(ctx context.Context, tree worktree.Tree) error {
	rules, err := ignore.New(ignore.Options{Root: s.Settings.Root})
	if err != nil {
		return err
	}
	dir, err := tree.SetAside(ctx, func(file string) bool {
		rule, _ := rules.Match(file, false, ignore.Secrets, ignore.GitData, ignore.Git, ignore.Project, ignore.User)
		return rule != nil
	})
	if dir != "" {
		s.Settings.Warnf("git ignores some files in the work tree of %s, so no merge brings them: they are kept in %s", tree.Agent, dir)
	}
	if err != nil {
		return err
	}
	return tree.Remove(ctx)
}

func (s *Service) unmerged(ctx context.Context, thread *threads.State) ([]view.Candidate, *worktree.Repo, error) {
	switch {
	case !thread.Isolated:
		return nil, nil, bus.ErrInvalid.With("thread %s was not isolated, so its agents' changes are in your files already", thread.ID)
	case thread.Status == threads.Open:
		return nil, nil, threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PauseFirst, Thread: thread.ID}, "thread %s is still at work", thread.ID)
	}
	if err := s.Settle(ctx, thread); err != nil {
		return nil, nil, err
	}
	candidates, err := s.Candidates(ctx, thread)
	if err == nil && len(candidates) == 0 {
		err = bus.ErrInvalid.With("thread %s has no unmerged work in this checkout", thread.ID)
	}
	if err != nil {
		return nil, nil, err
	}
	repo, err := s.repo(ctx)
	return candidates, repo, err
}

func named(candidates []view.Candidate, agent string) ([]view.Candidate, error) {
	var all []string
	for _, c := range candidates {
		all = append(all, c.Agent)
		if strings.EqualFold(c.Agent, agent) {
			return []view.Candidate{c}, nil
		}
	}
	return nil, bus.ErrInvalid.With("%.40q has no unmerged work in this thread; %s", agent, names.Hint(agent, all))
}
