// Package cli is the rota command: flags in, a library call, output.
//
// Results go to stdout. Progress, warnings and errors go to the screen, which is stderr.
// Errors name the cause and the fix, and exit.go gives each its exit code.
package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/daemon"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/base/version"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
)

// A cli is one invocation.
type cli struct {
	args                  []string
	stdin, stdout, stderr *os.File
	screen                *terminal.Screen
	// handover and output are set in the process that --detach has started.
	handover *daemon.Handover
	output   *detachedOutput

	// warn, if set, takes the project's warnings in place of the screen.
	warn func(string)

	root, configFile string
	// app is nil until a command opens it.
	app *app.App
	// conn is nil until a command connects.
	conn *app.Connection
	// parsed is set once cobra has accepted the arguments.
	parsed     bool
	interrupts interrupts
	line       sharedLine

	// resultFormat is that of a prompt or a run, whose failure is a result too. result is what is
	// known of a prompt, and runFailure is set for a run.
	resultFormat string
	result       view.Result
	runFailure   *runFailure
	// afterReport, if set, is the last thing that the command does.
	afterReport func()
}

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	tuneCollector()
	return execute(args, os.Stdin, os.Stdout, os.Stderr)
}

// execute takes its streams as arguments, so that tests can run a command in their own process.
func execute(args []string, stdin, stdout, stderr *os.File) int {
	c := &cli{args: args, stdin: stdin, stdout: stdout, stderr: stderr, screen: terminal.NewScreen(stderr), resultFormat: formatText}
	if err := c.adoptIfDetached(); err != nil {
		return c.report(context.Background(), bus.ErrInvalid.With("%v", err))
	}
	args = c.args
	defer c.line.close()
	return c.interrupts.run(func(ctx context.Context) int {
		root := c.rootCommand()
		root.SetArgs(c.prepare(root, args))
		cmd, err := root.ExecuteContextC(terminal.WithLender(ctx, c.line.lend))
		if err != nil && !c.parsed {
			hint := ""
			if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "- ") || strings.HasPrefix(arg, "---") }) {
				hint = "Put -- before a text that starts with a dash. "
			}
			err = bus.ErrInvalid.With("%v\n%sSee `%s --help`.", err, hint, cmd.CommandPath())
		}
		if c.app != nil {
			c.app.Close()
		}
		code := c.report(ctx, err)
		if c.afterReport != nil {
			c.afterReport()
		}
		return code
	})
}

// prepare rewrites the arguments if they are those of a prompt.
func (c *cli) prepare(root *cobra.Command, args []string) []string {
	root.InitDefaultHelpFlag()
	info, err := c.stdin.Stat()
	r := rewriter{own: root.LocalFlags(), elsewhere: terminal.Is(c.stdin) || (err == nil && info.Mode()&os.ModeCharDevice == 0), args: []string{}}
	r.rewrite(args)
	cmd, _, _ := root.Find(r.args)
	if r.printsFirst && cmd.Name() != "resume" {
		// After -p even the name of a command is a prompt.
		root.ResetCommands()
		cmd = root
	}
	isRun := cmd.Name() == "run" && (cmd.Parent() == root || cmd.Parent().Name() == "plan")
	if isRun || cmd.Name() == "attach" {
		c.resultFormat = formatIn(args)
		c.runFailure = &runFailure{Type: "result", IsError: true}
	}
	if (cmd != root && cmd.Name() != "resume") || (len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd)) {
		return args
	}
	for _, warning := range r.warnings {
		c.screen.Warn(warning)
	}
	c.resultFormat = formatIn(r.args)
	return r.args
}

func (c *cli) rootCommand() *cobra.Command {
	root := commandGroup("rota [flags] [PROMPT]", "Run AI agents: several in a turn-taking thread, or one on a prompt")
	addSection(root, "Run agents", c.demoCommand(), c.runCommand(), c.attachCommand(), c.planCommand(), c.taskCommand(), c.upCommand(), c.resumeCommand(), c.sessionsCommand(), c.undoCommand())
	addSection(root, "Take part in threads", c.threadCommand(), c.postCommand(), c.waitCommand(), c.watchCommand(), c.claimCommand(), c.releaseCommand())
	addSection(root, "Answer agents", c.statusCommand(), c.reportCommand(), c.approvalsCommand(), c.approveCommand(), c.allowedCommand(), c.denyCommand(), c.answerCommand())
	addSection(root, "Connect interactive CLIs", c.connectCommand(), c.disconnectCommand(), c.mcpCommand(), c.hookCommand())
	addSection(root, "Share notes and projects", c.keeperCommand(), c.handoffCommand(), c.projectCommand(), c.linkCommand(), c.unlinkCommand(),
		c.syncCommand("sync", "Bring the files under .rota/ and the shared context up to date", linking.SyncOptions{}),
		c.syncCommand("sync-full", "Sync, and read every file afresh", linking.SyncOptions{Full: true}), c.importCommand())
	addSection(root, "Look after the store", c.hubCommand(), c.backupCommand(), c.restoreCommand(), c.verifyCommand(), c.pruneCommand())
	addSection(root, "Set up", c.initCommand(), c.trustCommand(), c.configCommand(), c.doctorCommand(), c.versionCommand())
	root.Example = `  rota demo
  rota run -a coder=claude -a reviewer=codex "Fix the failing test"
  git diff | rota "Review this change"`
	root.Long = root.Short + `.

With a PROMPT or piped input, one agent answers it. With neither, rota opens a REPL.
The flags below are for those two, apart from --root and --config, which every command takes.`
	c.makeRootPrompt(root)
	root.Version = version.String()
	root.SetVersionTemplate("rota {{.Version}}\n")
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PersistentPreRun = func(*cobra.Command, []string) { c.parsed = true }
	root.Flags().BoolP("version", "V", false, "print the version")
	root.PersistentFlags().StringVar(&c.root, "root", "", "the project's `folder` (default: the nearest with .rota/ or .git)")
	root.PersistentFlags().StringVar(&c.configFile, "config", "", "read this `file` instead of the workspace's settings")
	root.SetOut(c.stdout)
	root.SetFlagErrorFunc(explainFlag)
	root.AddCommand(c.launchOrderCommand())
	addCobrasCommands(root)
	return root
}

// open reads the project's settings, once.
func (c *cli) open() (*app.App, error) {
	if c.app != nil {
		return c.app, nil
	}
	root, err := settings.FindRoot(c.root)
	if err != nil {
		return nil, err
	}
	warn := c.screen.Warn
	if c.warn != nil {
		warn = c.warn
	}
	c.app, err = app.Open(settings.Options{Root: root, ConfigFile: c.configFile, Warn: warn})
	return c.app, err
}

// connect opens the project and its bus, once.
func (c *cli) connect(ctx context.Context) (*app.Connection, error) {
	a, err := c.open()
	if err != nil {
		return nil, err
	}
	conn, err := a.Connect(ctx)
	// A command that is typed during a run connects again, while others read the field.
	if conn != c.conn {
		c.conn = conn
	}
	return conn, err
}
