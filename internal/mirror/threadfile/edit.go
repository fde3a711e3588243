package threadfile

import (
	"fmt"
	"strings"
)

// Render returns the start of a new file, to which turns can be added.
func (h Head) Render() string {
	var b strings.Builder
	if h.FrontMatter != "" {
		b.WriteString("---\n")
		for line := range strings.SplitSeq(Normal(h.FrontMatter), "\n") {
			// Other readers take the first such line for the title or a field.
			if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "**") {
				line = " " + line
			}
			if !isRule(line) {
				b.WriteString(line + "\n")
			}
		}
		b.WriteString("---\n\n")
	}
	fmt.Fprintf(&b, "# Thread: %s\n\n**From:** %s\n**To:** %s\n**Started:** %s\n**Status:** %s\n**Id:** %s\n\n---\n",
		oneLine(h.Subject), h.From, strings.Join(h.To, ", "), h.Started, h.Status, h.ID)
	return b.String()
}

// Render returns the footer, to follow text that ends with a line break.
func (r Resolution) Render() string {
	return fmt.Sprintf("\n---\n\n**Resolution:** %s\n**Resolved by:** %s\n", oneLine(r.Text), strings.TrimPrefix(r.By.String(), "## "))
}

// String returns the text with all edits.
func (f *File) String() string {
	text := strings.Join(f.lines, "")
	if f.added.Len() == 0 {
		return text
	}
	return endLine(text) + closer(f.open) + f.added.String()
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// Ended reports whether the file as parsed stops where a writer would: after a line, outside code,
// and not right after a heading.
func (f *File) Ended() bool {
	n := len(f.Blocks)
	return n > 0 && f.Blocks[n-1].Text != "" && f.open.Opener == "" && strings.HasSuffix(f.lines[len(f.lines)-1], "\n")
}

// Add appends text that [Turn] or [Resolution.Render] has rendered.
func (f *File) Add(rendered string) { f.added.WriteString(rendered) }

// SetStatus changes the Status line, if there is one.
func (f *File) SetStatus(status string) {
	if f.Status != status {
		f.setField(labelStatus, "**Status:** "+status)
	}
}

// SetID changes the Id line, if there is one.
func (f *File) SetID(id string) {
	if f.ID != id {
		f.setField(labelID, "**Id:** "+id)
	}
}

func (f *File) setField(label, line string) {
	if i, ok := f.fields[label]; ok {
		f.lines[i] = line + f.lines[i][len(f.line(i)):]
	}
}

// SetBox ticks or clears one of a block's boxes.
func (f *File) SetBox(block, box int, done bool) {
	if b := f.Blocks[block].Boxes[box]; b.Done != done {
		i := f.Blocks[block].lines[b.Line]
		f.lines[i] = b.Set(f.lines[i], done)
	}
}

// DropFooter removes the resolution.
func (f *File) DropFooter() { f.drop(f.footer) }

// Accept removes a block's lines from [File.Refuse].
func (f *File) Accept(block int) { f.drop(f.Blocks[block].refusals) }

func (f *File) drop(places []int) {
	for _, i := range places {
		f.lines[i] = ""
	}
}

// Refuse says under a block's text why it was not posted.
func (f *File) Refuse(block int, reason string) {
	b := f.Blocks[block]
	note := refusalMark + oneLine(reason)
	if b.Refused && f.line(b.refusals[len(b.refusals)-1]) == note {
		return
	}
	f.Accept(block)
	if block == len(f.Blocks)-1 && f.open.Opener != "" {
		f.Add("\n" + note + "\n")
		return
	}
	f.lines[b.end] = endLine(f.lines[b.end]) + "\n" + note + "\n"
}
