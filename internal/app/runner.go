package app

import (
	"cmp"
	"fmt"
	"os"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/internal/providers/prices"
	"github.com/rota-agents/rota/internal/vendors/texttools"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/acp"
	"github.com/rota-agents/rota/runners/claude"
	"github.com/rota-agents/rota/runners/codex"
	"github.com/rota-agents/rota/runners/grok"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/script"
)

// newRunner reports a missing program or key at once, without starting anything.
func (a *App) newRunner(agent config.Agent, pool *runners.Pool) (runners.Runner, error) {
	runner, err := a.bareRunner(agent, pool)
	if err == nil && agent.Tools == config.ToolsFence {
		runner = texttools.Wrap(runner, agent.MaxTurns)
	}
	return runner, err
}

func (a *App) bareRunner(agent config.Agent, pool *runners.Pool) (runners.Runner, error) {
	env := a.environment(agent.Env)
	// A CLI hands its environment to the model's shell. Its `rota mcp` gets the credentials by itself.
	cli := runners.CLIOptions{
		Command: agent.Command, Dir: a.Root, Env: withoutBusCredentials(env), Model: agent.Model, Effort: agent.Effort,
		Approval: agent.Approval, IdleTimeout: agent.IdleTimeout, MaxTurns: agent.MaxTurns, Pool: pool,
	}
	switch agent.Runner {
	case config.RunnerClaude:
		return claude.New(cli)
	case config.RunnerCodex:
		return codex.New(cli)
	case config.RunnerGrok:
		return grok.New(cli)
	case config.RunnerGemini, config.RunnerKimi, config.RunnerOpenCode, config.RunnerQwen, config.RunnerACP:
		return acp.New(agent.Runner, cli)
	case config.RunnerScript:
		return script.New(script.Options{Command: agent.Command, Dir: a.Root, Env: env, Model: agent.Model, IdleTimeout: agent.IdleTimeout})
	case config.RunnerNative:
		return a.newNative(agent)
	default:
		return nil, fmt.Errorf("rota starts nothing for the %s runner", agent.Runner)
	}
}

func (a *App) newNative(agent config.Agent) (runners.Runner, error) {
	route, err := a.route(agent, agent.Model)
	if err != nil {
		return nil, err
	}
	options := native.Options{
		Driver: route.Driver(), Model: route.Model, Effort: agent.Effort, IdleTimeout: agent.IdleTimeout,
		MaxSteps: agent.MaxTurns, MaxToolCalls: agent.MaxToolCalls,
		ContextTokens: cmp.Or(agent.ContextTokens, route.ContextTokens), TokenRatio: agent.TokenRatio,
		Compress: native.Strategy(agent.Compress), SummaryWindow: agent.SummaryWindow,
	}
	if agent.SummarizerModel == "" {
		return native.New(options), nil
	}
	// The summariser is at the agent's own server, unless both are makers' models at their makers'.
	agent.Provider = route.Provider
	if other := providers.Infer(agent.SummarizerModel); other != "" && other != route.Provider && agent.BaseURL == "" && isMaker(route.Provider) {
		agent.Provider, agent.APIKeyEnv = "", ""
	}
	summarizer, err := a.route(agent, agent.SummarizerModel)
	if err != nil {
		return nil, fmt.Errorf("its summarizer: %w", err)
	}
	options.Summarizer, options.SummarizerModel = summarizer.Driver(), summarizer.Model
	options.SummarizerContextTokens = min(summarizer.ContextTokens, options.ContextTokens)
	return native.New(options), nil
}

func (a *App) route(agent config.Agent, model string) (providers.Route, error) {
	route, err := a.catalog(agent.Env).Resolve(choiceOf(agent, model))
	if err == nil {
		a.secrets.add(route.Key())
	}
	return route, err
}

// catalog is the providers as the settings extend them, with an agent's own variables first.
func (a *App) catalog(own map[string]string) *providers.Catalog {
	catalog := &providers.Catalog{
		Getenv:  func(name string) string { return cmp.Or(own[name], os.Getenv(name)) },
		Default: a.Config.DefaultProvider, Providers: map[string]providers.Settings{}, Models: map[string]prices.Model{},
	}
	for name, p := range a.Config.Providers {
		catalog.Providers[name] = providers.Settings{Model: p.Model, BaseURL: p.BaseURL, KeyVariable: p.APIKeyEnv, RequestsPerMinute: p.RequestsPerMinute}
	}
	for name, m := range a.Config.Models {
		catalog.Models[name] = prices.Model{Input: m.Input, Output: m.Output, Cached: m.Cached, CacheWrite: m.CacheWrite, ContextWindow: m.ContextWindow}
	}
	return catalog
}
