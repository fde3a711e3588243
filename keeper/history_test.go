package keeper_test

import (
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

func (n notebook) earlierTexts(tag string) (texts []string) {
	n.t.Helper()
	for change, err := range n.History(n.t.Context(), tag) {
		n.check(err)
		texts = append(texts, change.Note.Content)
	}
	return texts
}

func TestRestore(t *testing.T) {
	n, ctx := open(t, "other"), t.Context()
	first := n.save("a", "one")
	refused(t, errOf(n.Restore(ctx, "a", 0)), bus.ErrNotFound, "no other text")
	refused(t, errOf(n.Restore(ctx, "never", 0)), bus.ErrNotFound, "#never was not found")
	n.note(n.SaveDraft(ctx, "a", "two", first.Revision))
	n.note(n.Link(ctx, "a", "a.md"))

	// A link is no change to the text, and stays.
	back := n.note(n.Restore(ctx, "#A", 0))
	equal(t, []any{back.Content, back.Type, back.Links, back.Size}, []any{"one", keeper.Manual, []string{"a.md"}, 3})
	equal(t, n.get("a"), back)
	equal(t, n.note(n.Restore(ctx, "a", 0)).Content, "two")
	equal(t, n.note(n.Restore(ctx, "a", first.Revision)).Content, "one")

	n.check(n.Delete(ctx, "a"))
	deleted, err := n.Latest(ctx, "a")
	n.check(err)
	for _, revision := range []uint64{n.get("other").Revision, deleted.Note.Revision, 999} {
		refused(t, errOf(n.Restore(ctx, "a", revision)), bus.ErrNotFound, "no text at revision")
	}
	back = n.note(n.Restore(ctx, "a", 0))
	equal(t, []any{back.Content, back.Links, back.Created}, []any{"one", []string{"a.md"}, first.Created})

	n.notes(n.Move(ctx, "a", "b"))
	equal(t, n.note(n.Restore(ctx, "b", 0)).Content, "two")
}

func TestOnlyTheHistoryOfADeletedNoteIsPruned(t *testing.T) {
	began := time.Now().Add(-time.Second)
	n, ctx := open(t, "gone", "gone/below", "renamed", "renamed-and-gone", "back"), t.Context()
	n.appendAll("gone", 3, 0)
	n.notes(n.Move(ctx, "renamed", "kept"))
	n.notes(n.Move(ctx, "renamed-and-gone", "last-name"))
	for _, tag := range []string{"gone", "last-name", "back"} {
		n.check(n.Delete(ctx, tag))
	}
	prunable := func(before time.Time) (changes []keeper.Change, tags []string) {
		changes, err := n.Prunable(ctx, before)
		n.check(err)
		for _, c := range changes {
			tags = append(tags, c.Note.Tag)
		}
		return changes, tags
	}
	_, tags := prunable(began)
	equal(t, tags, nil)
	later := time.Now().Add(time.Hour)
	changes, tags := prunable(later)
	equal(t, tags, []string{"back", "gone", "last-name", "renamed-and-gone"})

	// What is written after the list was made is kept.
	n.note(n.Restore(ctx, "back", 0))
	n.note(n.Append(ctx, "back", "more"))
	for _, last := range changes {
		n.check(n.Prune(ctx, last))
	}
	alive, err := n.Latest(ctx, "back")
	n.check(err)
	refused(t, n.Prune(ctx, alive), bus.ErrInvalid, "not deleted")

	n.server.Restart()
	_, findings, err := n.server.Connect().Verify(ctx)
	n.check(err)
	equal(t, findings, nil)
	_, tags = prunable(later)
	equal(t, tags, nil)
	equal(t, n.earlierTexts("gone"), []string{""})
	equal(t, n.earlierTexts("renamed"), []string{"text of renamed", ""})
	equal(t, n.texts(), map[string]string{
		"back": "text of back" + keeper.Separator + "more", "gone/below": "text of gone/below", "kept": "text of renamed",
	})
	refused(t, errOf(n.Restore(ctx, "gone", 0)), bus.ErrNotFound, "pruned")
}
