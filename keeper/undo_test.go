package keeper_test

import (
	"strings"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

func TestUndoTakesBackOnlyTheLatestChange(t *testing.T) {
	n := open(t)
	ctx := t.Context()
	n.note(n.SaveDraft(ctx, "a", "by a model", 0))
	n.note(n.Link(ctx, "a", "x.md"))
	replaced := n.save("a", "my words")
	back := n.note(n.Undo(ctx, "a", replaced.Revision))
	equal(t, []any{back.Content, back.Type, back.Links}, []any{"by a model", keeper.Doc, []string{"x.md"}})
	refused(t, errOf(n.Undo(ctx, "a", replaced.Revision)), keeper.ErrStale, "nothing was undone")

	unlinked := n.note(n.Unlink(ctx, "a", "x.md"))
	equal(t, n.note(n.Undo(ctx, "a", unlinked.Revision)).Links, []string{"x.md"})

	_, deletion, err := n.Remove(ctx, "a")
	n.check(err)
	anew := n.save("a", "somebody else's")
	refused(t, errOf(n.Undo(ctx, "a", deletion)), keeper.ErrStale, "changed since")
	equal(t, n.get("a").Content, "somebody else's")
	n.note(n.Undo(ctx, "a", anew.Revision))
	refused(t, errOf(n.Get(ctx, "a")), bus.ErrNotFound, "#a")
	refused(t, errOf(n.Undo(ctx, "never", 1)), bus.ErrNotFound, "#never")
}

func TestDeletedNotesAreFoundUntilTheyArePruned(t *testing.T) {
	n := open(t, "kept", "moved")
	ctx := t.Context()
	n.save("a", "red apples")
	n.save("b", "green pears")
	n.check(n.Delete(ctx, "a"))
	n.check(n.Delete(ctx, "b"))
	n.notes(n.Move(ctx, "moved", "elsewhere"))
	find := func(query string) (tags string, all []keeper.Deletion) {
		all, err := n.Deleted(ctx, query)
		n.check(err)
		for _, d := range all {
			tags += d.Last.Tag
		}
		return tags, all
	}
	tags, _ := find("apples RED")
	equal(t, tags, "a")
	tags, all := find("")
	equal(t, tags, "ba")

	n.check(n.Prune(ctx, all[0].Change))
	refused(t, errOf(n.Undo(ctx, "b", all[0].Change.Note.Revision)), bus.ErrNotFound, "pruned")
	equal(t, n.note(n.Undo(ctx, "a", all[1].Change.Note.Revision)).Content, "red apples")
	tags, _ = find("")
	equal(t, tags, "")
}

func TestANoteKeepsItsHistoryThroughMoves(t *testing.T) {
	n := open(t)
	ctx := t.Context()
	first := n.save("a", "one")
	n.notes(n.Move(ctx, "a", "b"))
	n.save("b", "two")
	n.notes(n.Move(ctx, "b", "a"))
	n.save("b", "another note")
	var steps []string
	for change, err := range n.Lineage(ctx, "a") {
		n.check(err)
		steps = append(steps, string(change.Action)+" "+change.Note.Tag)
	}
	equal(t, strings.Join(steps, ", "), "save a, vacate a, move b, save b, move a")

	n.notes(n.Move(ctx, "a", "c"))
	n.check(n.Delete(ctx, "c"))
	back := n.note(n.Restore(ctx, "c", first.Revision))
	equal(t, back.Tag+" "+n.get("c").Content, "c one")
}

func TestASearchFindsWordsThatStandApart(t *testing.T) {
	n := open(t)
	n.save("shop/cart", "Totals are in cents")
	n.save("tax", "cents are totals")
	for query, want := range map[string]string{
		"cents totals": "tax:content shop/cart:content", "cart cents": "shop/cart:content", "cart #shop": "shop/cart:tag",
		`"are totals"`: "tax:content", `"totals cents`: "tax:content shop/cart:content", "cents euros": "",
	} {
		equal(t, n.search(query), want)
	}
}

func TestAWriteUpThatIsReplacedIsTheUsers(t *testing.T) {
	const writeUp = "# Storage\n\nWe chose SQLite, because it needs no server."
	n := open(t)
	for text, want := range map[string]keeper.Type{
		"# Storage\n\nWe chose SQLite, since it needs no daemon.": keeper.Doc,
		writeUp + strings.Repeat(" And more.", 50):                keeper.Doc,
		"# Storage\n\nPostgres, on a server that we have.":        keeper.Manual,
		"mine": keeper.Manual,
	} {
		doc := n.note(n.SaveDraft(t.Context(), "db", writeUp, 0))
		equal(t, n.note(n.Update(t.Context(), "db", text, doc.Revision)).Type, want)
		n.note(n.Restore(t.Context(), "db", doc.Revision))
		equal(t, n.save("db", text).Type, want)
		n.check(n.Delete(t.Context(), "db"))
	}
}
