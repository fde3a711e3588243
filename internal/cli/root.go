// Package cli is the rota command: flags in, a library call, output.
//
// Results go to stdout. Progress, warnings and errors go to the screen, which is stderr.
// Errors name the cause and the fix, and exit.go gives each its exit code.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/names"
	"github.com/rota-agents/rota/internal/redact"
	"github.com/rota-agents/rota/internal/terminal"
	"github.com/rota-agents/rota/internal/view"
)

// A cli is one invocation.
type cli struct {
	stdin, stdout *os.File
	screen        *terminal.Screen

	root, configFile string
	// app is nil until a command opens it.
	app *app.App
	// parsed is set once cobra has accepted the arguments.
	parsed bool
}

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	ctx, stop := interruptible()
	defer stop()
	c := &cli{stdin: os.Stdin, stdout: os.Stdout, screen: terminal.NewScreen(os.Stderr)}
	root := c.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)

	var redactor *redact.Redactor
	if c.app != nil {
		c.app.Close()
		redactor = c.app.Redactor
	}
	if err != nil && !c.parsed {
		err = app.Usagef("%w\nSee `%s --help`.", err, cmd.CommandPath())
	}
	return c.report(ctx, err, redactor)
}

// interruptible returns a context that ends on Ctrl-C, SIGTERM or a closed terminal.
// A second Ctrl-C ends the process at once, and the shims then end its children.
func interruptible() (context.Context, context.CancelFunc) {
	// With this, writing to a closed pipe is an error, and the clean-up still runs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	return ctx, stop
}

func (c *cli) rootCommand() *cobra.Command {
	root := group("rota", "Run several AI agents in durable, turn-taking threads",
		c.runCommand(), c.upCommand(), c.demoCommand(), c.threadCommand(), c.postCommand(), c.waitCommand(), c.watchCommand(),
		c.undoCommand(), c.doctorCommand(), c.approvalsCommand(), c.approveCommand(), c.denyCommand(), c.answerCommand(),
		c.initCommand(), c.trustCommand(), c.hubCommand(), c.versionCommand(),
	)
	root.Example = `  rota demo
  rota run -a coder=claude -a reviewer=codex "Fix the failing test"`
	root.Version = version()
	root.SetVersionTemplate("rota {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { c.parsed = true }
	root.Flags().BoolP("version", "V", false, "print the version")
	root.PersistentFlags().StringVar(&c.root, "root", "", "the project's `folder` (default: the nearest with .rota/ or .git)")
	root.PersistentFlags().StringVar(&c.configFile, "config", "", "read this `file` instead of the workspace's settings")
	root.SetOut(c.stdout)
	return root
}

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return app.Usagef("%.40q is not a command of `%s`; %s", args[0], cmd.CommandPath(), names.Hint(args[0], subcommands(cmd)))
	}}
	cmd.AddCommand(commands...)
	return cmd
}

func subcommands(cmd *cobra.Command) (all []string) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			all = append(all, sub.Name())
		}
	}
	return all
}

// takes checks the number of arguments, and shows the usage line if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return app.Usagef("an argument is missing: %s", cmd.UseLine())
		case len(args) > most:
			return app.Usagef("unexpected argument %.40q (text with spaces needs quotes): %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// open reads the project's settings.
func (c *cli) open() (*app.App, error) {
	root, err := app.FindRoot(c.root)
	if err != nil {
		return nil, err
	}
	c.app, err = app.Open(app.Options{Root: root, ConfigFile: c.configFile, Warn: c.screen.Warn})
	return c.app, err
}

// connect opens the project and its bus.
func (c *cli) connect(ctx context.Context) (*app.App, error) {
	a, err := c.open()
	if err != nil {
		return nil, err
	}
	return a, a.Connect(ctx)
}

func (c *cli) formatter() view.Formatter { return view.Formatter{ThreadsDir: c.app.Config.Threads.Dir} }

func (c *cli) printJSON(v any) error { return terminal.WriteJSON(c.stdout, v) }

// println prints a result, cleaned.
func (c *cli) println(text string) error {
	_, err := fmt.Fprintln(c.stdout, terminal.Clean(text))
	return err
}
