package team

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/live/install"
	"github.com/rota-agents/rota/internal/vendors"
)

// ErrNoAgent means that nothing is configured, installed or given a key.
var ErrNoAgent error = &bus.Error{
	Code: "no_agent",
	Message: "found no agent to run. Do one of these:\n" +
		"install Claude Code:  npm install -g @anthropic-ai/claude-code\n" +
		"install Codex:        npm install -g @openai/codex\n" +
		"set ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's key",
	Advice: &bus.Advice{Kind: nextstep.TryDemo},
}

// A NoLoginError is [ErrNoAgent] where CLIs are installed, but none of them is logged in.
type NoLoginError struct{ statuses []login.Status }

func (e *NoLoginError) Error() string {
	lines := []string{"found no agent to run. Mend one of these, or set ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's key:"}
	for _, status := range e.statuses {
		lines = append(lines, status.Advice())
	}
	return strings.Join(lines, "\n")
}

func (*NoLoginError) Unwrap() error { return ErrNoAgent }

// A survey is what has been learnt of the installed CLIs, in the order in which rota picks them.
type survey struct {
	usable []string
	// skipped are not logged in, or probably not.
	skipped []skippedCLI
}

type skippedCLI struct {
	name   string
	status login.Status
}

// surveyCLIs stops once it has the wanted number of usable ones.
func (p *Planner) surveyCLIs(wanted int) survey {
	var s survey
	for _, cli := range vendors.CLIs() {
		if len(s.usable) == wanted {
			break
		}
		if _, err := proc.Look(cli.Name, p.Settings.Root, os.Environ()); err != nil {
			continue
		}
		if status := p.LoginOf(cli.Name); status.State == login.Missing || status.State == login.Doubtful {
			s.skipped = append(s.skipped, skippedCLI{name: cli.Name, status: status})
		} else {
			s.usable = append(s.usable, cli.Name)
		}
	}
	return s
}

// LoginOf says whether a CLI is logged in, with the settings that it would have after -a.
func (p *Planner) LoginOf(cli string) login.Status {
	agent, err := p.Settings.Config.Agent(cli)
	if err != nil {
		return login.Status{}
	}
	return p.Models.Login(agent)
}

// candidates returns the usable CLIs and then the others, and says which CLIs it has skipped.
// If there are none of either, a CLI whose login is only in doubt gets its chance.
func (p *Planner) candidates(s survey, others []string) ([]string, error) {
	available := slices.Concat(s.usable, others)
	doubted := slices.IndexFunc(s.skipped, func(cli skippedCLI) bool { return cli.status.State == login.Doubtful })
	if len(available) == 0 && doubted >= 0 {
		available = []string{s.skipped[doubted].name}
	}
	var skipped []login.Status
	for _, cli := range s.skipped {
		if !slices.Contains(available, cli.name) {
			skipped = append(skipped, cli.status)
		}
	}
	switch {
	case len(available) == 0 && len(skipped) == 0:
		return nil, ErrNoAgent
	case len(available) == 0:
		return nil, &NoLoginError{statuses: skipped}
	}
	for _, status := range skipped {
		p.Settings.WarnOnce("not picked, because " + status.Advice())
	}
	return available, nil
}

// describes reports whether the top level of the settings says who the default agent is.
func (p *Planner) describes(agent config.Agent) bool {
	return agent.Runner != config.RunnerNative || cmp.Or(agent.Model, agent.Provider, agent.BaseURL, p.Settings.Config.DefaultProvider) != ""
}

// available lists runners for so many roles: the one that the settings describe, or else vendor CLIs
// that are logged in, and then the providers whose keys are set.
func (p *Planner) available(roles int) ([]string, error) {
	if own, err := p.Settings.Config.Default(); err == nil && p.describes(own) {
		return []string{own.Runner}, nil
	}
	var natives []string
	for _, model := range p.Models.Catalog(nil).Available() {
		natives = append(natives, config.RunnerNative+":"+model)
	}
	return p.candidates(p.surveyCLIs(roles), natives)
}

// PickAgents chooses a runner for each name from what is at hand. It returns them as -a takes them.
func (p *Planner) PickAgents(roles ...string) ([]string, error) {
	available, err := p.available(len(roles))
	if err != nil {
		return nil, err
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
