package checkouts

import (
	"context"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/threads"
)

// A refresher brings stored threads up to date with the files as they are. It reads each folder once.
type refresher struct {
	service *Service
	// ids has a snapshot's id by folder.
	ids map[string]string
}

func (s *Service) newRefresher() refresher { return refresher{service: s, ids: map[string]string{}} }

// apply returns a thread without the evidence that changes since its end have voided. It stores nothing.
func (v refresher) apply(ctx context.Context, head threads.Record) threads.Record {
	thread := &head.State
	if !thread.Gated() || thread.Status == threads.Open {
		return head
	}
	var seen []threads.Observation
	for _, checkout := range thread.Checkouts {
		if checkout.Of.Project != v.service.Threads.Project().ID || !checkout.Known() || checkout.Discarded || checkout.Landed != "" {
			continue
		}
		dir, err := v.service.dirOf(ctx, thread, checkout.Of)
		if checkout.Merged {
			dir = v.service.Settings.Root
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
func (v refresher) idOf(ctx context.Context, thread *threads.State, dir string) string {
	if v.ids[dir] != "" {
		return v.ids[dir]
	}
	v.ids[dir] = "unreadable"
	if !paths.IsDir(dir) {
		return v.ids[dir]
	}
	if files, err := v.service.Workdir(thread, dir).Take(ctx); err == nil {
		v.ids[dir] = files.ID
	}
	return v.ids[dir]
}

// Confirm is the last look at a run's files. If they have changed since the thread was resolved on its evidence, it records that.
func (s *Service) Confirm(ctx context.Context, head threads.Record, as string) (threads.Record, error) {
	now := s.newRefresher().apply(ctx, head)
	wasMet := head.State.Status == threads.Resolved && head.State.Shortcoming() == nil
	isMet := now.State.Shortcoming() == nil
	if !wasMet || isMet {
		return head, nil
	}
	return s.Threads.Void(ctx, head.State.ID, as, "")
}

// Current returns a function that brings stored threads up to date with the files. It reads each
// folder once, so it is for one answer.
func (s *Service) Current(ctx context.Context) func(threads.Record) threads.Record {
	now := s.newRefresher()
	return func(head threads.Record) threads.Record { return now.apply(ctx, head) }
}
