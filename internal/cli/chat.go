package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A chat is a session with the worker that serves it.
type chat struct {
	*ops.Chat
	worker *attendedWorker
}

func (p *promptCommand) openChat(ctx context.Context, plan team.ChatPlan) (*chat, error) {
	as, err := p.runAuthor()
	if err != nil {
		return nil, err
	}
	options := p.options
	if p.app.Grant == "" {
		options.Allow = plan.Setup.Flags.Allow
	}
	w, err := p.newWorker(ctx, team.Team{plan.Agent}, options)
	if err != nil {
		return nil, err
	}
	session, err := p.conn.Sessions.OpenChat(ctx, plan, w.ID(), as, p.limits)
	if err != nil {
		w.Close()
		return nil, err
	}
	p.result.SessionID = session.ID()
	return &chat{Chat: session, worker: w}, nil
}

func (p *promptCommand) once(ctx context.Context, c *chat, t task) error {
	if t.words == "" && !c.Head.State.Unanswered() {
		return bus.ErrInvalid.With("the prompt is empty: say how session %s should go on", c.ID())
	}
	err := p.say(ctx, c, t)
	if t.late != nil && t.late.hasText() {
		p.screen.Warn("piped input came after the start and was not used: to wait for it, add - after the prompt")
	}
	if err == nil && p.format() == formatText {
		p.screen.Println(p.screen.Paint(terminal.Faint, p.account(c)))
	}
	return err
}

func (p *promptCommand) account(c *chat) string {
	if p.private {
		return view.Usage(c.Head.State.Usage())
	}
	return fmt.Sprintf("Session %s · %s", c.ID(), view.Usage(c.Head.State.Usage()))
}

// say has the agent answer one prompt, and prints the answer. A failure is left to the caller to report.
func (p *promptCommand) say(ctx context.Context, c *chat, t task, tasks ...group.Task) error {
	p.result = view.Result{SessionID: c.ID()}
	if c.Redacts(t.text()) {
		p.screen.Warn(keyWarning)
	}
	if err := p.saveNote(ctx, t); err != nil {
		return err
	}
	live := p.format() == formatText && terminal.Is(p.stdout) && p.screen.IsTerminal()
	var audience view.Audience = &render.Person{Screen: p.screen, Live: live, Began: time.Now()}
	if p.format() == formatStream {
		audience = view.Stream{Out: p.screen.Beside(p.stdout)}
	}
	answer, err := p.ask(ctx, c, p.conn.Threads.SubjectAs(c.As(), t.words), t.outgoing(), audience, tasks...)
	if err != nil {
		return err
	}
	return p.printAnswer(answer, live)
}

// ask has the agent answer one message, and returns the answer. subject is that of a new session.
func (p *promptCommand) ask(ctx context.Context, c *chat, subject string, message ops.Message, audience view.Audience, tasks ...group.Task) (string, error) {
	if err := c.Prompt(ctx, subject, message); err != nil {
		return "", err
	}
	p.result.SessionID = c.ID()
	before := c.Head.State
	last, err := p.hold(ctx, c.worker, c.Head, audience, tasks...)
	p.screen.Status("")
	p.result.Usage = last.State.UsageSince(&before)
	p.result.ResetsAt = last.State.ResetsAt
	p.result.Denied = view.Denials(&last.State)
	p.result.EarlierDenied = last.State.EarlierDenials
	c.Head = last
	if err != nil {
		return "", err
	}
	if s := &last.State; s.Members[0].Taken == before.Members[0].Taken {
		return "", failureOf(s)
	}
	ctx, cancel := grace.After(ctx)
	defer cancel()
	turns, err := p.conn.Threads.Turns(ctx, last, last.State.Turns-1)
	if err != nil {
		return "", err
	}
	return turns[0].Text, nil
}

func (p *promptCommand) printAnswer(text string, shown bool) error {
	if strings.Contains(text, redact.Marker) {
		p.screen.Warn("the answer has " + redact.Marker + " in place of what looked like a key")
	}
	switch {
	case p.format() != formatText:
		return p.printResult(text, false)
	case shown:
		return nil
	}
	return p.printText(text)
}

func failureOf(s *threads.State) error {
	if s.Reason == threads.ReasonInterrupted {
		return coded{error: errInterrupted, code: exitInterrupted}
	}
	code := exitFailed
	if s.Reason == threads.ReasonBudget || s.Reason == threads.ReasonTimeout {
		code = exitLimit
	}
	cause := strings.TrimPrefix(s.Detail, s.Members[0].Name+": ")
	return coded{error: errors.New(strings.TrimSpace(cause + "\n" + view.Resets(s))), code: code}
}
