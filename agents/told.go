package agents

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/runners"
)

// told is what a runner was given beyond the messages that it stores. It is for people, and no runner reads it back.
type told struct {
	// System has the briefing, the instructions and the context, if they differ from those that were stored last.
	System string `json:"system,omitempty"`
	// Prompt is that of a runner without memory, less the turns that the session has already.
	Prompt string `json:"prompt,omitempty"`
	// Opens is set if no attempt had stored anything else for the turn.
	Opens bool `json:"opens,omitempty"`
}

func (t *told) messages() (messages []runners.Message) {
	if t != nil && t.System != "" {
		messages = append(messages, runners.Message{Role: roleSystem, Text: t.System})
	}
	if t != nil && t.Prompt != "" {
		messages = append(messages, runners.Message{Role: runners.RoleUser, Text: t.Prompt})
	}
	return messages
}

// tell begins to store what is new in a turn whose context has yet to be placed. The runner need not wait for the disk,
// so the caller goes on, and calls [session.awaitTold] when the runner has ended.
func (s *session) tell(ctx context.Context, turn runners.Turn, standing string, redact func(string) string) {
	news := told{Opens: !s.interrupted() && !s.touched}
	if system := markdown.Paragraphs(turn.System, standing); fingerprint(system) != s.head.System {
		news.System = redact(system)
		s.head.System = fingerprint(system)
	}
	if s.memory == runners.NoMemory {
		news.Prompt = redact(withoutTurns(turn.Prompt, s.head.Recorded))
		s.head.Recorded = s.floor.Grant.Sees
	}
	if news.System == "" && news.Prompt == "" {
		return
	}
	entry := sessionEntry{Told: &news, Head: s.head}
	seq := s.seq
	stored := make(chan error, 1)
	go func() {
		var err error
		seq, err = s.appendAfter(ctx, seq, entry)
		stored <- err
	}()
	s.telling = func() error {
		err := <-stored
		s.seq = seq
		return err
	}
}

func (s *session) awaitTold() error {
	wait := s.telling
	s.telling = nil
	if wait == nil {
		return nil
	}
	return wait()
}

// transcriptTag finds the tag of a [Transcript] in a prompt of rota's, which has nobody's text before it.
var transcriptTag = regexp.MustCompile(`^(?:Thread \w+, round \d+ of \d+\.\n(?:.*\n)?|This is the conversation so far\. )Only (turn-\w+) tags start and end`)

// A quote is one turn in a prompt.
type quote struct {
	n          int
	from, text string
	// start and end are the bounds of its tags.
	start, end int
}

func quotesIn(prompt string) (quotes []quote) {
	found := transcriptTag.FindStringSubmatch(prompt)
	if found == nil {
		return nil
	}
	opening := "\n<" + found[1] + ` n="`
	closing := "\n</" + found[1] + ">\n"
	for at := 0; ; {
		before, rest, opens := strings.Cut(prompt[at:], opening)
		quoted, _, closes := strings.Cut(rest, closing)
		if !opens || !closes {
			return quotes
		}
		attributes, text, _ := strings.Cut(quoted, "\n")
		number, attributes, _ := strings.Cut(attributes, `" from="`)
		q := quote{text: text, start: at + len(before)}
		q.n, _ = strconv.Atoi(number)
		q.from, _, _ = strings.Cut(attributes, `"`)
		q.end = q.start + len(opening) + len(quoted) + len(closing)
		quotes = append(quotes, q)
		at = q.end
	}
}

// withoutTurns replaces a prompt's turns up to a number with a line that says so.
func withoutTurns(prompt string, through int) string {
	quotes := quotesIn(prompt)
	last := -1
	for last+1 < len(quotes) && quotes[last+1].n <= through {
		last++
	}
	if last < 0 {
		return prompt
	}
	which := fmt.Sprintf("turns %d to %d", quotes[0].n, quotes[last].n)
	if last == 0 {
		which = fmt.Sprintf("turn %d", quotes[0].n)
	}
	return prompt[:quotes[0].start] + "\n[The agent was shown " + which + " again here, as in its earlier prompts.]\n" + prompt[quotes[last].end:]
}

// Gist returns what a stored prompt is about: the latest turn that it quotes, the role that it gives, or else the prompt itself.
func Gist(prompt string) string {
	// A vendor's prompt may begin with instructions.
	if start := promptStart.FindStringIndex(prompt); start != nil {
		if quotes := quotesIn(prompt[start[0]:]); len(quotes) > 0 {
			latest := quotes[len(quotes)-1]
			return latest.from + ": " + latest.text
		}
	}
	if _, rest, hasRole := strings.Cut(prompt, "\nYour role: "); hasRole && strings.HasPrefix(prompt, "You are ") {
		role, _, _ := strings.Cut(rest, "\n")
		return role
	}
	return prompt
}

var promptStart = regexp.MustCompile(`(?m)^(Thread \w+, round \d+ of \d+\.$|This is the conversation so far\. )`)
