// Package directive reads what a reply says about its thread: a verdict, a hand-off, DONE or STUCK.
//
// Models dress these lines in Markdown and add sentences around them, so reading is lenient about
// form. It is strict about meaning: words that could end a thread count only if nothing near them
// takes them back. Code blocks and quotations never count, since they hold other people's words.
package directive

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/rota-agents/rota/internal/base/markdown"
)

// reach is how many bytes at the end of a text are read.
const reach = 256 << 10

// A line is one line of a reply that is not blank, without its Markdown.
type line struct {
	// text includes what stood in backticks.
	text string
	// prose has markdown.Hidden in place of code, unless the line starts with its code.
	prose string
	// listed is set for an item of a list.
	listed bool
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	listMarker = pattern(`^(\d+[.)]|[-+*•])\s+`)
	markup     = strings.NewReplacer("*", "", "`", "", `\`, "", "__", "", "’", "'", "：", ":", "\u00a0", " ")
)

// linesOf returns the lines of a text. A line of a code block or a quotation is just markdown.Hidden.
func linesOf(text string) []line {
	text = tail(text)
	masked := markdown.Prose(text)
	var lines []line
	var fence markdown.Fence
	offset := 0
	for original := range strings.Lines(text) {
		prose := masked[offset : offset+len(original)]
		offset += len(original)
		inBlock := fence.Code(original)
		if strings.Trim(original, " \t\r\n-=_*") == "" {
			continue
		}
		if !inBlock && isOneSpan(original) {
			prose = original
		}
		if strings.Trim(prose, markdown.Hidden+"\r\n") == "" {
			lines = append(lines, line{text: markdown.Hidden, prose: markdown.Hidden})
			continue
		}
		lines = append(lines, line{text: plain(original), prose: plain(prose), listed: listMarker().MatchString(strings.TrimSpace(original))})
	}
	return lines
}

// tail returns the end of a long text. If that starts within a code block, it opens the block again.
func tail(text string) string {
	if len(text) <= reach {
		return text
	}
	var fence markdown.Fence
	for line := range strings.Lines(text) {
		if len(text) <= reach {
			break
		}
		fence.Code(line)
		text = text[len(line):]
	}
	return fence.Opener + "\n" + text
}

// isOneSpan reports whether a line is a span of inline code with at most emphasis around it.
func isOneSpan(text string) bool {
	inner := strings.Trim(text, "*_.\r\n ")
	indented := strings.HasPrefix(text, "    ")
	return !indented && len(inner) > 2 && inner[0] == '`' && strings.IndexByte(inner[1:], '`') == len(inner)-2
}

// plain removes emphasis, escapes, and whatever decorates the start of a line.
func plain(text string) string {
	text = strings.TrimSpace(markup.Replace(text))
	text = listMarker().ReplaceAllString(text, "")
	return strings.TrimRight(trimDecoration(text), " _|")
}

// trimDecoration removes the marks of a heading, emoji and the like from the start of a text.
// It keeps an opening quotation mark, because what follows one is not the writer's own word.
func trimDecoration(text string) string {
	return strings.TrimLeftFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`@"'“~`+markdown.Hidden, r)
	})
}

// valueAfter returns what follows a keyword in a line. The keyword must match in the line's prose,
// but the value may stand in backticks.
func (l line) valueAfter(keyword *regexp.Regexp) (value string, found bool) {
	if !keyword.MatchString(l.prose) {
		return "", false
	}
	at := keyword.FindStringIndex(l.text)
	if at == nil {
		return "", false
	}
	return strings.TrimSpace(l.text[at[1]:]), true
}

var (
	reservation = pattern(`(?i)\?|\b(if|once|after|when|before|provided|providing|unless|until|but|pending|assuming|subject to|` +
		`conditional\w*|conditions?|contingent|except|however|though|although|(as|so) long as|apart from|aside from|at first|as soon as|with (\w+ )?(changes|fix\w*|reservations?|caveats?|comments)|` +
		`or|not|cannot|\w+n't|never|must|needs?|required?|block|blocked|reject\w*|withdraw\w*|retract\w*|actually|wait|` +
		`still|yet|remain\w*|outstanding|todo|partial\w*|partly|only|fail\w*|broken|wrong|bugs?|missing|` +
		`correction|misread|mistake\w*|revert|should|(will|would) approve|in progress|moving on|part \d+|\d+ of \d+)\b|` +
		// An order at the start of a sentence asks for more work.
		`(^|[.,;:!\n—–(-] *)(please|fix|restore|add|remove|delete|change|rename|update|undo|rewrite|make sure|ensure)\b`)
	// reassurance matches the phrases in which those words take nothing back.
	reassurance = pattern(`(?i)\b(let me know|feel free|happy to help)\b[^.\n]*|` +
		`\b(the fix|previously failing|failing tests? now|(fix(es|ed)|address(es|ed)|resolv(es|ed)|repair(s|ed)) (the|a|both) (\w+ )?(bugs?|failing|failures?|broken|missing))|` +
		`\b(no|nothing|none|zero|0)\b( (further|more|other|else|blocking|major|open|new|tests?|changes?|issues?|problems?|concerns?|` +
		`regressions?|blockers?|bugs?|failures?|failing|failed|missing|wrong|or|is|are|to|block|needed|required|remain\w*|outstanding))+`)
	// report matches a line that introduces someone else's words, or words for later.
	report = pattern(`(?i)\b(wrote|writes?|said|says?)$|` +
		`\b(wrote|writes?|said|says?|claim\w*|quot\w+|example|if|once|when|until|then|would|will|asked|asks|told|previous\w*|earlier)\b[^.!]*:$`)
)

// mostAfter is how many bytes of pleasantries may follow a closing line.
const mostAfter = 400

// stands reports whether the claim in lines[at] is the writer's last word. rest is what follows the claim in its line.
func stands(lines []line, at int, rest string) bool {
	if at > 0 && report().MatchString(lines[at-1].text) {
		return false
	}
	after := ""
	for _, l := range lines[at+1:] {
		if !isDirective(l) {
			after += l.text + "\n"
		}
		if len(after) > mostAfter {
			return false
		}
	}
	said := reassurance().ReplaceAllString(rest+"\n"+after, "")
	return !reservation().MatchString(said) && !strings.Contains(said, markdown.Hidden)
}

func isDirective(l line) bool {
	for _, keyword := range []*regexp.Regexp{nextInCapitals(), bestLabel(), doneLabel(), verdictLabel()} {
		if at := keyword.FindStringIndex(l.prose); at != nil && at[0] == 0 {
			return true
		}
	}
	return false
}
