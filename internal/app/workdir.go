package app

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/pipeline"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/internal/workspace/evidence"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

func (a *App) snapshots() snapshot.Store {
	return snapshot.Store(filepath.Join(string(a.Home), "snapshots", a.Threads.Project().ID))
}

// workdir returns a folder of the project as a thread sees it: its own folder, a work tree, or a copy.
func (a *App) workdir(thread *threads.State, dir string) evidence.Workdir {
	command := thread.Until
	if thread.Projects[0].ID != a.Threads.Project().ID {
		command = a.Config.Check
	}
	threadFiles := paths.From(dir, a.Config.Threads.Dir)
	home := paths.Real("/", string(a.Home))
	// rota writes these files itself while a thread runs.
	isOwn := func(name string) bool {
		full := filepath.Join(dir, name)
		inOwnFolder := path.Dir(name) == projects.Dir && !strings.HasPrefix(path.Base(name), "config.")
		return inOwnFolder || full == home || (filepath.Dir(full) == threadFiles && path.Ext(name) == ".md")
	}
	return evidence.Workdir{
		Store:      a.snapshots(),
		Folder:     snapshot.Folder{Root: dir, Skip: isOwn, Logs: pipeline.Outputs()},
		Protection: checks.Protect(a.Root, command, slices.Concat(thread.Protect, a.Config.Protect)),
		Hidden:     a.hidden(),
	}
}

// dirOf returns the folder of one of this project's checkouts. A work tree need not exist.
func (a *App) dirOf(ctx context.Context, thread *threads.State, of threads.Speaker) (string, error) {
	if of.Name == "" {
		return a.Root, nil
	}
	repo, err := a.repo(ctx)
	if err != nil {
		return "", err
	}
	return repo.Tree(thread.ID, of.Name).Dir(), nil
}

// A look is one checkout of a thread at one moment.
type look struct {
	evidence.Workdir
	of    threads.Speaker
	files *snapshot.Snapshot
	// base is the id of the snapshot that the work began from, or "".
	base string
}

func (a *App) lookAt(ctx context.Context, thread *threads.State, of threads.Speaker) (look, error) {
	dir, err := a.dirOf(ctx, thread, of)
	if err != nil {
		return look{}, err
	}
	l := look{Workdir: a.workdir(thread, dir), of: of, base: thread.Checkout(of).Base}
	l.files, err = l.Take(ctx)
	return l, err
}

func (a *App) lookAtAll(ctx context.Context, thread *threads.State, checkouts []threads.Speaker) ([]look, error) {
	var looks []look
	for _, of := range checkouts {
		l, err := a.lookAt(ctx, thread, of)
		if err != nil {
			return nil, err
		}
		looks = append(looks, l)
	}
	return looks, nil
}

func observationsOf(looks []look) []threads.Observation {
	var seen []threads.Observation
	for _, l := range looks {
		seen = append(seen, threads.Observation{Of: l.of, Snapshot: l.files.ID})
	}
	return seen
}

// setBases makes each look that has no base the start of the thread's work there.
func (a *App) setBases(ctx context.Context, floor *threads.Floor, looks []look) error {
	var bases []threads.Observation
	for i, l := range looks {
		if l.base != "" {
			continue
		}
		base, err := a.keepBase(ctx, &floor.Head.State, l)
		if err != nil {
			return err
		}
		looks[i].base = base
		bases = append(bases, threads.Observation{Of: l.of, Snapshot: base})
	}
	if len(bases) == 0 {
		return nil
	}
	return floor.SetBases(ctx, bases)
}

// keepBase stores the files that the work begins from. A thread in format 1 has had work without a
// snapshot, so there the last commit before it stands in, and that work stays under review.
func (a *App) keepBase(ctx context.Context, thread *threads.State, l look) (string, error) {
	hasWorked := func(m threads.Member) bool {
		sharesFolder := m.Project == l.of.Project && (l.of.Name == "" || l.of.Name == m.Name)
		return sharesFolder && m.Taken > 0 && m.Approval != approval.ReadOnly
	}
	if thread.Reopened > 0 || !slices.ContainsFunc(thread.Members, hasWorked) {
		return l.files.ID, l.Keep(ctx, l.files)
	}
	temp, err := os.MkdirTemp("", "rota-base-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temp)
	var dir string
	repo, err := worktree.Open(ctx, a.Root)
	if err == nil {
		dir, err = repo.Tree(thread.ID, l.of.Name).ExportStart(ctx, paths.Real("/", temp), thread.Created)
	}
	if errors.Is(err, worktree.ErrNoGit) {
		return l.files.ID, l.Keep(ctx, l.files)
	}
	if err != nil {
		return "", err
	}
	exported := a.workdir(thread, dir)
	committed, err := exported.Take(ctx)
	if err != nil {
		return "", err
	}
	return committed.ID, exported.Keep(ctx, committed)
}

// An asIs brings stored threads up to date with the files as they are. It reads each folder once.
type asIs struct {
	app *App
	// ids has a snapshot's id by folder.
	ids map[string]string
}

func (a *App) asIs() asIs { return asIs{app: a, ids: map[string]string{}} }

// apply returns a thread without the evidence that changes since its end have voided. It stores nothing.
func (v asIs) apply(ctx context.Context, head threads.Record) threads.Record {
	thread := &head.State
	if !thread.Gated() || thread.Status == threads.Open {
		return head
	}
	var seen []threads.Observation
	for _, checkout := range thread.Checkouts {
		if checkout.Of.Project != v.app.Threads.Project().ID || !checkout.Known() || checkout.Discarded {
			continue
		}
		dir, err := v.app.dirOf(ctx, thread, checkout.Of)
		if checkout.Merged {
			dir = v.app.Root
		}
		// A work tree in which nothing was changed is removed when its thread closes.
		if err == nil && checkout.Snapshot == checkout.Base && !paths.Exists(dir) {
			continue
		}
		seen = append(seen, threads.Observation{Of: checkout.Of, Snapshot: v.idOf(ctx, thread, dir)})
	}
	head.State = thread.Observed(seen...)
	return head
}

// idOf gives a folder that cannot be read an id that matches no snapshot.
func (v asIs) idOf(ctx context.Context, thread *threads.State, dir string) string {
	if v.ids[dir] != "" {
		return v.ids[dir]
	}
	v.ids[dir] = "unreadable"
	if !paths.IsDir(dir) {
		return v.ids[dir]
	}
	if files, err := v.app.workdir(thread, dir).Take(ctx); err == nil {
		v.ids[dir] = files.ID
	}
	return v.ids[dir]
}

// Confirm is the last look at a run's files. If they have changed since the thread was resolved on its evidence, it records that.
func (a *App) Confirm(ctx context.Context, head threads.Record, as string) (threads.Record, error) {
	now := a.asIs().apply(ctx, head)
	wasMet := head.State.Status == threads.Resolved && head.State.Shortcoming() == nil
	isMet := now.State.Shortcoming() == nil
	if !wasMet || isMet {
		return head, nil
	}
	return a.Threads.Void(ctx, head.State.ID, as, "")
}
