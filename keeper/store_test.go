package keeper_test

import (
	"context"
	"errors"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

func TestProjectsAreKeptApart(t *testing.T) {
	shop, ctx := open(t, "a", "a/b"), t.Context()
	for _, project := range []string{"web", "shop.a", "*"} {
		other := shop.elsewhere(project)
		equal(t, other.texts(), nil)
		equal(t, other.history(""), nil)
		equal(t, other.notes(other.Pull(ctx, "a", "b")), nil)
		refused(t, other.Delete(ctx, "a"), bus.ErrNotFound, "#a")
		other.save("a", "theirs")
	}
	equal(t, shop.texts(), map[string]string{"a": "text of a", "a/b": "text of a/b"})
}

func TestNotesOutliveTheServer(t *testing.T) {
	n := open(t, "a")
	equal(t, len(n.texts()), 1)
	n.server.Restart()
	n.note(n.Append(t.Context(), "a", "more"))
	want := map[string]string{"a": "text of a" + keeper.Separator + "more"}
	equal(t, n.texts(), want)
	equal(t, n.elsewhere("shop").texts(), want)
}

func TestEveryChangeIsAnEventAndNamesItsAuthor(t *testing.T) {
	n, ctx := open(t, "earlier"), t.Context()
	changes, err := n.elsewhere("shop").Changes(ctx)
	n.check(err)
	coder := n.As(keeper.Author{Name: "coder", Via: "tool"})
	n.elsewhere("web").save("a", "another project's")
	n.save("a", "one")
	appended := n.note(coder.Append(ctx, "a", "two"))
	n.note(n.Update(ctx, "a", "three", appended.Revision))
	n.note(n.Link(ctx, "a", "a.md"))
	n.note(n.Unlink(ctx, "a", "a.md"))
	n.notes(n.Move(ctx, "a", "b"))
	n.check(coder.Delete(ctx, "b"))

	var kinds []string
	for change, err := range changes {
		n.check(err)
		if kinds = append(kinds, change.Kind()); change.Action == keeper.Delete {
			break
		}
	}
	const updated = "keeper:updated"
	equal(t, kinds, []string{"keeper:saved", updated, updated, updated, updated, "keeper:moved", "", "keeper:deleted"})
	equal(t, n.history("#B"), []string{"move b by user via cli", "delete b by coder via tool"})
	equal(t, n.history(""), []string{
		"save earlier by user via cli", "save a by user via cli", "append a by coder via tool", "update a by user via cli",
		"link a by user via cli", "unlink a by user via cli", "move b by user via cli", "vacate a by user via cli", "delete b by coder via tool",
	})
}

func TestChangeInPicksOutTheProjectsNotes(t *testing.T) {
	n := open(t)
	conn := n.server.Connect()
	n.check(errOf(conn.Append(t.Context(), bus.Ticks("thread"), 0, "no note")))
	n.elsewhere("web").save("a", "theirs")
	want := n.save("a/b", "ours")
	var got []keeper.Note
	for entry, err := range conn.Scan(t.Context(), bus.Events(), 0) {
		n.check(err)
		change, ok, err := n.ChangeIn(entry)
		if n.check(err); ok {
			got = append(got, change.Note)
		}
	}
	equal(t, got, []keeper.Note{want})
}

func TestACancelledCallFailsAndLeavesTheStoreUsable(t *testing.T) {
	n := open(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	changes, err := n.Changes(ctx)
	n.check(err)
	cancel()
	var ended error
	for _, err := range changes {
		ended = err
	}
	for _, err := range []error{ended, errOf(n.Save(ctx, "a", "x")), errOf(n.List(ctx)), errOf(n.Pull(ctx, "a"))} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	equal(t, n.texts(), map[string]string{"a": "text of a"})
}
