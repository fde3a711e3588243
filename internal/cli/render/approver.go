package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/inputline"
	"github.com/rota-agents/rota/internal/tools/asks"
)

// An Approver shows one worker's requests. With an input line it also takes the answers.
type Approver struct {
	Queue  asks.Queue
	Worker string
	Screen *terminal.Screen
	// Line may be nil.
	Line *inputline.Line
}

var errAnsweredElsewhere = errors.New("answered elsewhere")

// Run shows requests, one at a time, until ctx ends.
func (a Approver) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var prompts sync.WaitGroup
	defer prompts.Wait()
	defer stop(nil)

	var oneAtATime sync.Mutex
	open := map[string]context.CancelCauseFunc{}
	for r, err := range a.Queue.Follow(ctx) {
		switch {
		case err != nil:
			return err
		case r.Worker != a.Worker:
		case r.Answer == nil:
			promptCtx, cancel := context.WithCancelCause(ctx)
			open[r.ID] = cancel
			prompts.Go(func() {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				if err := a.put(promptCtx, r); err != nil && promptCtx.Err() == nil {
					stop(err)
				}
			})
		case open[r.ID] != nil:
			open[r.ID](errAnsweredElsewhere)
			delete(open, r.ID)
		}
	}
	return nil
}

func (a Approver) put(ctx context.Context, r asks.Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if a.Line == nil {
		a.Screen.Println(Request(a.Screen.Paint, r) + "\n" + HowToAnswer(r))
		return nil
	}
	answer, err := a.read(ctx, r)
	if errors.Is(err, io.EOF) {
		answer = asks.Answer{Decision: asks.Deny}
		err = nil
	}
	if err != nil {
		return err
	}
	// An answer from elsewhere ends ctx, and the person must still learn that theirs came too late.
	ctx, cancel := grace.After(ctx)
	defer cancel()
	err = a.Queue.Answer(ctx, r.ID, answer)
	if errors.Is(err, asks.ErrSettled) {
		a.Screen.Warn(err.Error())
		return nil
	}
	return err
}

func (a Approver) read(ctx context.Context, r asks.Request) (asks.Answer, error) {
	preface := "\n" + Request(a.Screen.Paint, r)
	ask := func(question string) (string, error) {
		defer func() { preface = "" }()
		return a.Line.Ask(ctx, inputline.Question{Preface: preface, Text: question})
	}
	for r.Kind == asks.Question {
		if text, err := ask("Your answer (Ctrl-D declines):"); text != "" || err != nil {
			return asks.Answer{Decision: asks.Reply, Text: text}, err
		}
	}
	for {
		line, err := ask(choices(r))
		word, rest, _ := strings.Cut(line, " ")
		word = strings.ToLower(word)
		rest = strings.TrimSpace(rest)
		remembers := word == "r" || word == "remember"
		switch {
		case err != nil:
			return asks.Answer{}, err
		case word == "n" || word == "no":
			return asks.Answer{Decision: asks.Deny, Text: rest}, nil
		case (word == "y" || word == "yes") && rest == "":
			return asks.Answer{Decision: asks.Approve}, nil
		case r.Why != "":
		case (word == "a" || word == "always") && rest == "":
			return asks.Answer{Decision: asks.Approve, Allow: []string{r.Tool}}, nil
		case !remembers && word != "p" && word != "pattern":
		case rest == "" && len(r.Suggested) > 0:
			return asks.Answer{Decision: asks.Approve, Allow: r.Suggested, Always: remembers}, nil
		case r.Matchable:
			if rest == "" {
				rest, err = ask("Allow " + terminal.Line(r.Name(), 80) + " for this pattern (* is any text):")
			}
			if rest != "" || err != nil {
				return asks.Answer{Decision: asks.Approve, Allow: []string{r.Pattern(rest)}, Always: remembers}, err
			}
		}
	}
}

func choices(r asks.Request) string {
	every := fmt.Sprintf("a every %s in this session", terminal.Line(r.Name(), 80))
	switch {
	case r.Why != "":
		return "Allow? y once, n no:"
	case r.Matchable && len(r.Suggested) > 0:
		return "Allow? y once, p the pattern in this session, r always in this project, " + every + ", n no:"
	case r.Matchable:
		return "Allow? y once, p a pattern in this session, r a pattern always in this project, " + every + ", n no:"
	case len(r.Suggested) > 0:
		return "Allow? y once, " + every + ", r always in this project, n no:"
	}
	return "Allow? y once, " + every + ", n no:"
}

// Request renders a request in full: nothing that is to be approved is cut off.
func Request(paint func(terminal.Style, string) string, r asks.Request) string {
	heading := fmt.Sprintf("%s asks to use %s (request %s)", r.Agent, r.Name(), r.ID)
	if r.Kind == asks.Question {
		heading = fmt.Sprintf("%s has a question (request %s)", r.Agent, r.ID)
	}
	if r.Why != "" {
		heading += ": " + r.Why
	}
	lines := []string{paint(terminal.Yellow, terminal.Line(heading, 500))}
	isDiff := strings.Contains(r.Preview, "\n@@")
	for line := range strings.SplitSeq(terminal.Indent(r.Preview, "    "), "\n") {
		if isDiff && strings.HasPrefix(line, "    +") {
			line = paint(terminal.Green, line)
		} else if isDiff && strings.HasPrefix(line, "    -") {
			line = paint(terminal.Red, line)
		}
		lines = append(lines, line)
	}
	if r.Matchable && len(r.Suggested) > 0 {
		lines = append(lines, terminal.Indent("Suggested pattern: "+r.Suggestion(), ""))
	}
	return strings.Join(lines, "\n")
}

// HowToAnswer gives the commands that settle a request.
func HowToAnswer(r asks.Request) string {
	id := terminal.Line(r.ID, 40)
	if r.Kind == asks.Question {
		return fmt.Sprintf("Answer with: rota answer %s TEXT", id)
	}
	if len(r.Suggested) > 0 {
		return fmt.Sprintf("Answer with: rota approve %s [--suggested | --always], or rota deny %s", id, id)
	}
	return fmt.Sprintf("Answer with: rota approve %s, or rota deny %s", id, id)
}
