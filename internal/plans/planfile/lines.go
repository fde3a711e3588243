package planfile

import (
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/rota-agents/rota/internal/base/markdown"
)

// A line is one line of Markdown, without its comments. A plan is read by lines and not as a tree, because people
// indent more freely than CommonMark allows, and Tick needs the place of each byte.
type line struct {
	number int
	// indent is in columns, and text is what follows it.
	indent int
	text   string
	// code is set for a fenced block, and opens for its first line.
	code, opens bool
	bullet      bool
	// level is that of a heading, whose words are in label. A box's words are there too.
	level int
	label string
	box   *box
}

// A box is a checkbox.
type box struct {
	// mark is the place in the file's text of what stands between the brackets.
	mark                    span
	done, started, optional bool
}

// A span is a range of bytes.
type span struct{ start, end int }

var (
	bulletStart = lazyPattern(`^(?:[-*+•]|\d{1,9}[.)])(?: +|$)`)
	boxStart    = lazyPattern(`^([-*+•–]|\d{1,9}[.)])? *\[( *(?:[xX✓✔✅☑~/?!<>.-]\x{fe0f}?)? *)\](\\?\*(?: |$))?`)
	// openBox finds a box before a line's first word, unless it is in a code span.
	openBox      = lazyPattern(`^[^\pL\x60]*(?:\[ \\?\]|☐)`)
	headingStart = lazyPattern(`^#{1,6}(?: +|$)`)
)

// rawLines yields the offset and the text of each line, which LF, CRLF or CR ends.
func rawLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); {
			length := strings.IndexAny(text[at:], "\r\n")
			if length < 0 {
				length = len(text) - at
			}
			if !yield(at, text[at:at+length]) {
				return
			}
			at += length
			if strings.HasPrefix(text[at:], "\r\n") {
				at++
			}
			at++
		}
	}
}

// frontMatter finds the YAML between the two lines of dashes that start a text, and where the rest begins.
func frontMatter(text string) (yaml span, rest int, found bool) {
	for at, raw := range rawLines(text) {
		trimmed := strings.TrimFunc(raw, isBlank)
		switch {
		case trimmed == "---" && yaml.start > 0:
			yaml.end = at
			return yaml, at + len(raw), true
		case trimmed == "---":
			yaml.start = at + len(raw)
		case yaml.start == 0 && trimmed != "":
			return span{}, 0, false
		}
	}
	return span{}, 0, false
}

var (
	yamlKey   = lazyPattern(`^\s*[\w-]+:`)
	listedBox = lazyPattern(`[\r\n][-*+] \[[ xX]\] `)
)

// A scanner follows the code blocks and the comments of one text.
type scanner struct {
	fence     markdown.Fence
	inComment bool
	// openedAt is the line on which the open block or comment began, and hidesBox is whether it holds one.
	openedAt int
	hidesBox bool
	// fenceIndent is that of the open block. overrunAt is the first line of one that ran into the list around it.
	fenceIndent, overrunAt int
}

// lines yields all but the front matter and the lines that hold only a comment.
func (s *scanner) lines(text string) iter.Seq[line] {
	front, body, _ := frontMatter(text)
	if fields := text[front.start:front.end]; !yamlKey().MatchString(fields) || listedBox().MatchString(fields) {
		// The dashes are two rules, and tasks may stand between them.
		body = 0
	}
	return func(yield func(line) bool) {
		number := 0
		for at, raw := range rawLines(text) {
			number++
			if at < body {
				continue
			}
			next, shown := s.scan(number, at, raw)
			if shown && !yield(next) {
				return
			}
		}
	}
}

// finish returns an error if a block or a comment that lacks its end may have swallowed tasks.
func (s *scanner) finish(file string) error {
	switch {
	case s.overrunAt > 0:
		return errorAt(file, s.overrunAt, "this code block runs into the tasks below it: end it, or indent all its lines")
	case s.hidesBox && s.inComment:
		return errorAt(file, s.openedAt, "this comment never ends, and hides the tasks below it: end it with -->")
	case s.hidesBox && s.fence.Opener != "":
		return errorAt(file, s.openedAt, "this code block never ends, and hides the tasks below it: end it with %.20s", s.fence.Opener)
	}
	return nil
}

func (s *scanner) scan(number, offset int, raw string) (next line, shown bool) {
	content := strings.TrimLeftFunc(raw, isBlank)
	l := line{number: number, indent: columns(raw[:len(raw)-len(content)]), text: plainSpaces(content)}
	if s.inComment || s.fence.Opener != "" {
		s.hidesBox = s.hidesBox || boxStart().MatchString(l.text)
	} else {
		s.openedAt = number
		s.hidesBox = false
	}
	switch {
	case s.fence.Opener != "":
		if s.overrunAt == 0 && l.indent+2 <= s.fenceIndent && bulletStart().MatchString(l.text) && boxStart().MatchString(l.text) {
			s.overrunAt = s.openedAt
		}
		l.code = s.fence.Code(l.text)
		return l, true
	case l.text == "":
		return l, !s.inComment
	case s.inComment || strings.HasPrefix(l.text, "<!--"):
		_, after, closed := strings.Cut(l.text, "-->")
		s.inComment = !closed
		l.text = withoutComments(after)
		return l, l.text != ""
	}
	bullet := bulletStart().FindString(l.text)
	l.bullet = bullet != ""
	if s.fence.Code(l.text[len(bullet):]) {
		l.code = true
		l.opens = true
		s.fenceIndent = l.indent + len(bullet)
		return l, true
	}
	l.findBox(offset, raw)
	l.text = withoutComments(l.text)
	if hashes := headingStart().FindString(l.text); hashes != "" {
		l.level = strings.Count(hashes, "#")
		l.label = l.text[len(hashes):]
	}
	return l, true
}

func (l *line) findBox(offset int, raw string) {
	match := boxStart().FindStringSubmatch(l.text)
	if match == nil {
		return
	}
	mark := strings.TrimSpace(match[2])
	label := l.text[len(match[0]):]
	if match[3] == "" && label != "" && label[0] != ' ' && (label[0] == '(' || match[1] == "" || match[2] == "") {
		// This is a link such as [x](https://x.com), or a type such as []string.
		return
	}
	started := strings.ContainsAny(mark, "~/?!<>.-")
	l.bullet = true
	l.label = withoutComments(label)
	l.box = &box{
		mark:     span{start: offset + strings.IndexByte(raw, '[') + 1, end: offset + strings.IndexByte(raw, ']')},
		done:     mark != "" && !started,
		started:  started,
		optional: match[3] != "",
	}
}

// looksOpen reports whether a person would take the line for work that is left, even if it is in no form of a task.
func (l line) looksOpen() bool {
	if l.box != nil {
		return !l.box.done
	}
	return !l.code && openBox().MatchString(l.text)
}

// written returns the line as it goes into a task's text, where all boxes have one form.
func (l line) written() string {
	if l.box == nil {
		return l.text
	}
	start := "- [ ]"
	if l.box.done {
		start = "- [x]"
	}
	if l.box.optional {
		start += "*"
	}
	return start + " " + l.label
}

// isRule reports whether the line is a horizontal rule, or the underline of a heading.
func (l line) isRule() bool {
	return !l.code && len(l.text) >= 3 && strings.Trim(l.text, "-=*_ ") == ""
}

// withoutComments removes the comments that start and end in a line, outside its code spans.
func withoutComments(text string) string {
	if !strings.Contains(text, "<!--") {
		return strings.TrimSpace(text)
	}
	text, _ = cutAll(text, comment())
	return strings.TrimSpace(text)
}

var comment = lazyPattern(`<!--.*?-->`)

// cutAll removes the matches of a pattern from a line, outside its code spans, and returns them.
func cutAll(text string, pattern *regexp.Regexp) (rest string, cut []string) {
	// The letter keeps Prose from taking the whole line for a quotation or a block.
	prose := markdown.Prose("x" + text)[1:]
	var kept strings.Builder
	from := 0
	for _, match := range pattern.FindAllStringIndex(prose, -1) {
		kept.WriteString(text[from:match[0]])
		cut = append(cut, text[match[0]:match[1]])
		from = match[1]
	}
	return kept.String() + text[from:], cut
}

func isInvisible(r rune) bool { return r == '\ufeff' || r == '\u200b' }

func isBlank(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) }

func columns(indent string) int {
	const tab = 4
	width := 0
	for _, r := range indent {
		if r == '\t' {
			width += tab - width%tab
		} else if !isInvisible(r) {
			width++
		}
	}
	return width
}

// plainSpaces makes a space of each tab, non-breaking space and control character, and trims the text.
func plainSpaces(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case isInvisible(r):
			return -1
		case unicode.IsSpace(r) || unicode.IsControl(r):
			return ' '
		}
		return r
	}, text))
}

// oneLine returns text with single spaces between its words.
func oneLine(text string) string { return strings.Join(strings.Fields(plainSpaces(text)), " ") }

// lazyPattern compiles an expression when it is first used. Otherwise each start of rota, and so each child process, would pay for it.
func lazyPattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
