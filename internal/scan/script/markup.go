package script

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/tokens"
)

// markup finds where JSX ends. Its text may have lone quotes and things that look like code.
type markup struct {
	text string
	// patience is how many bytes may still be read in vain, on type parameters that look like a tag.
	patience int
	depth    int
}

// element returns the end of the element that starts at an offset, or where it turned out to be none.
func (m *markup) element(at int) (end int, ok bool) {
	const deepest = 100
	m.depth++
	defer func() { m.depth-- }()
	if m.depth > deepest {
		return at, false
	}
	for open := 0; at < len(m.text); {
		switch m.text[at] {
		case '<':
			start := at
			if at, ok = m.tag(at + 1); !ok {
				return at, false
			}
			if m.text[start+1] == '/' {
				open--
			} else if !strings.HasSuffix(m.text[:at], "/>") {
				open++
			}
			if open <= 0 {
				return at, true
			}
		case '{':
			at = m.code(at)
		case '>', '}':
			return at, false
		default:
			at++
		}
	}
	return at, false
}

func (m *markup) tag(at int) (end int, ok bool) {
	// Angles counts the brackets of type arguments.
	for start, angles := at, 0; at < len(m.text); {
		rest := m.text[at:]
		switch c := rest[0]; {
		case c == '>' && angles == 0:
			return at + 1, true
		case c == '>':
			at++
			angles--
		case c == '<':
			at++
			angles++
		case c == '{':
			at = m.code(at)
		case c == '"' || c == '\'':
			at = m.behind(at+1, rest[:1])
		case at > start && strings.HasPrefix(rest, "//"):
			at = m.behind(at, "\n")
		case strings.HasPrefix(rest, "/*"):
			at = m.behind(at, "*/")
		case angles == 0 && strings.IndexByte(",;()[]}|&", c) >= 0:
			return at, false
		default:
			at++
		}
	}
	return at, false
}

func (m *markup) behind(at int, closer string) int {
	_, after, _ := strings.Cut(m.text[at:], closer)
	return len(m.text) - len(after)
}

// code returns the end of an expression in braces.
func (m *markup) code(at int) int {
	l := lexer{Lexer: tokens.Lexer{Text: m.text[at:]}}
	inner := markup{text: l.Text, patience: m.patience, depth: m.depth}
	l.markup = &inner
	l.braces(1)
	m.patience = inner.patience
	return at + l.At
}
