package mirror

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/mirror/events"
)

// Deliver returns the project's events in an entry of [bus.Events], once their files are up to date.
// Trouble with those is only a warning.
func (m *Mirror) Deliver(ctx context.Context, entry bus.Entry, wanted func(events.Event) bool) ([]events.Event, error) {
	found, err := m.In(entry)
	var delivered []events.Event
	for _, e := range found {
		if !wanted(e) {
			continue
		}
		if e.Plan != "" {
			// A plan has no file.
			delivered = append(delivered, e)
			continue
		}
		m.reportError(ctx, m.writeOut(ctx, e))
		if e.File != "" {
			// The note may be missing: it may belong to another work tree, or have been deleted since.
			note, _ := m.SessionNote(e.File)
			e.Text = note.Text
		}
		m.mu.Lock()
		m.locate(m.loadState(), &e)
		m.mu.Unlock()
		delivered = append(delivered, e)
	}
	return delivered, err
}

func (m *Mirror) writeOut(ctx context.Context, e events.Event) error {
	if e.Tag != "" {
		return m.SyncNotes(ctx, e.Tag)
	}
	reflects := func() bool {
		s := m.loadState()
		file := s.Threads[e.Thread]
		return s.Cursor != nil && *s.Cursor >= e.Seq && (file == nil || !file.Behind)
	}
	m.mu.Lock()
	done := reflects()
	m.mu.Unlock()
	if done {
		return nil
	}
	// A file that somebody is writing to holds up no event.
	return (&pass{Mirror: m, report: &Report{}}).run(ctx, func(p *pass) error {
		if reflects() {
			return nil
		}
		return p.syncThreads(ctx, false)
	})
}
