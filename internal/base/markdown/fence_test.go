package markdown_test

import (
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/base/markdown"
)

// In these tests ' stands for a backtick, and * for a masked byte.
var ticks = strings.NewReplacer("'", "`", "*", markdown.Hidden)

func TestFenceKnowsWhichLinesAreCode(t *testing.T) {
	for _, c := range []struct{ name, text, code, open string }{
		{"backticks", "a\n'''go\nb\n'''\nc", "-ccc-", ""},
		{"tildes", "~~~\n'''\n~~~\nc", "ccc-", ""},
		{"a shorter run does not close", "''''\n'''\nb\n'''''\nc", "cccc-", ""},
		{"a run with a word does not close", "'''\n'''go\nb", "ccc", "'''"},
		{"in a list, with CRLF", "- a\r\n  '''\r\n  b\r\n  ''' \r\nc", "-ccc-", ""},
		{"a span is no fence", "'''a''' b\nc", "--", ""},
		{"two are too few", "''\n~~\nc", "---", ""},
	} {
		var fence markdown.Fence
		code := ""
		for line := range strings.Lines(ticks.Replace(c.text)) {
			code += map[bool]string{true: "c", false: "-"}[fence.Code(line)]
		}
		if code != c.code || fence.Opener != ticks.Replace(c.open) {
			t.Errorf("%s: lines %s, open %q; want %s, %q", c.name, code, fence.Opener, c.code, c.open)
		}
	}
}

var proseCases = map[string]string{
	"plain é":                 "plain é",
	"a 'b' c 'é'":             "a *** c ****",
	"a ''b ' c'' d":           "a ********* d",
	"it's a ''b'' c":          "it's a ***** c",
	"a\r\n'''\r\nb\r\n'''\nc": "a\r\n***\r\n*\r\n***\nc",
	"~~~\nnever closed":       "***\n************",
	"> quote\n  > more\nc":    "*******\n********\nc",
	"a\n\n    b\n\tc\nd":      "a\n\n*****\n**\nd",
	"    b\nc":                "*****\nc",
	"a\n    still a":          "a\n    still a",
	"see: '''sh\nb\n'''\nc":   "see: '''sh\n*\n***\nc",
	"- '''\n  b\n  '''\nc":    "- '''\n***\n*****\nc",
	"type ''' to start\nc":    "type ''' to start\nc",
	"a '''b'''\nc":            "a *******\nc",
}

func TestProseMasksCodeAndQuotations(t *testing.T) {
	for text, want := range proseCases {
		if got := markdown.Prose(ticks.Replace(text)); got != ticks.Replace(want) {
			t.Errorf("Prose(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzProseKeepsEveryByteInPlace(f *testing.F) {
	for text := range proseCases {
		f.Add(ticks.Replace(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		prose := markdown.Prose(text)
		if len(prose) != len(text) {
			t.Fatalf("%q became %q", text, prose)
		}
		for i := range len(text) {
			if prose[i] != text[i] && (prose[i:i+1] != markdown.Hidden || text[i] == '\n') {
				t.Fatalf("byte %d of %q changed: %q", i, text, prose)
			}
		}
	})
}
