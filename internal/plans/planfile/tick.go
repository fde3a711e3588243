package planfile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"

	"github.com/rota-agents/rota/internal/base/textfile"
)

// A Ticker marks tasks as done. It is not safe for concurrent use.
//
// A plan's tasks are ticked one after the other in the same file. So a Ticker keeps what it has parsed, and
// reads again only a text that is not the one that it has left.
type Ticker struct {
	text  string
	items []*item
	ids   []identity
}

// Tick marks a task as done in content, which is some version of the task's file, and changes no other byte.
// It goes by the task's Key, Anchor and DoneStatus alone.
//
// If content does not hold the task, has nothing to tick for it or is not Markdown, Tick returns it as it is,
// and found is false. A task that is done already is found, and stays as it is.
func (t *Ticker) Tick(content []byte, task Task) (ticked []byte, found bool) {
	text, err := decode("", content)
	if err != nil {
		return content, false
	}
	var places []span
	with := "x"
	if task.DoneStatus != "" {
		places, with, found = statusToSet(text, task)
	} else {
		places, found = t.boxesToTick(text, task)
	}
	if !found {
		return content, false
	}
	return replace(content, text, places, with), true
}

func (t *Ticker) boxesToTick(text string, task Task) (marks []span, found bool) {
	if text != t.text {
		d, err := parse("", text)
		if err != nil {
			return nil, false
		}
		*t = Ticker{text: text, items: d.items, ids: d.identities()}
	}
	place := slices.IndexFunc(t.ids, func(id identity) bool { return id.key == task.Key })
	if place < 0 && task.Anchor != "" {
		place = slices.IndexFunc(t.ids, func(id identity) bool { return id.anchor == task.Anchor })
	}
	if place < 0 {
		return nil, false
	}
	it := t.items[place]
	if it.ticked() {
		return nil, true
	}
	if it.box != nil {
		marks = append(marks, it.box.mark)
	}
	for _, s := range it.steps {
		if !s.done {
			marks = append(marks, s.mark)
		}
	}
	t.noteTicked(it, marks)
	return marks, it.box != nil || len(it.steps) > 0
}

// noteTicked brings what is kept up to date. A tick changes no key.
func (t *Ticker) noteTicked(it *item, marks []span) {
	text := []byte(t.text)
	for _, mark := range marks {
		if mark.end-mark.start != len("x") {
			// All the later boxes move.
			*t = Ticker{}
			return
		}
		text[mark.start] = 'x'
	}
	t.text = string(text)
	if it.box != nil {
		it.box.done = true
	}
	for i := range it.steps {
		it.steps[i].done = true
	}
}

// replace puts a word at places in text, which are in order, and encodes the result as content is.
func replace(content []byte, text string, places []span, with string) []byte {
	var edited []byte
	from := 0
	for _, place := range places {
		edited = append(edited, text[from:place.start]...)
		edited = append(edited, with...)
		from = place.end
	}
	edited = append(edited, text[from:]...)
	if !textfile.IsUTF16(string(content[:min(len(content), 2)])) {
		byteOrderMark := content[:len(content)-len(text)]
		return slices.Concat(byteOrderMark, edited)
	}
	var order binary.AppendByteOrder = binary.LittleEndian
	if content[0] == 0xfe {
		order = binary.BigEndian
	}
	encoded := bytes.Clone(content[:2])
	for _, unit := range utf16.Encode(bytes.Runes(edited)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return encoded
}
