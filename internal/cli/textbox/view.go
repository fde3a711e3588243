package textbox

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/rivo/uniseg"
)

// SetSize gives the model its width, with the prompt, and the most rows that it may show.
func (m *Model) SetSize(width, maxHeight int) {
	m.width = width
	m.height = max(1, maxHeight)
	m.area.SetWidth(m.room())
}

// room is the width of the text. A wide character needs two cells.
func (m *Model) room() int { return max(2, m.width-ansi.StringWidth(m.Prompt)) }

// View returns the rows around the cursor, as many as the text needs and the height allows.
func (m *Model) View() string {
	rows, _ := m.Layout()
	return strings.Join(rows, "\n")
}

// Cursor returns the place of the terminal's cursor within [Model.View].
func (m *Model) Cursor() *tea.Cursor {
	_, at := m.Layout()
	return tea.NewCursor(at.X, at.Y)
}

// Shown returns the prompt and all of the text in a form that is safe to print.
func (m *Model) Shown() string {
	indent := strings.Repeat(" ", ansi.StringWidth(m.Prompt))
	return m.Prompt + strings.ReplaceAll(m.standIns.show(m.area.Value()), "\n", "\n"+indent)
}

// Layout returns the rows of [Model.View] and the place of the cursor, for the price of one of them.
func (m *Model) Layout() (rows []string, cursor tea.Position) {
	m.area.SetWidth(m.room())
	held := m.area.Cursor().Position
	for y, row := range strings.Split(ansi.Strip(m.area.View()), "\n") {
		row = strings.TrimRight(row, " ")
		if y == held.Y {
			padded := row + strings.Repeat(" ", held.X)
			before := m.wrap(ansi.Truncate(padded, held.X, "") + " ")
			cursor = tea.Position{X: uniseg.StringWidth(before[len(before)-1]) - 1, Y: len(rows) + len(before) - 1}
		}
		rows = append(rows, m.wrap(row)...)
		for len(rows) <= cursor.Y {
			rows = append(rows, "")
		}
	}

	indent := ansi.StringWidth(m.Prompt)
	rows[0] = m.Prompt + rows[0]
	for y := 1; y < len(rows); y++ {
		rows[y] = strings.Repeat(" ", indent) + rows[y]
	}
	first := max(0, cursor.Y-m.height+1)
	return rows[first:min(len(rows), first+m.height)], tea.Position{X: cursor.X + indent, Y: cursor.Y - first}
}

// wrap shows a row of the textarea, which takes several if its stand-ins are wide.
func (m *Model) wrap(row string) []string {
	return strings.Split(ansi.Hardwrap(m.standIns.show(row), m.room(), true), "\n")
}
