package threads

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/rota-agents/rota/internal/markdown"
	"github.com/rota-agents/rota/internal/names"
)

// The words of the lines with which a turn may end.
const (
	wordNext    = "next"
	wordVerdict = "verdict"
	wordBest    = "best"
)

// Code and quotations hold no directive, and neither does the start of a long text.
const directiveReach = 256 << 10

func proseOf(text string) string {
	prose := markdown.Prose(text)
	return prose[max(0, len(prose)-directiveReach):]
}

// directive reads a line such as "**NEXT:** coder." as a word and a value, both in lower case.
func directive(line string) (word, value string, ok bool) {
	word, value, ok = strings.Cut(line, ":")
	word = strings.ToLower(strings.Trim(word, " \t*_#"))
	value = strings.ToLower(strings.Trim(value, " \t\r\n*_`.!"))
	return word, value, ok && slices.Contains([]string{wordNext, wordVerdict, wordBest}, word)
}

// closingLine returns the value of a directive among those that end a text.
func closingLine(text, want string) (string, bool) {
	prose, end := proseOf(text), len(text)
	for _, masked := range slices.Backward(slices.Collect(strings.Lines(prose))) {
		line := text[end-len(masked) : end]
		end -= len(masked)
		// The word must be prose, but a name may stand in backticks.
		switch word, _, ok := directive(masked); {
		case strings.TrimSpace(line) == "":
		case !ok:
			return "", false
		case word == want:
			_, value, _ := directive(line)
			return value, true
		}
	}
	return "", false
}

// verdictIn takes an approval only from the end of a text, and without conditions. A block counts
// wherever it stands, unless an approval follows.
func verdictIn(text string) Verdict {
	if value, _ := closingLine(text, wordVerdict); value == "approve" || value == "approved" {
		return Approve
	}
	for line := range strings.Lines(proseOf(text)) {
		if word, value, _ := directive(line); word == wordVerdict && strings.HasPrefix(value, string(Block)) {
			return Block
		}
	}
	return ""
}

// doubts reports whether a text gives some verdict that [verdictIn] does not take, such as "reject".
func doubts(text string) bool { return verdictIn(text) == "" && anyVerdict().MatchString(text) }

var anyVerdict = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)verdict[*_ ]*:`) })

// A naming is who a turn names.
type naming struct{ next, mentioned []Speaker }

func (s *State) namedIn(t Turn) (n naming) {
	if value, ok := closingLine(t.Text, wordNext); ok {
		words := nameWords(value)
		for _, word := range words {
			if who, known := s.called(strings.TrimPrefix(word, "@")); known && !slices.Contains(n.next, who) {
				n.next = append(n.next, who)
			} else if !known && word != "and" {
				break
			}
		}
		// One name that nobody has is for the user to sort out. A sentence that starts with "Next:" is prose.
		if n.next == nil && len(words) == 1 && !slices.Contains([]string{"none", "nobody"}, words[0]) {
			n.next = []Speaker{s.user()}
		}
	}
	for _, word := range nameWords(strings.ToLower(proseOf(t.Text))) {
		name, at := strings.CutPrefix(word, "@")
		if who, known := s.called(name); at && known && who != t.Author && !who.IsUser() && !slices.Contains(n.mentioned, who) {
			n.mentioned = append(n.mentioned, who)
		}
	}
	return n
}

func nameWords(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@/._-", r)
	})
	for i, word := range words {
		words[i] = strings.Trim(word, "._-")
	}
	return words
}

func (s *State) user() Speaker { return Speaker{s.Projects[0].ID, names.User} }

// called returns the user or the seated member with this label, or else the only one with this name.
func (s *State) called(name string) (Speaker, bool) {
	if name == names.User {
		return s.user(), true
	}
	var namesakes []Speaker
	for _, m := range s.Members {
		switch project, _ := strings.CutSuffix(name, m.Name); {
		case m.Judge || project == name:
		case project == "" && m.Project == s.Projects[0].ID, strings.EqualFold(project, s.ProjectName(m.Speaker)+"/"):
			return m.Speaker, true
		case project == "":
			namesakes = append(namesakes, m.Speaker)
		}
	}
	if len(namesakes) != 1 {
		return Speaker{}, false
	}
	return namesakes[0], true
}

func (s *State) enqueue(speakers ...Speaker) {
	for _, who := range speakers {
		if !slices.Contains(s.Queue, who) {
			s.Queue = append(s.Queue, who)
		}
	}
}

func (s *State) dequeue(spoke func(Speaker) bool) { s.Queue = slices.DeleteFunc(s.Queue, spoke) }

func (s *State) headOfQueue() ([]Speaker, *Ending) {
	if s.Queue[0].IsUser() {
		return nil, needsUser("the floor was handed to the user, or to a name that no member has")
	}
	return []Speaker{s.Queue[0]}, nil
}

// latestSeated is the member with the latest turn, or the first if none has had one.
func (s *State) latestSeated() Member {
	return slices.MaxFunc(s.seated(), func(a, b Member) int { return a.Latest - b.Latest })
}
