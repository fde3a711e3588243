package markdown_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/base/markdown"
)

func TestBoxesAreFoundOutsideCode(t *testing.T) {
	text := "Plan\n- [ ] one\r\n  * [x] two \n```\n- [ ] code\n```\n12. [X] three\n+\t[ ]\n3) [ ] last"
	want := []markdown.Box{
		{Label: "one", Line: 1, Column: 3},
		{Done: true, Label: "two", Line: 2, Column: 5},
		{Done: true, Label: "three", Line: 6, Column: 5},
		{Line: 7, Column: 3},
		{Label: "last", Line: 8, Column: 4},
	}
	if diff := cmp.Diff(want, markdown.Boxes(text)); diff != "" {
		t.Error(diff)
	}
}

func TestLookalikesAreNoBoxes(t *testing.T) {
	for _, line := range []string{"", "-", "12", "- [", "[ ] a", "-[ ] a", "- [] a", "- [y] a", "- [x](a.md)", "1- [ ] a", ". [ ] a", "a - [ ] b"} {
		if box, ok := markdown.BoxIn(line); ok {
			t.Errorf("%q has the box %+v", line, box)
		}
	}
}

func TestSetChangesOnlyTheMark(t *testing.T) {
	const open, done = "  - [ ] keep [ ] this\r\n", "  - [x] keep [ ] this\r\n"
	box, _ := markdown.BoxIn(open)
	if ticked, cleared := box.Set(open, true), box.Set(done, false); ticked != done || cleared != open {
		t.Errorf("ticked %q, cleared %q", ticked, cleared)
	}
}
