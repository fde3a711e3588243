package inputline

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// maxMessageRows keeps a long message from pushing the output out of the window.
const maxMessageRows = 8

// draw shows the field that has the keys.
func (l *Line) draw() {
	f := l.focus()
	switch {
	case !l.taken || l.decoder.paste != nil:
	case f == nil:
		l.screen.SetInput(nil)
	case l.screen.IsLive():
		l.screen.SetInput(l.layOut(f))
	case f.box != nil:
		l.screen.Echo(l.inOneLine(f))
	}
}

// layOut gives the box the rows that it needs first, and leaves one row of the window to the output.
func (l *Line) layOut(f *field) *terminal.Input {
	width, height := l.screen.Size()
	input := &terminal.Input{Width: width, Alone: f.kind == questioning}
	room := max(1, height-1)
	// The last column stays free, because terminals differ in how they wrap.
	cells := max(1, width-1)
	label := l.wrap(terminal.Bold, f.label, cells)
	label = label[max(0, len(label)-room+1):]
	var hint []string
	if f.kind == steering {
		hint = l.hintRows(cells)
		hint = hint[:min(len(hint), room/2)]
		room = min(room, maxMessageRows+len(hint))
	}
	if f.box == nil {
		input.Rows = hint
		if len(hint) == 0 {
			return nil
		}
		input.Row = len(hint) - 1
		input.Column = ansi.StringWidth(hint[input.Row])
		return input
	}
	f.box.SetSize(cells, room-len(label)-len(hint))
	rows, cursor := f.box.Layout()
	input.Rows = append(append(label, rows...), hint...)
	for i, row := range input.Rows {
		input.Rows[i] = ansi.Truncate(row, cells, "")
	}
	input.Row = len(label) + cursor.Y
	input.Column = min(cursor.X, cells)
	return input
}

func (l *Line) hintRows(cells int) []string {
	if l.question != nil {
		return l.wrap(terminal.Yellow, "A question takes this line when you stop typing. Your message is kept.", cells)
	}
	return l.wrap(terminal.Faint, terminal.Line(l.hint, 400), cells)
}

func (l *Line) wrap(style terminal.Style, text string, cells int) (rows []string) {
	for row := range strings.Lines(ansi.Wrap(text, cells, "")) {
		rows = append(rows, l.screen.Paint(style, strings.TrimSuffix(row, "\n")))
	}
	return rows
}
