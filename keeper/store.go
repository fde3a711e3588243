package keeper

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// A Store is one project's notes. It is safe for concurrent use, and any number of processes may
// write: each change is fenced on the one before it.
type Store struct {
	conn    *bus.Conn
	project string
	author  Author
	redact  func(string) string
	index   *index
}

// NewStore returns the notes of the project with this id.
func NewStore(conn *bus.Conn, project string) *Store {
	return &Store{conn: conn, project: project, redact: func(text string) string { return text }, index: &index{}}
}

// As returns a store whose changes are recorded as this author's.
func (s *Store) As(author Author) *Store {
	named := *s
	named.author = author
	return &named
}

// Redacting returns a store that passes all text through redact before it is stored.
func (s *Store) Redacting(redact func(string) string) *Store {
	careful := *s
	careful.redact = redact
	return &careful
}

// Get returns the note with exactly this tag.
func (s *Store) Get(ctx context.Context, tag string) (Note, error) {
	latest, err := s.Latest(ctx, tag)
	if err == nil && !latest.Exists() {
		err = errNoNote(latest.Note.Tag)
	}
	return latest.Note, err
}

// Latest returns a tag's latest change. If it never had one, only the note's tag is set.
func (s *Store) Latest(ctx context.Context, tag string) (Change, error) {
	tag, err := ParseTag(tag)
	if err != nil {
		return Change{}, err
	}
	change, err := decode(s.conn.Last(ctx, s.topic(tag)))
	if errors.Is(err, bus.ErrNotFound) {
		return Change{Note: Note{Meta: Meta{Tag: tag}}}, nil
	}
	return change, err
}

// History yields the changes to a tag, or to all if it is empty, oldest first. An error is its last item.
func (s *Store) History(ctx context.Context, tag string) iter.Seq2[Change, error] {
	if tag == "" {
		return decodeAll(s.conn.Scan(ctx, bus.Notes(s.project), 0))
	}
	tag, err := ParseTag(tag)
	if err != nil {
		return func(yield func(Change, error) bool) { yield(Change{}, err) }
	}
	return decodeAll(s.conn.Scan(ctx, s.topic(tag), 0))
}

// ChangeIn returns the change that a record of [bus.Events] holds, if it is one of this project's.
func (s *Store) ChangeIn(entry bus.Entry) (change Change, ok bool, err error) {
	if !bus.Notes(s.project).Holds(entry) {
		return Change{}, false, nil
	}
	change, err = decode(entry, nil)
	return change, err == nil, err
}

// Changes returns the changes from now on. They end only with an error, which is their last item.
func (s *Store) Changes(ctx context.Context) (iter.Seq2[Change, error], error) {
	end, err := s.conn.End(ctx, bus.Events())
	return decodeAll(s.conn.Follow(ctx, bus.Notes(s.project), end)), err
}

func (s *Store) topic(tag string) bus.Topic { return bus.Note(s.project, levels(tag)) }

// errUnchanged is how an edit says that there is nothing to store.
var errUnchanged = errors.New("nothing to change")

// change stores what edit makes of a tag's latest change. If another writer gets there first,
// edit is called again with that writer's.
func (s *Store) change(ctx context.Context, tag string, edit func(latest Change, next *Change) error) (Note, error) {
	tag, err := ParseTag(tag)
	if err != nil {
		return Note{}, err
	}
	var before Note
	stored, revision, err := bus.Update(ctx, s.conn, s.topic(tag), func(latest Change, revision uint64) (Change, error) {
		latest.Note.Tag = tag
		latest.Note.Revision = revision
		before = latest.Note
		next := Change{By: s.author, Time: time.Now().UTC().Truncate(time.Millisecond), Note: latest.Note}
		if !latest.Exists() {
			next.Note.Meta = Meta{Tag: tag, Type: Manual, Links: []string{}, Created: next.Time}
		}
		if err := edit(latest, &next); err != nil {
			return Change{}, err
		}
		if !next.Exists() {
			next.Note = Note{Meta: Meta{Tag: tag}}
		}
		return next, nil
	})
	if errors.Is(err, errUnchanged) {
		return before, nil
	}
	stored.Note.Revision = revision
	return stored.Note, err
}

func errNoNote(tag string) error {
	return bus.ErrNotFound.Advising(bus.Advice{Kind: nextstep.ListNotes}, "#%s was not found", tag)
}

func decode(entry bus.Entry, err error) (change Change, _ error) {
	if err == nil {
		err = entry.Decode(&change)
	}
	change.Note.Revision = entry.Seq
	return change, err
}

func decodeAll(entries iter.Seq2[bus.Entry, error]) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		for entry, err := range entries {
			if change, err := decode(entry, err); !yield(change, err) || err != nil {
				return
			}
		}
	}
}
