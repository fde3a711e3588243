package keeper

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Restore brings back the text that a tag had at a revision. A revision of zero means the latest
// text that differs from the present one. A note that is gone gets its links back too. What a
// restore replaces stays in the history. The revision may be any of the note's [Store.Lineage].
func (s *Store) Restore(ctx context.Context, tag string, revision uint64) (Note, error) {
	return s.change(ctx, tag, func(latest Change, next *Change) error {
		earlier, err := s.textToRestore(ctx, latest, revision)
		if err != nil {
			return err
		}
		if !latest.Exists() {
			next.Note.Meta = earlier.Meta
			next.Note.Tag = latest.Note.Tag
		}
		next.Action = Restore
		next.Note.Type = earlier.Type
		next.Note.setContent(earlier.Content, next.Time)
		return nil
	})
}

func (s *Store) textToRestore(ctx context.Context, latest Change, revision uint64) (Note, error) {
	tag := latest.Note.Tag
	if latest.Action == "" {
		return Note{}, errNoNote(tag)
	}
	var found Note
	for change, err := range s.Lineage(ctx, tag) {
		if err != nil {
			return Note{}, err
		}
		if change.Exists() && change.Note.Revision == revision {
			return change.Note, nil
		}
		if change.Exists() && change.Note.Content != latest.Note.Content && change.Note.Revision > found.Revision {
			found = change.Note
		}
	}
	history := bus.Advice{Kind: nextstep.ShowNoteHistory, Name: tag}
	switch {
	case revision != 0:
		return Note{}, bus.ErrNotFound.Advising(history, "#%s has no text at revision %d", tag, revision)
	case found.Revision != 0:
		return found, nil
	case !latest.Exists():
		return Note{}, errPruned(tag)
	}
	return Note{}, bus.ErrNotFound.With("#%s has had no other text", tag)
}

func errPruned(tag string) error {
	return bus.ErrNotFound.With("#%s cannot be restored: its history has been pruned", tag)
}

// Lineage is [Store.History] for one tag, with what its notes went through under earlier tags put before each move.
func (s *Store) Lineage(ctx context.Context, tag string) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		s.traceBack(ctx, tag, math.MaxUint64, map[uint64]bool{}, yield)
	}
}

// traceBack yields the lineage before a revision, and reports whether to go on. A note may have had one tag
// twice, so seen has the revisions that are dealt with.
func (s *Store) traceBack(ctx context.Context, tag string, before uint64, seen map[uint64]bool, yield func(Change, error) bool) bool {
	for change, err := range s.History(ctx, tag) {
		if err != nil {
			yield(Change{}, err)
			return false
		}
		revision := change.Note.Revision
		if revision >= before {
			break
		}
		if seen[revision] {
			continue
		}
		seen[revision] = true
		if change.Action == Move && !s.traceBack(ctx, change.Other, revision, seen, yield) {
			return false
		}
		if !yield(change, nil) {
			return false
		}
	}
	return true
}

// Prunable returns the last change of each tag whose note was deleted before a time, and that still
// has a history, sorted by tag. A tag from which such a note had been moved is among them.
func (s *Store) Prunable(ctx context.Context, before time.Time) ([]Change, error) {
	gone := map[string]Change{}
	for entry, err := range s.conn.Heads(ctx, bus.Notes(s.project)) {
		if err != nil {
			return nil, err
		}
		r, err := recordIn(entry)
		if err != nil {
			return nil, err
		}
		if !r.Exists() && r.Time.Before(before) {
			gone[r.Note.Tag] = r.Change
		}
	}
	var prunable []Change
	for tag, last := range gone {
		if !endsInDeletion(last, gone) {
			continue
		}
		first, err := s.conn.Next(ctx, s.topic(tag), 0)
		if err != nil {
			return nil, err
		}
		if first.Seq < last.Note.Revision {
			prunable = append(prunable, last)
		}
	}
	slices.SortFunc(prunable, func(a, b Change) int { return compareTags(a.Note.Tag, b.Note.Tag) })
	return prunable, nil
}

// endsInDeletion follows a note through its moves. Each step goes to a later revision, so it ends.
func endsInDeletion(last Change, gone map[string]Change) bool {
	for last.Action == Vacate {
		next := gone[last.Other]
		if next.Note.Revision <= last.Note.Revision {
			return false
		}
		last = next
	}
	return last.Action == Delete
}

// Prune removes, for good, the history before a change that [Store.Prunable] returned. That change
// stays, without any text, and so does all that the tag has been given since.
func (s *Store) Prune(ctx context.Context, last Change) error {
	tag, err := ParseTag(last.Note.Tag)
	if err != nil {
		return err
	}
	if last.Exists() || last.Note.Revision == 0 {
		return bus.ErrInvalid.With("only the history of a deleted note can be pruned, and #%s is not deleted", tag)
	}
	return s.conn.Purge(ctx, s.topic(tag), last.Note.Revision)
}
