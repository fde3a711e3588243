package view

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/base/redact"
)

// ParsePatch reads a unified diff, or what a vendor's CLI offers as one: Codex's patches, and bare lines with signs.
//
// It never fails, and what it does not understand becomes a [LineRemark], since a person may be about to approve the text.
// That is why it is not a library's parser: those skip such text, and refuse a patch that has been redacted or cut.
func ParsePatch(patch string) []FileDiff {
	if patch == "" {
		return nil
	}
	p := &patchParser{rest: strings.Split(strings.TrimSuffix(patch, "\n"), "\n")}
	for len(p.rest) > 0 {
		if p.takeCountedLine() || p.takeLabels() {
			continue
		}
		line := p.take()
		if !p.readHunkHeader(line) && !p.readGitHeader(line) && !p.readCodexHeader(line) && !p.readUnshown(line) {
			p.readLooseLine(line)
		}
	}
	p.endHunk()
	for _, file := range p.files {
		for _, hunk := range file.Hunks {
			markWords(hunk.Lines)
		}
	}
	return p.files
}

type patchParser struct {
	rest  []string
	files []FileDiff
	// awaitsLabels is set from a line "diff --git" until the file's labels or its first hunk.
	awaitsLabels bool
	old, new     lineRange
}

// A lineRange is what is left of one side of a hunk.
type lineRange struct{ next, left int }

// take returns the next number, or zero if the hunk has no line left on this side.
func (r *lineRange) take() int {
	if r.left == 0 {
		return 0
	}
	r.left--
	r.next++
	return r.next - 1
}

func (p *patchParser) take() string {
	line := p.rest[0]
	p.rest = p.rest[1:]
	return line
}

func (p *patchParser) nextStartsWith(prefixes ...string) bool {
	return len(p.rest) >= len(prefixes) && slices.EqualFunc(p.rest[:len(prefixes)], prefixes, strings.HasPrefix)
}

func (p *patchParser) file() *FileDiff {
	if len(p.files) == 0 {
		p.files = append(p.files, FileDiff{})
	}
	return &p.files[len(p.files)-1]
}

func (p *patchParser) hunk() *Hunk {
	file := p.file()
	if len(file.Hunks) == 0 {
		file.Hunks = append(file.Hunks, Hunk{})
	}
	return &file.Hunks[len(file.Hunks)-1]
}

// fileNamed describes a file by its two paths, of which one is empty if the file is added or deleted.
func fileNamed(oldPath, newPath string) FileDiff {
	file := FileDiff{FileChange: FileChange{Path: newPath}, Status: FileModified}
	switch {
	case oldPath == "":
		file.Status = FileAdded
	case newPath == "":
		file.Status = FileDeleted
		file.Path = oldPath
	case oldPath != newPath:
		file.Status = FileRenamed
		file.OldPath = oldPath
	}
	return file
}

func (p *patchParser) beginFile(file FileDiff) {
	p.endHunk()
	p.files = append(p.files, file)
	p.awaitsLabels = false
}

// endHunk mends the numbers of a hunk that has fewer lines than its header says, because a secret of several
// lines has become one. The lines after the last secret are counted from the end, and those between secrets lose their numbers.
func (p *patchParser) endHunk() {
	oldShort := p.old.left
	newShort := p.new.left
	p.old = lineRange{}
	p.new = lineRange{}
	if oldShort+newShort == 0 {
		return
	}
	lines := p.hunk().Lines
	hasSecret := func(line DiffLine) bool { return strings.Contains(line.Text, redact.Marker) }
	first := slices.IndexFunc(lines, hasSecret)
	isPastSecrets := true
	for i := len(lines) - 1; first >= 0 && i > first; i-- {
		line := &lines[i]
		isPastSecrets = isPastSecrets && !hasSecret(*line)
		if !isPastSecrets {
			line.Old = 0
			line.New = 0
		}
		if line.Old > 0 {
			line.Old += oldShort
		}
		if line.New > 0 {
			line.New += newShort
		}
	}
}

func hasSign(line string) bool { return strings.IndexAny(line, " +-") == 0 }

// takeCountedLine takes a line of a hunk whose header has counted it.
func (p *patchParser) takeCountedLine() bool {
	if p.old.left+p.new.left == 0 || !hasSign(p.rest[0]) {
		return false
	}
	// Only a hunk's last two lines can look like labels that are followed by another hunk.
	endsHere := p.old.left == 1 && p.new.left == 1
	if !endsHere && p.nextStartsWith("--- ", "+++ ", "@@ -") {
		return false
	}
	p.addLine(p.take())
	return true
}

func (p *patchParser) addLine(signed string) {
	line := DiffLine{Kind: LineSame, Text: signed[1:]}
	switch signed[0] {
	case '+':
		line.Kind = LineAdded
		p.file().Added++
	case '-':
		line.Kind = LineRemoved
		p.file().Removed++
	}
	if line.Kind != LineAdded {
		line.Old = p.old.take()
	}
	if line.Kind != LineRemoved {
		line.New = p.new.take()
	}
	p.hunk().Lines = append(p.hunk().Lines, line)
}

// readLooseLine keeps a line that no header has announced.
func (p *patchParser) readLooseLine(line string) {
	hunk := p.hunk()
	switch {
	case line == `\ No newline at end of file` && len(hunk.Lines) > 0:
		hunk.Lines[len(hunk.Lines)-1].NoNewline = true
	case hasSign(line):
		p.addLine(line)
	default:
		// The patch may have been cut here, so the lines that follow have no numbers.
		p.old = lineRange{}
		p.new = lineRange{}
		hunk.Lines = append(hunk.Lines, DiffLine{Kind: LineRemark, Text: line})
	}
}

var hunkHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@`)
})

func (p *patchParser) readHunkHeader(line string) bool {
	if !strings.HasPrefix(line, "@@") {
		return false
	}
	p.endHunk()
	p.awaitsLabels = false
	p.file().Hunks = append(p.file().Hunks, Hunk{Header: line, Lines: []DiffLine{}})
	if numbers := hunkHeader().FindStringSubmatch(line); numbers != nil {
		p.old = rangeOf(numbers[1], numbers[2])
		p.new = rangeOf(numbers[3], numbers[4])
	}
	return true
}

func rangeOf(start, length string) lineRange {
	r := lineRange{left: 1}
	r.next, _ = strconv.Atoi(start)
	if length != "" {
		r.left, _ = strconv.Atoi(length)
	}
	return r
}

// takeLabels takes the two lines that name a file's sides.
func (p *patchParser) takeLabels() bool {
	if !p.nextStartsWith("--- ", "+++ ") {
		return false
	}
	oldLabel := p.rest[0][len("--- "):]
	newLabel := p.rest[1][len("+++ "):]
	if oldLabel != newLabel && !p.nextStartsWith("--- ", "+++ ", "@@") {
		return false
	}
	p.rest = p.rest[2:]
	named := fileLabelled(oldLabel, newLabel)
	if p.awaitsLabels && p.file().Path == named.Path && named.OldPath == "" {
		p.file().Status = named.Status
		p.awaitsLabels = false
	} else {
		p.beginFile(named)
	}
	return true
}

const noFile = "/dev/null"

func fileLabelled(oldLabel, newLabel string) FileDiff {
	// Git ends a label that has a space with a tab.
	oldPath := UnquotePath(strings.TrimSuffix(oldLabel, "\t"))
	newPath := UnquotePath(strings.TrimSuffix(newLabel, "\t"))
	if oldPath == noFile {
		oldPath = ""
	}
	if newPath == noFile {
		newPath = ""
	}
	hasPrefixes := (oldPath == "" || strings.HasPrefix(oldPath, "a/")) && (newPath == "" || strings.HasPrefix(newPath, "b/"))
	if hasPrefixes {
		return fileNamed(strings.TrimPrefix(oldPath, "a/"), strings.TrimPrefix(newPath, "b/"))
	}
	return fileNamed(oldPath, newPath)
}

// fileInPair reads one file's two labels with a separator between them, which the path may hold too.
func fileInPair(pair, separator string) (FileDiff, bool) {
	if label, found := strings.CutPrefix(pair, noFile+separator); found {
		return fileLabelled(noFile, label), true
	}
	if label, found := strings.CutSuffix(pair, separator+noFile); found {
		return fileLabelled(label, noFile), true
	}
	half := (len(pair) - len(separator)) / 2
	if half < 1 || !strings.HasPrefix(pair[half:], separator) {
		return FileDiff{}, false
	}
	file := fileLabelled(pair[:half], pair[half+len(separator):])
	return file, file.Status == FileModified
}

var modeLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(old|new|deleted file|new file) mode (\d{6})$`) })

func (p *patchParser) readGitHeader(line string) bool {
	if pair, found := strings.CutPrefix(line, "diff --git "); found {
		file, isFile := fileInPair(pair, " ")
		if isFile {
			p.beginFile(file)
			p.awaitsLabels = true
		}
		return isFile
	}
	if !p.awaitsLabels {
		return false
	}
	mode := modeLine().FindStringSubmatch(line)
	if mode == nil {
		return false
	}
	file := p.file()
	switch mode[1] {
	case "old":
		file.OldMode = mode[2]
	case "new":
		file.NewMode = mode[2]
	case "deleted file":
		file.OldMode = mode[2]
		file.Status = FileDeleted
	default:
		file.NewMode = mode[2]
		file.Status = FileAdded
	}
	return true
}

func (p *patchParser) readCodexHeader(line string) bool {
	verb, path, _ := strings.Cut(line, ": ")
	switch {
	case line == "*** Begin Patch" || line == "*** End Patch":
	case path == "":
		return false
	case verb == "*** Add File":
		p.beginFile(fileNamed("", path))
	case verb == "*** Update File":
		p.beginFile(fileNamed(path, path))
	case verb == "*** Delete File":
		file := fileNamed(path, "")
		file.Unshown = UnshownNotKept
		p.beginFile(file)
	case verb == "*** Move to" && p.file().Status == FileModified && p.file().Hunks == nil:
		*p.file() = fileNamed(p.file().Path, path)
	default:
		return false
	}
	return true
}

// readUnshown reads the line that stands for a file in a turn's patch.
func (p *patchParser) readUnshown(line string) bool {
	if !strings.HasPrefix(line, "Files ") || !strings.HasSuffix(line, " differ") {
		return false
	}
	file, isFile := fileInPair(strings.TrimSuffix(line[len("Files "):], " differ"), " and ")
	if isFile {
		file.Unshown = UnshownInPatch
		p.beginFile(file)
	}
	return isFile
}
