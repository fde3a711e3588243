package attach

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/textbox"
)

// An input is a text that the user is writing, with what it is for.
type input struct {
	box *textbox.Model
	// hint says what Enter will do.
	hint func() string
	// enter gets the text, and whether it was sent with the key that interrupts.
	enter func(text string, interrupts bool)
	// changed and cancelled may be nil.
	changed, cancelled func(text string)
	// canInterrupt, if set, reports whether there is a turn to interrupt.
	canInterrupt func() bool
	mayBeEmpty   bool
	// answers is set if the text answers the shown request, which then stays on the screen.
	answers bool
}

func (m *model) openInput(in *input, prompt, text string, history ...string) {
	in.box = textbox.New(paint(terminal.Bold, " "+prompt+" › "))
	in.box.Reset(history...)
	in.box.SetValue(text)
	m.input = in
}

func (m *model) pressInInput(key tea.KeyPressMsg) {
	in := m.input
	switch name := key.String(); {
	case name == "ctrl+c" && in.box.Empty():
		m.leaving = true
	case name == "esc", name == "ctrl+c":
		m.input = nil
		if in.cancelled != nil {
			in.cancelled(in.box.Value())
		}
	case name == "pgup":
		m.scrollPage(-1)
	case name == "pgdown":
		m.scrollPage(1)
	case name == textbox.InterruptKey && in.canInterrupt != nil:
		m.finishInput(in.canInterrupt())
	default:
		m.edit(key)
	}
}

func (m *model) edit(msg tea.Msg) {
	in := m.input
	outcome := in.box.Update(msg)
	if outcome.Note != "" {
		m.tell(alarm, outcome.Note)
	}
	if in.changed != nil {
		in.changed(in.box.Value())
	}
	if outcome.Entered {
		m.finishInput(false)
	}
}

func (m *model) finishInput(interrupts bool) {
	in := m.input
	text := in.box.Value()
	if strings.TrimSpace(text) == "" && !in.mayBeEmpty {
		return
	}
	m.input = nil
	in.enter(text, interrupts)
}

func (m *model) openFilter() {
	filter := func(text string) {
		m.list.filter = strings.TrimSpace(text)
		m.list.rebuild()
	}
	m.zoomed = false
	m.openInput(&input{
		mayBeEmpty: true, changed: filter, cancelled: func(string) { filter("") }, enter: func(string, bool) {},
		hint: func() string { return "Enter keeps the entries with this in their id, title or state." },
	}, "find", m.list.filter)
}
