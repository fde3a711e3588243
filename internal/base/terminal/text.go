// Package terminal writes to a person's terminal. Text from agents goes through
// [Clean] or [Line] first, so that it cannot move the cursor, retitle the window or hide itself.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/rota-agents/rota/internal/base/encode"
)

// isControl reports whether a terminal acts on r, or reorders text because of it, instead of showing it.
func isControl(r rune) bool {
	return (r != '\n' && r != '\t' && unicode.IsControl(r)) || ('\u202a' <= r && r <= '\u202e') || ('\u2066' <= r && r <= '\u2069')
}

// Clean spells out control characters other than line breaks and tabs.
func Clean(text string) string {
	return escape(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n"), isControl)
}

func escape(text string, unsafe func(rune) bool) string {
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line makes text one clean line of at most width characters.
func Line(text string, width int) string {
	runes := []rune(Clean(strings.Join(strings.Fields(text[:min(len(text), 16*width)]), " ")))
	if len(runes) > width {
		runes = append(runes[:width-1], '…')
	}
	return string(runes)
}

// Indent cleans text and moves each of its lines off the margin, which belongs to rota's own lines.
func Indent(text, by string) string {
	return by + strings.ReplaceAll(strings.TrimRight(Clean(text), "\n"), "\n", "\n"+by)
}

// WriteJSON writes v as one line that decodes exactly and holds nothing that steers a terminal.
func WriteJSON(w io.Writer, v any) error {
	line, err := encode.JSON(v)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, escape(string(line), isControl)+"\n")
	return err
}
