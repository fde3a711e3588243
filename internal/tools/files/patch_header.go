package files

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A fileHeader gathers what the lines before a file's hunks say.
type fileHeader struct {
	// from and to still have their prefixes.
	from, to                 string
	renameFrom, renameTo     string
	mode                     string
	created, deleted, copied bool
}

// readGitNames reads the rest of a "diff --git" line. Names with spaces can be told apart only if
// they are equally long, but when they differ other lines repeat them.
func (h *fileHeader) readGitNames(names string) {
	if middle := len(names) / 2; len(names)%2 == 1 && names[middle] == ' ' {
		h.from = headerName(names[:middle])
		h.to = headerName(names[middle+1:])
	} else if fields := strings.Fields(names); len(fields) == 2 {
		h.from = headerName(fields[0])
		h.to = headerName(fields[1])
	}
}

var extendedHeader = regexp.MustCompile(
	`^(old mode|new mode|new file mode|deleted file mode|rename from|rename to|copy from|copy to|(?:dis)?similarity index|index) (.*)`)

// readExtended reports whether line is one of git's further headers.
func (h *fileHeader) readExtended(line string) bool {
	parts := extendedHeader.FindStringSubmatch(line)
	if parts == nil {
		return false
	}
	key := parts[1]
	value := strings.TrimSpace(parts[2])
	switch key {
	case "new mode":
		h.mode = value
	case "new file mode":
		h.mode = value
		h.created = true
	case "deleted file mode":
		h.deleted = true
	case "rename from":
		h.renameFrom = headerName(value)
	case "rename to":
		h.renameTo = headerName(value)
	case "copy from", "copy to":
		h.copied = true
	}
	return true
}

// readNames reads the --- and +++ lines. It reports false if they belong to another file than the
// git header before them, which then needed no hunks.
func (h *fileHeader) readNames(from, to string) bool {
	from = headerName(from)
	to = headerName(to)
	complete := h.created || h.deleted || h.mode != "" || h.renameTo != ""
	if complete && h.to != "" && !strings.HasSuffix("/"+h.from, "/"+from) && !strings.HasSuffix("/"+h.to, "/"+to) {
		return false
	}
	if from == devNull {
		h.created = true
		from = h.from
	}
	if to == devNull {
		h.deleted = true
		to = h.to
	}
	h.from = from
	h.to = to
	return true
}

// headerName undoes git's quoting, and drops the time that diff puts after a tab, or a model after a space.
func headerName(text string) string {
	text, _, _ = strings.Cut(text, "\t")
	text = strings.TrimSpace(trailingTime.ReplaceAllString(text, ""))
	if name, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return name
	}
	return text
}

var (
	trailingTime = regexp.MustCompile(` \d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?( [+-]\d{4})?\s*$`)
	backupSuffix = regexp.MustCompile(`^(\.orig|\.old|\.bak|~)$`)
	// versionSuffix marks a name that is more likely a label for one side than a new name.
	versionSuffix = regexp.MustCompile(`^([._-](orig|old|bak|new|tmp|mod|modified|patched|fixed|updated)|~)$`)
)

// isCleanRename reports whether two different names can only mean that the file is to be renamed.
func isCleanRename(from, to string) bool {
	from, hasA := strings.CutPrefix(from, "a/")
	to, hasB := strings.CutPrefix(to, "b/")
	suffix, extends := strings.CutPrefix(to, from)
	return hasA && hasB && !strings.Contains(from+to, " ") && (!extends || !versionSuffix.MatchString(suffix))
}

func (h *fileHeader) filePatch() (filePatch, error) {
	from := h.from
	to := h.to
	// Equal names have no prefixes, even if they lie in a folder called a or b.
	if from != to {
		from = strings.TrimPrefix(from, "a/")
		to = strings.TrimPrefix(to, "b/")
		if suffix, ok := strings.CutPrefix(from, to); ok && backupSuffix.MatchString(suffix) {
			from = to
		}
	}
	file := filePatch{from: cmp.Or(h.renameFrom, from), to: cmp.Or(h.renameTo, to), mode: h.mode}
	switch {
	case h.copied:
		return file, errors.New("starts a copy, which this tool cannot make: write it as a new file")
	case h.mode != "" && h.mode != modePlain && h.mode != modeExecutable:
		return file, fmt.Errorf("starts a file of mode %.20q, but this tool makes only plain files: use %s or %s", h.mode, modePlain, modeExecutable)
	case h.created && h.deleted, file.from == "" && !h.created, file.to == "" && !h.deleted:
		return file, errors.New("does not name its file: " + patchForm)
	case from != to && (path.Clean("/"+from) == devNull || path.Clean("/"+to) == devNull):
		return file, errors.New("starts a header that misspells /dev/null: write exactly that to create or delete a file")
	case h.created:
		file.from = ""
	case h.deleted:
		file.to = ""
	case file.from != file.to && h.renameTo == "" && !isCleanRename(h.from, h.to):
		return file, fmt.Errorf("starts a header with two names, %.200q and %.200q: to change the file, give its path on both lines; "+
			"to rename it, start with git's `diff --git`, `rename from` and `rename to` lines", from, to)
	}
	return file, nil
}
