package snapshot

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// LargestDiffed is the size of the largest file that a patch shows. It bounds the time for one comparison.
const LargestDiffed = 1 << 20

// A Patch is the change of one file.
type Patch struct {
	// Text is a unified diff, or one line if the contents cannot be shown.
	Text           string
	Added, Removed int
}

// Patch describes a change between two snapshots. If hidden is set, it only names the file.
func (s Store) Patch(before, after *Snapshot, change Change, hidden bool) Patch {
	oldLabel := Label("a/"+change.Path, change.Before != nil)
	newLabel := Label("b/"+change.Path, change.After != nil)
	unshown := func(why string) Patch {
		return Patch{Text: fmt.Sprintf("Files %s and %s differ (%s)\n", oldLabel, newLabel, why)}
	}
	if hidden {
		return unshown("kept from agents")
	}
	oldText, oldOK := s.text(before, change.Path)
	newText, newOK := s.text(after, change.Path)
	switch {
	case !oldOK || !newOK:
		return unshown("binary, or too large to show")
	case oldText == newText:
		return unshown("empty, or only the mode changed")
	}
	patch := Patch{Text: strings.ToValidUTF8(udiff.Unified(oldLabel, newLabel, oldText, newText), "\uFFFD")}
	// The count leaves out the line of the second label, which starts with a plus too.
	patch.Added = strings.Count(patch.Text, "\n+") - 1
	patch.Removed = strings.Count(patch.Text, "\n-")
	return patch
}

// Label is how a diff names one side of a file. A name that could pose as a line of the diff is quoted.
func Label(path string, exists bool) string {
	if !exists {
		return "/dev/null"
	}
	if quoted := strconv.Quote(path); quoted != `"`+path+`"` {
		return quoted
	}
	return path
}

// text returns "" for a file that does not exist, and false for one that cannot be shown.
func (s Store) text(of *Snapshot, path string) (string, bool) {
	file := of.file(path)
	if file == nil {
		return "", true
	}
	if file.Size > LargestDiffed {
		return "", false
	}
	data, err := s.Content(of, path)
	if file.Link != "" {
		return fmt.Sprintf("a symbolic link to %q\n", data), true
	}
	return string(data), err == nil && bytes.IndexByte(data, 0) < 0
}
