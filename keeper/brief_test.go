package keeper_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rota-agents/rota/keeper"
)

func notesWith(texts ...string) []keeper.Note {
	notes := make([]keeper.Note, len(texts))
	for i, text := range texts {
		notes[i].Tag, notes[i].Content = fmt.Sprint("n", i), text
	}
	return notes
}

func TestBriefPutsEachNoteUnderItsTag(t *testing.T) {
	const want = "## #n0\n\none\n\n---\n\n## #n1\n\ntwo"
	equal(t, keeper.Brief(notesWith("one", "two")), want)
	equal(t, keeper.BriefWithin(notesWith("one", "two"), len(want)), want)
	equal(t, keeper.BriefWithin(nil, 0), "")
}

func TestBriefWithinSaysWhatWasCut(t *testing.T) {
	equal(t, keeper.BriefWithin(notesWith("one", strings.Repeat("x", 200), "three"), 90),
		"## #n0\n\none\n\n---\n\n## #n1\n\nxxxxxxxxxxx\n\n[Cut at 90 bytes. Incomplete or left out: #n1, #n2]")

	many := keeper.BriefWithin(notesWith(strings.Fields(strings.Repeat("word ", 2000))...), 5000)
	if len(many) > 5000 || !strings.HasSuffix(many, " more]") || strings.Count(many, "word") < 100 {
		t.Errorf("%d bytes: %s", len(many), many)
	}
}

func TestBriefWithinHoldsAtEveryLimit(t *testing.T) {
	notes := notesWith(strings.Repeat("語", 40), "x", strings.Repeat("😀", 40), strings.Repeat("y", 100))
	whole := keeper.Brief(notes)
	for limit := range len(whole) {
		brief := keeper.BriefWithin(notes, limit)
		kept, notice, _ := strings.Cut(brief, "[Cut at")
		kept = strings.TrimSpace(kept)
		if len(brief) > limit || !utf8.ValidString(brief) || !strings.HasPrefix(whole, kept) || brief == "" && limit > 80 {
			t.Fatalf("limit %d: %q", limit, brief)
		}
		for i, note := range notes {
			if complete := strings.HasPrefix(kept, keeper.Brief(notes[:i+1])); brief != "" && complete == strings.Contains(notice, "#"+note.Tag) {
				t.Fatalf("limit %d is wrong about #%s: %q", limit, note.Tag, brief)
			}
		}
	}
}
