package inputline

import (
	"bytes"
	"regexp"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/rota-agents/rota/internal/cli/textbox"
)

// A decoder turns a terminal's bytes into Bubble Tea's messages. It finds the ends of keys and pastes
// itself, because Bubble Tea's reader drops the escape sequences in a paste and takes a slow key for two.
type decoder struct {
	pending []byte
	// paste is not nil within a paste.
	paste []byte
	// heard is when the last byte of a paste arrived.
	heard time.Time
}

var (
	sequence      = regexp.MustCompile(`^\x1b(\[[ -?]*[@-~]?|O[@-~]|[bdf<>\r\x08\x7f])?`)
	sequenceSoFar = regexp.MustCompile(`^\x1b(\[[ -?]*|O)?$`)
)

// next takes a whole key or paste from the pending bytes, or returns nil. So a key that arrives in
// pieces needs no timer, and Esc acts as Alt for the next key, or else is dropped.
func (d *decoder) next() tea.Msg {
	for d.paste == nil {
		key := d.pending[:keyLength(d.pending)]
		d.pending = d.pending[len(key):]
		switch {
		case len(key) == 0:
			return nil
		case !isControl(rune(key[0])):
			// A run of text is one message, as the text box lays out its text for each.
			return tea.KeyPressMsg{Code: tea.KeyExtended, Text: string(key)}
		case string(key) == ansi.BracketedPasteStart:
			d.paste = []byte{}
			d.heard = time.Now()
		default:
			_, event := new(uv.EventDecoder).Decode(key)
			if press, ok := event.(uv.KeyPressEvent); ok {
				return tea.KeyPressMsg(press)
			}
		}
	}
	return d.nextOfPaste()
}

// maxPaste is the most that is kept of a paste. It is too large for a text box even once CRLF has halved in size.
const maxPaste = 2*textbox.MaxSize + 2

func (d *decoder) nextOfPaste() tea.Msg {
	if len(d.pending) == 0 {
		return nil
	}
	// Ctrl-C alone after a silence is the way out of a paste whose end got lost.
	if string(d.pending) == "\x03" && time.Since(d.heard) > time.Second {
		return d.endPaste(len(d.paste))
	}
	d.heard = time.Now()
	searched := max(0, len(d.paste)-len(ansi.BracketedPasteEnd))
	d.paste = append(d.paste, d.pending...)
	d.pending = nil
	if i := bytes.Index(d.paste[searched:], []byte(ansi.BracketedPasteEnd)); i >= 0 {
		d.pending = bytes.Clone(d.paste[searched+i+len(ansi.BracketedPasteEnd):])
		return d.endPaste(searched + i)
	}
	if end := len(d.paste) - len(ansi.BracketedPasteEnd); end > maxPaste {
		d.paste = append(d.paste[:maxPaste], d.paste[end:]...)
	}
	return nil
}

func (d *decoder) endPaste(length int) tea.Msg {
	paste := tea.PasteMsg{Content: string(d.paste[:length])}
	d.paste = nil
	return paste
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

func keyLength(data []byte) int {
	switch {
	case len(data) == 0, sequenceSoFar.Match(data):
		return 0
	case data[0] == ansi.ESC:
		return len(sequence.Find(data))
	case bytes.HasPrefix(data, []byte("\r\n")):
		return 2
	case isControl(rune(data[0])):
		return 1
	}
	if end := bytes.IndexFunc(data, isControl); end >= 0 {
		return end
	}
	last := len(data) - 1
	for last > 0 && !utf8.RuneStart(data[last]) {
		last--
	}
	if !utf8.FullRune(data[last:]) {
		return last
	}
	return len(data)
}
