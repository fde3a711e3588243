package app

import (
	"context"
	"strconv"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/ignore"
	"github.com/rota-agents/rota/threads"
)

const mostPatch = 1 << 20

func patchOf(session string, nth int) bus.Topic {
	return bus.SessionFact(session, "patch-"+strconv.Itoa(nth))
}

// storeChanges puts a turn's patch on the bus, where it outlasts a work tree, and returns its files.
func (s *site) storeChanges(ctx context.Context, turn checkpoint.Label, since time.Time) ([]string, error) {
	store := s.checkpoints.store()
	if store == nil {
		return nil, nil
	}
	changes, err := store.Changes(turn.Session, turn.Nth, since)
	if err != nil || len(changes.Files()) == 0 {
		return nil, err
	}
	patch, err := changes.Patch(ctx, mostPatch, s.hidden())
	if err == nil {
		err = s.Conn.Put(ctx, patchOf(turn.Session, turn.Nth), clip.Middle(s.Redact(patch), mostPatch))
	}
	return changes.Files(), err
}

// hidden reports whether a file's contents are kept from agents. In doubt they are.
func (a *App) hidden() func(file string) bool {
	rules, err := ignore.New(ignore.Options{Root: a.Root, UserFile: userIgnoreFile()})
	return func(file string) bool {
		if err != nil {
			return true
		}
		rule, err := rules.Match(file, false, ignore.Noise)
		return rule != nil || err != nil
	}
}

// Patch returns what a turn changed, as a unified diff, or "" if that is not stored.
func (a *App) Patch(ctx context.Context, turn threads.Turn) (patch string, err error) {
	if len(turn.Files) > 0 {
		_, err = a.Conn.Load(ctx, patchOf(turn.Session, turn.Nth), &patch)
	}
	return patch, err
}

// Formatter makes the JSON forms of threads, with their evidence as it holds for the files now. It is for one answer.
func (a *App) Formatter(ctx context.Context) view.Formatter {
	now := a.asIs()
	return view.Formatter{Path: a.Mirror.ThreadPath, AsIs: func(head threads.Record) threads.Record { return now.apply(ctx, head) }}
}

// Details gathers a thread's evidence and unmerged work as they are now, and the patches of these turns.
func (a *App) Details(ctx context.Context, head threads.Record, patched []threads.Turn) (d view.Details, err error) {
	d.Head = a.asIs().apply(ctx, head)
	if d.Candidates, err = a.Candidates(ctx, &d.Head.State); err != nil {
		a.Warn("the work trees cannot be read: " + err.Error())
	}
	d.Checks, err = a.Threads.CheckResults(ctx, head)
	d.Patches = map[int]string{}
	for i := 0; i < len(patched) && err == nil; i++ {
		d.Patches[patched[i].N], err = a.Patch(ctx, patched[i])
	}
	return d, err
}
