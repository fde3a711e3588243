package checkouts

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

// Snapshots holds the files that threads began from.
func (s *Service) Snapshots() snapshot.Store {
	return snapshot.Store(filepath.Join(string(s.Settings.Home), "snapshots", s.Threads.Project().ID))
}

// Workdir returns a folder of the project as a thread sees it: its own folder, a work tree, or a copy.
func (s *Service) Workdir(thread *threads.State, dir string) evidence.Workdir {
	command := thread.Until
	if thread.Projects[0].ID != s.Threads.Project().ID {
		command = s.Settings.Config.Check
	}
	threadFiles := paths.From(dir, s.Settings.Config.Threads.Dir)
	home := paths.Real("/", string(s.Settings.Home))
	// rota writes these files itself while a thread runs.
	isOwn := func(name string) bool {
		full := filepath.Join(dir, name)
		inOwnFolder := path.Dir(name) == projects.Dir && !strings.HasPrefix(path.Base(name), "config.")
		return inOwnFolder || full == home || (filepath.Dir(full) == threadFiles && path.Ext(name) == ".md")
	}
	return evidence.Workdir{
		Store:      s.Snapshots(),
		Folder:     snapshot.Folder{Root: dir, Skip: isOwn, Logs: pipeline.Outputs()},
		Protection: checks.Protect(s.Settings.Root, command, slices.Concat(thread.Protect, s.Settings.Config.Protect)),
		Hidden:     hidden(s.Settings.Root),
	}
}

// dirOf returns the folder of one of this project's checkouts. A work tree need not exist.
func (s *Service) dirOf(ctx context.Context, thread *threads.State, of threads.Speaker) (string, error) {
	if of.Name == "" {
		return s.Settings.Root, nil
	}
	repo, err := s.Repo(ctx)
	if err != nil {
		return "", err
	}
	place, err := repo.Tree(thread.ID, of.Name).Place(ctx)
	return place.Dir, err
}

// A look is one checkout of a thread at one moment.
type look struct {
	evidence.Workdir
	of    threads.Speaker
	files *snapshot.Snapshot
	// base is the id of the snapshot that the work began from, or "".
	base string
}

func (s *Service) lookAt(ctx context.Context, thread *threads.State, of threads.Speaker) (look, error) {
	dir, err := s.dirOf(ctx, thread, of)
	if err != nil {
		return look{}, err
	}
	l := look{Workdir: s.Workdir(thread, dir), of: of, base: thread.Checkout(of).Base}
	l.files, err = l.Take(ctx)
	return l, err
}

func (s *Service) lookAtAll(ctx context.Context, thread *threads.State, checkouts []threads.Speaker) ([]look, error) {
	var looks []look
	for _, of := range checkouts {
		l, err := s.lookAt(ctx, thread, of)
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
func (s *Service) setBases(ctx context.Context, floor *threads.Floor, looks []look) error {
	var bases []threads.Observation
	for i, l := range looks {
		if l.base != "" {
			continue
		}
		base, err := s.keepBase(ctx, &floor.Head.State, l)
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
func (s *Service) keepBase(ctx context.Context, thread *threads.State, l look) (string, error) {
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
	repo, err := s.Settings.Repo(ctx)
	if err == nil {
		dir, err = repo.Tree(thread.ID, l.of.Name).ExportStart(ctx, paths.Real("/", temp), thread.Created)
	}
	if errors.Is(err, worktree.ErrNoGit) {
		return l.files.ID, l.Keep(ctx, l.files)
	}
	if err != nil {
		return "", err
	}
	exported := s.Workdir(thread, dir)
	committed, err := exported.Take(ctx)
	if err != nil {
		return "", err
	}
	return committed.ID, exported.Keep(ctx, committed)
}

// checkoutsFor names the checkouts that a member's turn has to do with: its own work tree, or else all of its project's.
func checkoutsFor(thread *threads.State, who threads.Speaker) []threads.Speaker {
	all := thread.CheckoutsOf(who.Project)
	if slices.Contains(all, who) {
		return []threads.Speaker{who}
	}
	return all
}

// Observe returns the snapshots of the checkouts that a member works in, as they are now.
func (s *Service) Observe(ctx context.Context, thread *threads.State, who threads.Speaker) ([]threads.Observation, error) {
	looks, err := s.lookAtAll(ctx, thread, checkoutsFor(thread, who))
	return observationsOf(looks), err
}

// A TurnStart is what the files were like when a turn began.
type TurnStart struct {
	Seen []threads.Observation
	// Review is what a reviewer reads of the thread's changes. It is "" for other members.
	Review string
}

// BeginTurn looks at the files before a member's turn. If the thread's work has no base yet, this becomes it.
func (s *Service) BeginTurn(ctx context.Context, floor *threads.Floor) (TurnStart, error) {
	thread := &floor.Head.State
	looks, err := s.lookAtAll(ctx, thread, checkoutsFor(thread, floor.Member.Speaker))
	if err != nil {
		return TurnStart{}, err
	}
	if s.ChangesFiles(thread) {
		if err := s.setBases(ctx, floor, looks); err != nil {
			return TurnStart{}, err
		}
	}
	start := TurnStart{Seen: observationsOf(looks)}
	if !s.Reviews(thread, floor.Member) {
		return start, nil
	}
	changes, err := s.changesIn(looks)
	start.Review = reviewText(thread, changes)
	return start, err
}

// LacksBase reports whether a checkout that the member works in has no first snapshot yet.
func LacksBase(thread *threads.State, who threads.Speaker) bool {
	return slices.ContainsFunc(checkoutsFor(thread, who), func(of threads.Speaker) bool { return thread.Checkout(of).Base == "" })
}

// AddBase takes the first snapshot at once if an external member could write before any worker does.
func (s *Service) AddBase(ctx context.Context, spec *threads.Spec) error {
	writesByHand := func(m threads.Agent) bool { return m.Runner == threads.External && m.Approval != approval.ReadOnly }
	if spec.Base != "" || spec.Isolate || (!spec.Verdict && spec.Until == "") || !slices.ContainsFunc(spec.Agents, writesByHand) {
		return nil
	}
	planned := &threads.State{Projects: []threads.Project{s.Threads.Project()}, Until: spec.Until, Protect: spec.Protect}
	workdir := s.Workdir(planned, s.Settings.Root)
	files, err := workdir.Take(ctx)
	if err != nil {
		return err
	}
	spec.Base = files.ID
	return workdir.Keep(ctx, files)
}

// UnfinishedBase returns the snapshot that a thread began from, unless it is resolved or that is not on this machine.
// A fork takes it over, so that changes which nobody has accepted stay under review.
func (s *Service) UnfinishedBase(thread *threads.State) string {
	base := thread.Checkout(threads.Speaker{Project: s.Threads.Project().ID}).Base
	if thread.Status == threads.Resolved || base == "" {
		return ""
	}
	if _, err := s.Snapshots().Load(base); err != nil {
		return ""
	}
	return base
}
