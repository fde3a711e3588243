package attach

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/base/terminal"
)

func TestWrappingDropsNothingAndFits(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "word", " ", "   ", "\t", "世", "e\u0301", "👩‍👩‍👧", "❤️", "🇳🇴", "\u200f", "\u2028", "\x1b[2J", paint(terminal.Red, "some red words")})
	rapid.Check(t, func(t *rapid.T) {
		line := "x" + strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		width := rapid.IntRange(8, 40).Draw(t, "width")
		r := ruler{method: rapid.SampledFrom([]ansi.Method{ansi.WcWidth, ansi.GraphemeWidth}).Draw(t, "method")}
		var whole string
		for _, row := range r.wrap(line, width, continuationMark) {
			if r.width(row) > width || openStyle(row) != "" || r.width(r.fit(row, width)) != width {
				t.Fatalf("the row %q is too wide, or leaves its style on", row)
			}
			whole += strings.TrimPrefix(ansi.Strip(row), continuationMark)
		}
		if whole != ansi.Strip(inert(line)) || strings.ContainsAny(whole, "\t\u200f\u2028") || strings.Contains(line, "\x1b[2J") != strings.Contains(whole, `\u001b[2J`) {
			t.Fatalf("%q is shown as %q", line, whole)
		}
	})
}

func TestAPagerFollowsTheEndUntilItIsScrolled(t *testing.T) {
	p := pager{tails: true}
	p.resize(ruler{}, 8, 2)
	shows := func(want ...string) {
		t.Helper()
		if got := p.rows(); !slices.Equal(got, want) {
			t.Fatalf("shows %q, want %q", got, want)
		}
	}
	p.add("one\ntwo\nthr")
	shows("two", "thr")
	p.add("ee four\n")
	shows("three ", "four")
	p.scroll(-1)
	p.add("five\n")
	p.prepend("zero\n")
	shows("two", "three ")
	if below := p.linesBelow(); below != 2 {
		t.Errorf("%d lines below", below)
	}
	p.scroll(-99)
	shows("zero", "one")
	p.scroll(99)
	p.add("six\n")
	shows("five", "six")
	p.set(nil)
	shows()
}

func TestAPagerWrapsOnlyWhatItShows(t *testing.T) {
	var p pager
	for n := range 100_000 {
		p.add(fmt.Sprintln("line", n))
	}
	p.resize(ruler{}, 80, 20)
	p.jump(p.lastTop())
	if rows := p.rows(); rows[19] != "line 99999" || len(p.wrapped) > 40 {
		t.Errorf("%q, with %d lines wrapped", rows, len(p.wrapped))
	}
}
