package redact

import (
	"regexp"
	"strings"
	"testing"
)

// Patterns are compiled on first use, so a faulty row would otherwise show only in front of a secret.
func TestEveryFormatIsWellFormed(t *testing.T) {
	for _, f := range formats() {
		if groups := regexp.MustCompile(f.pattern).NumSubexp(); groups != 1 {
			t.Errorf("%s has %d groups, want 1", f.pattern, groups)
		}
		for prefix := range strings.FieldsSeq(f.prefixes) {
			if len(prefix) < 2 {
				t.Errorf("the prefix %q is too short", prefix)
			}
		}
	}
}
