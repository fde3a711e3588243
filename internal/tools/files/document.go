package files

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rota-agents/rota/internal/workspace/firewall"
)

const byteOrderMark = "\ufeff"

// A document is a file's text as a model writes it: with LF line ends and no byte order mark.
// Edits to that text are carried over to the real bytes, and all others stay as they were.
type document struct {
	text string

	mark, raw string
	// crlf holds the offsets in text of the line ends that are really CRLF.
	crlf []int
}

func newDocument(data string) document {
	raw := strings.TrimPrefix(data, byteOrderMark)
	d := document{text: toLF(raw), mark: data[:len(data)-len(raw)], raw: raw}
	for _, at := range occurrences(raw, "\r\n", 2) {
		d.crlf = append(d.crlf, at-len(d.crlf))
	}
	return d
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func requireText(c *firewall.Change) error {
	if kind := notText(c.After.Data); kind != "" {
		return fmt.Errorf("%s cannot be edited: it is %s", firewall.Show(c.Path), kind)
	}
	return nil
}

// occurrences returns the offsets of part in text, going on step bytes after the start of each.
func occurrences(text, part string, step int) []int {
	var found []int
	for from := 0; ; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return found
		}
		found = append(found, from+i)
		from += i + step
	}
}

// apply returns the file's bytes after edits to text, which are in order and do not overlap.
func (d document) apply(edits []udiff.Edit) string {
	var out strings.Builder
	out.WriteString(d.mark)
	done := 0
	for _, edit := range edits {
		out.WriteString(d.raw[done:d.rawOffset(edit.Start)])
		done = d.rawOffset(edit.End)
		// Each new line ends like the one that it replaces, and further lines like the last of those.
		at := edit.Start
		ending := ""
		for line := range strings.Lines(edit.New) {
			body, ended := strings.CutSuffix(line, "\n")
			out.WriteString(body)
			if !ended {
				break
			}
			if i := strings.IndexByte(d.text[at:edit.End], '\n'); i >= 0 {
				ending = d.endingAt(at + i)
				at = at + i + 1
			} else if ending == "" {
				ending = d.endingAt(at)
			}
			out.WriteString(ending)
		}
	}
	out.WriteString(d.raw[done:])
	return out.String()
}

func (d document) rawOffset(offset int) int {
	carriageReturns, _ := slices.BinarySearch(d.crlf, offset)
	return offset + carriageReturns
}

// endingAt returns how the line at offset ends, or the line before if it has no end.
func (d document) endingAt(offset int) string {
	if len(d.crlf) == 0 {
		return "\n"
	}
	end := offset + strings.IndexByte(d.text[offset:], '\n')
	if end < offset {
		end = strings.LastIndexByte(d.text, '\n')
	}
	if _, found := slices.BinarySearch(d.crlf, end); found {
		return "\r\n"
	}
	return "\n"
}

// where names the lines of the first few offsets.
func (d document) where(offsets []int) string {
	const most = 10
	var lines []string
	for _, offset := range offsets[:min(len(offsets), most)] {
		lines = append(lines, strconv.Itoa(1+strings.Count(d.text[:offset], "\n")))
	}
	lines = slices.Compact(lines)
	if len(offsets) > most {
		lines = append(lines, "...")
	}
	if len(lines) == 1 {
		return "line " + lines[0]
	}
	return "lines " + strings.Join(lines, ", ")
}
