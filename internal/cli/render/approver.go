package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/tools/asks"
)

// An Approver shows one worker's requests. With a keyboard it also takes the answers.
type Approver struct {
	Queue  asks.Queue
	Worker string
	Screen *terminal.Screen
	// Keyboard may be nil.
	Keyboard *terminal.Keyboard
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
				if err := a.put(promptCtx, r); err != nil && promptCtx.Err() == nil && !errors.Is(err, asks.ErrSettled) {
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
	if a.Keyboard == nil {
		a.Screen.Println(Request(a.Screen.Paint, r) + "\n" + HowToAnswer(r))
		return nil
	}
	a.Keyboard.Forget()
	a.Screen.Println("\n" + Request(a.Screen.Paint, r))
	answer, err := a.read(ctx, r)
	if errors.Is(err, io.EOF) {
		answer = asks.Answer{Decision: asks.Deny}
		err = nil
	}
	if err != nil {
		return err
	}
	return a.Queue.Answer(ctx, r.ID, answer)
}

func (a Approver) read(ctx context.Context, r asks.Request) (asks.Answer, error) {
	ask := func(question string) (string, error) {
		return a.Screen.Prompt(a.Screen.Paint(terminal.Bold, question), func() (string, error) { return a.Keyboard.ReadLine(ctx) })
	}
	for r.Kind == asks.Question {
		if text, err := ask("Your answer (Ctrl-D declines): "); text != "" || err != nil {
			return asks.Answer{Decision: asks.Reply, Text: text}, err
		}
	}
	choices := fmt.Sprintf("Allow? y once, a every %s in this session, p by pattern, n no: ", r.Tool)
	if !r.Matchable {
		choices = strings.Replace(choices, " p by pattern,", "", 1)
	}
	if r.Why != "" {
		choices = "Allow? y once, n no: "
	}
	for {
		line, err := ask(choices)
		word, rest, _ := strings.Cut(line, " ")
		word = strings.ToLower(word)
		rest = strings.TrimSpace(rest)
		switch {
		case err != nil:
			return asks.Answer{}, err
		case word == "n" || word == "no":
			return asks.Answer{Decision: asks.Deny, Text: rest}, nil
		case (word == "y" || word == "yes") && rest == "":
			return asks.Answer{Decision: asks.Approve}, nil
		case r.Why != "":
		case (word == "a" || word == "always") && rest == "":
			return asks.Answer{Decision: asks.Approve, Allow: r.Tool}, nil
		case (word == "p" || word == "pattern") && r.Matchable:
			if rest == "" {
				rest, err = ask("Allow " + r.Tool + " for this pattern (* is any text): ")
			}
			if rest != "" || err != nil {
				return asks.Answer{Decision: asks.Approve, Allow: r.Pattern(rest)}, err
			}
		}
	}
}

// Request renders a request in full: nothing that is to be approved is cut off.
func Request(paint func(terminal.Style, string) string, r asks.Request) string {
	heading := fmt.Sprintf("%s asks to use %s (request %s)", r.Agent, r.Tool, r.ID)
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
	return strings.Join(lines, "\n")
}

// HowToAnswer gives the commands that settle a request.
func HowToAnswer(r asks.Request) string {
	id := terminal.Line(r.ID, 40)
	if r.Kind == asks.Question {
		return fmt.Sprintf("Answer with: rota answer %s TEXT", id)
	}
	return fmt.Sprintf("Answer with: rota approve %s, or rota deny %s", id, id)
}
