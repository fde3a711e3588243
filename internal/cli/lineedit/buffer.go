package lineedit

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/rivo/uniseg"
)

// A buffer is valid UTF-8 with a cursor. Its methods that return a number return an offset.
type buffer struct {
	text   []byte
	cursor int
}

// replace puts text in the place of a range, and the cursor after it. It returns what was there.
func (b *buffer) replace(from, to int, text string) string {
	old := string(b.text[from:to])
	b.text = slices.Replace(b.text, from, to, []byte(text)...)
	b.cursor = from + len(text)
	return old
}

func (b *buffer) insert(text string) { b.replace(b.cursor, b.cursor, text) }

// next returns the end of the character at offset, with the marks that belong to it.
func (b *buffer) next(offset int) int {
	cluster, _, _, _ := uniseg.FirstGraphemeCluster(b.text[offset:], -1)
	return offset + len(cluster)
}

func (b *buffer) previous(offset int) int {
	// Characters can be told apart only forwards, from far enough back.
	start := runeStart(b.text, max(0, offset-256))
	for next := b.next(start); next < offset; next = b.next(start) {
		start = next
	}
	return start
}

func (b *buffer) lineStart(offset int) int { return bytes.LastIndexByte(b.text[:offset], '\n') + 1 }

func (b *buffer) lineEnd(offset int) int {
	line, _, _ := bytes.Cut(b.text[offset:], []byte("\n"))
	return offset + len(line)
}

// sameColumn returns the place in the line at start that has as many characters before it as the cursor.
func (b *buffer) sameColumn(start int) int {
	end := b.lineEnd(start)
	for at := b.lineStart(b.cursor); at < b.cursor && start < end; at = b.next(at) {
		start = b.next(start)
	}
	return start
}

func (b *buffer) wordStart(in func(rune) bool) int {
	return len(bytes.TrimRightFunc(bytes.TrimRightFunc(b.text[:b.cursor], not(in)), in))
}

func (b *buffer) wordEnd() int {
	return len(b.text) - len(bytes.TrimLeftFunc(bytes.TrimLeftFunc(b.text[b.cursor:], not(inWord)), inWord))
}

func (b *buffer) transpose() {
	middle := b.cursor
	if middle == b.lineEnd(middle) {
		middle = b.previous(middle)
	}
	if middle > b.lineStart(b.cursor) {
		from := b.previous(middle)
		to := b.next(middle)
		b.replace(from, to, string(b.text[middle:to])+string(b.text[from:middle]))
	}
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }

func not(is func(rune) bool) func(rune) bool { return func(r rune) bool { return !is(r) } }
