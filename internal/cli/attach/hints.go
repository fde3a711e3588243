package attach

import (
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/textbox"
)

func (m *model) openHelp() {
	var text strings.Builder
	for _, group := range [][]binding{m.requestBindings(), m.runBindings(), m.viewBindings()} {
		for _, b := range group {
			fmt.Fprintf(&text, "%s %s\n", paint(terminal.Bold, m.ruler.fit(b.label, 17)), b.help)
		}
		text.WriteString("\n")
	}
	text.WriteString(paint(alarm, "!") + " marks what needs you. A key answers a request only once that has been on the screen for a moment.")
	m.help = &pager{}
	m.help.add(text.String())
}

// hints is the last row. It leaves out the hints that do not fit, but never the way out.
func (m *model) hints() string {
	hint := func(label, word string) string { return paint(terminal.Bold, label) + " " + word + "  " }
	switch {
	case m.input != nil && m.input.canInterrupt != nil && m.input.canInterrupt():
		return " " + hint("Enter", "send") + hint(textbox.InterruptKeyName, "interrupt the turn with it") + hint("Esc", "cancel")
	case m.input != nil:
		return " " + hint("Enter", "done") + hint("Esc", "cancel")
	case m.question != nil:
		return " " + hint("y", "yes") + "any other key: no"
	case m.help != nil && m.help.linesBelow() > 0:
		return " " + hint("↓", "more") + "any other key closes the help"
	case m.help != nil:
		return " any other key closes the help"
	}
	wayOut := hint("?", "help") + paint(terminal.Bold, "q") + " detach "
	line := " "
	for _, b := range m.bindings() {
		if b.hint == nil || b.hint() == "" || (b.answers && !m.request.isArmed()) {
			continue
		}
		next := hint(b.label, b.hint())
		if m.ruler.width(line+next+wayOut) > m.width {
			break
		}
		line += next
	}
	return m.ruler.spread(strings.TrimSuffix(line, " "), wayOut, m.width)
}
