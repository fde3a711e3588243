package cli

import (
	"context"
	"io"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/inputline"
	"github.com/rota-agents/rota/internal/cli/textbox"
)

const replPrompt = "you> "

// A replInput is where a REPL's prompts come from.
type replInput struct {
	*cli
	// keys is nil unless both stdin and the screen are a terminal. Then plain is read.
	keys  *inputline.Line
	plain inputline.Plain
	// ahead holds the prompts that were entered during a turn.
	ahead []string
}

func (p *promptCommand) openInput() *replInput {
	in := &replInput{cli: p.cli, plain: inputline.Plain{File: p.stdin}}
	if terminal.Is(p.stdin) {
		in.keys = p.line.open(p.screen, p.stdin)
	}
	if in.keys != nil && !p.private {
		p.keepHistory(in.keys)
	}
	return in
}

func (in *replInput) read(ctx context.Context) (string, error) {
	if len(in.ahead) > 0 {
		text := in.ahead[0]
		in.ahead = in.ahead[1:]
		shown := textbox.New(replPrompt)
		shown.SetValue(text)
		in.screen.Println(shown.Shown())
		return text, nil
	}
	if in.keys != nil {
		var commands []string
		for _, name := range replCommandNames() {
			commands = append(commands, ":"+name, "/"+name)
		}
		return in.keys.Read(ctx, replPrompt, commands)
	}
	if terminal.Is(in.stdin) {
		_, _ = io.WriteString(in.stderr, replPrompt)
	}
	return in.plain.Read(ctx)
}

// typeAhead returns a task that keeps the line open during a turn. A session takes no message in mid-turn,
// so what is entered waits for the turn's end, or brings that about with cancel.
func (in *replInput) typeAhead(cancel func()) func(context.Context) error {
	return func(ctx context.Context) error {
		if in.keys == nil || in.lineBelowOutput() == nil {
			return nil
		}
		const keys = "Enter sends it after this turn · " + textbox.InterruptKeyName + " cancels the turn and sends it"
		in.keys.SetHint(keys)
		in.keys.Steer(ctx, in.screen.Paint(terminal.Bold, "> "), func(message inputline.Message) error {
			in.ahead = append(in.ahead, message.Text)
			in.keys.SetHint("Next: " + terminal.Line(strings.Join(in.ahead, " · "), 60))
			if message.Interrupt {
				cancel()
			}
			return nil
		})
		return nil
	}
}

// holdBack returns the waiting prompts to the line, since Ctrl-C means that nothing more should start.
func (in *replInput) holdBack() {
	if len(in.ahead) > 0 {
		in.keys.PutBack(in.ahead...)
		in.ahead = nil
	}
}
