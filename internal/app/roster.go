package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/agentsmd"
	"github.com/rota-agents/rota/internal/approval"
	"github.com/rota-agents/rota/internal/checkpoint"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A roster staffs turns from a team. A thread may choose a member's model and narrow its approval
// mode, but the command, the environment and the widest mode are always the team's.
type roster struct {
	app  *App
	team map[string]Recruit
	// toolbox is set before the first turn.
	toolbox     *toolbox
	checkpoints *checkpoints
	verbose     io.Writer

	mu      sync.Mutex
	runners map[variant]runners.Runner
}

type variant struct {
	name, model string
	approval    approval.Mode
}

// newRoster builds every runner, so that all that is missing is known before any agent runs.
func (a *App) newRoster(team Team, opts CrewOptions) (*roster, error) {
	r := &roster{app: a, verbose: opts.Verbose, checkpoints: a.newCheckpoints(), team: map[string]Recruit{}, runners: map[variant]runners.Runner{}}
	team.Bound(opts)
	projectNotes := sync.OnceValue(a.agentsMD)
	var problems []error
	for _, recruit := range team {
		if recruit.Runner == config.RunnerExternal {
			continue
		}
		if recruit.Runner != config.RunnerNative && recruit.MaxTurns+recruit.MaxToolCalls > 0 {
			a.Warn("limits on model calls and tool calls do not apply to " + recruit.Name + ", which is not a native agent")
		}
		// The vendor CLIs read such files themselves.
		if recruit.Runner == config.RunnerNative {
			recruit.Instructions = paragraphs(recruit.Instructions, projectNotes())
		}
		r.team[recruit.Name] = recruit
		if _, err := r.runner(recruit.Agent); err != nil {
			problems = append(problems, Usagef("agent %s: %w", recruit.Name, err))
		}
	}
	return r, errors.Join(problems...)
}

func (r *roster) runner(agent config.Agent) (runners.Runner, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := variant{agent.Name, agent.Model, agent.Approval}
	if r.runners[key] == nil {
		runner, err := r.app.newRunner(agent)
		if err != nil {
			return nil, err
		}
		r.runners[key] = runner
	}
	return r.runners[key], nil
}

func (r *roster) hasNative() bool {
	for _, agent := range r.team {
		if agent.Runner == config.RunnerNative {
			return true
		}
	}
	return false
}

func (r *roster) Serves(m threads.Member) bool { return r.team[m.Name].Runner == m.Runner }

func (r *roster) Staff(ctx context.Context, a agents.Assignment) (agents.Agent, error) {
	member := a.Floor.Member
	if !r.Serves(member) {
		return agents.Agent{}, runners.Failf(runners.FailInvalid, "this worker does not run %s with %s", member.Name, member.Runner)
	}
	settings := r.team[member.Name]
	settings.Model, settings.Approval = cmp.Or(member.Model, settings.Model), member.Approval.AtMost(settings.Approval)
	runner, err := r.runner(settings.Agent)
	if err != nil {
		return agents.Agent{}, runners.Failf(runners.FailInvalid, "%v", err)
	}
	agent := agents.Agent{Runner: runner, ReadOnly: settings.Approval == approval.ReadOnly, Instructions: settings.Instructions}
	release := func() {}
	label := checkpoint.Label{Session: a.Session, Thread: a.Floor.Head.State.ID, Agent: member.Name, Nth: member.Taken}
	switch {
	case settings.Runner == config.RunnerNative:
		agent.Tools, release = r.toolbox.service.Open(ctx, tools.Scope{
			Floor: a.Floor, Session: a.Session, Approval: settings.Approval, Allow: settings.Allow,
			Env: append(r.app.withoutKeys(r.app.environment(settings.Env)), a.Env...),
			Checkpoint: func(ctx context.Context, what string, paths []string) (func(), error) {
				return r.checkpoints.begin(ctx, label, what, paths)
			},
		})
	// Nothing holds a script to its mode.
	case !agent.ReadOnly || settings.Runner == config.RunnerScript:
		release, err = r.checkpoints.begin(ctx, label, "a turn of "+settings.Runner, nil)
	}
	if err != nil {
		return agents.Agent{}, err
	}
	log, closeLog := r.app.openLog(a.Session, r.verbose)
	agent.Log, agent.Release = log, func() { release(); closeLog() }
	return agent, nil
}

func (a *App) agentsMD() string {
	cwd, _ := os.Getwd()
	text, warnings := agentsmd.Load(agentsmd.Options{UserDir: config.UserDir(), Root: a.Root, Cwd: cwd})
	for _, warning := range warnings {
		a.Warn(warning)
	}
	return text
}
