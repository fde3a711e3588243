// Package claude runs Claude Code headless as an agent, and resumes its session between turns.
//
// Below full_auto, Claude Code starts without the allow rules, extra folders, hooks, plugins,
// skills and MCP servers of the user's and the repository's settings, since each can act beyond the
// approval mode. Their deny and ask rules hold, and so do the user's other settings.
package claude

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
	// After SIGINT it reports what the turn has cost; after SIGTERM it does not.
	StopSignal: syscall.SIGINT,
}

// Options configure a [Runner].
type Options struct {
	// Command is the program and its leading arguments. The default is claude, on the PATH of Env.
	Command []string
	// Dir is the workspace.
	Dir string
	// Env is the whole environment, before each turn's variables are added.
	Env []string
	// Model and Effort default to Claude Code's own.
	Model, Effort string
	// Approval is required. Whatever would ask a person is denied, and the model is told.
	Approval runners.Approval
	// Allow lists what auto_edit may run, as in "run_shell go test *". Other entries are ignored.
	Allow []string
	// IdleTimeout ends a turn that shows no progress while no tool is running. The default is 4 minutes.
	IdleTimeout time.Duration
	// MaxTurns bounds the model calls of a turn, where the CLI can. Zero is no bound.
	MaxTurns int
	// Pool keeps the process between turns, where the CLI can. It may be nil.
	Pool *runners.Pool
}

// A Runner starts Claude Code once for each turn.
type Runner struct {
	program *headless.Program
	rights  rights
}

// New returns a runner, or says why Claude Code cannot be run. It reads Claude Code's settings
// now, so that no agent can widen them for a later turn.
func New(opts Options) (*Runner, error) {
	program, err := headless.New(product, headless.Options(opts))
	if err != nil {
		return nil, err
	}
	rights, err := rightsFor(program, os.Geteuid())
	if err != nil {
		return nil, err
	}
	return &Runner{program, rights}, nil
}

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	private, err := os.MkdirTemp("", "rota-claude-")
	if err != nil {
		return "", fmt.Errorf("claude needs a temporary folder: %w", err)
	}
	defer os.RemoveAll(private)

	args := slices.Concat([]string{"-p", "--output-format=stream-json", "--verbose", "--include-partial-messages"}, r.rights.args)
	// These go by file because any user can read a process's arguments.
	for _, file := range []struct{ flag, text string }{
		{"append-system-prompt-file", turn.System + r.rights.instructions},
		{"settings", r.rights.settings},
	} {
		if file.text == "" {
			continue
		}
		path := filepath.Join(private, file.flag)
		if err := os.WriteFile(path, []byte(file.text), 0o600); err != nil {
			return "", fmt.Errorf("claude needs a temporary file: %w", err)
		}
		args = append(args, "--"+file.flag+"="+path)
	}
	for _, flag := range [][2]string{{"model", r.program.Model}, {"effort", r.program.Effort}, {"resume", turn.Session.ID}} {
		if flag[1] != "" {
			args = append(args, "--"+flag[0]+"="+flag[1])
		}
	}
	return r.program.Run(ctx, turn, headless.Launch{
		Args: args, Stdin: turn.Prompt, Parser: new(parser),
		// Claude Code would wait for a background task, such as a server, before it ends the turn.
		Env: append([]string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1"}, r.rights.env...),
	})
}
