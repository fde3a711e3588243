package view

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/names"
)

// A Place is some lines of a file in a diff.
type Place struct {
	// Agent is set if the file is in that one's work tree.
	Agent string `json:"agent,omitempty"`
	Path  string `json:"path"`
	Side  Side   `json:"side"`
	// Line is the last of the lines. StartLine is the first, if there are several.
	Line      int `json:"line"`
	StartLine int `json:"start_line,omitempty"`
	// Quote, if set, has the lines as they read then. It finds them again after they have moved.
	Quote []string `json:"quote,omitempty"`
}

// An Annotation is the JSON form of what somebody says of a place: the user's comment, or a reviewer's finding.
type Annotation struct {
	Place
	Author   string `json:"author"`
	Severity string `json:"severity,omitempty"`
	Text     string `json:"text"`
	// Turn is the one in which it was said.
	Turn int `json:"turn,omitempty"`
	// Fate is a sentence on what has become of it.
	Fate string `json:"fate,omitempty"`
}

// Lines names the place's lines, as in "lines 3-5 of the new version".
func (p Place) Lines() string {
	if p.StartLine > 0 && p.StartLine < p.Line {
		return fmt.Sprintf("lines %d-%d of the %s version", p.StartLine, p.Line, p.Side)
	}
	return fmt.Sprintf("line %d of the %s version", p.Line, p.Side)
}

// Annotate puts an annotation on its line, or on the file if that line is not in the diff.
func (f *FileDiff) Annotate(a Annotation) {
	if line := f.lineAt(a.Place); line != nil {
		line.Annotations = append(line.Annotations, a)
	} else {
		f.Annotations = append(f.Annotations, a)
	}
}

// lineAt finds the line with a place's number if that still has the quoted text, or else the only one that has it.
func (f *FileDiff) lineAt(place Place) *DiffLine {
	var alike []*DiffLine
	for _, hunk := range f.Hunks {
		for i := range hunk.Lines {
			line := &hunk.Lines[i]
			number := line.Number(place.Side)
			isQuoted := number > 0 && len(place.Quote) > 0 && quoted(line.Text) == place.Quote[len(place.Quote)-1]
			if number > 0 && number == place.Line && (isQuoted || len(place.Quote) == 0) {
				return line
			}
			if isQuoted {
				alike = append(alike, line)
			}
		}
	}
	if len(alike) == 1 && strings.TrimSpace(alike[0].Text) != "" {
		return alike[0]
	}
	return nil
}

// A comment quotes this many lines, and this many bytes of each.
const (
	mostQuotedLines = 20
	mostQuotedBytes = 240
)

// quoted is a line as a comment quotes it. Quoting that again changes nothing.
func quoted(line string) string {
	return strings.TrimRight(clip.Head(strings.TrimSuffix(Visible(line), Visible("\r")), mostQuotedBytes), " \t")
}

const commentStart = "My comment on `"

// CommentText is the message that takes a comment to the agents. The path and the lines are agents' text in a
// message of the user's, so they are set off as code, which they cannot close.
func CommentText(place Place, comment string) string {
	heading := commentStart + QuotePath(place.Path) + "`, " + place.Lines()
	if place.Agent != "" {
		heading += " in the work of `" + place.Agent + "`"
	}
	if len(place.Quote) == 0 {
		return heading + ":\n\n" + comment
	}
	var lines []string
	for _, line := range place.Quote {
		lines = append(lines, quoted(line))
	}
	if len(lines) > mostQuotedLines {
		lines = slices.Concat(lines[:mostQuotedLines/2], []string{"[...]"}, lines[len(lines)-mostQuotedLines/2:])
	}
	quote := strings.Join(lines, "\n")
	fence := "```"
	for strings.Contains(quote, fence) {
		fence += "`"
	}
	return heading + ", quoted from the file:\n\n" + fence + "\n" + quote + "\n" + fence + "\n\n" + comment
}

var commentHeading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^" + commentStart + "([^`\n]+)`, lines? (?:(\\d{1,9})-)?(\\d{1,9}) of the (old|new) version" +
		"(?: in the work of `([^`\n]+)`)?(?::\n\n|, quoted from the file:\n\n(```+)\n)")
})

// CommentsIn undoes [CommentText] for a message of the user's that consists of comments.
// The message is all that is stored of them, so forks, backups and exports have them too.
func CommentsIn(message string) (comments []Annotation) {
	for {
		parts := commentHeading().FindStringSubmatch(message)
		if parts == nil {
			return comments
		}
		comment := Annotation{Place: Place{Path: UnquotePath(parts[1]), Side: Side(parts[4]), Agent: parts[5]}, Author: names.User}
		comment.StartLine, _ = strconv.Atoi(parts[2])
		comment.Line, _ = strconv.Atoi(parts[3])
		message = message[len(parts[0]):]
		if fence := parts[6]; fence != "" {
			var quote string
			quote, message, _ = strings.Cut(message, "\n"+fence+"\n\n")
			comment.Quote = strings.Split(quote, "\n")
		}
		comment.Text, message, _ = strings.Cut(message, "\n\n"+commentStart)
		comments = append(comments, comment)
		message = commentStart + message
	}
}
