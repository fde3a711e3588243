package team

import (
	"cmp"
	"fmt"
	"os"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/internal/providers/prices"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/internal/vendors/texttools"
	"github.com/rota-agents/rota/internal/workspace/agentsmd"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// Models reaches the models and programs that the settings describe.
type Models struct {
	Settings *settings.Project
}

// A Workspace is a folder that agents work in, and the sandbox for their commands there.
type Workspace struct {
	Dir     string
	Sandbox *sandbox.Policy
}

// Checkout is the project's own folder.
func (m *Models) Checkout() Workspace {
	return Workspace{Dir: m.Settings.Root, Sandbox: m.Settings.Sandbox()}
}

// UserSettings says what becomes of the user's own settings for an agent's CLI. It is empty if the agent cannot run.
func (m *Models) UserSettings(agent config.Agent) usersettings.Report {
	if !vendors.Named(agent.Runner).OwnTools {
		return usersettings.Report{}
	}
	runner, err := m.bareRunner(agent, m.Checkout(), nil)
	if reporter, ok := runner.(usersettings.Reporter); ok && err == nil {
		return reporter.UserSettings()
	}
	return usersettings.Report{}
}

// Login says whether an agent's CLI is logged in. It is unknown for any other agent, and for one that cannot run.
func (m *Models) Login(agent config.Agent) login.Status {
	if !vendors.Named(agent.Runner).OwnTools {
		return login.Status{}
	}
	runner, err := m.bareRunner(agent, m.Checkout(), nil)
	if checker, ok := runner.(login.Checker); ok && err == nil {
		return checker.CheckLogin()
	}
	return login.Status{}
}

// NewRunner builds an agent's runner for a folder. It reports a missing program or key at once, without starting anything.
func (m *Models) NewRunner(agent config.Agent, in Workspace, pool *runners.Pool) (runners.Runner, error) {
	runner, err := m.bareRunner(agent, in, pool)
	if err != nil {
		return nil, err
	}
	if agent.Tools == config.ToolsFence {
		runner = texttools.Wrap(runner, agent.MaxTurns)
	}
	return runner, nil
}

func (m *Models) bareRunner(agent config.Agent, in Workspace, pool *runners.Pool) (runners.Runner, error) {
	if agent.Runner == config.RunnerNative {
		return m.newNative(agent)
	}
	vendor := vendors.Named(agent.Runner)
	if vendor.New == nil {
		return nil, fmt.Errorf("rota starts nothing for the %s runner", agent.Runner)
	}
	env := m.Settings.Environment(in.Dir, agent.Env)
	if agent.Approval == approval.ReadOnly {
		in.Sandbox = in.Sandbox.ReadOnly()
	}
	if vendor.OwnTools || (agent.Approval == approval.ReadOnly && in.Sandbox.Confines()) {
		// These reach the bus only through their worker.
		env = settings.WithoutBusCredentials(env)
	}
	return vendor.New(runners.CLIOptions{
		Command: agent.Command, Dir: in.Dir, SettingsDir: m.Settings.Root, Env: env, Model: agent.Model, Effort: agent.Effort,
		Approval: agent.Approval, IdleTimeout: agent.IdleTimeout, MaxTurns: agent.MaxTurns, Pool: pool,
		Trusted: m.Settings.Config.Trusted, Sandbox: in.Sandbox, PrivateDir: m.Settings.PrivateDir(), AgentEnv: agent.Env,
		OnVersion: func(version string) { m.noteVersion(vendor, version) },
	})
}

func (m *Models) noteVersion(vendor vendors.Vendor, version string) {
	if untested := vendor.Untested(version); untested != "" {
		m.Settings.WarnFirstTime(untested + ": " + vendor.UntestedFix())
	}
}

func (m *Models) newNative(agent config.Agent) (runners.Runner, error) {
	route, err := m.Route(agent, agent.Model)
	if err != nil {
		return nil, err
	}
	options := native.Options{
		Driver: route.Driver(), Model: route.Model, Effort: agent.Effort, IdleTimeout: agent.IdleTimeout,
		MaxSteps: agent.MaxTurns, MaxToolCalls: agent.MaxToolCalls, MaxOutputTokens: agent.MaxOutputTokens,
		ContextTokens: cmp.Or(agent.ContextTokens, route.ContextTokens), TokenRatio: agent.TokenRatio,
		Compress: native.Strategy(agent.Compress), SummaryWindow: agent.SummaryWindow,
		ContextAssumed: agent.ContextTokens == 0 && route.WindowIsAssumed(),
	}
	if agent.SummarizerModel == "" {
		return native.New(options), nil
	}
	// The summariser uses the agent's provider. If that serves only its own models, and no base URL is set, the
	// summariser's model name chooses the provider.
	keepProvider(&agent, route)
	if other := providers.Infer(agent.SummarizerModel); other != "" && other != route.Provider && agent.BaseURL == "" && isMaker(route.Provider) {
		agent.Provider = ""
		agent.APIKeyEnv = ""
	}
	summarizer, err := m.Route(agent, agent.SummarizerModel)
	if err != nil {
		return nil, fmt.Errorf("its summarizer: %w", err)
	}
	options.Summarizer = summarizer.Driver()
	options.SummarizerModel = summarizer.Model
	switch {
	case summarizer.WindowIsAssumed(): // The agent's window holds, unless the server reports a smaller one.
	case options.ContextAssumed:
		options.SummarizerContextTokens = summarizer.ContextTokens
	default:
		options.SummarizerContextTokens = min(summarizer.ContextTokens, options.ContextTokens)
	}
	return native.New(options), nil
}

// Route finds the address and the key of a model, and makes that key a secret.
func (m *Models) Route(agent config.Agent, model string) (providers.Route, error) {
	route, err := m.Catalog(agent.Env).Resolve(choiceOf(agent, model))
	if err == nil {
		m.Settings.AddSecrets(route.Key())
	}
	return route, err
}

// Catalog is the providers as the settings extend them, with an agent's own variables first.
func (m *Models) Catalog(own map[string]string) *providers.Catalog {
	catalog := &providers.Catalog{
		Getenv:  func(name string) string { return cmp.Or(own[name], os.Getenv(name)) },
		Default: m.Settings.Config.DefaultProvider, Providers: map[string]providers.Settings{}, Models: map[string]prices.Model{},
	}
	for name, p := range m.Settings.Config.Providers {
		catalog.Providers[name] = providers.Settings{
			Model: p.Model, BaseURL: p.BaseURL, KeyVariable: p.APIKeyEnv, Headers: p.Headers, RequestsPerMinute: p.RequestsPerMinute,
		}
	}
	for name, price := range m.Settings.Config.Models {
		catalog.Models[name] = prices.Model{
			Input: price.Input, Output: price.Output, Cached: price.Cached, CacheWrite: price.CacheWrite, ContextWindow: price.ContextWindow,
		}
	}
	return catalog
}

// ProjectInstructions returns the text of the AGENTS.md files that a native agent is given.
func (m *Models) ProjectInstructions() string {
	cwd, _ := os.Getwd()
	text, warnings := agentsmd.Load(agentsmd.Options{UserDir: config.UserDir(), Root: m.Settings.Root, Cwd: cwd})
	for _, warning := range warnings {
		m.Settings.Warn(warning)
	}
	return text
}
