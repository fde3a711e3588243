package checkouts

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
	"github.com/rota-agents/rota/threads"
)

// ErrTreeGone is a work tree that was neither merged nor discarded, and is not there. rota itself removes
// one in which nothing was changed.
var ErrTreeGone = errors.New("its work tree is gone")

// A Differ works out what threads have changed, leaving out what others have done to the same folder since.
// It reads each folder once, so it is for one answer.
type Differ struct {
	service *Service
	taken   map[string]*snapshot.Snapshot
}

// Differ returns a new one.
func (s *Service) Differ() Differ { return Differ{service: s, taken: map[string]*snapshot.Snapshot{}} }

// Left compares the files that a thread began with to those that it left. It returns nil if either are no
// longer to be had.
func (d Differ) Left(ctx context.Context, thread *threads.State) (*view.Diffstat, error) {
	var looks []look
	isKnown := false
	for _, of := range thread.CheckoutsOf(d.service.Threads.Project().ID) {
		checkout := thread.Checkout(of)
		isKnown = isKnown || checkout.Base != ""
		// Of several work trees, those that were thrown away are no part of the result.
		isUntouched := checkout.Snapshot == checkout.Base && !checkout.Writing
		if checkout.Base == "" || isUntouched || (checkout.Discarded && len(thread.Candidates()) > 1) {
			continue
		}
		l, err := d.lastLook(ctx, thread, checkout)
		if err != nil || l.files == nil {
			return nil, err
		}
		looks = append(looks, l)
	}
	changes, err := d.service.changesIn(looks)
	if !isKnown || errors.Is(err, snapshot.ErrNotKept) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var files []view.FileChange
	for _, c := range changes {
		files = append(files, c.files...)
	}
	return view.DiffstatOf(view.FromFiles, files), nil
}

// lastLook finds a checkout's files as the thread left them. The look has no files if they are not to be had.
func (d Differ) lastLook(ctx context.Context, thread *threads.State, checkout threads.Checkout) (look, error) {
	s := d.service
	dir := s.Settings.Root
	hasOwnTree := checkout.Of.Name != "" && !checkout.Merged && !checkout.Discarded && checkout.Landed == ""
	if hasOwnTree {
		var err error
		if dir, err = s.dirOf(ctx, thread, checkout.Of); err != nil {
			return look{}, err
		}
		if !paths.IsDir(dir) {
			return look{}, ErrTreeGone
		}
	}
	l := look{Workdir: s.Workdir(thread, dir), of: checkout.Of, base: checkout.Base}
	if d.taken[dir] == nil {
		files, err := l.Take(ctx)
		if err != nil {
			return look{}, err
		}
		d.taken[dir] = files
	}
	// A thread without goals takes no last snapshot, but files that are as it found them have no change of its own.
	isAsFound := !thread.Isolated && !checkout.Known() && d.taken[dir].ID == checkout.Base
	if hasOwnTree || checkout.Writing || isAsFound || d.taken[dir].ID == checkout.Snapshot {
		l.files = d.taken[dir]
	} else if kept, err := s.Snapshots().Load(checkout.Snapshot); err == nil {
		// A later thread began from these files.
		l.files = kept
	}
	return l, nil
}

// SumOfTurns adds up the stored patches of the turns of some threads. It needs no files, and runs no git.
// It returns nil if no turn names a file, which is also so where there are no checkpoints.
func (s *Service) SumOfTurns(ctx context.Context, heads ...threads.Record) (*view.Diffstat, error) {
	counts := lineCounts{}
	for _, head := range heads {
		turns, err := s.ownTurns(ctx, head)
		if err != nil {
			return nil, err
		}
		for _, turn := range turns {
			patch, err := s.Patch(ctx, turn)
			if err != nil {
				return nil, err
			}
			for _, file := range turn.Files {
				counts.of(file)
			}
			counts.addPatch(patch)
		}
	}
	if len(counts) == 0 {
		return nil, nil
	}
	var files []view.FileChange
	for _, file := range counts {
		files = append(files, *file)
	}
	slices.SortFunc(files, func(a, b view.FileChange) int { return strings.Compare(a.Path, b.Path) })
	return view.DiffstatOf(view.FromTurns, files), nil
}

// ownTurns returns the turns that this project's members have taken in a thread itself, without their text.
// Those that were cut off come last, and have no number.
func (s *Service) ownTurns(ctx context.Context, head threads.Record) ([]threads.Turn, error) {
	history, err := s.Threads.History(ctx, head, cmp.Or(head.State.Fork, &threads.Fork{}).Turn)
	if err != nil {
		return nil, err
	}
	turns := slices.Clone(history.Outline())
	for _, m := range head.State.Members {
		if p := m.Partial; p != nil {
			turns = append(turns, threads.Turn{Author: m.Speaker, Session: p.Session, Nth: p.Nth, Files: p.Files})
		}
	}
	return slices.DeleteFunc(turns, func(turn threads.Turn) bool { return turn.Author.Project != s.Threads.Project().ID }), nil
}

// lineCounts has the change of each file, by its path.
type lineCounts map[string]*view.FileChange

func (c lineCounts) of(path string) *view.FileChange {
	if c[path] == nil {
		c[path] = &view.FileChange{Path: path}
	}
	return c[path]
}

func (c lineCounts) addPatch(patch string) {
	for _, file := range view.ParsePatch(patch) {
		if file.Path != "" {
			c.of(file.Path).Added += file.Added
			c.of(file.Path).Removed += file.Removed
		}
	}
}
