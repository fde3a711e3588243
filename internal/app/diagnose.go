package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/internal/tools/mcpclient"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// Diagnose checks all that rota depends on. It calls no model and starts no hub, but does start
// MCP servers and ask the vendor CLIs for their versions.
func (a *App) Diagnose(ctx context.Context, flags AgentFlags, opts CrewOptions) []Finding {
	findings := slices.Concat(
		a.settingFindings(), []Finding{a.hubFinding(ctx)}, a.keyFindings(), a.programFindings(ctx),
		a.agentFindings(ctx, flags), a.mcpFindings(ctx, opts), a.connectionFindings(), a.protections())
	for i := range findings {
		findings[i].Detail = a.Redact(findings[i].Detail)
	}
	return findings
}

func (a *App) settingFindings() []Finding {
	const section = "Settings"
	findings := []Finding{{section, "project", Fine, a.Root, ""}}
	for _, warning := range a.Config.Warnings {
		findings = append(findings, Finding{section, "files", Weak, warning, ""})
	}
	for _, s := range a.Config.Settings() {
		findings = append(findings, Finding{section, s.Key, Fine, fmt.Sprintf("%s (%s)", cmp.Or(s.Value, "unset"), s.Source), ""})
	}
	return findings
}

// A HubStatus says whether commands would find a coordinator.
type HubStatus struct {
	Running  bool      `json:"running"`
	External bool      `json:"external"`
	Home     string    `json:"home"`
	PID      int       `json:"pid,omitempty"`
	URL      string    `json:"url,omitempty"`
	Shared   string    `json:"shared,omitempty"`
	Started  time.Time `json:"started,omitzero"`
}

func (s HubStatus) String() string {
	switch {
	case s.External && s.Running:
		return "A coordinator answers on the external bus."
	case s.External:
		return "No coordinator answers on the external bus: start one with `rota hub run`."
	case s.Shared != "":
		return fmt.Sprintf("The hub is running: pid %d, shared at %s, since %s, in %s.", s.PID, s.Shared, s.Started.Local().Format(time.DateTime), s.Home)
	case s.Running:
		return fmt.Sprintf("The hub is running: pid %d, at %s, since %s, in %s.", s.PID, s.URL, s.Started.Local().Format(time.DateTime), s.Home)
	}
	return "The hub is not running. The next command that needs it will start it."
}

// HubStatus starts nothing.
func (a *App) HubStatus(ctx context.Context) (HubStatus, error) {
	status := HubStatus{Home: string(a.Home), External: a.Config.Bus.URL != ""}
	if !status.External {
		address, err := a.Home.Find()
		if address != nil {
			status.Running, status.PID, status.URL, status.Started = true, address.PID, address.URL, address.Started
			status.Shared = address.Shared
		}
		return status, err
	}
	conn, err := a.Dial(ctx)
	if err != nil {
		return status, err
	}
	defer conn.Close()
	status.Running = threads.Coordinated(ctx, conn)
	return status, nil
}

func (a *App) hubFinding(ctx context.Context) Finding {
	status, err := a.HubStatus(ctx)
	f := Finding{"Bus", "hub", Fine, status.String(), ""}
	if err != nil {
		f.Health, f.Detail, f.Fix = Broken, advice.CommandLine(err), "check bus.url and ROTA_HOME"
	} else if status.External && !status.Running {
		f.Health = Broken
	}
	return f
}

func (a *App) keyFindings() (findings []Finding) {
	for _, key := range a.catalog(nil).Keys() {
		f := Finding{"Keys", key.Provider, Fine, "in the keyring", ""}
		switch {
		case key.Source == providers.FromEnvironment:
			f.Detail = key.Variable + " is set"
		case key.Source == providers.FromNowhere && key.Required:
			f.Health, f.Detail, f.Fix = Absent, key.Variable+" is not set", key.Fix
		case key.Source == providers.FromNowhere:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

func (a *App) programFindings(ctx context.Context) []Finding {
	const section = "Programs"
	findings := []Finding{{section, "git", Absent, "not on PATH", "install git, which undo and the git tools need"}}
	for _, cli := range vendorCLIs {
		findings = append(findings, Finding{section, cli.name, Absent, "not on PATH", "npm install -g " + cli.npmPackage})
	}
	var asking sync.WaitGroup
	for i := range findings {
		f := &findings[i]
		path, err := proc.Look(f.Name, a.Root, os.Environ())
		if err != nil {
			continue
		}
		asking.Go(func() {
			if version, err := a.versionOf(ctx, path); err == nil {
				f.Health, f.Detail, f.Fix = Fine, path+", "+version, ""
			} else {
				f.Health, f.Detail = Weak, fmt.Sprintf("%s --version failed: %v", path, err)
			}
		})
	}
	asking.Wait()
	return findings
}

func (a *App) versionOf(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	out := clip.NewBuffer(200)
	err := proc.Run(ctx, proc.Command{Argv: []string{path, "--version"}, Dir: a.Root, Env: os.Environ(), Stdout: out})
	first, _, _ := strings.Cut(out.String(), "\n")
	return first, err
}

func (a *App) agentFindings(ctx context.Context, flags AgentFlags) []Finding {
	const name = "rota PROMPT"
	first := Finding{"Agents", name, Broken, "", ""}
	if plan, err := a.PlanChat(ctx, flags, nil); err == nil {
		first = a.agentFinding(name, plan.Agent.Agent)
	} else if first.Detail = err.Error(); errors.Is(err, ErrNoAgent) {
		first.Health = Weak
	}
	findings := []Finding{first}
	for _, agent := range a.Config.Agents {
		findings = append(findings, a.agentFinding(agent.Name, agent))
	}
	return findings
}

func (a *App) agentFinding(name string, agent config.Agent) Finding {
	f := Finding{"Agents", name, Fine, fmt.Sprintf("%s, %s", agent.Runner, agent.Approval), ""}
	if agent.Runner == config.RunnerExternal {
		return f
	}
	if _, err := a.newRunner(agent, nil); err != nil {
		f.Health, f.Detail = Broken, err.Error()
	} else if agent.Runner == config.RunnerNative {
		route, _ := a.route(agent, agent.Model)
		f.Detail += fmt.Sprintf(", %s, a window of %d tokens", route.Name(), cmp.Or(agent.ContextTokens, route.ContextTokens))
		if !route.Priced {
			f.Detail, f.Fix = f.Detail+", price unknown", "to see costs, give it prices under `models` in the settings"
		}
	}
	return f
}

func (a *App) mcpFindings(ctx context.Context, opts CrewOptions) (findings []Finding) {
	const section = "MCP servers"
	servers, err := a.mcpServers(opts)
	if err != nil {
		return []Finding{{section, "--mcp-config", Broken, err.Error(), ""}}
	}
	if len(servers) == 0 {
		return []Finding{{section, "none", Absent, "no server is set up", "add one under `mcp_servers`, or in .mcp.json"}}
	}
	findings = make([]Finding, len(servers))
	var starting sync.WaitGroup
	for i, server := range servers {
		starting.Go(func() {
			f := &findings[i]
			set := a.connectMCP(ctx, nil, []mcpclient.Server{server}, nil, func(problem string) {
				*f = Finding{section, server.Name, Weak, problem, "correct or remove its entry in " + server.Source}
			})
			defer set.Close()
			if f.Health == "" {
				*f = Finding{section, server.Name, Fine, fmt.Sprintf("tools: %d (%s)", len(set.Tools()), server.Source), ""}
			}
		})
	}
	starting.Wait()
	return findings
}
