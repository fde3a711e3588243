package keeper_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rota-agents/rota/keeper"
)

func TestPullTakesDescendantsEachOnce(t *testing.T) {
	n := open(t, "a/c", "a/b-2", "a/b/x", "a/b", "ab", "a/gone", "z", "project/frontend", "project/backend")
	n.check(n.Delete(t.Context(), "a/gone"))
	for tags, want := range map[string]string{
		"project":       "project/backend project/frontend",
		"#A":            "a/b a/b/x a/b-2 a/c",
		"z a a/b z":     "z a/b a/b/x a/b-2 a/c",
		"a/c a nothing": "a/c a/b a/b/x a/b-2",
		"nothing":       "",
	} {
		equal(t, tagsOf(n.notes(n.Pull(t.Context(), strings.Fields(tags)...))), want)
	}
}

func TestBriefPutsEachNoteUnderItsTag(t *testing.T) {
	n := open(t, "a", "a/b")
	equal(t, keeper.Brief(n.notes(n.Pull(t.Context(), "a"))), "## #a\n\ntext of a\n\n---\n\n## #a/b\n\ntext of a/b")
}

func TestListPutsTheLatestFirst(t *testing.T) {
	n := open(t, "b", "a", "c")
	n.save("a", "again")
	equal(t, tagsOf(n.notes(n.List(t.Context()))), "a c b")
}

func (n notebook) search(query string) string {
	n.t.Helper()
	matches, err := n.Search(n.t.Context(), query)
	n.check(err)
	var found []string
	for _, match := range matches {
		found = append(found, match.Tag+":"+match.In)
	}
	return strings.Join(found, " ")
}

func TestSearchLooksInTagsAndText(t *testing.T) {
	n := open(t)
	n.save("shop/cart", "ÜBER 2 days (a.*b)")
	n.save("tax", "The Cart shows VAT, see #42")
	for query, want := range map[string]string{
		"CART": "tax:content shop/cart:tag", "#shop/": "shop/cart:tag", "\tüber\n": "shop/cart:content", "#42": "tax:content",
		"#": "tax:content", "a.*b": "shop/cart:content", "c.rt": "", "": "tax: shop/cart:",
	} {
		equal(t, n.search(query), want)
	}
}

func TestAWarmIndexSeesAnotherProcess(t *testing.T) {
	n, ctx := open(t, "edited", "deleted", "moved"), t.Context()
	equal(t, n.search("text of"), "moved:content deleted:content edited:content")
	other := n.elsewhere("shop")
	other.save("edited", "other words")
	other.check(other.Delete(ctx, "deleted"))
	other.notes(other.Move(ctx, "moved", "there"))
	other.save("new", "text of new")
	equal(t, n.search("text of"), "new:content there:content")
	equal(t, n.search("other"), "edited:content")
}

func TestAListIsTheCallersToChange(t *testing.T) {
	n := open(t)
	n.note(n.Link(t.Context(), "a", "a.md"))
	n.notes(n.List(t.Context()))[0].Links[0] = "changed"
	equal(t, n.notes(n.List(t.Context()))[0].Links, []string{"a.md"})
}

func TestConcurrentWritersFindTheirOwnNotes(t *testing.T) {
	n := open(t)
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			for round := range 5 {
				text := fmt.Sprintf("<%d.%d>", i, round)
				_, saveErr := n.Save(t.Context(), fmt.Sprint(i), text)
				if found, err := n.Search(t.Context(), text); saveErr != nil || err != nil || len(found) != 1 {
					t.Errorf("%s: found %v, %v, %v", text, found, saveErr, err)
				}
			}
		})
	}
	writers.Wait()
}

// outline puts a ? after a virtual parent.
func outline(branches []keeper.Branch) string {
	var parts []string
	for _, b := range branches {
		part := b.Tag + "?"
		if b.Note != nil {
			part = b.Note.Tag
		}
		if len(b.Children) > 0 {
			part += "(" + outline(b.Children) + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestTreeHasEveryLevel(t *testing.T) {
	n := open(t, "z", "a/b/c/d/e", "a/b", "a-2", "a/a", "z/y")
	notes := n.notes(n.List(t.Context()))
	order := tagsOf(notes)
	equal(t, outline(keeper.Tree(notes)), "a?(a/a a/b(a/b/c?(a/b/c/d?(a/b/c/d/e)))) a-2 z(z/y)")
	equal(t, tagsOf(notes), order)
	equal(t, keeper.Tree(nil), nil)
}
