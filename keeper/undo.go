package keeper

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
)

// Undo takes back the change that made a revision, and returns the note as that leaves it. If the change had
// started the note, that is one without text. If the tag has changed again, the error is [ErrStale].
func (s *Store) Undo(ctx context.Context, tag string, revision uint64) (Note, error) {
	return s.change(ctx, tag, func(latest Change, next *Change) error {
		switch {
		case latest.Action == "":
			return errNoNote(latest.Note.Tag)
		case latest.Note.Revision != revision:
			return ErrStale.With("#%s has changed since (%s), so nothing was undone: its history has the earlier text", latest.Note.Tag, latest.summary())
		case latest.Action == Move || latest.Action == Vacate:
			return bus.ErrInvalid.With("the last change to #%s was a move: to take it back, move the note again", latest.Note.Tag)
		}
		before, err := s.changeBefore(ctx, latest)
		switch {
		case err != nil:
			return err
		case !before.Exists() && !latest.Exists():
			return errPruned(latest.Note.Tag)
		case !before.Exists():
			next.Action = Delete
			return nil
		}
		next.Action = Restore
		next.Note.Meta = before.Note.Meta
		next.Note.setContent(before.Note.Content, next.Time)
		return nil
	})
}

// changeBefore returns the change to the same tag that came before another, or the zero Change.
func (s *Store) changeBefore(ctx context.Context, later Change) (Change, error) {
	var before Change
	for change, err := range s.History(ctx, later.Note.Tag) {
		if err != nil {
			return Change{}, err
		}
		if change.Note.Revision >= later.Note.Revision {
			break
		}
		before = change
	}
	return before, nil
}

// A Deletion is a note that is gone, and that can be brought back.
type Deletion struct {
	// Change deleted it. Give its revision to [Store.Undo].
	Change Change
	// Last is the note as it was.
	Last Note
}

// Deleted is [Store.Search] among the deleted notes whose history is not pruned. The latest deletion is first.
func (s *Store) Deleted(ctx context.Context, query string) ([]Deletion, error) {
	terms := termsOf(query)
	var deletions []Deletion
	for entry, err := range s.conn.Heads(ctx, bus.Notes(s.project)) {
		if err != nil {
			return nil, err
		}
		r, err := recordIn(entry)
		if err != nil {
			return nil, err
		}
		if r.Action != Delete {
			continue
		}
		before, err := s.changeBefore(ctx, r.Change)
		if err != nil {
			return nil, err
		}
		_, matches := terms.find(before.Note.Tag, strings.ToLower(before.Note.Content))
		if before.Exists() && matches {
			deletions = append(deletions, Deletion{Change: r.Change, Last: before.Note})
		}
	}
	slices.SortFunc(deletions, func(a, b Deletion) int { return cmp.Compare(b.Change.Note.Revision, a.Change.Note.Revision) })
	return deletions, nil
}
