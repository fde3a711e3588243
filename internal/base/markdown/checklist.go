package markdown

import "strings"

// A Box is an item of a checklist.
type Box struct {
	Done  bool
	Label string
	// Line counts from zero, and Column is that of the mark between the brackets.
	Line, Column int
}

// Boxes finds the checkboxes of a text outside its code.
func Boxes(text string) []Box {
	var boxes []Box
	var fence Fence
	n := 0
	for line := range strings.Lines(text) {
		if box, ok := BoxIn(line); !fence.Code(line) && ok {
			box.Line = n
			boxes = append(boxes, box)
		}
		n++
	}
	return boxes
}

// BoxIn returns the checkbox that a line starts with, if it does.
func BoxIn(line string) (Box, bool) {
	item := strings.TrimLeft(line, " \t")
	rest := strings.TrimLeft(item, "0123456789")
	bullets := "-*+"
	if len(rest) < len(item) {
		bullets = ".)"
	}
	if rest == "" || !strings.Contains(bullets, rest[:1]) {
		return Box{}, false
	}
	box := strings.TrimLeft(rest[1:], " \t")
	if len(box) == len(rest)-1 || len(box) < 3 || box[0] != '[' || box[2] != ']' || !strings.ContainsAny(box[1:2], " xX") || strings.HasPrefix(box[3:], "(") {
		return Box{}, false
	}
	return Box{Done: box[1] != ' ', Label: strings.TrimSpace(box[3:]), Column: len(line) - len(box) + 1}, true
}

// Set returns the box's line with the box ticked or cleared.
func (b Box) Set(line string, done bool) string {
	mark := " "
	if done {
		mark = "x"
	}
	return line[:b.Column] + mark + line[b.Column+1:]
}
