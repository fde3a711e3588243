package team

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/live/install"
	"github.com/rota-agents/rota/internal/vendors"
)

// ErrNoAgent means that nothing is configured, installed or given a key.
var ErrNoAgent = errors.New("found no agent to run. Do one of these:\n" +
	"install Claude Code:  npm install -g @anthropic-ai/claude-code\n" +
	"install Codex:        npm install -g @openai/codex\n" +
	"set ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's key\n" +
	"To see rota at work without any of them, run `rota demo`")

func (p *Planner) installedCLIs() (installed []string) {
	for _, cli := range vendors.CLIs() {
		if _, err := proc.Look(cli.Name, p.Settings.Root, os.Environ()); err == nil {
			installed = append(installed, cli.Name)
		}
	}
	return installed
}

// describes reports whether the top level of the settings says who the default agent is.
func (p *Planner) describes(agent config.Agent) bool {
	return agent.Runner != config.RunnerNative || cmp.Or(agent.Model, agent.Provider, agent.BaseURL, p.Settings.Config.DefaultProvider) != ""
}

// PickAgents chooses a runner for each name from what is installed: vendor CLIs first, then the
// providers whose keys are set. It returns them as -a takes them.
func (p *Planner) PickAgents(roles ...string) ([]string, error) {
	available := p.installedCLIs()
	for _, model := range p.Models.Catalog(nil).Available() {
		available = append(available, config.RunnerNative+":"+model)
	}
	if own, err := p.Settings.Config.Default(); err == nil && p.describes(own) {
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

// ConfiguredAgents lists the configured agents as -a takes them. It leaves out connected harnesses,
// or a run that did not ask for one would wait until somebody opens it.
func (p *Planner) ConfiguredAgents() (specs []string) {
	for _, agent := range p.Settings.Config.Agents {
		if agent.Runner != config.RunnerExternal || !install.IsConnected(p.Settings.Root, agent.Name) {
			specs = append(specs, agent.Name)
		}
	}
	return specs
}
