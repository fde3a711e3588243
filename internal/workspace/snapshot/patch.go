package snapshot

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/diff"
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
	patch := Patch{Text: strings.ToValidUTF8(Unified(oldLabel, newLabel, oldText, newText), "\uFFFD")}
	patch.Added, patch.Removed = CountLines(patch.Text)
	return patch
}

// Unified returns the unified diff of two texts that differ.
func Unified(oldLabel, newLabel, oldText, newText string) string {
	patch := udiff.Unified(oldLabel, newLabel, oldText, newText)
	added, removed := CountLines(patch)
	if added+removed < mostExactEdits {
		return patch
	}
	_, anchored, _ := strings.Cut(string(diff.Diff(oldLabel, []byte(oldText), newLabel, []byte(newText))), "\n")
	if otherAdded, _ := CountLines(anchored); otherAdded < added {
		return anchored
	}
	return patch
}

// mostExactEdits is about where udiff gives up, and shows all between the changes as replaced.
const mostExactEdits = 100

// CountLines counts the lines that a diff from [Unified] adds and removes.
func CountLines(patch string) (added, removed int) {
	// The count leaves out the line of the second label, which starts with a plus too.
	return strings.Count(patch, "\n+") - 1, strings.Count(patch, "\n-")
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
