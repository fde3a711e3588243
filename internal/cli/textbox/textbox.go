// Package textbox is the editor in which a person writes a prompt, a message or an answer.
//
// A [Model] is a Bubble Tea component on Bubbles' textarea. It adds a history, completion, a kill
// ring and the continuation of a line, and it returns every text exactly as it was given.
package textbox

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/rota-agents/rota/internal/base/textfile"
)

// MaxSize is the most bytes that a model holds.
const MaxSize = 16 << 20

// The key that sends a message and interrupts the turn, as Bubble Tea names it and as a hint does.
// No terminal or multiplexer keeps it for itself. A [Model] leaves the key to its owner.
const (
	InterruptKey     = "ctrl+x"
	InterruptKeyName = "Ctrl-X"
)

// A Model holds one text while it is written. It is not safe for concurrent use.
type Model struct {
	// Prompt is shown before the text. It is short, and may have colours.
	Prompt string
	// Complete holds the words that Tab completes at the start of the text.
	Complete []string

	area     textarea.Model
	standIns standIns
	width    int
	height   int

	// drafts are the history's entries and then the new text, as edited so far.
	drafts []string
	draft  int
	killed string
	// killing says that the last key killed text, to which the next kill adds.
	killing bool
	// verbatim says that the end of the text was not typed, so a backslash there continues nothing.
	verbatim bool
}

// An Outcome is what a key or a paste asks of the model's owner.
type Outcome struct {
	// Entered says that the text is complete. It stays in the model until [Model.Reset].
	Entered bool
	// Note, if set, is a line to show: the choices of a completion, or why a text was left out.
	Note string
}

// New returns an empty model for a window of 80 columns.
func New(prompt string) *Model {
	m := &Model{Prompt: prompt, area: textarea.New(), drafts: []string{""}}
	m.area.Prompt = ""
	m.area.ShowLineNumbers = false
	m.area.DynamicHeight = true
	m.area.MaxHeight = 0
	m.area.MaxWidth = 0
	m.area.KeyMap = motionKeys(m.area.KeyMap)
	m.area.SetStyles(textarea.Styles{})
	m.area.SetVirtualCursor(false)
	m.area.Focus()
	m.SetSize(80, 10)
	return m
}

// motionKeys picks the keys that are left to the textarea. Those for the clipboard would run other programs.
func motionKeys(all textarea.KeyMap) textarea.KeyMap {
	return textarea.KeyMap{
		CharacterBackward: all.CharacterBackward, CharacterForward: all.CharacterForward,
		LineStart: all.LineStart, LineEnd: all.LineEnd, InputBegin: all.InputBegin, InputEnd: all.InputEnd,
		TransposeCharacterBackward: all.TransposeCharacterBackward,
	}
}

// Update acts on a key or a paste, and ignores other messages. It returns no command, so that its
// owner deals with an entered text before the next key.
func (m *Model) Update(msg tea.Msg) Outcome {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		m.killing = false
		return m.insert(textfile.WithLF(msg.Content), true)
	case tea.KeyPressMsg:
		return m.press(msg)
	}
	return Outcome{}
}

// Value returns the text.
func (m *Model) Value() string { return m.standIns.expand(m.area.Value()) }

// Empty reports whether there is no text.
func (m *Model) Empty() bool { return m.area.Length() == 0 }

// SetValue replaces the text, and puts the cursor at its end.
func (m *Model) SetValue(text string) {
	m.standIns = nil
	m.area.Reset()
	m.put(strings.ToValidUTF8(text, "\uFFFD"))
	m.verbatim = true
}

// Reset empties the model, and gives it the earlier texts that Up recalls, oldest first.
func (m *Model) Reset(history ...string) {
	m.SetHistory(history)
	m.killing = false
	m.SetValue("")
}

// SetHistory replaces the earlier texts, and leaves the present one as it is.
func (m *Model) SetHistory(history []string) {
	m.drafts = append(slices.Clone(history), "")
	m.draft = len(history)
}

// insert adds text at the cursor, unless the whole would be too large.
func (m *Model) insert(text string, verbatim bool) Outcome {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if m.standIns.size(m.area.Value())+len(text) > MaxSize || m.standIns.full() {
		return Outcome{Note: "rota: that text was left out, because an input holds at most 16 MiB: put it in a file"}
	}
	m.put(text)
	if _, after := m.halves(); after == "" {
		m.verbatim = verbatim
	}
	return Outcome{}
}

// The textarea lays out all of its text for every key, so what goes beyond these limits is folded.
const (
	maxUnfolded      = 8 << 10
	maxUnfoldedLines = 200
	// minFolded keeps typed characters from being folded.
	minFolded = 64
)

func (m *Model) put(text string) {
	breaks := strings.Count(text, "\n")
	tooLong := len(text) > minFolded && m.area.Length()+len(text) > maxUnfolded
	tooHigh := breaks > 0 && m.area.LineCount()+breaks > maxUnfoldedLines
	if tooLong || tooHigh {
		m.area.InsertRune(m.standIns.fold(text))
		return
	}
	m.area.InsertString(m.standIns.protect(text))
}

// halves returns what the textarea holds before the cursor and after it.
func (m *Model) halves() (before, after string) {
	lines := strings.Split(m.area.Value(), "\n")
	row := m.area.Line()
	cursor := len(string([]rune(lines[row])[:m.area.Column()]))
	for _, line := range lines[:row] {
		cursor += len(line) + 1
	}
	text := strings.Join(lines, "\n")
	return text[:cursor], text[cursor:]
}

// setHalves is the reverse of halves.
func (m *Model) setHalves(before, after string) {
	m.area.SetValue(after)
	m.area.MoveToBegin()
	m.area.InsertString(before)
}
