package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/demo"
	"github.com/rota-agents/rota/internal/web"
)

func (c *cli) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch two agents fix a failing test, with no key and no network",
		Example: "  rota demo\n  rota demo --web\n  rota demo --plan",
		Args:    takes(0, 0),
	}
	inBrowser := cmd.Flags().Bool("web", false, "watch it in the browser, and approve the edits there")
	showsPlan := cmd.Flags().Bool("plan", false, "watch a backlog of five tasks land on a branch instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *showsPlan && *inBrowser:
			return bus.ErrInvalid.With("the plan is shown on the terminal: give either --plan or --web")
		case *showsPlan:
			return c.demo(cmd.Context(), demo.Backlog, false)
		}
		return c.demo(cmd.Context(), demo.FailingTest, *inBrowser)
	}
	return cmd
}

func (c *cli) demo(ctx context.Context, play demo.Play, inBrowser bool) (err error) {
	var pace time.Duration
	if c.screen.IsTerminal() || inBrowser {
		pace = 25 * time.Millisecond
	}
	stage, err := demo.Set(ctx, play, pace)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Strike(ctx)) }()

	err = c.println("The model in this demo is scripted: its words and tool calls are fixed, and no API is called.\n" +
		"The hub, the driver, the tools, the edits and the test are real, in a temporary repository.\n\n" +
		"$ rota " + quoted(slices.Clone(play.Args)...))
	if err != nil {
		return err
	}
	if err := c.runOnStage(ctx, stage, play.Args, inBrowser); err != nil {
		return err
	}
	// Ctrl-C is one way to leave the console.
	ctx, cancel := grace.After(ctx)
	defer cancel()
	for _, command := range play.Afterwards {
		output, failure := stage.Shell(ctx, command)
		if err := c.println("\n$ " + command + "\n" + strings.TrimSuffix(output, "\n")); err != nil {
			return err
		}
		if failure != nil {
			return fmt.Errorf("%s fails: %w", command, failure)
		}
	}
	c.screen.Println("\nNow try real agents in a repository of your own: " + c.screen.Paint(terminal.Bold, play.Invitation))
	return nil
}

// runOnStage runs rota again, so that none of the user's settings, keys or threads are involved.
func (c *cli) runOnStage(ctx context.Context, stage *demo.Stage, args []string, inBrowser bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	run := exec.CommandContext(ctx, self, args...)
	run.Dir = stage.Repository
	run.Env = stage.Env
	run.Stdout = c.stdout
	run.Stderr = os.Stderr
	run.Cancel = func() error { return run.Process.Signal(syscall.SIGTERM) }
	if inBrowser {
		run.Args = append(run.Args, "--web", "--approval", "coder=ask", "--max-tokens", "2000")
		stop := stage.ForwardBrowser(func(address string) { web.Launch(address) })
		defer stop()
	}
	if err := run.Run(); err != nil && (run.ProcessState == nil || !run.ProcessState.Success()) {
		return fmt.Errorf("the demo's run did not finish: %w", err)
	}
	return nil
}
