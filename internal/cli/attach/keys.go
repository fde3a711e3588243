package attach

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/textbox"
	"github.com/rota-agents/rota/internal/tools/asks"
)

// A binding is what some keys do. No key changes its meaning when a request comes or goes.
type binding struct {
	// keys are named as Bubble Tea does, and label names them for the user.
	keys        []string
	label, help string
	// hint, if set, returns the word for the line of hints, or "" if the keys have nothing to act on.
	hint func() string
	act  func(key string)
	// answers is set if it acts on the shown request.
	answers bool
}

func plain(act func()) func(string) { return func(string) { act() } }

func hintIf(word string, applies func() bool) func() string {
	return func() string {
		if applies() {
			return word
		}
		return ""
	}
}

// bindings are in the order of the hints, and of the help.
func (m *model) bindings() []binding {
	return slices.Concat(m.requestBindings(), m.runBindings(), m.viewBindings())
}

func (m *model) requestBindings() []binding {
	r := &m.request
	isApproval := func() bool { return r.Kind == asks.Approval }
	hasPattern := func() bool { return isApproval() && r.Why == "" && len(r.Suggested) > 0 }
	return []binding{
		{keys: []string{"y"}, label: "y", help: "approve the request once", answers: true, hint: hintIf("once", isApproval), act: plain(m.approveOnce)},
		{
			keys: []string{"Y"}, label: "Y", help: "approve it, and its suggested pattern in this session", answers: true,
			hint: hintIf("pattern", hasPattern), act: plain(m.approvePattern),
		},
		{
			keys: []string{"A"}, label: "A", help: "approve it, and that pattern always in this project", answers: true,
			hint: hintIf("always", hasPattern), act: plain(m.approveAlways),
		},
		{
			keys: []string{"a"}, label: "a", help: "answer the question", answers: true,
			hint: hintIf("answer", func() bool { return r.Kind == asks.Question }), act: plain(m.reply),
		},
		{keys: []string{"n"}, label: "n", help: "deny, with a reason", answers: true, hint: hintIf("deny", func() bool { return r.ID != "" }), act: plain(m.deny)},
		{keys: []string{"]"}, label: "]", help: "show the next request", hint: hintIf("next", func() bool { return r.total > 1 }), act: plain(m.showNextRequest)},
	}
}

func (m *model) runBindings() []binding {
	isNeededElsewhere := func() bool {
		next := m.list.nextInNeed()
		return next != nil && next != m.list.selected()
	}
	return []binding{
		{
			keys: []string{"i"}, label: "i", help: "write to the agents: Enter sends, " + textbox.InterruptKeyName + " also interrupts the turn",
			hint: m.messageHint, act: plain(m.openMessage),
		},
		{keys: []string{"r"}, label: "r", help: "retry a task, or continue a thread or a plan, detached", hint: m.retryHint, act: plain(m.retry)},
		{
			keys: []string{"!"}, label: "!", help: "go to the next that needs you",
			hint: hintIf("needs you", isNeededElsewhere), act: func(string) { m.list.reveal(m.list.nextInNeed()) },
		},
		{keys: []string{"p"}, label: "p", help: "pause the thread or the plan", hint: m.pauseHint, act: plain(m.pause)},
		{keys: []string{"s"}, label: "s", help: "stop the thread, the task or the plan, after asking", hint: m.stopHint, act: plain(m.askToStop)},
	}
}

func (m *model) viewBindings() []binding {
	return []binding{
		{keys: []string{"up", "k", "down", "j"}, label: "↑↓ k j", help: "select, or scroll while the list is hidden", act: m.step},
		{keys: []string{"left", "h", "shift+tab", "right", "l", "tab"}, label: "←→ h l Tab", help: "change the tab", act: m.stepTab},
		{keys: []string{"1", "2", "3", "4", "5"}, label: "1-5", help: "go to a tab", act: m.chooseTab},
		{
			keys: []string{"enter"}, label: "Enter", help: "hide the list",
			hint: hintIf("zoom", func() bool { return !m.zoomed && len(m.list.shown) > 1 }), act: func(string) { m.zoomed = true },
		},
		{
			keys: []string{"esc"}, label: "Esc", help: "show the whole list again",
			hint: hintIf("back", func() bool { return m.zoomed || m.list.filter != "" }), act: plain(m.back),
		},
		{
			keys: []string{"space"}, label: "Space", help: "show or hide a plan's tasks",
			hint: hintIf("fold", func() bool { return m.list.selected().Plan != nil }), act: plain(m.list.fold),
		},
		{keys: []string{"/"}, label: "/", help: "find by id, title or state", act: plain(m.openFilter)},
		{keys: []string{"pgup", "pgdown"}, label: "PgUp PgDn", help: "scroll a long request, or else the tab", act: m.scroll},
		{keys: []string{"K", "J", "ctrl+u", "ctrl+d"}, label: "K J Ctrl-U Ctrl-D", help: "scroll the tab by a row, or by half", act: m.scroll},
		{keys: []string{"home", "g", "end", "G"}, label: "Home g End G", help: "go to the start, or to the end and follow it", act: m.scroll},
		{keys: []string{"?"}, label: "?", help: "show this help", act: plain(m.openHelp)},
		{keys: []string{"q", "ctrl+c"}, label: "q Ctrl-C", help: "detach, which leaves every run going", act: func(string) { m.leaving = true }},
	}
}

func (m *model) press(key tea.KeyPressMsg) {
	m.notice = notice{}
	name := key.String()
	switch {
	case m.input != nil:
		m.pressInInput(key)
	case name == "ctrl+c":
		m.leaving = true
	case m.question != nil:
		if name == "y" {
			m.question.yes()
		}
		m.question = nil
	case m.help != nil:
		if !m.tryScroll(name) {
			m.help = nil
		}
	default:
		m.pressBound(name)
	}
}

func (m *model) pressBound(key string) {
	all := m.bindings()
	i := slices.IndexFunc(all, func(b binding) bool { return slices.Contains(b.keys, key) })
	if i < 0 {
		return
	}
	b := all[i]
	switch {
	case b.hint != nil && b.hint() == "":
		m.tell(terminal.Faint, b.label+" has nothing to act on here.")
	case !b.answers || m.mayAnswer():
		b.act(key)
	}
}

func (m *model) step(key string) {
	switch {
	case m.zoomed:
		m.scroll(key)
	case key == "up" || key == "k":
		m.list.move(-1)
	default:
		m.list.move(1)
	}
}

func (m *model) back() {
	if !m.zoomed {
		m.list.filter = ""
		m.list.rebuild()
	}
	m.zoomed = false
}

func (m *model) stepTab(key string) {
	tabs := m.tabs()
	if len(tabs) == 0 {
		return
	}
	shown, _ := m.shownTab()
	by := 1
	if key == "left" || key == "h" || key == "shift+tab" {
		by = len(tabs) - 1
	}
	m.tab = tabs[(shown+by)%len(tabs)].name
}

func (m *model) chooseTab(key string) {
	if n, _ := strconv.Atoi(key); n <= len(m.tabs()) {
		m.tab = m.tabs()[n-1].name
	}
}

func (m *model) scroll(key string) { m.tryScroll(key) }

// tryScroll reports whether the key is one that scrolls.
func (m *model) tryScroll(key string) bool {
	body := m.body()
	switch key {
	case "up", "k", "K":
		body.scroll(-1)
	case "down", "j", "J":
		body.scroll(1)
	case "ctrl+u":
		body.scroll(-max(1, body.height/2))
	case "ctrl+d":
		body.scroll(max(1, body.height/2))
	case "pgup":
		m.scrollPage(-1)
	case "pgdown":
		m.scrollPage(1)
	case "home", "g":
		body.jump(place{})
	case "end", "G":
		body.jump(body.lastTop())
	default:
		return false
	}
	return true
}

func (m *model) scrollPage(direction int) {
	target := m.body()
	if m.request.height > 0 && m.request.overflows() {
		target = &m.request.pager
	}
	target.scroll(direction * max(1, target.height-1))
}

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
		return m.ruler.spread(" "+terminal.Line(m.input.hint(), 300), hint(textbox.InterruptKeyName, "interrupt")+paint(terminal.Bold, "Esc")+" ", m.width)
	case m.input != nil:
		return m.ruler.spread(" "+terminal.Line(m.input.hint(), 300), paint(terminal.Bold, "Esc")+" cancel ", m.width)
	case m.question != nil:
		return " " + hint("y", "yes") + "any other key: no"
	case m.help != nil:
		return " " + hint("↑↓", "scroll") + "any other key closes the help"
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
