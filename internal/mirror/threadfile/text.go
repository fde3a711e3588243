package threadfile

import (
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
)

const (
	// bom may stand before a heading too, where one file was appended to another.
	bom = "\ufeff"
	// closedMark follows a fence that rota added, so that an open one does not swallow later turns.
	closedMark = "<!-- rota closed the code block above -->"
	// refusalMark starts the line that follows text which was not posted.
	refusalMark = "> rota did not post the text above: "
)

// Normal is a turn's text as a file holds it: with plain line ends, and without blank lines
// before it, or blank lines and rules after it.
func Normal(text string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u2028", "\n", "\u2029", "\n").Replace(text), "\n")
	first, end := trim(lines)
	return strings.TrimRight(strings.Join(lines[first:end], "\n"), " \t")
}

func trim(lines []string) (first, end int) {
	end = len(lines)
	for end > 0 && (isBlank(lines[end-1]) || isRule(lines[end-1])) {
		end--
	}
	for first < end && isBlank(lines[first]) {
		first++
	}
	return first, end
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }
func isRule(line string) bool  { return strings.TrimSpace(line) == "---" }

func looksLikeHeading(line string) bool {
	return strings.HasPrefix(strings.TrimPrefix(line, bom), "##") && strings.Contains(line, "@")
}

// escapeFor returns what must go in front of a line of a turn so that it cannot pass for the file's
// own structure. In code that is a space, for readers that do not know about fences.
func escapeFor(line string, code bool) string {
	if code {
		if looksLikeHeading(strings.TrimLeft(line, " ")) {
			return " "
		}
		return ""
	}
	line = strings.TrimSpace(strings.TrimLeft(line, `\`))
	if label, _ := parseField(line); looksLikeHeading(line) || line == closedMark || strings.HasPrefix(line, refusalMark) ||
		(strings.HasPrefix(line, "**") && (label == labelResolution || label == labelResolvedBy)) {
		return `\`
	}
	return ""
}

func unescape(line string, code bool) string {
	if mark := escapeFor(line, code); mark != "" {
		return strings.TrimPrefix(line, mark)
	}
	return line
}

// Turn renders a turn, to follow text that ends with a line break.
func Turn(heading Heading, text string) string {
	var b strings.Builder
	b.WriteString("\n" + heading.String() + "\n\n")
	var fence markdown.Fence
	for line := range strings.SplitSeq(Normal(text), "\n") {
		b.WriteString(escapeFor(line, fence.Code(line)) + line + "\n")
	}
	return b.String() + closer(fence)
}

func closer(fence markdown.Fence) string {
	if fence.Opener == "" {
		return ""
	}
	return fence.Opener + "\n" + closedMark + "\n"
}
