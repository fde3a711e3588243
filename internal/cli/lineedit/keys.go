package lineedit

import (
	"bytes"
	"regexp"
	"unicode/utf8"
)

// A key is the bytes of a control key, or a run of text.
type key string

const (
	ctrlA, ctrlB, ctrlC, ctrlD, ctrlE, ctrlF key = "\x01", "\x02", "\x03", "\x04", "\x05", "\x06"
	ctrlK, ctrlL, ctrlN, ctrlP, ctrlT, ctrlU key = "\x0b", "\x0c", "\x0e", "\x10", "\x14", "\x15"
	ctrlW, ctrlY, ctrlZ                      key = "\x17", "\x19", "\x1a"

	altB, altD, altF, altBackspace, altEnter key = "\x1bb", "\x1bd", "\x1bf", "\x1b\x7f", "\x1b\r"

	enter, tab, backspace, forwardDelete key = "\r", "\t", "\x7f", "\x1b[3~"

	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

	escape = '\x1b'
)

// synonyms are the other ways in which terminals send a key.
var synonyms = map[key]key{
	"\n": enter, "\r\n": enter, "\x1bOM": enter, "\b": backspace, "\x1b\b": altBackspace,
	"\x1b[A": ctrlP, "\x1b[B": ctrlN, "\x1b[C": ctrlF, "\x1b[D": ctrlB,
	"\x1bOA": ctrlP, "\x1bOB": ctrlN, "\x1bOC": ctrlF, "\x1bOD": ctrlB,
	"\x1b[H": ctrlA, "\x1bOH": ctrlA, "\x1b[1~": ctrlA, "\x1b[7~": ctrlA,
	"\x1b[F": ctrlE, "\x1bOF": ctrlE, "\x1b[4~": ctrlE, "\x1b[8~": ctrlE,
	"\x1b[1;5D": altB, "\x1b[1;3D": altB, "\x1b[1;5C": altF, "\x1b[1;3C": altF, "\x1b[3;5~": altD,
}

var (
	sequence      = regexp.MustCompile(`^\x1b(\[[ -?]*[@-~]?|O[@-~]|[bdf\r\x08\x7f])?`)
	sequenceSoFar = regexp.MustCompile(`^\x1b(\[[ -?]*|O)?$`)
)

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

func (k key) isText() bool { return !isControl(rune(k[0])) }

// nextKey takes a key from the pending input, or returns "" if no whole one is there. So a key that
// arrives in pieces needs no timer, and Esc acts as Alt for the next key, or else is dropped.
func (in *input) nextKey() key {
	k := key(in.take(keyLength(in.pending)))
	if usual, ok := synonyms[k]; ok {
		return usual
	}
	return k
}

func keyLength(data []byte) int {
	switch {
	case len(data) == 0, sequenceSoFar.Match(data):
		return 0
	case data[0] == escape:
		return len(sequence.Find(data))
	case bytes.HasPrefix(data, []byte("\r\n")):
		return 2
	case isControl(rune(data[0])):
		return 1
	}
	if end := bytes.IndexFunc(data, isControl); end >= 0 {
		return end
	}
	if last := runeStart(data, len(data)-1); !utf8.FullRune(data[last:]) {
		return last
	}
	return len(data)
}

// runeStart moves an offset back to the start of its character.
func runeStart(text []byte, offset int) int {
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}
