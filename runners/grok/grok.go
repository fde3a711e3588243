// Package grok runs Grok Build headless as an agent, and resumes its session between turns.
//
// Fill in [Options], of which Approval is required, and call [New]. Give the [Runner] to package
// agents, or call [Runner.Run] with a [runners.Turn] of your own. Grok Build must be installed, and
// signed in or given a key through the Env of the options.
//
// Headless Grok cannot ask for permission, and adds the user's allow rules to any that it is given.
// So a hook puts its calls to the turn's gate, and below full_auto it has few tools. Its commands run in the
// Sandbox of the options. The user's deny rules, hooks and sandbox profile hold as well.
// No process stays warm, because the mode in which Grok stays alive cuts long prompts.
package grok

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/hookgate"
)

var product = headless.Product{
	Name:    "grok",
	Install: "install Grok with `npm install -g @xai-official/grok`",
	Login:   "run `grok login` or set XAI_API_KEY",
}

// patience outlasts the ten minutes after which Grok itself gives up on a silent model. Until then,
// nothing tells a model that reasons in private from one that is stuck.
const patience = 11 * time.Minute

// Options configure a CLI's runner.
type Options = runners.CLIOptions

// A Runner starts Grok once for each turn.
type Runner struct {
	program *headless.Program
	own     *settings
}

// New returns a runner, or says why Grok cannot be run.
func New(opts Options) (*Runner, error) {
	opts.IdleTimeout = cmp.Or(opts.IdleTimeout, patience)
	program, err := headless.New(product, opts)
	if err != nil {
		return nil, err
	}
	own, err := readSettings(program)
	if err != nil {
		return nil, err
	}
	program.Model = cmp.Or(program.Model, own.projectModel)
	if own.hasSandbox() {
		// The hook runs inside Grok's own sandbox, and this is the one place outside the workspace and the temporary
		// folders that every profile lets it write.
		program.PrivateDir = filepath.Join(own.home, "sessions", ".rota")
		program.Sandbox = program.Sandbox.Hiding(program.PrivateDir)
	}
	return &Runner{program: program, own: own}, nil
}

// UserSettings says what has become of the user's settings for Grok.
func (r *Runner) UserSettings() usersettings.Report { return r.own.report() }

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// isGuarded reports whether Grok is held to anything that needs the hook.
func isGuarded(p *headless.Program) bool { return p.Approval != runners.FullAuto || p.Sandbox != nil }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	private, err := r.program.NewPrivate()
	if err != nil {
		return "", err
	}
	defer private.Remove()
	gate, err := hookgate.Open(private)
	if err != nil {
		return "", err
	}
	launch, err := r.launch(private, gate, turn)
	if err != nil {
		return "", err
	}
	version, err := inspect(ctx, r.program)
	if err != nil {
		return "", err
	}
	log, err := openDebugLog(private)
	if err != nil {
		return "", err
	}
	defer log.close()
	if r.program.Getenv(debugLogVariable) == "" {
		launch.Env = append(launch.Env, debugLogVariable+"="+log.pipe.Name())
	}
	output := &parser{home: r.own.home, resumes: turn.Session.ID, gateway: r.own.usesGateway(), version: version, log: log}
	launch.Parser = output
	if isGuarded(r.program) {
		output.guarded = gate.Hooked
	}
	judge := judge{program: r.program, own: r.own, turn: turn}
	return gate.Serve(ctx, judge.decide, func(ctx context.Context) (string, error) {
		return r.program.Run(ctx, turn, launch)
	})
}

func (r *Runner) launch(private *headless.Private, gate *hookgate.Gate, turn runners.Turn) (headless.Launch, error) {
	p := r.program
	l := headless.Launch{
		// Without partial messages, a call is not reported until it has ended.
		Args: []string{"--output-format=streaming-messages-json", "--include-partial-messages", "--verbatim", "--always-approve", "--no-plan"},
		// Summaries and titles are model calls that its usage leaves out.
		Env: []string{"GROK_DISABLE_AUTOUPDATER=1", "GROK_TURN_SUMMARY=0", "GROK_TITLE_REFRESH=0", "GROK_ASK_USER_QUESTION=0"},
	}
	// By default Grok asks again for minutes after an empty answer, or a stream that breaks off, and each is paid for.
	if p.Getenv("GROK_MAX_RETRIES") == "" {
		l.Env = append(l.Env, "GROK_MAX_RETRIES=3")
	}
	if r.own.trusted {
		// Grok knows neither rota's trust nor a work tree's path, and its --trust would be saved for good.
		l.Env = append(l.Env, "GROK_FOLDER_TRUST=0")
	}
	if p.Approval != runners.FullAuto {
		l.Env = append(l.Env, "GROK_CLAUDE_MCPS_ENABLED=0", "GROK_CURSOR_MCPS_ENABLED=0")
	}
	if p.Sandbox != nil {
		shell, err := private.Shell(usersShell(p))
		if err != nil {
			return l, fmt.Errorf("grok needs a shell: %w", err)
		}
		// Grok starts its tools' commands with this one, and its hooks with sh.
		l.Env = append(l.Env, "GROK_SHELL="+shell)
		// Grok would run .envrc outside the sandbox, with whatever files that loads.
		l.Env = append(l.Env, "GROK_ENVRC_TIMEOUT_SECS=0")
	}
	agent := profile{Name: "rota", Description: "An agent that rota runs", PromptMode: "extend", Servers: servers(turn.MCP), Hooks: gateHooks(gate)}
	// These texts are passed in files, because any user can read a process's arguments.
	for _, file := range []struct{ flag, name, text string }{
		{flag: "prompt-file", name: "prompt.txt", text: maskMentions(p.EscapeMentions(turn.Prompt), p.Dir)},
		{flag: "agent", name: "agent.md", text: agent.text(turn.System)},
	} {
		path, err := private.Write(file.name, file.text)
		if err != nil {
			return l, fmt.Errorf("grok needs a temporary file: %w", err)
		}
		l.Args = append(l.Args, "--"+file.flag+"="+path)
	}
	l.Args = slices.Concat(l.Args, restrictions(p), r.own.denyFlags(), []string{"--cwd=" + p.Dir}, p.Flags(turn.Session))
	return l, nil
}

// restrictions leaves Grok few tools below full_auto.
func restrictions(p *headless.Program) []string {
	// Tools are listed rather than left out, because many have effects.
	const reading = "--tools=read_file,grep,list_dir,todo_write"
	switch {
	case p.Approval == runners.ReadOnly:
		return []string{"--no-subagents", reading, "--deny=Edit", "--deny=Bash"}
	case p.Approval != runners.FullAuto:
		return []string{"--no-subagents", reading + ",search_replace,write,run_terminal_cmd"}
	}
	return nil
}

// usersShell returns the shell that Grok would choose. It passes over a GROK_SHELL of any other name.
func usersShell(p *headless.Program) string {
	name := "bash"
	if strings.Contains(p.Getenv("SHELL"), "zsh") {
		name = "zsh"
	}
	for _, path := range []string{p.Getenv("GROK_SHELL"), p.Getenv("SHELL")} {
		if filepath.Base(path) == name && paths.IsFile(path) {
			return path
		}
	}
	return name
}
