package keeper

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
)

// Move renames a tag and all below it, and returns the notes under their new tags. It replaces no
// note. Each is copied before it is removed, so repeating a move that was cut short finishes it.
func (s *Store) Move(ctx context.Context, from, to string) ([]Note, error) {
	from, fromErr := ParseTag(from)
	to, toErr := ParseTag(to)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	notes, err := s.Pull(ctx, from)
	switch {
	case err != nil:
		return nil, err
	case len(notes) == 0:
		return nil, errNoNote(from)
	}
	target := func(n Note) string { return to + strings.TrimPrefix(n.Tag, from) }
	for _, note := range notes {
		// A target below the source is refused: a repeated move could not tell its copy from a note that is
		// still to be moved.
		if strings.HasPrefix(target(note)+"/", from+"/") {
			return nil, bus.ErrInvalid.With("#%s cannot be moved onto or below itself: choose another tag, or go by way of one", from)
		}
		latest, err := s.Latest(ctx, target(note))
		if err := cmp.Or(err, checkVacant(latest, note)); err != nil {
			return nil, err
		}
	}
	for i, note := range notes {
		if notes[i], err = s.moveOne(ctx, note, target(note)); err != nil {
			return notes[:i], err
		}
	}
	return notes, nil
}

// checkVacant lets a note go where there is none, or only its own copy from a move that was cut short.
func checkVacant(latest Change, note Note) error {
	ownCopy := latest.Action == Move && latest.Other == note.Tag && latest.Note.Created.Equal(note.Created) &&
		strings.HasPrefix(note.Content, latest.Note.Content)
	if latest.Exists() && !ownCopy {
		return errTaken(latest.Note.Tag)
	}
	return nil
}

func errTaken(tag string) error {
	return bus.ErrInvalid.With("#%s already exists: delete it first, or choose another tag", tag)
}

func (s *Store) moveOne(ctx context.Context, note Note, to string) (moved Note, err error) {
	for {
		copied := moved.Revision
		moved, err = s.change(ctx, to, func(latest Change, next *Change) error {
			if err := checkVacant(latest, note); err != nil && latest.Note.Revision != copied {
				return err
			}
			next.Action = Move
			next.Other = note.Tag
			next.Note = note
			next.Note.Tag = to
			next.Note.Updated = next.Time
			next.Note.Links = slices.Clone(note.Links)
			return nil
		})
		if err != nil {
			return Note{}, err
		}
		_, err = s.change(ctx, note.Tag, func(latest Change, next *Change) error {
			next.Action = Vacate
			next.Other = to
			switch {
			case !latest.Exists():
				return errUnchanged
			case latest.Note.Revision != note.Revision:
				// The note changed after it was copied, so it is copied again.
				note = latest.Note
				return ErrStale
			}
			return nil
		})
		if !errors.Is(err, ErrStale) {
			return moved, err
		}
	}
}
