// Package doctor checks all that rota depends on, and says what to do about each problem.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/tools/mcpclient"
	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/worker"
)

// A Doctor examines one project.
type Doctor struct {
	Settings *settings.Project
	Planner  *team.Planner
}

// Health is the verdict of one finding.
type Health string

// Only Broken stops rota from doing what it is set up to do.
const (
	Fine   Health = "ok"
	Absent Health = "absent"
	Weak   Health = "warning"
	Broken Health = "broken"
	// Enforced and GuardRail say how far a protection can be relied on.
	Enforced  Health = "enforced"
	GuardRail Health = "guard rail"
)

// A Finding is one line of `rota doctor`.
type Finding struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	Health  Health `json:"health"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// Diagnose checks all that rota depends on. It calls no model and starts no hub, but does start
// MCP servers and ask the vendor CLIs for their versions and logins.
func (d *Doctor) Diagnose(ctx context.Context, flags team.AgentFlags, opts worker.Options) []Finding {
	findings := slices.Concat(
		d.settingFindings(), []Finding{d.hubFinding(ctx)}, d.keyFindings(), d.programFindings(ctx),
		d.agentFindings(flags), d.mcpFindings(ctx, opts), d.connectionFindings(), d.protections())
	for i := range findings {
		findings[i].Detail = d.Settings.Redact(findings[i].Detail)
	}
	return findings
}

func (d *Doctor) settingFindings() []Finding {
	const section = "Settings"
	findings := []Finding{{Section: section, Name: "project", Health: Fine, Detail: d.Settings.Root}}
	for _, warning := range d.Settings.Config.Warnings {
		findings = append(findings, Finding{Section: section, Name: "files", Health: Weak, Detail: warning})
	}
	for _, s := range d.Settings.Config.Settings() {
		findings = append(findings, Finding{
			Section: section,
			Name:    s.Key,
			Health:  Fine,
			Detail:  fmt.Sprintf("%s (%s)", cmp.Or(s.Value, "unset"), s.Source),
		})
	}
	return findings
}

func (d *Doctor) hubFinding(ctx context.Context) Finding {
	status, err := d.Settings.HubStatus(ctx)
	f := Finding{Section: "Bus", Name: "hub", Health: Fine, Detail: status.String()}
	if err != nil {
		f.Health = Broken
		f.Detail = advice.CommandLine(err)
		f.Fix = "check bus.url and ROTA_HOME"
	} else if status.External && !status.Running {
		f.Health = Broken
	}
	return f
}

func (d *Doctor) keyFindings() (findings []Finding) {
	for _, key := range d.Planner.Models.Catalog(nil).Keys() {
		f := Finding{Section: "Keys", Name: key.Provider, Health: Fine, Detail: "in the keyring"}
		switch {
		case key.Source == providers.FromEnvironment:
			f.Detail = key.Variable + " is set"
		case key.Source == providers.FromNowhere && key.Required:
			f.Health = Absent
			f.Detail = key.Variable + " is not set"
			f.Fix = key.Fix
		case key.Source == providers.FromNowhere:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

func (d *Doctor) agentFindings(flags team.AgentFlags) []Finding {
	const name = "rota PROMPT"
	first := Finding{Section: "Agents", Name: name, Health: Broken}
	if plan, err := d.Planner.PlanChat(flags, nil); err == nil {
		first = d.agentFinding(name, plan.Agent.Agent)
	} else {
		first.Detail = advice.CommandLine(err)
		_, isLoggedOut := errors.AsType[*team.NoLoginError](err)
		if errors.Is(err, team.ErrNoAgent) && !isLoggedOut {
			first.Health = Weak
		}
	}
	findings := []Finding{first}
	for _, agent := range d.Settings.Config.Agents {
		findings = append(findings, d.agentFinding(agent.Name, agent))
	}
	return findings
}

func (d *Doctor) agentFinding(name string, agent config.Agent) Finding {
	f := Finding{Section: "Agents", Name: name, Health: Fine, Detail: fmt.Sprintf("%s, %s", agent.Runner, agent.Approval)}
	if agent.Runner == config.RunnerExternal {
		return f
	}
	if _, err := d.Planner.Models.NewRunner(agent, d.Planner.Models.Checkout(), nil); err != nil {
		f.Health = Broken
		f.Detail = err.Error()
	} else if agent.Runner == config.RunnerNative {
		route, _ := d.Planner.Models.Route(agent, agent.Model)
		window := fmt.Sprintf("a window of %d tokens", cmp.Or(agent.ContextTokens, route.ContextTokens))
		if agent.ContextTokens == 0 && route.WindowIsAssumed() {
			window = fmt.Sprintf("the window that its server reports, or else %d tokens", route.ContextTokens)
		}
		f.Detail += fmt.Sprintf(", %s, %s", route.Name(), window)
		if !route.Priced {
			f.Detail += ", price unknown"
			f.Fix = "to see costs, give it prices under `models` in the settings"
		}
	} else if vendors.Named(agent.Runner).Install != "" {
		f.addLogin(d.Planner.Models.Login(agent), Broken)
	}
	return f
}

func (d *Doctor) mcpFindings(ctx context.Context, opts worker.Options) (findings []Finding) {
	const section = "MCP servers"
	servers, err := worker.MCPServers(d.Settings, opts)
	if err != nil {
		return []Finding{{Section: section, Name: "--mcp-config", Health: Broken, Detail: err.Error()}}
	}
	if len(servers) == 0 {
		return []Finding{{
			Section: section,
			Name:    "none",
			Health:  Absent,
			Detail:  "no server is set up",
			Fix:     "add one under `mcp_servers`, or in .mcp.json",
		}}
	}
	findings = make([]Finding, len(servers))
	var starting sync.WaitGroup
	for i, server := range servers {
		starting.Go(func() {
			f := &findings[i]
			root := d.Settings.Root
			warn := func(problem string) {
				*f = Finding{
					Section: section,
					Name:    server.Name,
					Health:  Weak,
					Detail:  problem,
					Fix:     "correct or remove its entry in " + server.Source,
				}
			}
			set := mcpclient.Connect(ctx, mcpclient.Options{
				Servers: []mcpclient.Server{server}, Dir: root, Env: d.Settings.KeylessEnvironment(root, nil), Warn: warn,
			})
			defer set.Close()
			if f.Health == "" {
				*f = Finding{
					Section: section,
					Name:    server.Name,
					Health:  Fine,
					Detail:  fmt.Sprintf("tools: %d (%s)", len(set.Tools()), server.Source),
				}
			}
		})
	}
	starting.Wait()
	return findings
}
