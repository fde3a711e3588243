package editor

import (
	"strings"
	"testing"
)

// macOS refuses a file name that is not UTF-8.
func TestALongNameIsCutBetweenCharacters(t *testing.T) {
	t.Setenv("VISUAL", `name() { echo "$1" > "$1"; }; name`)
	var path string
	_, err := Edit(t.Context(), strings.Repeat("日", 50), "", func(text string) error {
		path = text
		return nil
	})
	if err != nil || !strings.Contains(path, "日") {
		t.Errorf("the file was %q: %v", path, err)
	}
}
