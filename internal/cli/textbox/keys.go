package textbox

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/rivo/uniseg"
)

func (m *Model) press(key tea.KeyPressMsg) Outcome {
	wasKilling := m.killing
	m.killing = false
	if key.Text != "" {
		return m.insert(key.Text, false)
	}
	before, after := m.halves()
	switch key.String() {
	case "enter", "ctrl+j", "ctrl+m":
		return m.enter()
	case "alt+enter", "shift+enter":
		return m.insert("\n", false)
	case "tab":
		return m.complete(before)
	case "ctrl+y":
		return m.insert(m.killed, true)
	case "up", "ctrl+p":
		m.up(after == "")
	case "down", "ctrl+n":
		m.down()
	case "alt+b", "alt+left", "ctrl+left":
		rest := withoutLastWord(before, inWord)
		m.setHalves(rest, before[len(rest):]+after)
	case "alt+f", "alt+right", "ctrl+right":
		rest := withoutFirstWord(after)
		m.setHalves(before+strings.TrimSuffix(after, rest), rest)
	case "backspace", "shift+backspace", "ctrl+h":
		m.setHalves(withoutLastCharacter(before), after)
	case "delete", "ctrl+d":
		m.setHalves(before, withoutFirstCharacter(after))
	case "ctrl+k":
		m.kill(before, withoutRestOfLine(after), wasKilling)
	case "alt+d", "alt+delete", "ctrl+delete":
		m.kill(before, withoutFirstWord(after), wasKilling)
	case "ctrl+u":
		m.kill(withoutStartOfLine(before), after, wasKilling)
	case "ctrl+w":
		m.kill(withoutLastWord(before, m.notSpace), after, wasKilling)
	case "alt+backspace", "ctrl+alt+h", "ctrl+backspace":
		m.kill(withoutLastWord(before, inWord), after, wasKilling)
	default:
		m.area, _ = m.area.Update(key)
	}
	return Outcome{}
}

// enter completes the text, unless a typed backslash at its end asks for another line.
func (m *Model) enter() Outcome {
	text, continued := strings.CutSuffix(m.area.Value(), `\`)
	if m.verbatim || !continued {
		return Outcome{Entered: true}
	}
	m.setHalves(text, "")
	return m.insert("\n", true)
}

// kill shortens the text on one side of the cursor, and keeps what it removes for Ctrl-Y.
func (m *Model) kill(keptBefore, keptAfter string, adds bool) {
	before, after := m.halves()
	left := m.standIns.expand(strings.TrimPrefix(before, keptBefore))
	right := m.standIns.expand(strings.TrimSuffix(after, keptAfter))
	if adds {
		m.killed = left + m.killed + right
	} else if left+right != "" {
		m.killed = left + right
	}
	m.killing = true
	m.setHalves(keptBefore, keptAfter)
}

// up moves within a text of several rows, but from the very end of a recalled one goes on
// through the history, so that a long entry does not stand in the way.
func (m *Model) up(atEnd bool) {
	inFirstRow := m.area.Line() == 0 && m.area.LineInfo().RowOffset == 0
	browsing := atEnd && m.draft < len(m.drafts)-1
	if inFirstRow || browsing {
		m.recall(m.draft - 1)
		return
	}
	m.area.CursorUp()
}

func (m *Model) down() {
	line := m.area.LineInfo()
	if m.area.Line() == m.area.LineCount()-1 && line.RowOffset == line.Height-1 {
		m.recall(m.draft + 1)
		return
	}
	m.area.CursorDown()
}

func (m *Model) recall(draft int) {
	if draft < 0 || draft >= len(m.drafts) {
		return
	}
	m.drafts[m.draft] = m.Value()
	m.draft = draft
	m.SetValue(m.drafts[draft])
}

// complete extends the first word as far as the choices agree, or else lists them. After the first
// word, a tab is text.
func (m *Model) complete(typed string) Outcome {
	if strings.ContainsFunc(typed, not(m.notSpace)) {
		return m.insert("\t", false)
	}
	choices := slices.DeleteFunc(slices.Clone(m.Complete), func(word string) bool { return !strings.HasPrefix(word, typed) })
	if len(choices) == 0 {
		return Outcome{}
	}
	shared := slices.Min(choices)
	for !strings.HasPrefix(slices.Max(choices), shared) {
		shared = withoutLastCharacter(shared)
	}
	if len(shared) > len(typed) {
		return m.insert(shared[len(typed):], false)
	}
	if len(choices) > 1 {
		return Outcome{Note: strings.Join(choices, " ")}
	}
	return Outcome{}
}

// withoutFirstCharacter removes a character together with the marks that belong to it.
func withoutFirstCharacter(text string) string {
	_, rest, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	return rest
}

func withoutLastCharacter(text string) string {
	// Characters can be told apart only forwards.
	last := 0
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		last, _ = characters.Positions()
	}
	return text[:last]
}

// withoutRestOfLine removes the first line of a text, or its line break if the line is empty.
func withoutRestOfLine(text string) string {
	line, rest, _ := strings.Cut(text, "\n")
	if line == "" {
		return rest
	}
	return text[len(line):]
}

// withoutStartOfLine removes the last line of a text, or the break before it if the line is empty.
func withoutStartOfLine(text string) string {
	if rest, empty := strings.CutSuffix(text, "\n"); empty {
		return rest
	}
	return text[:strings.LastIndexByte(text, '\n')+1]
}

func withoutFirstWord(text string) string {
	return strings.TrimLeftFunc(strings.TrimLeftFunc(text, not(inWord)), inWord)
}

func withoutLastWord(text string, in func(rune) bool) string {
	return strings.TrimRightFunc(strings.TrimRightFunc(text, not(in)), in)
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }

// notSpace knows that the stand-in of a tab is a space.
func (m *Model) notSpace(r rune) bool { return strings.TrimSpace(m.standIns.show(string(r))) != "" }

func not(is func(rune) bool) func(rune) bool { return func(r rune) bool { return !is(r) } }
