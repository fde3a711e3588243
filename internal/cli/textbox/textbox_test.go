package textbox

import (
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

// The keys are tested through a terminal, in the package inputline.

func TestAnyPasteIsKeptExactlyAndShownSafely(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "word ", " ", "\t", "\n", "世", "e\u0301", "\x1b[2J", "\x00", "\u009b", "\u202e", "\uFFFD", "\U00100000", "\U0010ffff", "\u00a0",
		strings.Repeat("\n", 10_001), strings.Repeat("x", maxUnfolded+1),
	})
	rapid.Check(t, func(t *rapid.T) {
		m := New("> ")
		width := rapid.IntRange(6, 30).Draw(t, "width")
		m.SetSize(width, 4)
		pasted := rapid.SliceOfN(pieces, 0, 12).Draw(t, "pasted")
		for _, piece := range pasted {
			m.Update(tea.PasteMsg{Content: piece})
		}
		for range rapid.IntRange(0, 5).Draw(t, "steps") {
			m.Update(tea.KeyPressMsg{Code: tea.KeyLeft})
		}
		if m.Value() != strings.Join(pasted, "") {
			t.Fatalf("got %.200q", m.Value())
		}
		rows, cursor := m.Layout()
		if len(rows) > 4 || cursor.Y >= len(rows) || cursor.X >= width {
			t.Fatalf("%q, cursor at %v", rows, cursor)
		}
		for _, row := range rows {
			if ansi.StringWidth(row) > width || strings.ContainsAny(row, "\x1b\x00\t\u009b\u202e") {
				t.Fatalf("row %q", row)
			}
		}
	})
}

func TestLayout(t *testing.T) {
	for _, c := range []struct {
		text   string
		rows   []string
		cursor tea.Position
	}{
		{"", []string{"> "}, tea.Position{X: 2}},
		{"a  ", []string{"> a"}, tea.Position{X: 5}},
		{"世界世界世界世\nab", []string{"> 世界世界世", "  界世", "  ab"}, tea.Position{X: 4, Y: 2}},
		{"one two three", []string{"> one two", "  three"}, tea.Position{X: 7, Y: 1}},
		{"a\tb", []string{"> a    b"}, tea.Position{X: 8}},
		{"1\n2\n3\n4", []string{"  2", "  3", "  4"}, tea.Position{X: 3, Y: 2}},
		{strings.Repeat("x\n", 300), []string{"> [300 lines,", "   600 bytes]", "  "}, tea.Position{X: 2, Y: 2}},
	} {
		m := New("> ")
		m.SetSize(13, 3)
		m.SetValue(c.text)
		if rows, cursor := m.Layout(); !slices.Equal(rows, c.rows) || cursor != c.cursor {
			t.Errorf("%.20q is shown as %q, with the cursor at %v", c.text, rows, cursor)
		}
	}
}
