package checkouts

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

// Repo returns the project's repository.
func (s *Service) Repo(ctx context.Context) (*worktree.Repo, error) {
	repo, err := s.Settings.Repo(ctx)
	if errors.Is(err, worktree.ErrNoGit) {
		err = bus.ErrInvalid.With("%v", err)
	}
	return repo, err
}

// EnsureTrees makes the work trees that an isolated thread lacks.
func (s *Service) EnsureTrees(ctx context.Context, thread *threads.State) error {
	repo, err := s.Repo(ctx)
	if err != nil {
		return err
	}
	if err := s.RecoverMerge(ctx); err != nil {
		return err
	}
	for _, m := range thread.Candidates() {
		if err := treeOf(repo, thread, m.Name).Ensure(ctx); err != nil {
			return err
		}
	}
	return nil
}

// EnterTree makes and sets up the work trees that a member's turn or check has to do with. It returns
// the one that the member works in, or nil if that is the project's folder.
func (s *Service) EnterTree(ctx context.Context, turn agents.Assignment, who threads.Speaker) (own *OpenTree, err error) {
	thread := &turn.Floor.Head.State
	if !thread.Isolated {
		return nil, nil
	}
	repo, err := s.Repo(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.EnsureTrees(ctx, thread); err != nil {
		return nil, err
	}
	for _, of := range checkoutsFor(thread, who) {
		tree, err := s.openTree(ctx, repo, treeOf(repo, thread, of.Name), taskOf(thread))
		if err != nil {
			return nil, err
		}
		if err := tree.setUp(ctx, turn); err != nil {
			return nil, err
		}
		if of.Name == TreeOf(thread, who.Name) {
			own = tree
		}
	}
	return own, nil
}

// Candidates returns the work trees of a thread that hold unmerged work. It changes none of them.
func (s *Service) Candidates(ctx context.Context, thread *threads.State) ([]view.Candidate, error) {
	trees, err := s.treesAtRest(ctx, thread)
	if err != nil {
		return nil, err
	}
	var found []view.Candidate
	for _, tree := range trees {
		work, err := tree.Changes(ctx)
		if err == nil && len(work.Files) == 0 {
			continue
		}
		c := view.Candidate{
			Agent: tree.Agent, Branch: work.Branch, Path: work.Dir, Files: append([]string{}, work.Files...), Uncommitted: !work.OnBranch,
			Best: tree.Agent == thread.Best, BlockedBy: view.Blockers(thread), Passed: checkPassed(thread, tree.Agent),
		}
		if err != nil {
			c.Problem = err.Error()
		}
		found = append(found, c)
	}
	return found, ctx.Err()
}

// treesAtRest returns a thread's work trees, or none while it is open.
func (s *Service) treesAtRest(ctx context.Context, thread *threads.State) ([]worktree.Tree, error) {
	if !thread.Isolated || thread.Status == threads.Open {
		return nil, nil
	}
	repo, err := s.Repo(ctx)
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
// If the thread is closed, it removes the work trees that hold none. One tree's trouble does not stop the others.
func (s *Service) Settle(ctx context.Context, thread *threads.State) error {
	trees, err := s.treesAtRest(ctx, thread)
	for _, tree := range trees {
		err = errors.Join(err, s.settleTree(ctx, tree, thread.Closed()))
	}
	return err
}

func (s *Service) settleTree(ctx context.Context, tree worktree.Tree, remove bool) error {
	return s.whenIdle(ctx, tree, func() error {
		if remove {
			if err := tree.Remove(ctx, nil); !errors.Is(err, worktree.ErrHasWork) {
				return err
			}
		}
		// Another process may have removed the tree meanwhile.
		if err := tree.Commit(ctx, "Work of "+tree.Agent); !errors.Is(err, worktree.ErrNoTree) {
			return err
		}
		return nil
	})
}

// RemoveTree removes a work tree, unless it holds work.
func (s *Service) RemoveTree(ctx context.Context, tree worktree.Tree) error {
	return s.whenIdle(ctx, tree, func() error { return tree.Remove(ctx, nil) })
}

// whenIdle runs act while no turn writes in a work tree.
func (s *Service) whenIdle(ctx context.Context, tree worktree.Tree, act func() error) error {
	// A turn that has been cancelled takes a moment to stop.
	patient, cancel := awake.WithTimeout(ctx, 10*time.Second, context.DeadlineExceeded)
	defer cancel()
	// A tree whose record is damaged can have no turn.
	place, _ := tree.Place(ctx)
	release, err := writelock.Of(s.locks(), place.Dir).Wait(patient, writelock.Holder{Thread: tree.Thread, Agent: "rota"})
	switch {
	case err == nil:
		defer release()
	case patient.Err() != nil:
		return cmp.Or(ctx.Err(), threads.ErrHeld.With("%s is still writing in its work tree", tree.Agent))
	case !paths.IsDiskFull(err):
		return err
	}
	return act()
}

func (s *Service) unmerged(ctx context.Context, thread *threads.State) ([]view.Candidate, *worktree.Repo, error) {
	switch {
	case !thread.Isolated:
		return nil, nil, bus.ErrInvalid.With("thread %s was not isolated, so its agents' changes are in your files already", thread.ID)
	case thread.Status == threads.Open:
		return nil, nil, threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PauseFirst, Thread: thread.ID}, "thread %s is still at work", thread.ID)
	}
	repo, err := s.Repo(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := s.RecoverMerge(ctx); err != nil {
		return nil, nil, err
	}
	// Other trouble shows in the candidate that has it, and must not keep that from being discarded.
	if err := s.Settle(ctx, thread); errors.Is(err, threads.ErrHeld) {
		return nil, nil, err
	}
	candidates, err := s.Candidates(ctx, thread)
	if err == nil && len(candidates) == 0 {
		err = bus.ErrInvalid.With("thread %s has no unmerged work in this repository", thread.ID)
	}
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
