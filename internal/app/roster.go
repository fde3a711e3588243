package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/mcpclient"
	"github.com/rota-agents/rota/internal/workspace/agentsmd"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A vendor CLI holds a few hundred MiB, so only so many wait for their next turn, and not for ever.
const (
	mostWarm = 8
	warmFor  = 10 * time.Minute
)

// A roster staffs turns from a team. A thread may narrow a member's approval mode, and one of this
// project may choose its model, but the command, the environment and the widest mode are always the team's.
type roster struct {
	app     *App
	team    map[string]Recruit
	pool    *runners.Pool
	verbose io.Writer
	// home is the project's own folder. Its bench, the service and the servers are set before the
	// first turn, if any agent has tools.
	home    *site
	service *tools.Service
	servers []mcpclient.Server

	// unobservable has the ids of the threads without goals whose files cannot be snapshotted.
	unobservable sync.Map

	mu      sync.Mutex
	runners map[variant]runners.Runner
}

type variant struct {
	name, model            string
	approval               approval.Mode
	maxTurns, maxToolCalls int
}

// newRoster builds every runner, so that all that is missing is known before any agent runs.
func (a *App) newRoster(team Team, opts CrewOptions) (*roster, error) {
	r := &roster{
		app: a, team: map[string]Recruit{}, home: &site{App: a, checkpoints: a.newCheckpoints()}, pool: runners.NewPool(mostWarm, warmFor),
		verbose: opts.Verbose, runners: map[variant]runners.Runner{},
	}
	team = team.withStandIns()
	team.Bound(opts.MaxTurns, opts.MaxToolCalls)
	projectNotes := sync.OnceValue(a.agentsMD)
	var problems []error
	for _, recruit := range team {
		if _, listed := r.team[recruit.Name]; listed || recruit.Runner == config.RunnerExternal || recruit.guest != nil {
			continue
		}
		if recruit.Runner == config.RunnerNative {
			// The vendor CLIs read such files themselves.
			recruit.Instructions = paragraphs(recruit.Instructions, projectNotes())
		} else if recruit.MaxToolCalls > 0 || recruit.MaxTurns > 0 && recruit.Runner == config.RunnerScript {
			a.Warn(fmt.Sprintf("%s uses %s, which rota cannot hold to a number of calls", recruit.Name, recruit.Runner))
		}
		r.team[recruit.Name] = recruit
		if _, err := r.runner(recruit.Agent); err != nil && recruit.standIn != nil {
			a.Warn(fmt.Sprintf("%s cannot run, so %s will stand in: %v", recruit.Name, recruit.standIn.Name, err))
		} else if err != nil {
			problems = append(problems, Usagef("agent %s: %w", recruit.Name, err))
		}
	}
	for _, member := range team {
		if err := r.checkStandIn(member); err != nil {
			problems = append(problems, Usagef("agent %s: %w", member.Name, err))
		}
	}
	return r, errors.Join(problems...)
}

// checkStandIn builds a member's fallback with the approval mode that it would have in the member's place.
func (r *roster) checkStandIn(member Recruit) error {
	if member.standIn == nil {
		return nil
	}
	settings := r.team[member.standIn.Name].Agent
	if _, err := r.runner(settings); err != nil {
		return nil //nolint:nilerr // It cannot run in any mode, which is reported under its own name.
	}
	settings.Approval = member.standIn.Approval.AtMost(member.Approval).AtMost(settings.Approval)
	if _, err := r.standInRunner(settings); err != nil {
		return fmt.Errorf("its fallback %s: %w", settings.Name, err)
	}
	return nil
}

// standInRunner refuses to pass read_only on to a script, since only its author can promise that.
func (r *roster) standInRunner(agent config.Agent) (runners.Runner, error) {
	own, _ := r.app.Config.Configured(agent.Name)
	if agent.Runner == config.RunnerScript && agent.Approval == approval.ReadOnly && own.Approval != approval.ReadOnly {
		return nil, fmt.Errorf("a script cannot stand in for a read_only agent, because nothing keeps it from writing: "+
			"choose another fallback, or set agents.%s.approval to read_only if it never writes", agent.Name)
	}
	return r.runner(agent)
}

func (r *roster) runner(agent config.Agent) (runners.Runner, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := variant{name: agent.Name, model: agent.Model, approval: agent.Approval, maxTurns: agent.MaxTurns, maxToolCalls: agent.MaxToolCalls}
	if r.runners[key] == nil {
		runner, err := r.app.newRunner(agent, r.pool)
		if err != nil {
			return nil, err
		}
		r.runners[key] = runner
	}
	return r.runners[key], nil
}

// A reach is which of rota's tools an agent gets.
type reach int

const (
	// noService is for a script without tools, which has nothing to ask either.
	noService reach = iota
	// permitsOnly and teamTools are for vendor CLIs, which bring their own tools for the workspace.
	permitsOnly
	teamTools
	allTools
)

func reachOf(agent config.Agent) reach {
	isCLI := agent.Runner != config.RunnerNative && agent.Runner != config.RunnerScript
	switch {
	case isCLI && agent.Tools == config.ToolsNone:
		return permitsOnly
	case isCLI:
		return teamTools
	case agent.Tools == config.ToolsFence, agent.Runner == config.RunnerNative && agent.Tools != config.ToolsNone:
		return allTools
	}
	return noService
}

func (r *roster) widestReach() (widest reach) {
	for _, recruit := range r.team {
		widest = max(widest, reachOf(recruit.Agent))
	}
	return widest
}

func (r *roster) warnOfUselessPatterns() {
	known := tools.Names(r.home.bench.Tools)
	for _, recruit := range r.team {
		for _, pattern := range recruit.Allow {
			if tools.NamesNoTool(pattern, known) {
				r.app.warnOnce(fmt.Sprintf("the `allow` pattern %.80q allows nothing: start it with a tool's name, as in `run_shell go test *`", pattern))
			}
		}
	}
}

func (r *roster) Serves(a threads.Agent) bool { return r.team[a.Name].Runner == a.Runner }

func (a *App) agentsMD() string {
	cwd, _ := os.Getwd()
	text, warnings := agentsmd.Load(agentsmd.Options{UserDir: config.UserDir(), Root: a.Root, Cwd: cwd})
	for _, warning := range warnings {
		a.Warn(warning)
	}
	return text
}
