package keeper_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

func TestMoveTakesChildrenAlong(t *testing.T) {
	n, ctx := open(t, "a", "a/b", "a/c/d", "ab"), t.Context()
	before := n.note(n.Link(ctx, "a", "a.md"))
	moved := n.notes(n.Move(ctx, "#A", "x/Y"))
	equal(t, tagsOf(moved), "x/y x/y/b x/y/c/d")
	equal(t, n.texts(), map[string]string{"x/y": "text of a", "x/y/b": "text of a/b", "x/y/c/d": "text of a/c/d", "ab": "text of ab"})
	equal(t, n.get("x/y"), moved[0])
	equal(t, moved[0].Links, before.Links)
	equal(t, moved[0].Created, before.Created)

	equal(t, tagsOf(n.notes(n.Move(ctx, "x/y/c", "a"))), "a/d")
	equal(t, tagsOf(n.notes(n.Move(ctx, "x/y", "x"))), "x x/b")
}

func TestARefusedMoveChangesNothing(t *testing.T) {
	n := open(t, "a", "a/b", "taken/b", "v/w/w")
	refused(t, errOf(n.Move(t.Context(), "nope", "x")), bus.ErrNotFound, "#nope")
	for _, c := range []struct{ from, to, words string }{
		{"a", "taken", "#taken/b already exists"},
		{"a", strings.Repeat("x/", 15) + "x", "16 levels"},
		{"a", "A", "onto or below itself"},
		{"a", "a/old", "onto or below itself"},
		{"v/w", "v", "onto or below itself"},
	} {
		refused(t, errOf(n.Move(t.Context(), c.from, c.to)), bus.ErrInvalid, c.words)
	}
	equal(t, len(n.history("")), 4)
}

func TestRepeatingAMoveThatWasCutShortFinishesIt(t *testing.T) {
	n, ctx := open(t, "a", "a/b"), t.Context()
	copied := keeper.Change{Action: keeper.Move, Other: "a", Note: n.get("a")}
	copied.Note.Tag = "x"
	n.check(errOf(n.server.Connect().Append(ctx, bus.Note("shop", []string{"x"}), 0, copied)))
	n.note(n.Append(ctx, "a", "since"))

	n.notes(n.Move(ctx, "a", "x"))
	equal(t, n.texts(), map[string]string{"x": "text of a" + keeper.Separator + "since", "x/b": "text of a/b"})

	n.save("a", "a new note")
	refused(t, errOf(n.Move(ctx, "a", "x")), bus.ErrInvalid, "#x already exists")
}

func TestAppendsDuringAMoveAreKept(t *testing.T) {
	n := open(t)
	for round := range 10 {
		from, to := fmt.Sprint("from", round), fmt.Sprint("to", round)
		want := []string{"0", "1", "2", "3", "4"}
		n.save(from, want[0])
		var writers sync.WaitGroup
		for _, text := range want[1:] {
			writers.Go(func() {
				if _, err := n.Append(t.Context(), from, text); err != nil {
					t.Error(err)
				}
			})
		}
		_, err := n.Move(t.Context(), from, to)
		writers.Wait()
		n.check(err)
		var got []string
		for _, note := range n.notes(n.Pull(t.Context(), from, to)) {
			got = append(got, strings.Split(note.Content, keeper.Separator)...)
		}
		equal(t, slices.Sorted(slices.Values(got)), want)
	}
}
