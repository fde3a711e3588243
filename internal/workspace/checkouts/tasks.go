package checkouts

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/workspace/evidence"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

// treeOf names a member's work tree in a thread.
func treeOf(repo *worktree.Repo, thread *threads.State, agent string) worktree.Tree {
	tree := repo.Tree(thread.ID, agent)
	if thread.Task != nil {
		return tree.From(thread.Task.Commit)
	}
	return tree
}

// taskOf is the id of a thread's task, or else its own.
func taskOf(thread *threads.State) string {
	if thread.Task != nil {
		return thread.Task.ID
	}
	return thread.ID
}

func (s *Service) taskTree(ctx context.Context, thread *threads.State) (*worktree.Repo, worktree.Tree, error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return nil, worktree.Tree{}, err
	}
	return repo, treeOf(repo, thread, thread.Candidates()[0].Name), nil
}

// LockTask waits until no turn writes in the work tree of a task's thread, which need not exist yet.
func (s *Service) LockTask(ctx context.Context, thread *threads.State) (release func(), err error) {
	_, tree, err := s.taskTree(ctx, thread)
	if err != nil {
		return nil, err
	}
	place, err := tree.Place(ctx)
	if err != nil {
		return nil, err
	}
	return writelock.Of(s.locks(), place.Dir).Wait(ctx, writelock.Holder{Thread: thread.ID, Agent: "rota"})
}

// PrepareTask makes and sets up the work tree of a task's thread that is about to be created. It returns the tree,
// and the snapshot that the work begins from. The caller holds [Service.LockTask].
func (s *Service) PrepareTask(ctx context.Context, thread *threads.State) (worktree.Tree, string, error) {
	repo, tree, err := s.taskTree(ctx, thread)
	if err != nil {
		return tree, "", err
	}
	// No agent has worked in what a run that was killed here has left, and that may be from an older commit.
	if tree.Exists() {
		err = tree.Discard(ctx)
	}
	if err == nil {
		err = tree.Ensure(ctx)
	}
	if err != nil {
		return tree, "", err
	}
	open, err := s.openTree(ctx, repo, tree, thread.Task.ID)
	if err == nil && s.Settings.Config.WorkTree.Setup != "" {
		err = tree.SetUp(ctx, func() error { return open.runSetUp(ctx) })
	}
	if err != nil {
		return tree, "", errors.Join(err, tree.Discard(context.WithoutCancel(ctx)))
	}
	workdir := s.Workdir(thread, open.Place.Dir)
	files, err := workdir.Take(ctx)
	if err != nil {
		return tree, "", err
	}
	return tree, files.ID, workdir.Keep(ctx, files)
}

// FreezeOptions say what is no part of a task's work. Paths are from the project's folder.
type FreezeOptions struct {
	// IsSource reports whether a file is one that the plan was read from.
	IsSource func(name string) bool
	// Edited has the files that turns have changed.
	Edited []string
}

// FrozenTask is a task's work as one commit.
type FrozenTask struct {
	worktree.Frozen
	// Secrets are those in the ignored files that the tree was given.
	Secrets []string
	// added has the new ones among its files.
	added []string
	// Verified is set if the commit was made from the files on which the thread was resolved.
	Verified bool
}

// FreezeTask commits the work of a task's thread. Only what the thread's diff shows is in the commit.
// If the thread has no work tree, there is no work.
func (s *Service) FreezeTask(ctx context.Context, thread *threads.State, opts FreezeOptions) (task FrozenTask, _ error) {
	repo, tree, err := s.taskTree(ctx, thread)
	if err != nil || !tree.Exists() {
		return task, err
	}
	// A folder that has been deleted comes back from the tree's branch.
	if err := tree.Ensure(ctx); err != nil {
		return task, err
	}
	of := thread.Candidates()[0].Speaker
	l, err := s.lookAt(ctx, thread, of)
	if err != nil {
		return task, err
	}
	diff, err := l.Diff(l.base, l.files)
	if err != nil {
		return task, err
	}
	sorter := &taskSorter{Diff: diff, FreezeOptions: opts}
	if task.Frozen, err = tree.Freeze(ctx, sorter); err != nil {
		return task, err
	}
	task.added = sorter.added
	task.Secrets = s.copiedSecrets(ctx, repo, tree, thread.Task.Commit)
	if err := s.checkNoSecrets(ctx, task); err != nil {
		return task, err
	}
	after, err := l.Take(ctx)
	if err != nil {
		return task, err
	}
	task.Verified = after.ID == l.files.ID && after.ID == thread.Checkout(of).Snapshot
	isReviewed := slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Votes })
	if unseen := outside(task.Files); isReviewed && len(unseen) > 0 {
		return task, &worktree.UnfitError{File: unseen[0], Why: "which is outside the project's folder, so no reviewer has seen it"}
	}
	return task, nil
}

// A taskSorter lets into a task's commit only what its reviewer's diff shows.
type taskSorter struct {
	*evidence.Diff
	FreezeOptions
	// added gathers the new files that are included.
	added []string
}

func (s *taskSorter) Fate(file worktree.Changed) worktree.Fate {
	name := file.Name
	changed := s.HasChanged(name)
	switch {
	case !filepath.IsLocal(name):
		return worktree.Include
	case !changed, file.New && file.Generated && !slices.Contains(s.Edited, name):
		return worktree.Drop
	case s.IsSource(name) && onlyTicks(s.Contents(name)):
		return worktree.Drop
	case s.IsSource(name):
		return worktree.SetAside
	case file.New:
		s.added = append(s.added, name)
	}
	return worktree.Include
}

// noteGenerated remembers the files that a check has made in a task's tree, since they are no part of the work.
func (s *Service) noteGenerated(ctx context.Context, thread *threads.State, before, after *snapshot.Snapshot) error {
	var made []string
	for name := range after.Files {
		if _, existed := before.Files[name]; !existed {
			made = append(made, name)
		}
	}
	if len(made) == 0 {
		return nil
	}
	_, tree, err := s.taskTree(ctx, thread)
	if err != nil {
		return err
	}
	return tree.NoteGenerated(ctx, made)
}

func onlyTicks(before, after []byte) bool {
	box := regexp.MustCompile(`\[[ xX-]\]`)
	return box.ReplaceAllString(string(before), "[]") == box.ReplaceAllString(string(after), "[]")
}

// RetireTask removes the work tree of a task's thread, whose work has landed as commit or, if that is "", was
// carried over to a later thread. The tree stays if it has changed since.
func (s *Service) RetireTask(ctx context.Context, thread *threads.State, commit string) error {
	_, tree, err := s.taskTree(ctx, thread)
	if err != nil || !tree.Exists() {
		return err
	}
	// The thread is told first, so that it never takes the missing folder for lost work.
	if commit != "" {
		_, err = s.Threads.Landed(ctx, thread.ID, names.User, tree.Agent, commit)
	} else {
		_, err = s.Threads.Dispose(ctx, thread.ID, names.User, tree.Agent, false)
	}
	if err != nil {
		return err
	}
	return s.whenIdle(ctx, tree, func() error { return tree.RemoveFrozen(ctx) })
}

// CheckCommit runs a check in a fresh tree with exactly a commit's files, after the set-up. task is its ROTA_TASK.
func (s *Service) CheckCommit(ctx context.Context, plan, task, commit, script string) (passed bool, output string, err error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return false, "", err
	}
	scratch, err := repo.NewScratch(ctx, plan, commit)
	if err != nil {
		return false, "", err
	}
	defer scratch.Close()
	tree, err := s.openTree(ctx, repo, scratch.Tree, task)
	if err != nil {
		return false, "", err
	}
	if s.Settings.Config.WorkTree.Setup != "" {
		// A candidate can break the set-up as it can the check.
		if failure := tree.runSetUp(ctx); failure != nil {
			return false, failure.Error(), ctx.Err()
		}
	}
	result, err := tree.command(script, nil).Run(ctx)
	return err == nil && result.ExitCode == 0, s.checkOutput(result.Output), err
}
