// Package claude runs Claude Code headless as an agent. It keeps the process between turns, and
// resumes the session when it has to start another. The turn's gate decides on each edit and command.
//
// Fill in [Options], of which Approval is required, and call [New]. Give the [Runner] to package
// agents, or call [Runner.Run] with a [runners.Turn] of your own. Claude Code must be installed, and
// signed in or given a key through the Env of the options.
//
// Below full_auto, Claude Code starts without the allow rules, extra folders, hooks, plugins,
// skills and MCP servers of the user's and the repository's settings, since each can act beyond the
// approval mode. Their deny and ask rules hold, and so do the user's other settings.
package claude

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var product = headless.Product{
	Name:    "claude",
	Install: "install Claude Code with `npm install -g @anthropic-ai/claude-code`",
	Login:   "run `claude auth login` or set ANTHROPIC_API_KEY",
	// Claude Code reports what the turn has cost after SIGINT, but not after SIGTERM.
	StopSignal: syscall.SIGINT,
}

// Options configure a CLI's runner.
type Options = runners.CLIOptions

// A Runner takes turns with Claude Code.
type Runner struct {
	program *headless.Program
	rights  rights
}

// New returns a runner, or says why Claude Code cannot be run. It reads Claude Code's settings
// now, so that no agent can widen them for a later turn.
func New(opts Options) (*Runner, error) {
	program, err := headless.New(product, opts)
	if err != nil {
		return nil, err
	}
	rights, err := rightsFor(program)
	if err != nil {
		return nil, err
	}
	return &Runner{program: program, rights: rights}, nil
}

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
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
	args := slices.Concat(protocol, r.rights.args)
	var private privateFiles
	for _, file := range []struct{ flag, text string }{
		{flag: "append-system-prompt-file", text: turn.System + r.rights.instructions},
		{flag: "settings", text: r.rights.settings},
		{flag: "mcp-config", text: mcpConfig(turn.MCP)},
	} {
		if file.text == "" {
			continue
		}
		path, err := private.add(file.text)
		if err != nil {
			private.remove()
			return headless.Launch{}, err
		}
		args = append(args, "--"+file.flag+"="+path)
	}
	if turn.MCP != nil {
		args = append(args, "--allowedTools="+teamTools)
	}
	args = append(args, r.program.Flags(turn.Session)...)
	return headless.Launch{
		Args: args, Env: slices.Concat(variables, r.rights.env), Parser: &parser{escapeMentions: r.program.EscapeMentions},
		Linger:  5 * time.Second, // It finishes writing its session before it exits.
		Cleanup: private.remove,
	}, nil
}
