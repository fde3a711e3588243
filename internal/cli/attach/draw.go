package attach

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
)

// View draws the frame that [model.layOut] has worked out. Every row is made inert, and cut to the window.
func (m *model) View() tea.View {
	f := &m.frame
	rows := slices.Concat(block([]string{m.title()}, f.title), m.middle())
	if f.request > 0 {
		rows = append(rows, block(append([]string{m.requestRule()}, indented(m.request.rows())...), f.request)...)
	}
	rows = slices.Concat(rows, block([]string{m.ruler.rule("", "", m.width)}, f.footRule), f.notice)
	inputTop := len(rows)
	rows = slices.Concat(rows, f.input, block([]string{m.hints()}, f.hints))
	for i, row := range rows {
		rows[i] = m.ruler.fit(row, m.width)
	}
	drawn := tea.NewView(strings.Join(rows, "\n"))
	drawn.AltScreen = true
	if len(f.input) > 0 {
		drawn.Cursor = tea.NewCursor(f.cursorX, inputTop+f.cursorY)
	}
	return drawn
}

// block cuts or pads rows to a height.
func block(rows []string, height int) []string {
	padded := make([]string, height)
	copy(padded, rows)
	return padded
}

func indented(rows []string) []string {
	for i := range rows {
		rows[i] = " " + rows[i]
	}
	return rows
}

func (m *model) title() string {
	var facts []string
	if m.list.filter != "" {
		facts = append(facts, "found by "+terminal.Line(m.list.filter, 20))
	}
	if m.frame.list > 0 && len(m.list.shown) > m.frame.list && m.width >= 2*narrowRow {
		facts = append(facts, paint(terminal.Faint, fmt.Sprintf("row %d of %d", m.list.at+1, len(m.list.shown))))
	}
	running, needy := m.listing.Counts()
	if running > 0 {
		facts = append(facts, fmt.Sprint(running, " running"))
	}
	switch {
	case m.listing.OutOfContact:
		facts = []string{paint("1;7;31", " out of contact with the hub, trying again ")}
	case needy == 1:
		facts = append(facts, paint(alarm, "1 needs you"))
	case needy > 1:
		facts = append(facts, paint(alarm, fmt.Sprint(needy, " need you")))
	}
	name := m.Project
	if m.zoomed {
		name = m.list.selected().Title
	}
	return m.ruler.spread(" "+paint(terminal.Bold, "rota")+" · "+terminal.Line(name, 200), strings.Join(facts, " · ")+" ", m.width)
}

// middle is the list, and what is shown of the selected entry.
func (m *model) middle() []string {
	f := &m.frame
	width := m.bodyWidth()
	pane := slices.Concat(block([]string{m.tabsRule(width)}, f.tabs), block([]string{m.state(width)}, f.state), block(indented(m.bodyRows()), f.body))
	if f.sidebar == 0 {
		return append(block(m.list.rows(m.ruler, m.width, f.list), f.list), pane...)
	}
	rows := block(m.list.rows(m.ruler, f.sidebar, f.list), f.list)
	for i := range rows {
		rows[i] = m.ruler.fit(rows[i], f.sidebar) + paint(terminal.Faint, "│") + pane[i]
	}
	return rows
}

func (m *model) bodyRows() []string {
	switch {
	case m.help != nil || m.list.selected().ID != "":
		return m.body().rows()
	case m.list.filter != "":
		return []string{"Nothing has that in its id, title or state."}
	case m.listing.IsKnown:
		return []string{"", "Nothing has run here yet. This view will show the next run, such as:", "", `  rota run --detach "Fix the failing test"`}
	}
	return nil
}

func (m *model) tabsRule(width int) string {
	shown, _ := m.shownTab()
	var all, short string
	for i, t := range m.tabs() {
		label := " " + paint(terminal.Faint, fmt.Sprint(i+1)) + " " + t.name + " "
		if i == shown {
			label = paint(terminal.Bold, fmt.Sprintf("[%d %s]", i+1, t.name))
			short = label
		}
		all += label
	}
	more := ""
	if below := m.body().linesBelow(); below > 0 && m.frame.body > 0 {
		more = "↓ " + plural.Count(below, "line")
	}
	if m.ruler.width(all+more)+4 > width {
		all = short
	}
	return m.ruler.rule(all, more, width)
}

// state says what the selected entry is doing.
func (m *model) state(width int) string {
	e := m.list.selected()
	_, style := render.Sign(e.Tone)
	state := " " + paint(style, terminal.Line(e.State, 400))
	facts := paint(terminal.Faint, render.Facts(*e)) + " "
	if m.ruler.width(state+facts)+3 > width {
		return state
	}
	return m.ruler.spread(state, facts, width)
}
