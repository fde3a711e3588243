package age

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90m": 90 * time.Minute, "12H": 12 * time.Hour, "2d": 48 * time.Hour, "1w": 168 * time.Hour, "1.5d": 36 * time.Hour,
		"1w2d3h": 219 * time.Hour, "99999999999999w": longest,
	} {
		if got, ok := Parse(" " + text + "\n"); !ok || got != want {
			t.Errorf("%q is %s, %t", text, got, ok)
		}
	}
	for _, text := range []string{"", "7", "d", "-1d", "-3h", "1d-3h", "2 days", "nand", "1d1w", "yesterday", "2026-01-01"} {
		if got, ok := Parse(text); ok {
			t.Errorf("%q is taken as %s", text, got)
		}
	}
}
