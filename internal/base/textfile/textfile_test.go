package textfile

import (
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, tc := range []struct{ name, data, want, problem string }{
		{"empty", "", "", ""},
		{"line ends stay", "a\r\nb\rc\n", "a\r\nb\rc\n", ""},
		{"UTF-8 mark", "\xef\xbb\xbfé\ufeff", "é\ufeff", ""},
		{"a real U+FFFD", "\ufffd", "\ufffd", ""},
		{"UTF-16LE", "\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde", "é\r\n😀", ""},
		{"UTF-16BE", "\xfe\xff\x00\xe9\xd8\x3d\xde\x00", "é😀", ""},
		{"U+FFFD in UTF-16 passes for damage", "\xfe\xff\xff\xfd", "\ufffd", "line 1 is not valid UTF-8"},
		{"Latin-1 after a mark", "\ufeffcaf\xe9", "caf\ufffd", "line 1 is not valid UTF-8"},
		{"only a mark", "\xff\xfe", "", ""},
		{"Latin-1", "a\r\nb\rcaf\xe9\nna\xefve", "a\r\nb\rcaf\ufffd\nna\ufffdve", "line 3 is not valid UTF-8"},
		{"UTF-16 cut short", "\xff\xfe\n\x00a", "\n\ufffd", "line 2 is not valid UTF-8"},
		{"half a pair", "\xff\xfe\x3d\xd8a\x00\x3d\xd8", "\ufffda\ufffd", "line 1 is not valid UTF-8"},
		{"UTF-32", "\xff\xfe\x00\x00a\x00\x00\x00", "\x00a\x00", "line 1 is not valid UTF-8"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := Decode([]byte(tc.data))
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			if (err != nil) != (tc.problem != "") || err != nil && !strings.Contains(err.Error(), tc.problem) {
				t.Errorf("got error %v, want %q", err, tc.problem)
			}
		})
	}
}
