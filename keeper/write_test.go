package keeper_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

func TestSaveCreatesAndOverwrites(t *testing.T) {
	n := open(t)
	first := n.save("#Shop/Cart", " Tabs. ☕😀\r\n")
	equal(t, first.Meta, keeper.Meta{Tag: "shop/cart", Type: keeper.Manual, Created: first.Updated, Updated: first.Updated, Size: 12})
	equal(t, n.get("SHOP/cart"), first)
	equal(t, first.Content, " Tabs. ☕😀\r\n")

	n.note(n.Link(t.Context(), "shop/cart", "a.md"))
	second := n.save("shop/cart", "bad \xff byte")
	equal(t, n.get("shop/cart"), second)
	equal(t, second.Content, "bad \ufffd byte")
	equal(t, second.Links, []string{"a.md"})
	equal(t, second.Created, first.Created)
	refused(t, errOf(n.Get(t.Context(), "shop")), bus.ErrNotFound, "#shop was not found")
}

func TestAppendCreatesThenSeparates(t *testing.T) {
	n := open(t)
	equal(t, n.note(n.Append(t.Context(), "a", "one")).Content, "one")
	equal(t, n.note(n.Append(t.Context(), "a", "two")).Size, 13)
	equal(t, n.get("a").Content, "one\n\n---\n\ntwo")
}

func TestAppendsFromManyConnectionsAllSurvive(t *testing.T) {
	n := open(t)
	var want []string
	var writers sync.WaitGroup
	for i := range 32 {
		writer, own := n.elsewhere("shop"), []string{fmt.Sprint(i, "a"), fmt.Sprint(i, "b"), fmt.Sprint(i, "c")}
		want = append(want, own...)
		writers.Go(func() {
			for _, text := range own {
				if _, err := writer.Append(t.Context(), "log", text); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	equal(t, slices.Sorted(strings.SplitSeq(n.get("log").Content, keeper.Separator)), slices.Sorted(slices.Values(want)))
}

func TestUpdateRefusesAStaleRead(t *testing.T) {
	n, ctx := open(t, "a"), t.Context()
	read := n.get("a")
	n.save("unrelated", "x")
	updated := n.note(n.Update(ctx, "a", "first edit", read.Revision))
	refused(t, errOf(n.Update(ctx, "a", "second edit", read.Revision)), keeper.ErrStale, "(update by user)")
	refused(t, errOf(n.Update(ctx, "a", "thought it was new", 0)), keeper.ErrStale, "#a has changed")
	equal(t, n.get("a").Content, "first edit")

	n.check(n.Delete(ctx, "a"))
	refused(t, errOf(n.Update(ctx, "a", "late edit", updated.Revision)), keeper.ErrStale, "(delete by user)")
	refused(t, errOf(n.Update(ctx, "never", "x", 1)), keeper.ErrStale, "(there is no such note)")
	equal(t, n.note(n.Update(ctx, "a", "anew", 0)).Content, "anew")
}

func TestOneOfManyUpdatesFromTheSameReadWins(t *testing.T) {
	n := open(t, "a")
	read, winners := n.get("a"), make(chan string, 8)
	var writers sync.WaitGroup
	for i := range cap(winners) {
		writers.Go(func() {
			if note, err := n.Update(t.Context(), "a", fmt.Sprint(i), read.Revision); err == nil {
				winners <- note.Content
			} else if !errors.Is(err, keeper.ErrStale) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if len(winners) != 1 {
		t.Fatalf("%d updates won", len(winners))
	}
	equal(t, n.get("a").Content, <-winners)
}

func TestDeleteLeavesChildrenAndNothingOfTheNote(t *testing.T) {
	n, ctx := open(t, "a", "a/b"), t.Context()
	n.note(n.Link(ctx, "a", "a.md"))
	n.check(n.Delete(ctx, "#A"))
	equal(t, n.texts(), map[string]string{"a/b": "text of a/b"})
	refused(t, n.Delete(ctx, "a"), bus.ErrNotFound, "#a")
	again := n.note(n.Append(ctx, "a", "anew"))
	equal(t, again.Content, "anew")
	equal(t, again.Links, nil)
}

func TestLinkAndUnlink(t *testing.T) {
	n, ctx := open(t, "a"), t.Context()
	before := n.get("a")
	n.note(n.Link(ctx, "a", " docs/x y.md\n"))
	linked := n.note(n.Link(ctx, "a", "b.md"))
	equal(t, linked.Links, []string{"docs/x y.md", "b.md"})
	equal(t, linked.Updated, before.Updated)
	equal(t, n.note(n.Link(ctx, "a", "b.md")), linked)
	equal(t, n.note(n.Unlink(ctx, "a", "docs/x y.md")).Links, []string{"b.md"})
	equal(t, n.get("a").Content, before.Content)

	refused(t, errOf(n.Unlink(ctx, "a", "c.md")), bus.ErrNotFound, `no link to "c.md"`)
	refused(t, errOf(n.Unlink(ctx, "new", "c.md")), bus.ErrNotFound, "#new was not found")
	for _, bad := range []string{" ", "a\nb", "a\x1bb", "a\xff", strings.Repeat("a", 4097)} {
		refused(t, errOf(n.Link(ctx, "new", bad)), bus.ErrInvalid, "a link is")
	}
	equal(t, n.history("new"), nil)
	equal(t, n.note(n.Link(ctx, "new", "c.md")).Content, "Linked to: c.md")
}

func TestANoteHasAtMostAThousandLinks(t *testing.T) {
	n := open(t)
	full := keeper.Note{Meta: keeper.Meta{Tag: "a"}, Content: "x"}
	for i := range 1000 {
		full.Links = append(full.Links, fmt.Sprint(i))
	}
	n.check(errOf(n.Adopt(t.Context(), full)))
	refused(t, errOf(n.Link(t.Context(), "a", "more")), bus.ErrInvalid, "limit of 1000 links")
}

func TestEveryOperationRefusesABadTagWithASuggestion(t *testing.T) {
	const bad = "V1.2"
	n, ctx := open(t, "v12", "v1-2"), t.Context()
	errs := []error{
		errOf(n.Save(ctx, bad, "x")), errOf(n.Append(ctx, bad, "x")), errOf(n.Update(ctx, bad, "x", 0)), n.Delete(ctx, bad),
		errOf(n.Get(ctx, bad)), errOf(n.Pull(ctx, "v12", bad)), errOf(n.Link(ctx, bad, "x")), errOf(n.Unlink(ctx, bad, "x")),
		errOf(n.Move(ctx, bad, "x")), errOf(n.Move(ctx, "v12", bad)), errOf(n.Document(ctx, bad, chat, nil)),
		errOf(n.Adopt(ctx, keeper.Note{Meta: keeper.Meta{Tag: bad}, Content: "x"})),
	}
	for _, err := range n.History(ctx, bad) {
		errs = append(errs, err)
	}
	equal(t, len(errs), 13)
	for _, err := range errs {
		refused(t, err, bus.ErrInvalid, "did you mean v1-2?")
	}
	equal(t, len(n.history("")), 2)
}

func TestTheLongestTagsWork(t *testing.T) {
	long, deep := strings.Repeat("a", 198), strings.Repeat("b/", 15)+"b"
	n := open(t, long+"/c", deep)
	equal(t, tagsOf(n.notes(n.Pull(t.Context(), long, "b"))), long+"/c "+deep)
}

func TestSizeLimits(t *testing.T) {
	n, ctx := open(t), t.Context()
	largest := strings.Repeat("x", keeper.MaxSize)
	n.save("big", largest)
	refused(t, errOf(n.Save(ctx, "big", largest+"x")), bus.ErrInvalid, "limit of 16 MiB")
	refused(t, errOf(n.Append(ctx, "big", "x")), bus.ErrInvalid, "limit of 16 MiB")
	refused(t, errOf(n.Save(ctx, "big", " \r\n")), bus.ErrInvalid, "empty")
	if n.get("big").Content != largest {
		t.Error("the note has changed")
	}
}

func TestAdoptKeepsWhatWasFoundAndReplacesNothing(t *testing.T) {
	n, ctx := open(t, "present", "deleted"), t.Context()
	n.check(n.Delete(ctx, "deleted"))
	then := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	found := keeper.Note{Content: "old", Meta: keeper.Meta{Type: keeper.Doc, Links: []string{"a.md", " a.md"}, Created: then, Updated: then.Add(time.Hour), Size: 99}}
	for tag, want := range map[string]bool{"New": true, "present": false, "deleted": false} {
		found.Tag = tag
		if adopted, err := n.Adopt(ctx, found); adopted != want || err != nil {
			t.Errorf("#%s: adopted %v, %v", tag, adopted, err)
		}
	}
	equal(t, n.texts(), map[string]string{"new": "old", "present": "text of present"})
	equal(t, n.get("new").Meta, keeper.Meta{Tag: "new", Type: keeper.Doc, Links: []string{"a.md"}, Created: then, Updated: found.Updated, Size: 3})

	n.check(errOf(n.Adopt(ctx, keeper.Note{Meta: keeper.Meta{Tag: "bare", Type: "odd"}, Content: "x"})))
	if bare := n.get("bare"); bare.Type != keeper.Manual || bare.Created.IsZero() || bare.Updated.IsZero() {
		t.Errorf("got %+v", bare)
	}
}

func hideKeys(text string) string { return strings.ReplaceAll(text, "sk-123", "[key]") }

func TestRedactingCoversTextAndLinks(t *testing.T) {
	n, ctx := open(t), t.Context()
	careful := n.Redacting(hideKeys)
	n.note(careful.Save(ctx, "a", "use sk-123"))
	n.note(careful.Append(ctx, "a", "or sk-123"))
	note := n.note(careful.Link(ctx, "a", "x?key=sk-123"))
	equal(t, note.Content, "use [key]"+keeper.Separator+"or [key]")
	equal(t, note.Links, []string{"x?key=[key]"})
	equal(t, n.note(careful.Unlink(ctx, "a", "x?key=sk-123")).Links, nil)
}
