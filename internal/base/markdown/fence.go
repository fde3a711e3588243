// Package markdown finds the parts of Markdown that rota acts on, without rendering it.
package markdown

import (
	"slices"
	"strings"
)

// A Fence follows a text line by line, and knows whether it is inside a fenced code block.
type Fence struct {
	// Opener is the run of backticks or tildes that began the open block, or empty outside one.
	Opener string
}

// Code takes the next line, and reports whether it is code or one of the fences around it.
func (f *Fence) Code(line string) bool {
	// Any indentation counts, since a fence in a list has some.
	line = strings.TrimSpace(line)
	if f.Opener != "" {
		if strings.HasPrefix(line, f.Opener) && strings.Trim(line, f.Opener[:1]) == "" {
			f.Opener = ""
		}
		return true
	}
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return false
	}
	info := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return false
	}
	f.Opener = line[:len(line)-len(info)]
	return true
}

// Hidden stands for each byte that [Prose] has masked.
const Hidden = "\x00"

// Prose returns text with its code and block quotes masked, byte for byte.
func Prose(text string) string {
	var masked strings.Builder
	var fence Fence
	indented := true
	for line := range strings.Lines(text) {
		content := strings.TrimRight(line, "\r\n")
		blank := strings.TrimSpace(content) == ""
		// Indentation makes code only at the start, or after a blank line or more such code.
		indented = blank || (indented && (strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")))
		if fence.Code(line) || (indented && !blank) || strings.HasPrefix(strings.TrimSpace(line), ">") {
			masked.WriteString(strings.Repeat(Hidden, len(content)))
		} else {
			prose := maskSpans(content)
			masked.WriteString(prose)
			fence.Code(trailingFence(prose))
		}
		masked.WriteString(line[len(content):])
	}
	return masked.String()
}

// trailingFence returns the fence that ends a line of prose or follows a bullet, if one does.
// Markdown wants it on a line of its own, but in a chat people start code that way.
func trailingFence(prose string) string {
	at := strings.Index(prose, "```")
	if at < 0 || strings.ContainsAny(strings.TrimSpace(prose[at:]), " \t") {
		return ""
	}
	return prose[at:]
}

// maskSpans masks each run of backticks up to the next run of the same length.
func maskSpans(line string) string {
	if !strings.Contains(line, "`") {
		return line
	}
	masked := []byte(line)
	type run struct{ start, length int }
	var runs []run
	last := map[int]int{}
	for i := 0; i < len(line); i++ {
		if length := len(line[i:]) - len(strings.TrimLeft(line[i:], "`")); length > 0 {
			last[length] = len(runs)
			runs = append(runs, run{start: i, length: length})
			i += length
		}
	}
	for i := 0; i < len(runs); i++ {
		if open := runs[i]; last[open.length] > i {
			i += 1 + slices.IndexFunc(runs[i+1:], func(r run) bool { return r.length == open.length })
			copy(masked[open.start:], strings.Repeat(Hidden, runs[i].start+open.length-open.start))
		}
	}
	return string(masked)
}
