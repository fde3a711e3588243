package lineedit

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// reach is how many bytes are laid out on each side of the cursor, so that drawing costs the same
// for any size of input.
const reach = 8 << 10

var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// A view shows a buffer. It ignores write errors: a terminal that is gone also ends the input.
type view struct {
	out    *os.File
	prompt string
	dumb   bool
	// row is how far the terminal's cursor is below the first row that was drawn.
	row int
	// echoed is what a dumb terminal shows, with the prompt.
	echoed []byte
}

func newView(out *os.File, prompt string) view {
	v := view{out: out, prompt: prompt, dumb: os.Getenv("TERM") == "dumb"}
	if v.dumb {
		v.prompt = colours.ReplaceAllString(prompt, "")
	}
	return v
}

func (v *view) write(text string) { _, _ = io.WriteString(v.out, text) }

func (v *view) note(text string) { v.write(terminal.Line(text, 1000) + "\r\n") }

func (v *view) markPastes(on bool) {
	switch {
	case v.dumb:
	case on:
		v.write("\x1b[?2004h")
	default:
		v.write("\x1b[?2004l")
	}
}

func (v *view) clear() {
	v.write("\x1b[H\x1b[2J")
	v.row = 0
}

func (v *view) size() (width, height int) {
	_ = control(v.out, func(fd int) (err error) {
		width, height, err = term.GetSize(fd)
		return err
	})
	if width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

// draw shows the rows around the cursor that fit the screen: those that scroll off cannot be redrawn.
func (v *view) draw(b *buffer) {
	if v.dumb {
		v.echo(b)
		return
	}
	width, height := v.size()
	l := layOut(v.prompt, b, width)
	first := max(0, l.row-height+1)
	v.show(l.rows[first:min(len(l.rows), first+height)], l.row-first, l.column)
}

// finish shows the end of the input, and leaves the cursor on a fresh line below it.
func (v *view) finish(b *buffer) {
	if v.dumb {
		v.echo(b)
	} else {
		width, _ := v.size()
		l := layOut(v.prompt, &buffer{text: b.text, cursor: len(b.text)}, width)
		v.show(l.rows, l.row, l.column)
	}
	v.write("\r\n")
	v.row = 0
	v.echoed = nil
}

func (v *view) show(rows []string, row, column int) {
	text := "\r" + move(v.row, 'A') + "\x1b[J" + strings.Join(rows, "\r\n")
	v.write(text + "\r" + move(len(rows)-1-row, 'A') + move(column, 'C'))
	v.row = row
}

func move(cells int, direction rune) string {
	if cells == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", cells, direction)
}

// echo is for a terminal that can only print and step back.
func (v *view) echo(b *buffer) {
	want := append([]byte(v.prompt), b.text...)
	kept := sharedPrefix(v.echoed, want)
	gone := v.echoed[kept:]
	erase := strings.Repeat("\b \b", uniseg.StringWidth(visible(string(gone))))
	if bytes.Contains(gone, []byte("\n")) {
		erase = "\r\n"
		kept = 0
	}
	v.write(erase + strings.ReplaceAll(visible(string(want[kept:])), "\n", "\r\n"))
	v.echoed = want
}

func visible(text string) string { return strings.ReplaceAll(terminal.Clean(text), "\t", "    ") }

// A layout breaks text into rows itself, and leaves the last column free, because terminals differ
// in how they wrap.
type layout struct {
	rows        []string
	row, column int // of the cursor
	width, used int
}

func layOut(prompt string, b *buffer, width int) *layout {
	l := &layout{rows: []string{""}, width: width - 1}
	for _, part := range splitColours(prompt) {
		if colours.MatchString(part) {
			l.rows[len(l.rows)-1] += part
		} else {
			l.add(part)
		}
	}
	// Steps keep the rows from shifting with every key.
	from := runeStart(b.text, max(0, b.cursor/reach-1)*reach)
	if from > 0 {
		l.add(fmt.Sprintf("[%d bytes before] ", from))
	}
	l.add(string(b.text[from:b.cursor]))
	l.row = len(l.rows) - 1
	l.column = l.used
	l.add(string(b.text[b.cursor:runeStart(b.text, min(len(b.text), b.cursor+reach))]))
	return l
}

func splitColours(text string) (parts []string) {
	end := 0
	for _, at := range colours.FindAllStringIndex(text, -1) {
		parts = append(parts, text[end:at[0]], text[at[0]:at[1]])
		end = at[1]
	}
	return append(parts, text[end:])
}

func (l *layout) add(text string) {
	text = visible(text)
	for state := -1; text != ""; {
		var cluster string
		var cells int
		cluster, text, cells, state = uniseg.FirstGraphemeClusterInString(text, state)
		if cluster == "\n" {
			cluster = "  "
			cells = 2
			l.rows = append(l.rows, "")
			l.used = 0
		} else if l.used+cells > l.width {
			l.rows = append(l.rows, "")
			l.used = 0
		}
		l.rows[len(l.rows)-1] += cluster
		l.used += cells
	}
}
