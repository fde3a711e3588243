// Package grok runs Grok Build headless as an agent, and resumes its session between turns.
//
// Fill in [Options], of which Approval is required, and call [New]. Give the [Runner] to package
// agents, or call [Runner.Run] with a [runners.Turn] of your own. Grok Build must be installed, and
// signed in or given a key through the Env of the options.
//
// Headless Grok cannot ask for permission, and adds the user's allow rules to any that it is given.
// So below full_auto it has few tools, and a hook puts each call that has effects to the turn's gate.
// No process stays warm, because the mode in which Grok stays alive cuts long prompts.
package grok

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var product = headless.Product{
	Name:    "grok",
	Install: "install Grok with `npm install -g @xai-official/grok`",
	Login:   "run `grok login` or set XAI_API_KEY",
}

// Options configure a CLI's runner.
type Options = runners.CLIOptions

// A Runner starts Grok once for each turn.
type Runner struct{ program *headless.Program }

// New returns a runner, or says why Grok cannot be run.
func New(opts Options) (*Runner, error) {
	program, err := headless.New(product, opts)
	if err != nil {
		return nil, err
	}
	return &Runner{program}, nil
}

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	private, err := os.MkdirTemp("", "rota-grok-")
	if err == nil {
		defer os.RemoveAll(private)
		private, err = filepath.Abs(private)
	}
	if err != nil {
		return "", fmt.Errorf("grok needs a temporary folder: %w", err)
	}
	launch, err := r.launch(private, turn)
	if err != nil {
		return "", err
	}
	output := &parser{home: r.program.ConfigDir("GROK_HOME", ".grok"), resumes: turn.Session.ID}
	launch.Parser = output
	if r.program.Approval == runners.FullAuto {
		return r.program.Run(ctx, turn, launch)
	}

	if err := checkHooks(ctx, r.program); err != nil {
		return "", err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	gate, err := openGate(private, turn, r.program.Approval)
	if err != nil {
		return "", fmt.Errorf("grok needs a named pipe in the temporary folder: %w", err)
	}
	defer gate.serve(running, stop)()
	output.guarded = gate.hooked
	return r.program.Run(running, turn, launch)
}

func (r *Runner) launch(private string, turn runners.Turn) (headless.Launch, error) {
	p := r.program
	l := headless.Launch{
		// Without partial messages, a call is not reported until it has ended.
		Args: []string{"--output-format=streaming-messages-json", "--include-partial-messages", "--verbatim", "--always-approve", "--no-plan"},
		// Summaries and titles are model calls that its usage leaves out.
		Env: []string{"GROK_DISABLE_AUTOUPDATER=1", "GROK_TURN_SUMMARY=0", "GROK_TITLE_REFRESH=0", "GROK_ASK_USER_QUESTION=0"},
	}
	// By default Grok retries for minutes and prints nothing.
	if p.Getenv("GROK_MAX_RETRIES") == "" {
		l.Env = append(l.Env, "GROK_MAX_RETRIES=3")
	}
	agent := profile{Name: "rota", Description: "An agent that rota runs", PromptMode: "extend", Servers: servers(turn.MCP)}
	if p.Approval != runners.FullAuto {
		agent.Hooks = gateHooks()
		l.Args = append(l.Args, restrictions(p.Approval)...)
		l.Env = append(l.Env, gateEnv(private)...)
	}
	// These texts are passed in files, because any user can read a process's arguments.
	for _, file := range []struct{ flag, name, text string }{
		{flag: "prompt-file", name: "prompt.txt", text: maskMentions(p.EscapeMentions(turn.Prompt), p.Dir)},
		{flag: "agent", name: "agent.md", text: agent.text(turn.System)},
	} {
		path := filepath.Join(private, file.name)
		if err := os.WriteFile(path, []byte(file.text), 0o600); err != nil {
			return l, fmt.Errorf("grok needs a temporary file: %w", err)
		}
		l.Args = append(l.Args, "--"+file.flag+"="+path)
	}
	l.Args = slices.Concat(l.Args, []string{"--cwd=" + p.Dir}, p.Flags(turn.Session))
	return l, nil
}
