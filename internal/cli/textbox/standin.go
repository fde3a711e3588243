package textbox

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
)

// A standIn takes the place of a text that the textarea would change or be slow with: a tab, a control
// character or a large paste. The textarea holds it as one character of Unicode's last private plane.
type standIn struct{ text, shown string }

const (
	firstStandIn = 0x100000
	lastStandIn  = 0x10fffd
)

// standIns are numbered from firstStandIn.
type standIns []standIn

// full reports whether one more insertion could run out of characters.
func (s standIns) full() bool { return firstStandIn+len(s)+maxUnfolded > lastStandIn }

func (s *standIns) add(in standIn) rune {
	i := slices.Index(*s, in)
	if i < 0 {
		i = len(*s)
		*s = append(*s, in)
	}
	return firstStandIn + rune(i)
}

// fold returns one character for a whole text.
func (s *standIns) fold(text string) rune {
	lines := plural.Count(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "line")
	return s.add(standIn{text: text, shown: fmt.Sprintf("[%s, %s]", lines, plural.Count(len(text), "byte"))})
}

// protect replaces each character that the textarea would change, or that would steer a terminal.
func (s *standIns) protect(text string) string {
	return strings.Map(func(r rune) rune {
		shown := terminal.Clean(string(r))
		if r == '\t' {
			shown = "    "
		}
		if shown == string(r) && r != utf8.RuneError && r < firstStandIn {
			return r
		}
		return s.add(standIn{text: string(r), shown: shown})
	}, text)
}

// expand returns the text that held stands for.
func (s standIns) expand(held string) string {
	return s.replace(held, func(in standIn) string { return in.text })
}

// show returns held as a person sees it.
func (s standIns) show(held string) string {
	return s.replace(held, func(in standIn) string { return in.shown })
}

func (s standIns) replace(held string, with func(standIn) string) string {
	var text strings.Builder
	for _, r := range held {
		if r < firstStandIn {
			text.WriteRune(r)
		} else {
			text.WriteString(with(s[r-firstStandIn]))
		}
	}
	return text.String()
}

// size is the length of what expand would return.
func (s standIns) size(held string) int {
	size := len(held)
	for _, r := range held {
		if r >= firstStandIn {
			size += len(s[r-firstStandIn].text) - utf8.RuneLen(r)
		}
	}
	return size
}
