package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/demo"
	"github.com/rota-agents/rota/internal/web"
)

func (c *cli) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch two agents fix a failing test, with no key and no network",
		Example: "  rota demo\n  rota demo --web",
		Args:    takes(0, 0),
	}
	inBrowser := cmd.Flags().Bool("web", false, "watch it in the browser, and approve the edits there")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.demo(cmd.Context(), *inBrowser) }
	return cmd
}

func (c *cli) demo(ctx context.Context, inBrowser bool) (err error) {
	var pace time.Duration
	if c.screen.IsTerminal() || inBrowser {
		pace = 25 * time.Millisecond
	}
	stage, err := demo.Set(ctx, pace)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Strike(ctx)) }()

	err = c.println("The model in this demo is scripted: its words and tool calls are fixed, and no API is called.\n" +
		"The hub, the driver, the tools, the edits and the test are real, in a temporary repository.\n\n" +
		"$ rota run " + strconv.Quote(demo.Task))
	if err != nil {
		return err
	}
	if err := c.runOnStage(ctx, stage, inBrowser); err != nil {
		return err
	}
	// Ctrl-C is one way to leave the console.
	ctx, cancel := grace.After(ctx)
	defer cancel()
	diff, err := stage.Diff(ctx)
	if err != nil {
		return err
	}
	after, testErr := stage.Test(ctx)
	if err := c.println("\n$ git diff\n" + diff + "\n$ " + demo.TestCommand + "\n" + after); err != nil {
		return err
	}
	if testErr != nil {
		return fmt.Errorf("the test still fails: %w", testErr)
	}
	c.screen.Println("Now try real agents in a repository of your own: " + c.screen.Paint(terminal.Bold, `rota init && rota run "Fix the failing test"`))
	return nil
}

// runOnStage runs rota again, so that none of the user's settings, keys or threads are involved.
func (c *cli) runOnStage(ctx context.Context, stage *demo.Stage, inBrowser bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	run := exec.CommandContext(ctx, self, "run", demo.Task)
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
