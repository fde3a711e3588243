package cli

import (
	"context"
	"os"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/attach"
	"github.com/rota-agents/rota/internal/cli/render"
)

// canShowView reports whether a person sits at a terminal that can be drawn on.
func (r *runCommand) canShowView() bool {
	isPerson := onlyForPeople("open the view") == nil
	return isPerson && r.format() == formatText && terminal.Is(r.stdin) && terminal.Is(r.stdout) && os.Getenv("TERM") != "dumb"
}

// warningBacklog is how many warnings may wait for the view. Any more are dropped.
const warningBacklog = 16

func (c *cli) showView(ctx context.Context, name string) error {
	warnings := make(chan string, warningBacklog)
	c.warn = func(message string) {
		select {
		case warnings <- message:
		default:
		}
	}
	defer func() {
		for range len(warnings) {
			c.screen.Warn(<-warnings)
		}
	}()
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	options := attach.Options{
		Ops: conn.Set, Project: conn.Threads.Project().Name, Continue: launcher{cli: c}.Continue,
		Commands: func(id string, isPlan bool) render.PlanCommands {
			return render.PlanCommands{Spell: c.commandLine, Quote: quoted, Resume: c.continueLine(id, isPlan)}
		},
		Warnings: warnings, TellLate: func(outcome string) { c.screen.Notef("%s", outcome) }, In: c.stdin, Out: c.stdout,
	}
	if options.As, err = c.runAuthor(); err != nil {
		return err
	}
	if name != "" {
		if options.Select, err = conn.Follower.Find(ctx, name); err != nil {
			return err
		}
	}
	err = attach.Run(ctx, options)
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return err
}
