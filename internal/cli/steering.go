package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/inputline"
	"github.com/rota-agents/rota/internal/cli/textbox"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A steering is the input line of a run. It is the run's audience too, and so learns where a message would go.
type steering struct {
	view.Audience
	run *runCommand
	// line is nil if the run has none.
	line *inputline.Line
	as   string
	// branch is where the work lands, if it does.
	branch string
	// head is nil until the thread has begun.
	head atomic.Pointer[threads.Record]
}

func (r *runCommand) steer(audience view.Audience, as string) *steering {
	s := &steering{Audience: audience, run: r, line: r.lineBelowOutput(), as: as}
	if s.line != nil {
		r.keepHistory(s.line)
	}
	return s
}

// Recorded keeps the hint up to date.
func (s *steering) Recorded(head threads.Record) error {
	if s.line != nil {
		s.head.Store(&head)
		s.line.SetHint(steeringHint(head))
	}
	return s.Audience.Recorded(head)
}

func steeringHint(head threads.Record) string {
	plain := view.DeliveryIfSent(head, false)
	if plain.Held != "" {
		return plain.Sentence()
	}
	hint := "Enter " + plain.Text
	if urgent := view.DeliveryIfSent(head, true); urgent.Held == "" && urgent.Text != plain.Text {
		hint += " · " + textbox.InterruptKeyName + " " + urgent.Text
	}
	return hint
}

// task returns what keeps the line open. A message is sent under commandCtx, so that the end of the thread
// does not close an editor that it has opened.
func (s *steering) task(commandCtx context.Context) func(context.Context) error {
	return func(ctx context.Context) error {
		if s.line == nil {
			return nil
		}
		s.line.Steer(ctx, s.run.screen.Paint(terminal.Bold, "> "), func(message inputline.Message) error {
			err := s.send(commandCtx, message)
			if err != nil && commandCtx.Err() == nil {
				s.run.printError(err)
			}
			return err
		})
		return nil
	}
}

// send does with a message what `rota post` does. It fails only if the message has gone nowhere.
func (s *steering) send(ctx context.Context, message inputline.Message) error {
	r := s.run
	head := s.head.Load()
	if head == nil {
		return errors.New("the thread has not begun yet: send the message once it has")
	}
	t := task{words: strings.TrimSpace(message.Text)}
	if err := r.parseMessage(ctx, &t, s.as); err != nil {
		return err
	}
	if t.message.ForKeeper() {
		shown, err := r.runKeeperCommand(ctx, t.message, r.threadSource(head.State.ID))
		if err == nil {
			r.screen.Notef("%s", shown)
		}
		return err
	}
	// Once asked for, the turn may exist, so an interrupt waits to learn that.
	ctx, cancel := grace.After(ctx)
	defer cancel()
	result, err := r.conn.Threads.Post(ctx, ops.PostRequest{Thread: head.State.ID, As: s.as, Message: t.outgoing(), Interrupt: message.Interrupt})
	if result.Head.State.ID == "" {
		return err
	}
	r.reportChange(result)
	if err != nil {
		r.printError(err)
	}
	// A run in text shows the turn itself, and where it goes.
	if r.format() == formatStream {
		r.screen.Notef("Posted. %s", result.Delivery.Sentence())
	}
	return nil
}

// maxShownUnsent is the most text that is spelled out in a command.
const maxShownUnsent = 4 << 10

// showUnsent gives the command that sends what is still in the line at the end of a run.
func (s *steering) showUnsent(ctx context.Context) {
	if s.line == nil {
		return
	}
	text := s.line.TakeUnsent(ctx)
	if text == "" {
		return
	}
	s.run.screen.Notef("Your message was not sent. To send it: %s %s", s.commandForAMessage(), asArgument(text))
}

// commandForAMessage returns the command, without its text, that has an agent answer one more message.
func (s *steering) commandForAMessage() string {
	r := s.run
	head := s.head.Load()
	if head == nil || (head.State.Task != nil && head.State.Status == threads.Resolved) {
		// A task that has not begun, or that is finished, has no thread to continue.
		return r.commandLine("run", "--branch", cmp.Or(s.branch, r.branch))
	}
	id := head.State.ID
	switch {
	case head.State.Status == threads.Resolved:
		return r.commandLine("thread", "reopen", id, "--rounds", "1") + " && " + r.resumeLine(id)
	case head.State.Reason == threads.ReasonRounds:
		return r.resumeLine(id) + " --rounds 1"
	}
	return strings.Join(append([]string{r.resumeLine(id)}, view.ResumeFlags(*head)...), " ")
}

// asArgument spells a text for a shell, by way of a file if it is long.
func asArgument(text string) string {
	if len(text) > maxShownUnsent || strings.Contains(text, "\x00") {
		if path, err := keepInFile(text); err == nil {
			return "- <" + quoted(path)
		}
	}
	if strings.HasPrefix(text, "-") {
		return "-- " + quoted(text)
	}
	return quoted(text)
}

func keepInFile(text string) (string, error) {
	file, err := os.CreateTemp("", "rota-message-*.md")
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprint(file, text)
	return file.Name(), errors.Join(err, file.Close())
}

// pointToAttach keeps the terminal for a plan's requests, and says where its tasks take messages.
func (r *runCommand) pointToAttach(ctx context.Context) error {
	if line := r.lineBelowOutput(); line != nil {
		line.SetHint("To steer a task, run in another terminal: " + r.commandLine("attach"))
		line.Mute(ctx)
	}
	return nil
}
