package ops

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rota-agents/rota/keeper"
)

func noteOf(tag, content string) (n keeper.Note) {
	n.Tag, n.Content = tag, content
	return n
}

func TestTheKeeperSectionKeepsToItsLimitAndNamesWhatIsCut(t *testing.T) {
	for _, letter := range []string{"x", "é", "語", "🙂"} {
		for _, c := range []struct{ notes, tagSize, letters int }{{1, 1, 6000}, {3, 2, 2000}, {30, 200, 10}, {30, 199, 11}, {2000, 4, 1}} {
			var notes []keeper.Note
			for i := range c.notes {
				notes = append(notes, noteOf(fmt.Sprintf("%0*d", c.tagSize, i), strings.Repeat(letter, c.letters)+"."))
			}
			text, cut := keeperSection(notes)
			if len(text) > 5000 || len(text) < 4000 || !utf8.ValidString(text) || len(cut) == 0 {
				t.Fatalf("%v of %s give %d bytes, with %d cut", c, letter, len(text), len(cut))
			}
			for i, note := range notes {
				if whole := strings.Contains(text, keeper.Brief(notes[i:i+1])); whole == slices.Contains(cut, note.Tag) {
					t.Fatalf("%v of %s: note %d is whole: %t, but the list of those cut says otherwise", c, letter, i, whole)
				}
			}
			_, notice, _ := strings.Cut(text, "[Cut here")
			namesAll := strings.Contains(notice, "#"+cut[len(cut)-1]+".")
			if !strings.Contains(notice, "#"+cut[0]) || !namesAll && !strings.Contains(notice, fmt.Sprintf("%d in all", len(cut))) {
				t.Errorf("%v of %s: with %d cut, the notice is %q", c, letter, len(cut), notice)
			}
		}
	}
}

func TestAKeeperSectionOfExactlyTheLimitIsWhole(t *testing.T) {
	note := noteOf("a", ".")
	shortest, _ := keeperSection([]keeper.Note{note})
	for over := range 2 {
		note.Content = strings.Repeat(".", 1+5000-len(shortest)+over)
		if text, cut := keeperSection([]keeper.Note{note}); len(cut) != over || len(text) > 5000 {
			t.Errorf("%d bytes over the limit give %d bytes, with %q cut", over, len(text), cut)
		}
	}
}
