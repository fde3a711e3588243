package keeper

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
)

// mostPulledBytes keeps a tag with very much below it from filling the memory.
const mostPulledBytes = 4 * MaxSize

// Pull returns the notes of these tags and of all below them, each once: in the order of the
// tags, and sorted within each. It reads no other note, and refuses more than 64 MiB.
func (s *Store) Pull(ctx context.Context, tags ...string) ([]Note, error) {
	var notes []Note
	pulled := map[string]bool{}
	size := 0
	take := func(c Change) {
		if c.Exists() && !pulled[c.Note.Tag] {
			notes = append(notes, c.Note)
			pulled[c.Note.Tag] = true
			size += len(c.Note.Content)
		}
	}
	for _, tag := range tags {
		own, err := s.Latest(ctx, tag)
		if err != nil {
			return nil, err
		}
		first := len(notes)
		take(own)
		for below, err := range s.decodeAll(ctx, s.conn.Heads(ctx, bus.Notes(s.project, levels(own.Note.Tag)...))) {
			if err != nil {
				return nil, err
			}
			take(below)
			if size > mostPulledBytes {
				return nil, bus.ErrInvalid.With("the notes under #%s are over the limit of %d MiB at once: name the tags below it, a few at a time", own.Note.Tag, mostPulledBytes>>20)
			}
		}
		slices.SortFunc(notes[first:], func(a, b Note) int { return compareTags(a.Tag, b.Tag) })
	}
	return notes, nil
}

// compareTags keeps a tag's descendants right after it.
func compareTags(a, b string) int { return slices.Compare(levels(a), levels(b)) }

// Brief joins notes into one text, each under its tag.
func Brief(notes []Note) string {
	sections := make([]string, len(notes))
	for i, note := range notes {
		sections[i] = "## #" + note.Tag + "\n\n" + note.Content
	}
	return strings.Join(sections, Separator)
}

// List returns all notes, the latest to be updated first.
func (s *Store) List(ctx context.Context) ([]Note, error) {
	matches, err := s.Search(ctx, "")
	notes := make([]Note, len(matches))
	for i, match := range matches {
		notes[i] = match.Note
	}
	return notes, err
}

// Catalog returns all notes without their content, in no order. It is exported for rota's own packages only.
func (s *Store) Catalog(ctx context.Context) ([]Note, error) {
	var notes []Note
	err := s.index.each(ctx, s, func(n *indexed) error {
		notes = append(notes, Note{Meta: n.Meta, Revision: n.Revision})
		return nil
	})
	return notes, err
}

// A Match is a note that a search found.
type Match struct {
	Note
	// In is "tag" if the tag has every word, or else "content". It is empty for the empty query.
	In string
}

// Search returns the notes that have each word of query in their tag or text, in any letter case, in the order of
// [Store.List]. Words in double quotes must stand together.
// The first call reads every note; later ones read only what has changed.
func (s *Store) Search(ctx context.Context, query string) ([]Match, error) {
	terms := termsOf(query)
	var matches []Match
	err := s.index.each(ctx, s, func(n *indexed) error {
		if n.lacksText {
			latest, err := s.Latest(ctx, n.Tag)
			if err != nil || !latest.Exists() {
				return err
			}
			n = &indexed{Note: latest.Note, folded: strings.ToLower(latest.Note.Content)}
		}
		place, found := terms.find(n.Tag, n.folded)
		if !found {
			return nil
		}
		match := Match{Note: n.Note, In: place}
		match.Links = slices.Clone(match.Links)
		matches = append(matches, match)
		return nil
	})
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.Revision, a.Revision))
	})
	return matches, err
}

// A Branch is a tag with all below it.
type Branch struct {
	Tag string
	// Note is nil for a virtual parent: a level that only has notes below it.
	Note     *Note
	Children []Branch
}

// Tree arranges notes by the levels of their tags, sorted.
func Tree(notes []Note) []Branch { return branches(notes, 0) }

func branches(notes []Note, depth int) []Branch {
	groups := map[string][]Note{}
	for _, note := range notes {
		tag := strings.Join(levels(note.Tag)[:depth+1], "/")
		groups[tag] = append(groups[tag], note)
	}
	var all []Branch
	for _, tag := range slices.Sorted(maps.Keys(groups)) {
		branch := Branch{Tag: tag}
		below := groups[tag]
		if i := slices.IndexFunc(below, func(n Note) bool { return n.Tag == tag }); i >= 0 {
			branch.Note = new(below[i])
			below = slices.Delete(below, i, i+1)
		}
		branch.Children = branches(below, depth+1)
		all = append(all, branch)
	}
	return all
}
