package attach

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/rota-agents/rota/internal/base/terminal"
)

const reset = "\x1b[0m"

// The styles that package terminal lacks. All are the terminal's own, so they suit a light theme and a dark one.
const (
	reverse terminal.Style = "7"
	alarm   terminal.Style = "1;35"
)

func paint(style terminal.Style, text string) string {
	if style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + reset
}

// styleAt returns the sequence that sets a style, if text begins with one.
func styleAt(text string) string {
	rest, found := strings.CutPrefix(text, "\x1b[")
	rest = strings.TrimLeft(rest, "0123456789;")
	if !found || !strings.HasPrefix(rest, "m") {
		return ""
	}
	return text[:len(text)-len(rest)+1]
}

// openStyle returns the sequence that is still in force at the end of text. Styles are never nested.
func openStyle(text string) string {
	last := styleAt(text[max(0, strings.LastIndexByte(text, '\x1b')):])
	if last == reset {
		return ""
	}
	return last
}

// inert spells out each character that would move the cursor, reorder the row or not be seen. It keeps the styles,
// so text from an agent must have been through [terminal.Clean] before it was painted.
func inert(line string) string {
	var b strings.Builder
	for i, r := range line {
		isJoiner := r == '\u200c' || r == '\u200d'
		switch {
		case r == '\t':
			b.WriteString("    ")
		case (' ' <= r && r <= '~') || isJoiner || styleAt(line[i:]) != "":
			b.WriteRune(r)
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// A ruler measures text in cells, in the same way as the renderer does on this terminal.
type ruler struct{ method ansi.Method }

func (r ruler) width(text string) int { return r.method.StringWidth(text) }

// fit makes a line inert, and cuts or pads it to a width.
func (r ruler) fit(line string, width int) string {
	if width <= 0 {
		return ""
	}
	line = r.method.Truncate(inert(line), width, "…")
	return line + strings.Repeat(" ", max(0, width-r.width(line)))
}

// spread puts one text at each end of a row. The left one is cut first.
func (r ruler) spread(left, right string, width int) string {
	right = inert(right)
	if right == "" {
		return r.fit(left, width)
	}
	return r.fit(r.fit(left, width-r.width(right)-1)+" "+right, width)
}

// rule draws a line across a row, with a text near each end. The left one is cut first.
func (r ruler) rule(left, right string, width int) string {
	if right != "" {
		right = " " + right + " "
	}
	left = paint(terminal.Faint, "─") + left
	gap := width - r.width(inert(left+right)) - 1
	if gap < 0 {
		return r.spread(left, right, width)
	}
	return r.fit(left+paint(terminal.Faint, strings.Repeat("─", gap))+right+paint(terminal.Faint, "─"), width)
}

// wrap breaks a line into rows, and drops nothing of it, not even a space. The rows after the first keep the line's
// indent, and begin with the mark, which tells them from lines of their own.
func (r ruler) wrap(line string, width int, mark string) []string {
	line = inert(line)
	unstyled := strings.TrimPrefix(line, styleAt(line))
	hang := strings.Repeat(" ", min(width/4, len(unstyled)-len(strings.TrimLeft(unstyled, " "))))
	if width >= 4*r.width(mark) {
		hang += paint(terminal.Faint, mark)
	}
	var rows []string
	var lead, style string
	for {
		end := r.fitting(line, width-r.width(lead))
		row := style + line[:end]
		style = openStyle(row)
		if style != "" {
			row += reset
		}
		rows = append(rows, lead+row)
		line = line[end:]
		if line == "" {
			return rows
		}
		lead = hang
	}
}

// fitting returns the length in bytes of the next row, which ends after a space if one is near enough.
func (r ruler) fitting(text string, room int) int {
	var end, used, afterSpace int
	for end < len(text) {
		if style := styleAt(text[end:]); style != "" {
			end += len(style)
			continue
		}
		character, width := ansi.FirstGraphemeCluster(text[end:], r.method)
		if used > 0 && used+width > room {
			if afterSpace > 0 {
				return afterSpace
			}
			return end
		}
		end += len(character)
		used += width
		if character == " " && used > room/2 {
			afterSpace = end
		}
	}
	return end
}
