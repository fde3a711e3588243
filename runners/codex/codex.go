// Package codex runs Codex headless as an agent, and resumes its thread between turns.
//
// Fill in [Options], of which Approval is required, and call [New]. Give the [Runner] to package
// agents, or call [Runner.Run] with a [runners.Turn] of your own. Codex must be installed, and
// signed in or given a key through the Env of the options.
//
// Below full_auto, Codex works in its own sandbox, without the command rules, extra folders,
// network access, hooks, plugins and MCP servers of its configuration, since each acts outside it.
// It has no limit on model calls, and no process stays warm.
package codex

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/rota-agents/rota/internal/base/encode"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var product = headless.Product{
	Name:    "codex",
	Install: "install Codex with `npm install -g @openai/codex`",
	Login:   "run `codex login`; without a login, set OPENAI_API_KEY",
}

// Options configure a CLI's runner.
type Options = runners.CLIOptions

// A Runner starts Codex once for each turn.
type Runner struct {
	program *headless.Program
	// loggedOut is set once Codex has said that it has no credentials of its own.
	loggedOut atomic.Bool
	warned    atomic.Bool
}

// New returns a runner, or says why Codex cannot be run.
func New(opts Options) (*Runner, error) {
	program, err := headless.New(product, opts)
	if err != nil {
		return nil, err
	}
	return &Runner{program: program}, nil
}

// Memory is [runners.VendorMemory].
func (*Runner) Memory() runners.Memory { return runners.VendorMemory }

// Run takes one turn.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	rights, err := r.rights(ctx)
	if err != nil {
		return "", err
	}
	if r.program.MaxTurns > 0 && !r.warned.Swap(true) {
		turn.Emit(runners.Event{Kind: runners.EventNotice, Text: "codex has no turn limit, so `max_turns` has no effect: use `timeout` or a budget"})
	}
	// A login may be in a keyring and a provider in any of several files, so only Codex can say
	// whether it has one. It says so at once, before it starts a thread.
	args, env := r.providerFromEnv()
	if !r.loggedOut.Load() {
		first := &parser{session: turn.Session}
		reply, err := r.program.Run(ctx, turn, r.launch(turn, first, rights, nil))
		if !first.loggedOut || runners.KindOf(err) != runners.FailAuth || (args == nil && env == nil) {
			return reply, err
		}
		r.loggedOut.Store(true)
	}
	return r.program.Run(ctx, turn, r.launch(turn, &parser{session: turn.Session}, slices.Concat(rights, args), env))
}

// launch repeats every setting on a resumed thread, where Codex would go back to its defaults.
func (r *Runner) launch(turn runners.Turn, p *parser, more, env []string) headless.Launch {
	args := append([]string{
		"exec", "--json", "--skip-git-repo-check", "-c", `approval_policy="never"`,
		"-c", "analytics.enabled=false", // Sending them delays each exit by 5 seconds when offline.
	}, more...)
	if turn.MCP != nil {
		server, secrets := teamServer(turn.MCP)
		args = append(args, "-c", server)
		env = slices.Concat(env, secrets)
	}
	if r.program.Model != "" {
		args = append(args, "--model="+r.program.Model)
	}
	if r.program.Effort != "" {
		args = append(args, "-c", "model_reasoning_effort="+encode.Quoted(r.program.Effort))
	}
	// Codex takes additional instructions only from the user's own files, or from an argument, which
	// any user can read. So they go with each prompt until one has been answered.
	prompt := turn.Prompt
	if turn.System != "" && turn.Session.Total.IsZero() {
		prompt = turn.System + "\n\n" + prompt
	}
	if turn.Session.ID != "" {
		args = append(args, "resume", "--", turn.Session.ID)
	}
	return headless.Launch{Args: append(args, "-"), Env: env, Stdin: prompt, Parser: p}
}

// providerFromEnv says how to make Codex use OPENAI_API_KEY and OPENAI_BASE_URL, which it ignores.
func (r *Runner) providerFromEnv() (args, env []string) {
	key := r.program.Getenv("OPENAI_API_KEY")
	url := r.program.Getenv("OPENAI_BASE_URL")
	if url == "" {
		if key != "" {
			env = []string{"CODEX_API_KEY=" + key}
		}
		return nil, env
	}
	// Given openai_base_url instead, Codex would first try WebSockets for 7 seconds.
	provider := `name="OPENAI_BASE_URL",wire_api="responses",base_url=` + encode.Quoted(url)
	if key != "" {
		provider += `,env_key="OPENAI_API_KEY"`
	}
	return []string{"-c", `model_provider="rota"`, "-c", "model_providers.rota={" + provider + "}"}, nil
}
