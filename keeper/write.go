package keeper

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rota-agents/rota/bus"
)

// Save creates a note, or replaces its text. It keeps its links. A [Doc] stays one if the text is an edit of it.
func (s *Store) Save(ctx context.Context, tag, content string) (Note, error) {
	return s.write(ctx, tag, content, Save, func(latest Change, note *Note) error {
		note.retype(latest.Note)
		return nil
	})
}

// Append adds text to the end of a note, which it creates if need be.
func (s *Store) Append(ctx context.Context, tag, content string) (Note, error) {
	return s.write(ctx, tag, content, Append, func(latest Change, note *Note) error {
		if latest.Exists() {
			note.setContent(latest.Note.Content+Separator+note.Content, note.Updated)
		}
		return nil
	})
}

// Update replaces the text that was read at this revision, or returns [ErrStale].
// A revision of zero says that there was no note, and creates one.
func (s *Store) Update(ctx context.Context, tag, content string, revision uint64) (Note, error) {
	action := Update
	if revision == 0 {
		action = Save
	}
	return s.write(ctx, tag, content, action, func(latest Change, note *Note) error {
		note.retype(latest.Note)
		return checkRevision(latest, revision)
	})
}

func checkRevision(latest Change, revision uint64) error {
	if (latest.Exists() && latest.Note.Revision == revision) || (!latest.Exists() && revision == 0) {
		return nil
	}
	return ErrStale.With("#%s has changed since it was read (%s): read it again, and redo the edit", latest.Note.Tag, latest.summary())
}

// summary says what a change did, and who made it.
func (c *Change) summary() string {
	how := cmp.Or(string(c.Action), "there is no such note")
	if c.By.Name != "" {
		how += " by " + c.By.Name
	}
	return how
}

// Adopt stores a note from elsewhere with its own type, links and dates, and reports whether it
// did. It leaves alone a tag that has, or ever had, a note.
func (s *Store) Adopt(ctx context.Context, found Note) (adopted bool, err error) {
	_, err = s.write(ctx, found.Tag, found.Content, Save, func(latest Change, note *Note) error {
		adopted = latest.Action == ""
		if !adopted {
			return errUnchanged
		}
		if found.Type == Doc {
			note.Type = Doc
		}
		note.Created = cmp.Or(found.Created, note.Created)
		note.Updated = cmp.Or(found.Updated, note.Updated)
		for _, link := range found.Links {
			if err := note.addLink(s.Redact(strings.TrimSpace(link))); err != nil {
				return err
			}
		}
		return nil
	})
	return adopted && err == nil, err
}

// write gives a note new content, and lets adjust change or refuse the result.
func (s *Store) write(ctx context.Context, tag, content string, action Action, adjust func(latest Change, note *Note) error) (Note, error) {
	_, err := ParseTag(tag)
	if err := cmp.Or(err, checkContent(content)); err != nil {
		return Note{}, err
	}
	content = s.Redact(strings.ToValidUTF8(content, "\uFFFD"))
	return s.change(ctx, tag, func(latest Change, next *Change) error {
		next.Action = action
		next.Note.setContent(content, next.Time)
		if err := adjust(latest, &next.Note); err != nil {
			return err
		}
		return checkContent(next.Note.Content)
	})
}

// Delete removes a note, and leaves those below it. Its history stays, for [Store.Restore].
func (s *Store) Delete(ctx context.Context, tag string) error {
	_, _, err := s.Remove(ctx, tag)
	return err
}

// Remove is [Store.Delete]. It also returns the note as it was, and the revision to give to [Store.Undo].
func (s *Store) Remove(ctx context.Context, tag string) (last Note, revision uint64, err error) {
	gone, err := s.change(ctx, tag, func(latest Change, next *Change) error {
		next.Action = Delete
		last = latest.Note
		if !latest.Exists() {
			return errNoNote(latest.Note.Tag)
		}
		return nil
	})
	return last, gone.Revision, err
}

const (
	maxLinks    = 1000
	maxLinkSize = 4096
)

// Link relates a note to a document. If there is no note, it starts one that says so.
func (s *Store) Link(ctx context.Context, tag, document string) (Note, error) {
	document = s.Redact(strings.TrimSpace(document))
	return s.change(ctx, tag, func(latest Change, next *Change) error {
		if slices.Contains(next.Note.Links, document) {
			return errUnchanged
		}
		next.Action = Link
		if !latest.Exists() {
			next.Note.setContent("Linked to: "+document, next.Time)
		}
		return next.Note.addLink(document)
	})
}

func (n *Note) addLink(document string) error {
	switch {
	case document == "" || len(document) > maxLinkSize || strings.ContainsFunc(document, unicode.IsControl) || !utf8.ValidString(document):
		return bus.ErrInvalid.With("a link is a path or an address, on one line of at most %d bytes of UTF-8", maxLinkSize)
	case slices.Contains(n.Links, document):
		return nil
	case len(n.Links) >= maxLinks:
		return bus.ErrInvalid.With("#%s has reached the limit of %d links", n.Tag, maxLinks)
	}
	n.Links = append(n.Links, document)
	return nil
}

// Unlink undoes [Store.Link]. A link that is not there is [bus.ErrNotFound].
func (s *Store) Unlink(ctx context.Context, tag, document string) (Note, error) {
	document = s.Redact(strings.TrimSpace(document))
	return s.change(ctx, tag, func(latest Change, next *Change) error {
		i := slices.Index(next.Note.Links, document)
		switch {
		case !latest.Exists():
			return errNoNote(latest.Note.Tag)
		case i < 0:
			return bus.ErrNotFound.With("#%s has no link to %.200q", latest.Note.Tag, document)
		}
		next.Action = Unlink
		next.Note.Links = slices.Delete(next.Note.Links, i, i+1)
		return nil
	})
}
