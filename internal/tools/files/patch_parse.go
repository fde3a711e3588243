package files

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The libraries that parse diffs find the end of a hunk by its counts, which models get wrong.
// This parser goes by the shape of the lines, and refuses any that it would otherwise drop.

// A filePatch is the part of a patch that is about one file.
type filePatch struct {
	// from is empty for a new file, and to is empty for a deleted file.
	from, to string
	// mode is in git's notation, or empty to leave it.
	mode  string
	hunks []hunk
}

type hunk struct {
	// start is the line that the header claims, or -1.
	start int
	// insertion is set if the header says that the hunk covers no line, and so follows start.
	insertion bool
	lines     []hunkLine
	// oldUnended and newUnended say on which side the file's last line lacks its line end.
	oldUnended, newUnended bool
}

type hunkLine struct {
	op   byte // ' ', '-' or '+'
	text string
}

type patchParser struct {
	lines []string
	at    int
	// fenced is set inside a code fence that was opened around the patch.
	fenced bool
}

func parsePatch(text string) ([]filePatch, error) {
	text = strings.TrimPrefix(text, byteOrderMark)
	// The CRs of a patch that has them on its own headers are not part of any file.
	if crlfHeader.MatchString(text) {
		text = toLF(text)
	}
	p := patchParser{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
	var files []filePatch
	for p.at < len(p.lines) {
		line := p.peek(0)
		switch {
		case p.atFile():
			file, err := p.file()
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		case strings.HasPrefix(line, "*** ") && strings.Contains(line, " File: "):
			return nil, p.problem("is not from a unified diff: " + patchForm)
		case isBinaryNotice(line):
			return nil, p.problem("is about a binary file, which this tool cannot change")
		case strings.HasPrefix(line, "@@"), len(files) > 0 && strings.IndexAny(line, "+-") == 0:
			return nil, p.problem("lacks the headers before it: " + patchForm)
		case !p.skipWrapping(len(files) == 0):
			return nil, p.problem("is not part of a hunk, and would be lost: start each hunk with `@@` and each of its lines, " +
				"code fences too, with a space, + or -, and put no text after the patch")
		}
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file: " + patchForm)
	}
	return files, nil
}

const patchForm = "start each file with the lines `--- a/path` and `+++ b/path`, and each hunk with `@@`"

var (
	crlfHeader = regexp.MustCompile(`(?m)^(\+\+\+|diff --git) .*\r$`)
	hunkHeader = regexp.MustCompile(`^@@+ *-(\d{1,9})(?:,(\d+))?`)
	// textInHeader matches a header with a line run into it. Before a file's first line there is no heading to quote.
	textInHeader = regexp.MustCompile(`^@@+ *(-0,0 [^@]*@@+ *[^@\s]|-\d[^@]*@@+[+-])`)
	// fileIntroduction matches what diff programs print before a file's header.
	fileIntroduction = regexp.MustCompile(`^(diff -|Index: |={10,}$)`)
	// afterHunk matches what may follow a hunk, other than a file header.
	afterHunk = regexp.MustCompile("^(@@|```|~~~|diff |Index: |Only in |Binary files |\\*\\*\\* End Patch)")
)

func isBinaryNotice(line string) bool {
	return line == "GIT binary patch" || strings.HasPrefix(line, "Binary files ")
}

func (p *patchParser) peek(ahead int) string {
	if p.at+ahead < len(p.lines) {
		return p.lines[p.at+ahead]
	}
	return ""
}

func (p *patchParser) problem(what string) error {
	return fmt.Errorf("line %d of the patch, %.80q, %s", p.at+1, p.peek(0), what)
}

// skipWrapping passes a line that cannot be meant for a file. Before the first file, any line is such.
func (p *patchParser) skipWrapping(beforeFirst bool) bool {
	line := strings.TrimSpace(p.peek(0))
	isFence := strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
	switch {
	case isFence && (beforeFirst || (p.fenced && strings.Trim(line, "`~") == "") || (!p.fenced && p.leadsToFile())):
		p.fenced = !p.fenced
	case beforeFirst, line == "", line == "*** End Patch", fileIntroduction.MatchString(line) && p.leadsToFile():
	default:
		return false
	}
	p.at++
	return true
}

// leadsToFile reports whether a file's header follows this line.
func (p *patchParser) leadsToFile() bool {
	next := *p
	for next.at++; !next.atFile() && fileIntroduction.MatchString(next.peek(0)); {
		next.at++
	}
	return next.atFile()
}

func (p *patchParser) atFile() bool {
	return strings.HasPrefix(p.peek(0), "diff --git ") || p.atFileHeader()
}

func (p *patchParser) atFileHeader() bool {
	return strings.HasPrefix(p.peek(0), "--- ") && strings.HasPrefix(p.peek(1), "+++ ")
}

// atNextFile tells a header from a hunk's removal of "-- a" and addition of "++ b".
func (p *patchParser) atNextFile() bool {
	return p.atFileHeader() && (strings.HasPrefix(p.peek(2), "@@") || strings.HasPrefix(p.peek(1), "+++ b/") ||
		strings.Contains(p.peek(0)+p.peek(1), " "+devNull))
}

func (p *patchParser) file() (filePatch, error) {
	first := *p
	var h fileHeader
	if names, ok := strings.CutPrefix(p.peek(0), "diff --git "); ok {
		h.readGitNames(names)
		for p.at++; h.readExtended(p.peek(0)); {
			p.at++
		}
	}
	if p.atFileHeader() && h.readNames(p.peek(0)[len("--- "):], p.peek(1)[len("+++ "):]) {
		p.at += 2
	}
	file, err := h.filePatch()
	if err != nil {
		return file, first.problem(err.Error())
	}
	for p.at < len(p.lines) && p.peek(0) == "" {
		p.at++
	}
	for strings.HasPrefix(p.peek(0), "@@") {
		h, err := p.hunk()
		if err != nil {
			return file, err
		}
		if len(h.lines) > 0 {
			file.hunks = append(file.hunks, h)
		}
	}
	return file, nil
}

func (p *patchParser) hunk() (hunk, error) {
	h := hunk{start: -1}
	if textInHeader.MatchString(p.peek(0)) {
		return h, p.problem("has text after its `@@`: put that on a line of its own")
	}
	if numbers := hunkHeader.FindStringSubmatch(p.peek(0)); numbers != nil {
		h.start, _ = strconv.Atoi(numbers[1])
		h.insertion = numbers[2] == "0"
	}
	// Empty lines are context that lost its space, unless they only trail the hunk.
	kept := 0
	for p.at++; p.at < len(p.lines) && !afterHunk.MatchString(p.peek(0)) && !p.atNextFile(); p.at++ {
		switch line := p.peek(0); {
		case line == "" || line == "\r":
			h.lines = append(h.lines, hunkLine{op: ' ', text: line})
			continue
		case strings.IndexAny(line, " +-") == 0:
			h.lines = append(h.lines, hunkLine{op: line[0], text: line[1:]})
		case strings.HasPrefix(strings.ToLower(line), `\ no newline`) && len(h.lines) > 0:
			op := h.lines[len(h.lines)-1].op
			h.oldUnended = h.oldUnended || op != '+'
			h.newUnended = h.newUnended || op != '-'
		default:
			return h, p.problem("is in a hunk, so it must start with a space, + or -")
		}
		kept = len(h.lines)
	}
	h.lines = h.lines[:kept]
	return h, nil
}
