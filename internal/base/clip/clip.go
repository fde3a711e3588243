// Package clip shortens long text without cutting a character in two.
package clip

import (
	"fmt"
	"strings"
)

// ToolOutput is the most bytes of one tool result that a model is shown.
const ToolOutput = 30_000

// Middle returns text if it has at most limit bytes. Otherwise it keeps that many, half from each
// end, and says between them how much is left out.
func Middle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	b := NewBuffer(limit)
	b.WriteString(text)
	return b.String()
}

// Head returns the whole characters in the first limit bytes of text.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(limit, 0)], "")
}

// Ellipsis is [Head], followed by "…" if anything was left out.
func Ellipsis(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Head(text, limit) + "…"
}

// A Buffer is [Middle] for a stream, in bounded memory. It is not safe for concurrent use.
type Buffer struct {
	limit      int
	head, tail []byte
	total      int64
}

// NewBuffer returns a buffer that keeps limit bytes.
func NewBuffer(limit int) *Buffer { return &Buffer{limit: limit} }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	write(b, p)
	return len(p), nil
}

// WriteString adds text.
func (b *Buffer) WriteString(text string) { write(b, text) }

func write[T string | []byte](b *Buffer, p T) {
	b.total += int64(len(p))
	toHead := min(len(p), b.limit/2-len(b.head))
	b.head = append(b.head, p[:toHead]...)
	p = p[toHead:]
	keep := b.limit - b.limit/2
	b.tail = append(b.tail, p[max(0, len(p)-keep):]...)
	b.tail = b.tail[max(0, len(b.tail)-keep):]
}

func (b *Buffer) String() string {
	omitted := b.total - int64(len(b.head)+len(b.tail))
	if omitted == 0 {
		return string(b.head) + string(b.tail)
	}
	// The cuts may fall inside a character.
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", b.head, omitted, b.tail), "")
}

// Lines is [Head] that ends with a whole line, if the limit leaves room for one.
func Lines(text string, limit int) string {
	head := Head(text, limit)
	end := strings.LastIndexByte(head, '\n')
	if len(head) == len(text) || end < 0 {
		return head
	}
	return head[:end+1]
}
