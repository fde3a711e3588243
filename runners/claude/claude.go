// Package claude runs Claude Code headless as an agent. It keeps the process between turns, and
// resumes the session when it has to start another. The turn's gate decides on each edit and command.
//
// Fill in [Options], of which Approval is required, and call [New]. Give the [Runner] to package
// agents, or call [Runner.Run] with a [runners.Turn] of your own. Claude Code must be installed, and
// signed in or given a key through the Env of the options.
//
// The user's own deny rules, ask rules, hooks and sandbox hold in every mode, and nothing that they allow
// gets past the gate. Of the project's settings, only the restrictions count unless it is trusted.
package claude

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/rota-agents/rota/internal/vendors/claudesettings"
	"github.com/rota-agents/rota/internal/workspace/planted"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var product = headless.Product{
	Name:    "claude",
	Install: "install Claude Code with `npm install -g @anthropic-ai/claude-code`",
	Login:   "run `claude auth login` or set ANTHROPIC_API_KEY, in the agent's `env` if you are also logged in",
	// Claude Code reports what the turn has cost after SIGINT, but not after SIGTERM.
	StopSignal: syscall.SIGINT,
}

// patience outlasts the ten minutes for which Claude Code waits for an answer. It prints nothing meanwhile
// if a cloud or a gateway sends no pings during hidden reasoning, or if it has fallen back on a call without a stream.
const patience = 11 * time.Minute

// Options configure a CLI's runner.
type Options = runners.CLIOptions

// A Runner takes turns with Claude Code.
type Runner struct {
	program *headless.Program
	places  claudesettings.Places
	files   []claudesettings.File
	// trusted is what a trusted project had for Claude Code when the runner was built.
	trusted planted.Files
}

// New returns a runner, or says why Claude Code cannot be run. It reads Claude Code's settings
// now, so that no agent can widen them for a later turn.
func New(opts Options) (*Runner, error) {
	opts.IdleTimeout = cmp.Or(opts.IdleTimeout, patience)
	program, err := headless.New(product, opts)
	if err != nil {
		return nil, err
	}
	project, err := filepath.Abs(cmp.Or(program.SettingsDir, program.Dir))
	if err != nil {
		return nil, err
	}
	return newRunner(program, claudesettings.Locate(project, program.Env))
}

func newRunner(program *headless.Program, places claudesettings.Places) (*Runner, error) {
	files, err := places.Read()
	if err != nil {
		return nil, err
	}
	r := &Runner{program: program, places: places, files: files}
	if err := cmp.Or(r.checkProvider(), r.checkShell()); err != nil {
		return nil, err
	}
	if program.Trusted {
		r.trusted = planted.Read(places.Project, loadedPaths)
	}
	r.withholdStrayKey()
	return r, nil
}

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// TakesSteering is true. The model is shown a message with the results of its next tool calls.
func (*Runner) TakesSteering() bool { return true }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	if r.places.ManagedServers() != "" {
		turn.MCP = nil // Claude Code would refuse to start with a server that its administrator has not listed.
	}
	return r.program.Converse(ctx, turn, func() (headless.Launch, error) { return r.launch(turn) })
}

var (
	protocol = []string{
		"-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--include-partial-messages",
		"--permission-prompt-tool=stdio",
	}
	variables = []string{
		// Nothing may run once the turn is over.
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_CRON=1",
		// A team tool may wait for a person for any time.
		"CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0",
		// The gate judges each command and path as seen from the workspace.
		"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR=1",
	}
)

func (r *Runner) launch(turn runners.Turn) (headless.Launch, error) {
	private, err := r.program.NewPrivate()
	if err != nil {
		return headless.Launch{}, err
	}
	launch, err := r.prepare(turn, private)
	if err != nil {
		private.Remove()
	}
	return launch, err
}

// prepare passes texts in files, since any user can read a program's arguments.
func (r *Runner) prepare(turn runners.Turn, private *headless.Private) (headless.Launch, error) {
	shell, err := r.writeShell(private)
	if err != nil {
		return headless.Launch{}, err
	}
	loadsProject := r.loadsProject()
	missing := r.newInstructions()
	cli := process{runner: r, asksFirst: r.mayBeOverruled(loadsProject)}
	args := slices.Concat(protocol, r.rights())
	if !loadsProject {
		args = append(args, "--setting-sources=user")
		cli.subfolders = missing
	}
	if cli.asksFirst {
		args = append(args, "--include-hook-events")
	}
	for _, file := range []struct{ flag, text string }{
		{flag: "append-system-prompt-file", text: turn.System + missing.atStart(loadsProject)},
		{flag: "settings", text: r.settingsText(loadsProject, shell)},
		{flag: "mcp-config", text: mcpConfig(turn.MCP)},
	} {
		if file.text == "" {
			continue
		}
		path, err := private.Write(file.flag, file.text)
		if err != nil {
			return headless.Launch{}, err
		}
		args = append(args, "--"+file.flag+"="+path)
	}
	if turn.MCP != nil {
		args = append(args, "--allowedTools="+teamTools)
	}
	env := slices.Clone(variables)
	for name, value := range shell.Env {
		env = append(env, name+"="+value)
	}
	return headless.Launch{
		Args: append(args, r.program.Flags(turn.Session)...), Env: env, Parser: &parser{process: cli},
		Linger:  5 * time.Second, // It finishes writing its session before it exits.
		Cleanup: private.Remove,
	}, nil
}
