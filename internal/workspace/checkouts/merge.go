package checkouts

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

// ErrNotFit is a merge that is refused because the evidence speaks against it.
var ErrNotFit = &bus.Error{Code: "not_fit", Message: "the work is not fit to merge"}

// ErrConflict is a merge that is refused because the user has changed the same files.
var ErrConflict = &bus.Error{Code: "merge_conflict", Message: "the work conflicts with your files"}

// MergeOptions says whose work to merge.
type MergeOptions struct {
	// Agent may be empty if the evidence leaves one choice.
	Agent string
	// Force merges in spite of a block, and without running the check.
	Force bool
	// MarkConflicts merges in spite of conflicts, and leaves both versions in the user's files.
	MarkConflicts bool
}

// chooseCandidate takes the one that is named, or else the judge's choice or the only one, if no check speaks against it.
func chooseCandidate(thread *threads.State, candidates []view.Candidate, opts MergeOptions) ([]view.Candidate, error) {
	if opts.Agent != "" {
		return named(candidates, opts.Agent)
	}
	fit := slices.DeleteFunc(slices.Clone(candidates), func(c view.Candidate) bool {
		fails := len(thread.Checks) > 0 && (c.Passed == nil || !*c.Passed)
		return fails || (thread.Best != "" && !c.Best)
	})
	if len(fit) == 1 {
		return fit, nil
	}
	if opts.Force && len(thread.Candidates()) == 1 {
		return candidates, nil
	}
	choose := bus.Advice{Kind: nextstep.NameWork, Thread: thread.ID, Name: candidates[0].Agent, Detail: view.Candidates(candidates)}
	return nil, bus.ErrInvalid.Advising(choose, "say whose work to merge")
}

// Merge applies one agent's work to the user's files, as a step that undo takes back, and removes its work tree.
func (s *Service) Merge(ctx context.Context, head threads.Record, opts MergeOptions) (merged view.Candidate, left []view.Candidate, err error) {
	thread := new(s.newRefresher().apply(ctx, head).State)
	candidates, repo, err := s.unmerged(ctx, thread)
	if err != nil {
		return merged, nil, err
	}
	if blockers := view.Blockers(thread); blockers != "" && !opts.Force {
		return merged, nil, ErrNotFit.Advising(bus.Advice{Kind: nextstep.ResumeOrForce, Thread: thread.ID}, "a block by %s stands, so nothing was merged", blockers)
	}
	chosen, err := chooseCandidate(thread, candidates, opts)
	if err != nil {
		return merged, nil, err
	}
	merged = chosen[0]
	if err := s.checkClaims(ctx, thread, merged); err != nil {
		return merged, nil, err
	}
	tree := repo.Tree(thread.ID, merged.Agent)
	plan, err := tree.PlanMerge(ctx)
	if err != nil {
		return merged, nil, err
	}
	if err := s.vet(ctx, thread, repo, plan, opts); err != nil {
		return merged, nil, err
	}
	label := checkpoint.Label{Session: "merge-" + names.NewID(8), Thread: thread.ID, Agent: merged.Agent}
	if err := s.asStep(ctx, label, plan); err != nil {
		return merged, nil, err
	}
	merged.Files = plan.Files()
	for _, c := range plan.Conflicts {
		merged.Conflicts = append(merged.Conflicts, view.Conflict{Path: c.Path, Marked: c.Marked, Beside: c.Beside})
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := s.Threads.Dispose(ctx, thread.ID, names.User, merged.Agent, true); err != nil {
		return merged, nil, fmt.Errorf("the work is in your files, but the thread does not know that yet, so merge it again: %w", err)
	}
	plan.TellOfMovedHeads(ctx)
	merged.Notice = s.tellOfSettings(merged.Files)
	if err := tree.Remove(ctx, plan); err != nil {
		s.Settings.Warnf("the work is merged, but its work tree is still in %s: %v", merged.Path, err)
	}
	return merged, slices.DeleteFunc(candidates, func(c view.Candidate) bool { return c.Agent == merged.Agent }), nil
}

// tellOfSettings warns of merged files that a command may have written without a person's approval. It returns the same for the console.
func (s *Service) tellOfSettings(files []string) (notice string) {
	var warnings []string
	for _, file := range files {
		if slices.ContainsFunc(settings.GuardedPaths(), func(path string) bool { return paths.Within(file, path) }) {
			warning := fmt.Sprintf("the work changes %q, which can make programs run with your rights: look at it before you go on", file)
			s.Settings.Warn(warning)
			warnings = append(warnings, warning)
		}
	}
	if len(warnings) == 0 {
		return ""
	}
	return "Merged, but " + strings.Join(warnings, "; ") + "."
}

// vet refuses a merge that has conflicts or unreviewed files, or whose result fails the check.
func (s *Service) vet(ctx context.Context, thread *threads.State, repo *worktree.Repo, plan *worktree.Merge, opts MergeOptions) error {
	if missing := plan.MissingSubmodule(); missing != "" {
		return ErrConflict.With("the work has files in the submodule %q, which you have not checked out, so nothing was merged: "+
			"get it with `git submodule update --init`, or `git submodule add` if it is new, and merge again", missing)
	}
	isReviewed := slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Votes })
	if unseen := outside(plan.Files()); isReviewed && len(unseen) > 0 && !opts.Force {
		return ErrNotFit.Advising(bus.Advice{Kind: nextstep.MendOrForce}, "no reviewer was shown the changes outside the project's folder, so nothing was merged: %.500q", unseen)
	}
	if len(plan.Conflicts) > 0 && !opts.MarkConflicts {
		var files []string
		for _, c := range plan.Conflicts[:min(len(plan.Conflicts), mostNamedFiles)] {
			files = append(files, c.Path)
		}
		mark := bus.Advice{Kind: nextstep.MarkConflicts, Thread: thread.ID, Name: plan.Tree().Agent}
		return ErrConflict.Advising(mark, "the work conflicts with your files, which are left as they are: %q", files)
	}
	// No check can pass on conflict markers.
	if len(plan.Conflicts) > 0 || opts.Force || s.TrustedCheck(thread) == "" {
		return nil
	}
	return s.checkMerged(ctx, thread, repo, plan)
}

// outside returns the files that are not in the project's folder, which no snapshot covers.
func outside(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), filepath.IsLocal)
}

func (s *Service) checkClaims(ctx context.Context, thread *threads.State, work view.Candidate) error {
	claimed, err := s.Claims(s.Settings.Root, thread.ID).List(ctx)
	if err != nil {
		return err
	}
	for _, file := range work.Files {
		if c := claimed.Against(work.Agent, file); c != nil && c.Holder != names.User {
			return claimed.Permit(work.Agent, file)
		}
	}
	return nil
}

// tryMerge runs the thread's check in a work tree that has the user's files with the merge's changes.
func (s *Service) tryMerge(ctx context.Context, thread *threads.State, repo *worktree.Repo, plan *worktree.Merge) (none threads.CheckResult, _ error) {
	trial, err := plan.NewTrial(ctx)
	if err != nil {
		return none, fmt.Errorf("nothing was merged, since there is no place to check the result: %w", err)
	}
	defer trial.Close()
	tree, err := s.openTree(ctx, repo, trial.Tree, taskOf(thread))
	if err != nil {
		return none, err
	}
	l := look{Workdir: s.Workdir(thread, tree.Place.Dir)}
	own, err := l.Take(ctx)
	if err != nil {
		return none, err
	}
	l.base = own.ID
	if err := errors.Join(l.Keep(ctx, own), trial.Apply()); err != nil {
		return none, err
	}
	if s.Settings.Config.WorkTree.Setup == "" {
		err = trial.CopyDependencies(ctx)
	} else {
		err = tree.runSetUp(ctx)
	}
	if err != nil {
		return none, ErrNotFit.Advising(bus.Advice{Kind: nextstep.MendOrForce}, "the result cannot be checked: %v\nNothing was merged", err)
	}
	if l.files, err = l.Take(ctx); err != nil {
		return none, err
	}
	return s.runCheck(ctx, thread, l, tree.command(s.TrustedCheck(thread), nil))
}

// checkMerged refuses a merge whose result fails the check.
func (s *Service) checkMerged(ctx context.Context, thread *threads.State, repo *worktree.Repo, plan *worktree.Merge) error {
	result, err := s.tryMerge(ctx, thread, repo, plan)
	if err != nil {
		return err
	}
	mend := bus.Advice{Kind: nextstep.MendOrForce}
	if result.ExitCode != 0 {
		return ErrNotFit.Advising(mend, "the check fails on your files with this work merged:\n%s\nNothing was merged", view.LastLines(result.Output))
	}
	if !result.NeedsChangedTests() {
		return nil
	}
	tree := threads.Speaker{Project: s.Threads.Project().ID, Name: plan.Tree().Agent}
	if !thread.TestsAccepted(threads.Check{Of: tree, NeedsTests: result.Earlier.Changed}) {
		return ErrNotFit.Advising(mend, "the check passes only with the changes to %.500q, which nobody has accepted.\nNothing was merged", result.Earlier.Changed)
	}
	return nil
}

// asStep runs a merge under the lock on the checkout, and between two checkpoints.
func (s *Service) asStep(ctx context.Context, label checkpoint.Label, plan *worktree.Merge) error {
	release, other, err := writelock.Of(s.locks(), s.Settings.Root).Try(writelock.Holder{Thread: label.Thread, Agent: "a merge"})
	if err != nil {
		return err
	} else if release == nil {
		return threads.ErrHeld.With("%s in %s may be writing in this checkout: merge when that turn is over", other.Agent, other.Thread)
	}
	defer release()
	if err := s.recoverMergeLocked(ctx); err != nil {
		return err
	}
	end, uncovered, err := s.Checkpoints(s.Settings.Root).beginExact(ctx, label, "the merge of "+label.Agent+"'s work", plan.Targets())
	if err != nil {
		return err
	}
	defer end()
	if err := plan.KeepReplaced(ctx, uncovered); err != nil {
		return err
	}
	return plan.Apply()
}

// Discard deletes the unmerged work of one agent, or of all, and returns it.
func (s *Service) Discard(ctx context.Context, thread *threads.State, agent string) ([]view.Candidate, error) {
	candidates, repo, err := s.unmerged(ctx, thread)
	if err == nil && agent != "" {
		candidates, err = named(candidates, agent)
	}
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, c := range candidates {
		tree := repo.Tree(thread.ID, c.Agent)
		if err := s.whenIdle(ctx, tree, func() error { return tree.Discard(ctx) }); err != nil {
			failures = append(failures, fmt.Errorf("the work tree of %s: %w", c.Agent, err))
			continue
		}
		// The files are gone either way, so trouble is only a warning.
		if _, err := s.Threads.Dispose(ctx, thread.ID, names.User, c.Agent, false); err != nil && ctx.Err() == nil {
			s.Settings.Warnf("the thread does not know that the work tree is gone: %v", err)
		}
	}
	return candidates, errors.Join(failures...)
}

// RecoverMerge takes back a merge into the project's folder that was cut short.
func (s *Service) RecoverMerge(ctx context.Context) error {
	if !worktree.MergeLeftFiles(s.Settings.Root) {
		return nil
	}
	release, _, err := writelock.Of(s.locks(), s.Settings.Root).Try(writelock.Holder{Agent: "rota"})
	if release == nil {
		// Whoever has the lock is that merge, or has taken it back.
		return err
	}
	defer release()
	return s.recoverMergeLocked(ctx)
}

func (s *Service) recoverMergeLocked(ctx context.Context) error {
	if !worktree.MergeLeftFiles(s.Settings.Root) {
		return nil
	}
	repo, err := s.Repo(ctx)
	if err != nil {
		return err
	}
	return repo.RecoverMerge()
}
