package planfile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"

	"github.com/rota-agents/rota/internal/base/textfile"
)

// Tick marks a task as done in content, which is some version of the task's file, and changes no other byte.
// It goes by the task's Key, Anchor and DoneStatus alone.
//
// If content does not hold the task, has nothing to tick for it or is not Markdown, Tick returns it as it is,
// and found is false. A task that is done already is found, and stays as it is.
func Tick(content []byte, task Task) (ticked []byte, found bool) {
	text, err := decode("", content)
	if err != nil {
		return content, false
	}
	var places []span
	with := "x"
	if task.DoneStatus != "" {
		places, with, found = statusToSet(text, task)
	} else {
		places, found = boxesToTick(text, task)
	}
	if !found {
		return content, false
	}
	return replace(content, text, places, with), true
}

func boxesToTick(text string, task Task) (marks []span, found bool) {
	d, err := parse("", text)
	if err != nil {
		return nil, false
	}
	ids := d.identities()
	place := slices.IndexFunc(ids, func(id identity) bool { return id.key == task.Key })
	if place < 0 && task.Anchor != "" {
		place = slices.IndexFunc(ids, func(id identity) bool { return id.anchor == task.Anchor })
	}
	if place < 0 {
		return nil, false
	}
	it := d.items[place]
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
	return marks, it.box != nil || len(it.steps) > 0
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
