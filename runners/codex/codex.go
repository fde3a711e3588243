// Package codex runs Codex as an agent, through `codex app-server`. It keeps the process between turns, and
// resumes the thread when it has to start another. The turn's gate decides on each edit and command.
//
// Fill in [Options], of which Approval is required, and call [New]. Give the [Runner] to package
// agents, or call [Runner.Run] with a [runners.Turn] of your own. Codex must be installed, and
// signed in or given a key through the Env of the options.
//
// Codex works in its own sandbox, with a permission profile that rota makes from the user's and from the Sandbox of
// the options. Where that sandbox cannot start, as in a container, Landlock holds its commands to the same profile.
// The user's rules and hooks hold. Below full_auto, its MCP servers and apps are off, since they act outside the sandbox.
package codex

import (
	"context"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/hookgate"
)

var product = headless.Product{
	Name:    "codex",
	Install: "install Codex with `npm install -g @openai/codex`",
	Login:   "run `codex login`; without a login, set OPENAI_API_KEY",
}

// Options configure a CLI's runner.
type Options = runners.CLIOptions

// A Runner takes turns with Codex.
type Runner struct {
	program *headless.Program
	// server is the program as `app-server` accepts it.
	server *headless.Program
	report usersettings.Report
	// sandboxStarts tries Codex's own sandbox, once.
	sandboxStarts func() bool
}

// New returns a runner, or says why Codex cannot be run.
func New(opts Options) (*Runner, error) {
	program, err := headless.New(product, opts)
	if err != nil {
		return nil, err
	}
	own, err := readSettings(program)
	if err != nil {
		return nil, err
	}
	server := *program
	server.Command = own.commandWithoutProfile()
	starts := sync.OnceValue(func() bool { return sandboxStarts(program) })
	return &Runner{program: program, server: &server, report: own.report(), sandboxStarts: starts}, nil
}

// UserSettings says what has become of the user's settings for Codex.
func (r *Runner) UserSettings() usersettings.Report { return r.report }

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// TakesSteering is true.
func (*Runner) TakesSteering() bool { return true }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	return r.server.Converse(ctx, turn, func() (headless.Launch, error) { return r.launch(turn) })
}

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

func (r *Runner) prepare(turn runners.Turn, private *headless.Private) (headless.Launch, error) {
	// Codex reads its settings at each start, and the overrides have to fit what it finds.
	own, err := readSettings(r.program)
	if err != nil {
		return headless.Launch{}, err
	}
	gate, err := hookgate.Open(private)
	if err != nil {
		return headless.Launch{}, err
	}
	overrides, err := own.overrides(gate, private.Dir)
	if err != nil {
		return headless.Launch{}, err
	}
	// If the user has turned on remote control, a server would offer itself to their other devices.
	env := []string{"CODEX_INTERNAL_APP_SERVER_REMOTE_CONTROL_DISABLED=1"}
	if turn.MCP != nil {
		server, secrets := teamServer(turn.MCP)
		overrides.Servers[runners.MCPName] = server
		env = append(env, secrets...)
	}
	if own.needsSandbox() && !r.sandboxStarts() {
		path, err := own.writeStandIn(private)
		if err != nil {
			return headless.Launch{}, err
		}
		env = append(env, path)
	}
	// On its standard input and output the server is rota's own, and has nothing to do with the user's shared daemon.
	args := []string{"app-server", "--listen=stdio://"}
	if isOff(overrides.Features.Plugins) {
		args = append(args, "--disable=plugins") // The server fetches plugins before it knows of any thread.
	}
	return headless.Launch{
		Args: args, Env: env, Parser: newParser(own, overrides, gate),
		Linger:  2 * time.Second, // It finishes writing its thread before it exits.
		Cleanup: private.Remove,
	}, nil
}
