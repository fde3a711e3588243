package attach

import (
	"github.com/rota-agents/rota/internal/base/terminal"
)

// A frame says how the window is shared. From the top, it has the title, the list, the tabs, the state, the
// body, the request, a rule, the notice, the input and the hints. In a wide window the list is on the left instead.
type frame struct {
	// These are heights. Any of them may be zero.
	title, list, tabs, state, body, request, footRule, hints int
	// sidebar is the width of the list if that is on the left, and otherwise zero.
	sidebar int

	notice, input []string
	// cursorX and cursorY are within the input.
	cursorX, cursorY int
}

const (
	// wideWindow is the width from which the list and the body fit side by side.
	wideWindow = 120
	// roomyWindow is the height from which a row can be spared for a rule.
	roomyWindow = 20
	// mostNoticeRows and mostInputRows leave the rest of the window some room.
	mostNoticeRows = 6
	mostInputRows  = 5
)

// layOut gives out the rows, first to what the user cannot do without.
func (m *model) layOut() {
	left := m.height
	take := func(rows int) int {
		rows = max(0, min(rows, left))
		left -= rows
		return rows
	}
	var f frame
	if m.input != nil {
		m.input.box.SetSize(m.width, max(1, min(mostInputRows, m.height/3)))
		rows, cursor := m.input.box.Layout()
		f.input = rows[:take(len(rows))]
		f.cursorX = cursor.X
		f.cursorY = cursor.Y
	}
	notice := m.noticeRows()
	f.notice = notice[:take(min(len(notice), mostNoticeRows, max(1, m.height/2)))]
	f.hints = take(1)
	f.title = take(1)
	if m.height >= roomyWindow {
		f.footRule = take(1)
	}
	m.request.resize(m.ruler, m.width-1, 0)
	if m.request.ID != "" && m.help == nil {
		m.request.height = max(3, left*3/5)
		f.request = take(len(m.request.rows()) + 1)
		m.request.height = max(0, f.request-1)
	}
	hasList := !m.zoomed && m.help == nil && len(m.list.all) > 0
	switch {
	case hasList && m.width >= wideWindow:
		f.sidebar = min(56, m.width*3/8)
		f.list = left
	case hasList:
		f.list = take(max(1, min(len(m.list.shown), (left+1)/3)))
	}
	if m.help == nil && m.list.selected().ID != "" {
		f.tabs = take(1)
		f.state = take(1)
	}
	f.body = take(left)
	m.frame = f
	m.list.scrollTo(f.list)
	m.body().resize(m.ruler, m.bodyWidth()-1, f.body)
}

func (m *model) bodyWidth() int {
	if m.frame.sidebar > 0 {
		return m.width - m.frame.sidebar - 1
	}
	return m.width
}

func (m *model) noticeRows() []string {
	shown := m.notice
	if m.question != nil {
		shown = notice{style: alarm, text: m.question.text}
	}
	if m.input != nil && shown.text == "" {
		shown = notice{style: terminal.Faint, text: m.input.hint()}
	}
	if shown.text == "" {
		return nil
	}
	// More than this could not be shown, and would only take time to wrap.
	text := terminal.Line(shown.text, mostNoticeRows*max(1, m.width))
	return m.ruler.wrap(" "+paint(shown.style, text), max(1, m.width), "")
}
