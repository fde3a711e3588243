package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"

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
		Ops: conn.Set, Project: conn.Threads.Project().Name, Continue: c.continueDetached,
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

// continueDetached runs the command that the user would, so that the view has no way of its own to start a run.
func (c *cli) continueDetached(ctx context.Context, run attach.Continuation) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{"run", "--detach", "--resume", run.ID}
	if run.IsPlan {
		args = append([]string{"plan"}, args...)
	}
	if run.Message != "" {
		args = append(args, "-")
	}
	if run.AddsRound {
		args = append(args, "--rounds", "1")
	}
	var id, said strings.Builder
	command := exec.CommandContext(ctx, self, c.withGlobalFlags(args)...)
	command.Stdin = strings.NewReader(run.Message)
	command.Stdout = &id
	command.Stderr = &said
	err = command.Run()
	switch {
	case err == nil && id.Len() > 0:
		return nil
	case said.Len() == 0:
		return errors.Join(errors.New("no run was started"), err)
	}
	return errors.New(lastError(said.String()))
}

// lastError returns what a command has printed from its error on, or all of it if there is none.
func lastError(printed string) string {
	printed = "\n" + strings.TrimSpace(printed)
	if at := strings.LastIndex(printed, "\nrota: "); at >= 0 && !strings.HasPrefix(printed[at:], "\nrota: warning:") {
		return strings.TrimPrefix(printed[at:], "\nrota: ")
	}
	return strings.TrimSpace(printed)
}
