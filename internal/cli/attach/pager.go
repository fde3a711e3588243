package attach

import (
	"slices"
	"strings"
)

// A pager scrolls through painted text. It wraps only the lines that it shows, so a text of any length is as quick as a short one.
type pager struct {
	// mark begins each row that continues a line.
	mark string
	// tails makes the pager stay at the end of a growing text, for as long as the user leaves it there.
	tails bool

	// lines has no line breaks. Its last is the unfinished one, which is mostly empty.
	lines    []string
	top      place
	scrolled bool

	ruler         ruler
	width, height int
	wrapped       map[int][]string
}

// A place is one row of one line.
type place struct{ line, row int }

func (p place) before(other place) bool {
	return p.line < other.line || (p.line == other.line && p.row < other.row)
}

// splitLines also carries a style that spans several lines over to each of them.
func splitLines(text string) []string {
	lines := strings.Split(text, "\n")
	for i := range len(lines) - 1 {
		if style := openStyle(lines[i]); style != "" {
			lines[i] += reset
			lines[i+1] = style + lines[i+1]
		}
	}
	return lines
}

// set replaces the text, and keeps the place.
func (p *pager) set(lines []string) {
	p.lines = lines
	p.wrapped = nil
}

// add continues the text.
func (p *pager) add(text string) {
	more := splitLines(text)
	if last := len(p.lines) - 1; last >= 0 {
		more[0] = p.lines[last] + more[0]
		p.lines = p.lines[:last]
		delete(p.wrapped, last)
	}
	p.lines = append(p.lines, more...)
}

// prepend puts whole lines before the text, without moving what is shown.
func (p *pager) prepend(text string) {
	earlier := splitLines(strings.TrimSuffix(text, "\n"))
	p.top.line += len(earlier)
	p.set(slices.Concat(earlier, p.lines))
}

func (p *pager) resize(r ruler, width, height int) {
	if r != p.ruler || width != p.width {
		p.wrapped = nil
	}
	p.ruler = r
	p.width = width
	p.height = height
}

func (p *pager) count() int {
	if n := len(p.lines); n > 0 && p.lines[n-1] == "" {
		return n - 1
	}
	return len(p.lines)
}

// mostWrapped bounds the memory that scrolling through a long text takes.
const mostWrapped = 2000

func (p *pager) rowsOf(line int) []string {
	if p.wrapped == nil || len(p.wrapped) > mostWrapped {
		p.wrapped = map[int][]string{}
	}
	if p.wrapped[line] == nil {
		p.wrapped[line] = p.ruler.wrap(p.lines[line], max(1, p.width), p.mark)
	}
	return p.wrapped[line]
}

// moved returns the place that is some rows further down, or up if rows is negative. It stops at the text's ends.
func (p *pager) moved(from place, rows int) place {
	from.row += rows
	for from.row < 0 && from.line > 0 {
		from.line--
		from.row += len(p.rowsOf(from.line))
	}
	for from.line < p.count() && from.row >= len(p.rowsOf(from.line)) {
		from.row -= len(p.rowsOf(from.line))
		from.line++
	}
	from.row = max(0, from.row)
	return from
}

// lastTop is the top at which the end of the text shows.
func (p *pager) lastTop() place { return p.moved(place{line: p.count()}, -max(1, p.height)) }

// settled returns the top, kept within a text that may have changed.
func (p *pager) settled() place {
	last := p.lastTop()
	if (p.tails && !p.scrolled) || last.before(p.top) {
		return last
	}
	return p.moved(p.top, 0)
}

func (p *pager) scroll(rows int) { p.jump(p.moved(p.settled(), rows)) }

func (p *pager) jump(to place) {
	p.top = to
	p.scrolled = to.before(p.lastTop())
}

// rows returns what is shown, which may be less than the height.
func (p *pager) rows() []string {
	var shown []string
	for at := p.settled(); at.line < p.count() && len(shown) < p.height; at = (place{line: at.line + 1}) {
		rest := p.rowsOf(at.line)[at.row:]
		shown = append(shown, rest[:min(len(rest), p.height-len(shown))]...)
	}
	return shown
}

// linesBelow counts the lines that are wholly or partly below what is shown.
func (p *pager) linesBelow() int { return p.count() - p.moved(p.settled(), p.height).line }

func (p *pager) overflows() bool { return p.lastTop() != place{} }
