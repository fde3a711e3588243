package web

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/keeper"
)

type memoryPage struct {
	Query string
	// As is "tree", "deleted", or anything else for cards.
	As       string
	Matches  []keeper.Match
	Tree     []keeper.Branch
	Deleted  []keeper.Deletion
	WriteUps []writeUpRow
}

func (n notebook) memory(r *http.Request) (p memoryPage, err error) {
	p = memoryPage{Query: r.URL.Query().Get("q"), As: r.URL.Query().Get("as"), WriteUps: n.writeUps.rows()}
	if p.As != "deleted" {
		if p.Matches, err = n.Notes.Search(r.Context(), p.Query); err != nil {
			return p, err
		}
		p.Tree = keeper.Tree(formsOf(p.Matches, func(m keeper.Match) keeper.Note { return m.Note }))
	}
	// A page that finds nothing says whether a deleted note would do.
	if len(p.Matches) == 0 {
		p.Deleted, err = n.Notes.Deleted(r.Context(), p.Query)
	}
	return p, err
}

// markdownMarks matches the marks of headings, fences and bold text. Its group is the bold text.
var markdownMarks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?m)^#{1,6} +|^```.*$|\\*\\*([^\\s*](?:[^*\n]*[^\\s*])?)\\*\\*")
})

// unmarked returns the start of a note for its preview, without the marks that would clutter that.
func unmarked(text string) string {
	return markdownMarks().ReplaceAllString(clip.Head(text, 4<<10), "$1")
}

func (n notebook) note(r *http.Request) (keeper.Note, error) {
	return n.Notes.Get(r.Context(), r.PathValue("tag"))
}

// A note's page shows so many changes at a time, and so much of each text.
const (
	changesShown   = 30
	mostChangeText = 32 << 10
)

type notePage struct {
	keeper.Note
	Latest *keeper.Change
	// Changes has the latest first.
	Changes []changeRow
	// Earlier, if set, is the revision before which there are more changes. Before is the one that this page was given.
	Earlier, Before uint64
}

// A changeRow is one step of a note's history.
type changeRow struct {
	Revision uint64
	Time     time.Time
	By       keeper.Author
	Did      string
	// Text is what the change wrote or added, and is empty if it left the text alone.
	Text       string
	Restorable bool
}

func (n notebook) notePage(w http.ResponseWriter, r *http.Request) error {
	return n.show(w, r, "note", func() (string, any, error) {
		page, err := n.readNotePage(r)
		return "#" + page.Tag, page, err
	})
}

func (n notebook) readNotePage(r *http.Request) (notePage, error) {
	latest, latestErr := n.Notes.Latest(r.Context(), r.PathValue("tag"))
	before, beforeErr := number(r, "before")
	if err := cmp.Or(latestErr, beforeErr); err != nil {
		return notePage{}, err
	}
	if latest.Action == "" {
		return notePage{}, bus.ErrNotFound.With("there has never been a note #%s", latest.Note.Tag)
	}
	page := notePage{Note: latest.Note, Latest: &latest, Before: before}
	previous := map[string]keeper.Note{}
	for change, err := range n.Notes.Lineage(r.Context(), latest.Note.Tag) {
		if err != nil {
			return notePage{}, err
		}
		if before == 0 || change.Note.Revision < before {
			row := rowOf(change, previous[change.Note.Tag])
			row.Restorable = row.Text != "" && change.Note.Content != latest.Note.Content
			page.add(row)
		}
		previous[change.Note.Tag] = change.Note
	}
	return page, nil
}

// add keeps the latest rows. The changes under a note's earlier tags may come in any order.
func (p *notePage) add(row changeRow) {
	p.Changes = append(p.Changes, row)
	slices.SortFunc(p.Changes, func(a, b changeRow) int { return cmp.Compare(b.Revision, a.Revision) })
	if len(p.Changes) > changesShown {
		p.Changes = p.Changes[:changesShown]
		p.Earlier = p.Changes[changesShown-1].Revision
	}
}

func rowOf(change keeper.Change, previous keeper.Note) changeRow {
	note := change.Note
	row := changeRow{Revision: note.Revision, Time: change.Time, By: change.By, Did: did(change, previous)}
	if change.Action == keeper.Move || note.Content == previous.Content {
		return row
	}
	text := note.Content
	if change.Action == keeper.Append {
		text = strings.TrimPrefix(text, previous.Content+keeper.Separator)
	}
	// A part of a string would keep all of it in memory.
	row.Text = strings.Clone(clip.Middle(text, mostChangeText))
	return row
}

// did words a change, given the note that its tag had before.
func did(change keeper.Change, previous keeper.Note) string {
	switch change.Action {
	case keeper.Move:
		return "Renamed from #" + change.Other
	case keeper.Vacate:
		return "Renamed to #" + change.Other
	case keeper.Delete:
		return "Deleted"
	case keeper.Restore:
		return "Restored"
	case keeper.Link:
		return "Linked to " + onlyIn(change.Note.Links, previous.Links)
	case keeper.Unlink:
		return "Unlinked from " + onlyIn(previous.Links, change.Note.Links)
	}
	switch {
	case previous.Content == "":
		return "Created"
	case change.Action == keeper.Append:
		return "Added to"
	case change.Action == keeper.Update:
		return "Edited"
	}
	return "Replaced"
}

func onlyIn(links, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(links), func(link string) bool { return slices.Contains(others, link) }), ", ")
}
