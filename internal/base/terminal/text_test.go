package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNothingThatSteersATerminalGetsThrough(t *testing.T) {
	alphabet := rapid.SampledFrom([]rune("a é\n\r\t\x1b\x07\x00\x7f\u009b\u202e\u2066[\\\""))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(alphabet).Draw(t, "text")
		var encoded, streamed strings.Builder
		if err := WriteJSON(&encoded, text); err != nil {
			t.Fatal(err)
		}
		screen := NewScreen(&streamed)
		screen.Stream("", text)
		screen.Warn(text)
		screen.Notef("%s", text)
		for _, shown := range []string{Clean(text), Line(text, 10), encoded.String(), streamed.String()} {
			if strings.ContainsAny(shown, "\r\x1b\x07\x00\x7f\u009b\u202e\u2066") {
				t.Fatalf("%q", shown)
			}
		}
		var decoded string
		if err := json.Unmarshal([]byte(encoded.String()), &decoded); err != nil || decoded != text {
			t.Fatalf("JSON gave back %q, %v", decoded, err)
		}
	})
}

func TestTheStatusLineStaysBelowTheText(t *testing.T) {
	var out strings.Builder
	s := &Screen{out: &out, live: true}
	s.Status("1s")
	s.Stream("", "Hel")
	s.Status("2s")
	s.Stream("", "lo\nthere")
	s.Println("done")
	s.Status("")
	const erase = "\r" + eraseBelow
	if want := "1s" + erase + "  Hello\n  there\n2s" + erase + "done\n2s" + erase; out.String() != want {
		t.Errorf("got  %q\nwant %q", out.String(), want)
	}
}

func TestAStatusLineFitsInCells(t *testing.T) {
	for text, want := range map[string]string{"abcdef": "abcdef", "数字数字数字": "数字…"} {
		if got := fit(text, 6); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLastRowOfALine(t *testing.T) {
	for text, want := range map[string]string{
		"one\nabcdefghij":           "abcdefghij",
		"abcdefghijk":               "k",
		"abcdefghi世界":               "世界",
		"a\tb\tcd":                  "d",
		"\x1b[2mabcdefghijk\x1b[0m": "\x1b[2mk\x1b[0m",
	} {
		if got := lastRow(text, 10); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestAFooterIsErasedWholeAfterTheTerminalHasRewrappedIt(t *testing.T) {
	// The window is taken to be 80 wide now.
	drawn := footer{above: []string{strings.Repeat("x", 81), strings.Repeat("x", 80)}, column: 90, width: 200}
	for rewraps, up := range map[bool]string{true: "\x1b[4A", false: "\x1b[2A"} {
		s := &Screen{live: true, rewraps: rewraps, drawn: &drawn}
		if got := s.erase(); got != "\r"+up+eraseBelow {
			t.Errorf("rewraps %v: got %q", rewraps, got)
		}
	}
}
