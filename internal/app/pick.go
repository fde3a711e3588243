package app

import (
	"cmp"
	"fmt"
	"os"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/proc"
)

// ErrNoAgent means that nothing is configured, installed or given a key.
var ErrNoAgent = Usagef("found no agent to run. Do one of these:\n" +
	"install Claude Code:  npm install -g @anthropic-ai/claude-code\n" +
	"install Codex:        npm install -g @openai/codex\n" +
	"set ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's key\n" +
	"To see rota at work without any of them, run `rota demo`.")

type vendorCLI struct{ name, npmPackage string }

// vendorCLIs are in the order in which they are picked.
var vendorCLIs = []vendorCLI{
	{config.RunnerClaude, "@anthropic-ai/claude-code"},
	{config.RunnerCodex, "@openai/codex"},
	{config.RunnerGemini, "@google/gemini-cli"},
	{config.RunnerGrok, "@xai-official/grok"},
	{config.RunnerOpenCode, "opencode-ai"},
	{config.RunnerKimi, "@moonshot-ai/kimi-code"},
	{config.RunnerQwen, "@qwen-code/qwen-code"},
}

func (a *App) installedCLIs() (installed []string) {
	for _, cli := range vendorCLIs {
		if _, err := proc.Look(cli.name, a.Root, os.Environ()); err == nil {
			installed = append(installed, cli.name)
		}
	}
	return installed
}

// describes reports whether the top level of the settings says who the default agent is.
func (a *App) describes(agent config.Agent) bool {
	return agent.Runner != config.RunnerNative || cmp.Or(agent.Model, agent.Provider, agent.BaseURL, a.Config.DefaultProvider) != ""
}

// PickAgents chooses a runner for each name from what is installed: vendor CLIs first, then the
// providers whose keys are set. It returns them as -a takes them.
func (a *App) PickAgents(roles ...string) ([]string, error) {
	available := a.installedCLIs()
	for _, model := range a.catalog(nil).Available() {
		available = append(available, config.RunnerNative+":"+model)
	}
	if own, err := a.Config.Default(); err == nil && a.describes(own) {
		available = []string{own.Runner}
	}
	if len(available) == 0 {
		return nil, ErrNoAgent
	}
	specs := make([]string, len(roles))
	for i, role := range roles {
		specs[i] = fmt.Sprintf("%s=%s", role, available[i%len(available)])
	}
	return specs, nil
}
