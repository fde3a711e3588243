package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// applyHunks returns a file's bytes after hunks, which all refer to the file as it is now.
func applyHunks(data string, hunks []hunk) (string, error) {
	doc := newDocument(data)
	// Give the last line a line end for now, so that hunks match it like any other.
	unended := doc.text != "" && !strings.HasSuffix(doc.text, "\n")
	if unended {
		ending := doc.endingAt(len(doc.text))
		if strings.HasSuffix(data, "\r") {
			ending = "\r\n" // Or the file's own CR would be taken off with the LF.
		}
		doc = newDocument(data + ending)
	}
	file := newLineIndex(doc)
	var edits []udiff.Edit
	drift := 0
	for i, h := range hunks {
		h = h.plain()
		at, err := file.place(h, drift)
		if err != nil {
			return "", fmt.Errorf("hunk %d %w", i+1, err)
		}
		if h.start > 0 && !h.insertion {
			drift = at - (h.start - 1)
		}
		if (h.oldUnended || h.newUnended) && at+len(h.oldLines()) == len(file.lines) {
			unended = h.newUnended
		}
		edits = append(edits, file.edits(h, at)...)
	}
	udiff.SortEdits(edits)
	for i := 1; i < len(edits); i++ {
		if edits[i].Start < edits[i-1].End || edits[i] == edits[i-1] {
			return "", fmt.Errorf("two hunks change %s: merge them", doc.where([]int{edits[i].Start}))
		}
	}
	data = doc.apply(edits)
	if rest, ended := strings.CutSuffix(data, "\n"); unended && ended {
		data = strings.TrimSuffix(rest, "\r")
	}
	return data, nil
}

// plain returns the hunk without CRs and byte order marks, as a document has its text.
func (h hunk) plain() hunk {
	h.lines = slices.Clone(h.lines)
	for i, line := range h.lines {
		h.lines[i].text = strings.TrimPrefix(strings.TrimSuffix(line.text, "\r"), byteOrderMark)
	}
	return h
}

func (h hunk) oldLines() []string {
	var lines []string
	for _, line := range h.lines {
		if line.op != '+' {
			lines = append(lines, line.text)
		}
	}
	return lines
}

// newContent returns what hunks put in a file that does not exist, or false if they expect it to.
func newContent(hunks []hunk) (string, bool) {
	var text strings.Builder
	unended := false
	for _, h := range hunks {
		for _, line := range h.lines {
			if line.op == '-' || (line.op == ' ' && strings.TrimSpace(line.text) != "") {
				return "", false
			}
			text.WriteString(line.text + "\n")
		}
		unended = h.newUnended
	}
	if unended {
		return strings.TrimSuffix(text.String(), "\n"), true
	}
	return text.String(), true
}

// A lineIndex is a document in which every line has an end.
type lineIndex struct {
	doc   document
	lines []string
	// starts has the offset of each line, and then of the end.
	starts []int
}

func newLineIndex(doc document) lineIndex {
	file := lineIndex{doc: doc, starts: []int{0}}
	for line := range strings.Lines(doc.text) {
		file.starts = append(file.starts, file.starts[len(file.lines)]+len(line))
		file.lines = append(file.lines, strings.TrimSuffix(line, "\n"))
	}
	return file
}

// place returns the index of the line at which a hunk starts. Its text decides. The header only
// chooses between equal places, and only if it is exactly as far off as the last one, by drift.
func (f lineIndex) place(h hunk, drift int) (int, error) {
	old := h.oldLines()
	if len(old) == 0 {
		switch at := h.start + drift; {
		case len(f.lines) == 0:
			return 0, nil
		// "-0,0" is how a model starts a file that it believes to be new.
		case h.insertion && h.start > 0 && at >= 0 && at <= len(f.lines):
			return at, nil
		}
		return 0, errors.New("has no context to place it by: add the lines around it")
	}
	places := f.find(old, func(a, b string) bool { return a == b })
	if len(places) == 0 {
		places = f.find(old, looselyEqual)
	}
	claimed := h.start - 1 + drift
	last := len(f.lines) - len(old)
	switch {
	case len(places) == 0:
		return 0, f.mismatch(old)
	case len(places) == 1:
		return places[0], nil
	case (h.oldUnended || h.newUnended) && slices.Contains(places, last):
		return last, nil
	case h.start > 0 && slices.Contains(places, claimed):
		return claimed, nil
	}
	for i, at := range places {
		places[i] = f.starts[at]
	}
	return 0, fmt.Errorf("fits in %d places, at %s: add more context, or give the exact line in its @@ header", len(places), f.doc.where(places))
}

// looselyEqual compares two lines, ignoring differences that a model cannot see.
func looselyEqual(a, b string) bool {
	visible := func(line string) string { return strings.TrimRight(strings.TrimPrefix(line, byteOrderMark), " \t\r") }
	return visible(a) == visible(b)
}

func (f lineIndex) find(old []string, equal func(a, b string) bool) []int {
	var places []int
	for at := 0; at+len(old) <= len(f.lines); at++ {
		if slices.EqualFunc(f.lines[at:at+len(old)], old, equal) {
			places = append(places, at)
		}
	}
	return places
}

// mismatch names the first line that differs at the place that fits best.
func (f lineIndex) mismatch(old []string) error {
	const advice = "read the file again and copy its lines exactly"
	best := 0
	end := 0
	for at := range f.lines {
		n := 0
		for n < len(old) && at+n < len(f.lines) && looselyEqual(f.lines[at+n], old[n]) {
			n++
		}
		if n > best {
			best = n
			end = at + n
		}
	}
	switch {
	case best == 0:
		return fmt.Errorf("does not fit, because the file has no line %.200q: %s", old[0], advice)
	case end == len(f.lines):
		return fmt.Errorf("does not fit, because the file ends before %.200q: %s", old[best], advice)
	}
	return fmt.Errorf("does not fit, because line %d is %.200q and not %.200q: %s", end+1, f.lines[end], old[best], advice)
}

// edits returns one edit for each run of removed and added lines, so context is never rewritten.
func (f lineIndex) edits(h hunk, at int) []udiff.Edit {
	var edits []udiff.Edit
	for i := 0; i < len(h.lines); i, at = i+1, at+1 {
		from := at
		var added strings.Builder
		for ; i < len(h.lines) && h.lines[i].op != ' '; i++ {
			if h.lines[i].op == '-' {
				at++
			} else {
				added.WriteString(h.lines[i].text + "\n")
			}
		}
		if at > from || added.Len() > 0 {
			edits = append(edits, udiff.Edit{Start: f.starts[from], End: f.starts[at], New: added.String()})
		}
	}
	return edits
}
