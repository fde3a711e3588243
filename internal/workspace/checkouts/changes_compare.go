package checkouts

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
)

// A comparison is two sets of files that differ, whether they are snapshots or commits.
type comparison struct {
	// tests has the changes that the check rests on, and others the rest.
	tests, others []snapshot.Change
	// contents gives nothing for a version that is missing, or of which there is no copy.
	contents func(path string) (before, after []byte)
	isHidden func(path string) bool
	// modes, if set, has the two modes of each path, where a [snapshot.File] cannot say them.
	modes map[string][2]string
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

// entriesOf lists the changed files, those that the check rests on first.
func (s *Service) entriesOf(c comparison) []entry {
	all := slices.Concat(c.tests, c.others)
	origins := c.renames(all)
	isOrigin := map[int]bool{}
	for _, origin := range origins {
		isOrigin[origin] = true
	}
	var tests, others []entry
	for i, change := range all {
		if isOrigin[i] {
			continue
		}
		origin, isRenamed := origins[i]
		if !isRenamed {
			origin = i
		}
		e := s.entryOf(c, all[origin], change)
		e.Test = min(i, origin) < len(c.tests)
		if e.Test {
			tests = append(tests, e)
		} else {
			others = append(others, e)
		}
	}
	return append(tests, others...)
}

// entryOf describes the way from one change's old file to another's new one. Unless the file was renamed, the two are the same.
func (s *Service) entryOf(c comparison, from, to snapshot.Change) entry {
	file := view.FileDiff{
		FileChange: view.FileChange{Path: to.Path}, Status: view.FileModified,
		OldMode: cmp.Or(c.modes[from.Path][0], modeOf(from.Before)), NewMode: cmp.Or(c.modes[to.Path][1], modeOf(to.After)),
	}
	switch {
	case from.Path != to.Path:
		file.Status = view.FileRenamed
		file.OldPath = from.Path
	case from.Before == nil:
		file.Status = view.FileAdded
	case to.After == nil:
		file.Status = view.FileDeleted
	}
	before := *cmp.Or(from.Before, &snapshot.File{})
	after := *cmp.Or(to.After, &snapshot.File{})
	file.Version = digest(before, after, file.OldPath)
	return entry{FileDiff: file, compare: func(file *view.FileDiff, countsOnly bool) {
		switch {
		case before.Hash == after.Hash:
			return
		case c.isHidden(to.Path):
			file.Unshown = view.UnshownHidden
			return
		case max(before.Size, after.Size) > snapshot.LargestDiffed:
			file.Unshown = view.UnshownTooLarge
			return
		}
		oldText, newText := c.contents(to.Path)
		if from.Path != to.Path {
			oldText, _ = c.contents(from.Path)
		}
		switch {
		case int64(len(oldText)) < before.Size || int64(len(newText)) < after.Size:
			file.Unshown = view.UnshownNotKept
		case bytes.IndexByte(oldText, 0) >= 0 || bytes.IndexByte(newText, 0) >= 0:
			file.Unshown = view.UnshownBinary
		case !bytes.Equal(oldText, newText):
			s.compareTexts(file, string(oldText), string(newText), countsOnly)
		}
	}}
}

func (s *Service) compareTexts(file *view.FileDiff, before, after string, countsOnly bool) {
	patch := snapshot.Unified("a/file", "b/file", before, after)
	file.Added, file.Removed = snapshot.CountLines(patch)
	if countsOnly {
		return
	}
	for _, parsed := range view.ParsePatch(s.Settings.Redact(patch)) {
		file.Hunks = append(file.Hunks, parsed.Hunks...)
	}
}

func modeOf(file *snapshot.File) string {
	switch {
	case file == nil:
		return ""
	case file.Link != "":
		return view.ModeLink
	case file.Executable:
		return view.ModeExecutable
	}
	return view.ModePlain
}

// mostRenamePairs bounds the pairs of a deleted and an added file whose contents are compared.
const mostRenamePairs = 400

// renames finds the added files that are deleted ones under another name: with the same contents, or else with
// half of their lines in common. It returns the index of each one's origin by its own.
func (c comparison) renames(all []snapshot.Change) map[int]int {
	origins := map[int]int{}
	var deleted, added []int
	for i, change := range all {
		if change.After == nil && change.Before.Size > 0 && !c.isHidden(change.Path) {
			deleted = append(deleted, i)
		}
	}
	for i, change := range all {
		if len(deleted) == 0 || change.Before != nil || change.After.Size == 0 || c.isHidden(change.Path) {
			continue
		}
		if at := slices.IndexFunc(deleted, func(d int) bool { return all[d].Before.Hash == change.After.Hash }); at >= 0 {
			origins[i] = deleted[at]
			deleted = slices.Delete(deleted, at, at+1)
		} else {
			added = append(added, i)
		}
	}
	if len(deleted) == 0 || len(deleted)*len(added) > mostRenamePairs {
		return origins
	}
	lines := map[int]lineSet{}
	for _, i := range slices.Concat(deleted, added) {
		lines[i] = c.linesOf(all[i])
	}
	for _, from := range deleted {
		if len(added) == 0 {
			break
		}
		best := slices.MaxFunc(added, func(a, b int) int { return cmp.Compare(lines[from].likeness(lines[a]), lines[from].likeness(lines[b])) })
		if lines[from].likeness(lines[best]) >= 0.5 {
			origins[best] = from
			added = slices.DeleteFunc(added, func(i int) bool { return i == best })
		}
	}
	return origins
}

// A lineSet has the lines of a file that are not blank.
type lineSet map[string]bool

// linesOf reads a file that was added or deleted.
func (c comparison) linesOf(change snapshot.Change) lineSet {
	lines := lineSet{}
	if cmp.Or(change.Before, change.After).Size > snapshot.LargestDiffed {
		return lines
	}
	before, after := c.contents(change.Path)
	for line := range strings.Lines(string(before) + string(after)) {
		lines[strings.TrimSpace(line)] = true
	}
	delete(lines, "")
	return lines
}

// likeness is the share of the larger file's lines that the other has too.
func (s lineSet) likeness(other lineSet) float64 {
	common := 0
	for line := range s {
		if other[line] {
			common++
		}
	}
	return float64(common) / float64(max(len(s), len(other), 1))
}
