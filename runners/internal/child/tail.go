package child

import (
	"regexp"
	"strings"
	"unicode"
)

const tailSize = 4 << 10

// A Tail keeps the end of what is written to it.
type Tail struct {
	end []byte
	cut bool
}

func (t *Tail) Write(p []byte) (int, error) {
	t.cut = t.cut || len(t.end)+len(p) > tailSize
	t.end = append(t.end, p[max(0, len(p)-tailSize):]...)
	t.end = t.end[max(0, len(t.end)-tailSize):]
	return len(p), nil
}

// String returns the end as [Plain] text.
func (t *Tail) String() string {
	if t.cut {
		return "…" + Plain(string(t.end))
	}
	return Plain(string(t.end))
}

var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// Plain makes a program's words fit for a message: valid UTF-8 that cannot steer a terminal.
func Plain(text string) string {
	text = colours.ReplaceAllString(strings.ToValidUTF8(text, ""), "")
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}
