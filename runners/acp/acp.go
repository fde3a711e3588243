// Package acp runs an agent that speaks the Agent Client Protocol on its standard input and output.
//
// Fill in [Options], of which Approval is required, and call [New] with the name of a preset. Give the
// [Runner] to package agents, or call [Runner.Run] with a [runners.Turn] of your own.
//
// It has presets for Gemini CLI, Kimi Code, OpenCode and Qwen Code, which know how to make each of
// them ask before it acts, run its commands in the sandbox, and keep what the user's own settings
// forbid. They also load a script into its process, which reports each model call.
// Any other agent runs with its own settings, and only what it chooses to
// ask about reaches the gate. Its preset, "acp", has no default command and adds no arguments.
package acp

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// Options configure a CLI's runner.
type Options = runners.CLIOptions

// A Runner runs an ACP agent, and keeps one of the agent's sessions for each of rota's.
type Runner struct {
	program *headless.Program
	setup   *setup
	// checkLogin is that of the preset.
	checkLogin func(*headless.Program) login.Status
	// noticed holds the notices that have been shown.
	noticed sync.Map
}

// New returns a runner, or says why the agent cannot be run. The preset is "gemini", "kimi",
// "opencode" or "qwen", or "acp" for any other agent, which cannot be read_only.
func New(preset string, opts Options) (*Runner, error) {
	known, ok := presets[preset]
	if !ok {
		return nil, fmt.Errorf("%q is not an ACP preset: use one of %s", preset, strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
	}
	if preset == anyAgent {
		if len(opts.Command) == 0 {
			return nil, fmt.Errorf("%s: set the agent's `command` to the program and the arguments that make it speak ACP", preset)
		}
		known.product.Name = filepath.Base(opts.Command[0])
	}
	program, err := headless.New(known.product, opts)
	if err != nil {
		return nil, err
	}
	loaded, err := known.load(program)
	if err != nil {
		return nil, err
	}
	return &Runner{program: program, setup: loaded, checkLogin: known.checkLogin}, nil
}

// UserSettings says what has become of the user's own settings for the CLI.
func (r *Runner) UserSettings() usersettings.Report { return r.setup.report }

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	return r.program.Converse(ctx, turn, func() (headless.Launch, error) {
		private, err := r.program.NewPrivate()
		if err != nil {
			return headless.Launch{}, err
		}
		launch, err := r.launch(turn, private)
		if err != nil {
			private.Remove()
		}
		return launch, err
	})
}

func (r *Runner) launch(turn runners.Turn, private *headless.Private) (headless.Launch, error) {
	d, err := r.setup.start(turn, private)
	if err != nil {
		return headless.Launch{}, err
	}
	c := newClient(r, d)
	var probeEnv []string
	if !d.unproven {
		c.probe, probeEnv, err = newProbe(r.program, private)
	}
	return headless.Launch{Args: d.args, Env: slices.Concat(d.env, probeEnv), Linger: d.linger, Parser: c, Cleanup: private.Remove}, err
}
