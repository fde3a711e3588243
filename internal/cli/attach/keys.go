package attach

import (
	"slices"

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
			keys: []string{"a"}, label: "a", help: "answer the question", answers: true,
			hint: hintIf("answer", func() bool { return r.Kind == asks.Question }), act: plain(m.reply),
		},
		{keys: []string{"n"}, label: "n", help: "deny, with a reason", answers: true, hint: hintIf("deny", func() bool { return r.ID != "" }), act: plain(m.deny)},
		{
			keys: []string{"Y"}, label: "Y", help: "approve it, and its suggested pattern in this session", answers: true,
			hint: hintIf("pattern", hasPattern), act: plain(m.approvePattern),
		},
		{
			keys: []string{"A"}, label: "A", help: "approve it, and that pattern always in this project", answers: true,
			hint: hintIf("always", hasPattern), act: plain(m.approveAlways),
		},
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
			keys: []string{"i"}, label: "i", help: "write a message: Enter sends, " + textbox.InterruptKeyName + " also interrupts",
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
		m.distrustKeys()
		return
	}
	b := all[i]
	switch {
	case b.hint != nil && b.hint() == "":
		m.distrustKeys()
		m.tell(terminal.Faint, b.label+" has nothing to act on here.")
	case !b.answers || m.mayAnswer():
		b.act(key)
	}
}
