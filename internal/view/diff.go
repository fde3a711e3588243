package view

import (
	"strconv"
	"strings"
)

// A FileDiff is the JSON form of one file's change, with its lines.
type FileDiff struct {
	FileChange
	// ID names the file within a thread's changes, and Version the contents that are compared.
	ID      string `json:"id,omitempty"`
	Version string `json:"version,omitempty"`
	// Status is empty for text that belongs to no file, as the first line of a request may.
	Status FileStatus `json:"status"`
	// OldPath is set for a renamed file.
	OldPath string `json:"old_path,omitempty"`
	// OldMode and NewMode are git's, such as 100755. A side that is missing or unknown has none.
	OldMode string `json:"old_mode,omitempty"`
	NewMode string `json:"new_mode,omitempty"`
	// Unshown is set if the contents differ, and there are no lines.
	Unshown Unshown `json:"unshown,omitempty"`
	// Turn is set if this is one turn's change of the file.
	Turn  int    `json:"turn,omitempty"`
	Hunks []Hunk `json:"hunks,omitempty"`
	// Annotations are about the file, and on none of the lines that are given.
	Annotations []Annotation `json:"annotations,omitempty"`
}

// A FileStatus says what has become of a file.
type FileStatus string

// The statuses of a file.
const (
	FileAdded    FileStatus = "added"
	FileDeleted  FileStatus = "deleted"
	FileRenamed  FileStatus = "renamed"
	FileModified FileStatus = "modified"
)

// An Unshown is why a file's lines are left out.
type Unshown string

// The reasons to leave lines out.
const (
	UnshownBinary   Unshown = "binary"
	UnshownTooLarge Unshown = "too_large"
	UnshownHidden   Unshown = "hidden"
	UnshownNotKept  Unshown = "not_kept"
	// UnshownInPatch is a file of which a turn's patch says only that it differs.
	UnshownInPatch Unshown = "not_in_patch"
)

// Git's modes of a file.
const (
	ModePlain      = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	ModeSubmodule  = "160000"
)

// A Hunk is a run of lines.
type Hunk struct {
	// Header is the line that starts with @@, if the patch has one.
	Header string     `json:"header,omitempty"`
	Lines  []DiffLine `json:"lines"`
}

// A DiffLine is one line of a hunk.
type DiffLine struct {
	Kind LineKind `json:"kind"`
	// Old and New are its numbers. One is zero if the line is not on that side, or the patch does not say.
	Old int `json:"old,omitempty"`
	New int `json:"new,omitempty"`
	// Text has no line feed, but does keep a carriage return.
	Text string `json:"text"`
	// NoNewline marks a last line that has no line feed in the file.
	NoNewline bool `json:"no_newline,omitempty"`
	// Changed has the words in which it differs from the line that it replaces, or is replaced by.
	Changed     []Span       `json:"changed,omitempty"`
	Annotations []Annotation `json:"annotations,omitempty"`
}

// A LineKind says on which sides of a diff a line is.
type LineKind string

// The kinds of line.
const (
	LineSame    LineKind = "same"
	LineAdded   LineKind = "added"
	LineRemoved LineKind = "removed"
	// LineRemark is text in a patch that is no line of the file.
	LineRemark LineKind = "remark"
)

// A Span is part of a line, from a character up to another. It counts code points from 0.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// A Side is one version of a file in a diff.
type Side string

// The sides.
const (
	OldSide Side = "old"
	NewSide Side = "new"
)

// Number returns the line's number on a side, or zero.
func (l DiffLine) Number(side Side) int {
	if side == OldSide {
		return l.Old
	}
	return l.New
}

// ModeWords says what is unusual about the file's mode, or is empty.
func (f FileDiff) ModeWords() string {
	words := func(mode string) string {
		known := map[string]string{ModePlain: "plain file", ModeExecutable: "executable", ModeLink: "symbolic link", ModeSubmodule: "submodule"}[mode]
		if known == "" {
			return mode
		}
		return known
	}
	switch {
	case f.OldMode != "" && f.NewMode != "" && f.OldMode != f.NewMode:
		return words(f.OldMode) + " → " + words(f.NewMode)
	case f.NewMode != "" && f.NewMode != ModePlain:
		return words(f.NewMode)
	case f.OldMode != "" && f.OldMode != ModePlain:
		return words(f.OldMode)
	}
	return ""
}

// WhyNoLines explains a file that has no hunks.
func (f FileDiff) WhyNoLines() string {
	switch {
	case f.Unshown == UnshownBinary:
		return "A binary file."
	case f.Unshown == UnshownTooLarge:
		return "The file is too large to compare."
	case f.Unshown == UnshownHidden:
		return "The file is kept from agents, so its contents are not shown."
	case f.Unshown == UnshownNotKept:
		return "rota has no copy of one of the two versions."
	case f.Unshown == UnshownInPatch:
		return "The file is binary, empty, ignored or too large, or only its mode has changed."
	case f.Status == FileAdded || f.Status == FileDeleted:
		return "An empty file."
	}
	return "The contents are the same."
}

// UsesCRLF reports whether each of the file's lines in the diff ends with a carriage return and a line feed.
func (f FileDiff) UsesCRLF() bool {
	found := false
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			if line.Kind == LineRemark || line.NoNewline {
				continue
			}
			if !strings.HasSuffix(line.Text, "\r") {
				return false
			}
			found = true
		}
	}
	return found
}

// QuotePath spells a path so that it is one line of valid text without backticks. Most paths stay as they are.
func QuotePath(path string) string {
	quoted := strings.ReplaceAll(strconv.Quote(path), "`", `\x60`)
	if quoted == `"`+path+`"` {
		return path
	}
	return quoted
}

// UnquotePath undoes [QuotePath], and git's quoting.
func UnquotePath(spelled string) string {
	if path, err := strconv.Unquote(spelled); err == nil && spelled[0] == '"' {
		return path
	}
	return spelled
}
