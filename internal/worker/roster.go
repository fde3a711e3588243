package worker

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A vendor CLI holds a few hundred MiB, so only so many wait for their next turn, and not for ever.
const (
	mostWarm = 8
	warmFor  = 10 * time.Minute
)

// A roster is a team with its runners. A thread may narrow a member's approval mode, and one of this
// project may choose its model, but the command, the environment and the widest mode are always the team's.
type roster struct {
	settings *settings.Project
	models   *team.Models
	members  map[string]team.Member
	pool     *runners.Pool
	// rereads has the members whose CLI loads the project's settings each time it starts.
	rereads map[string]bool

	mu      sync.Mutex
	runners map[variant]runners.Runner
}

// A variant is what a thread can change about a member's runner.
type variant struct {
	name, model            string
	approval               approval.Mode
	maxTurns, maxToolCalls int
}

func newRoster(models *team.Models, members team.Team, opts Options) (*roster, error) {
	r := &roster{
		settings: models.Settings, models: models, members: map[string]team.Member{}, rereads: map[string]bool{},
		pool: runners.NewPool(mostWarm, warmFor), runners: map[variant]runners.Runner{},
	}
	problems := []error{r.checkLogins(members)}
	members = members.WithStandIns()
	members.Bound(opts.MaxTurns, opts.MaxToolCalls)
	projectNotes := sync.OnceValue(models.ProjectInstructions)
	for _, member := range members {
		if _, listed := r.members[member.Name]; listed || member.Runner == config.RunnerExternal || member.IsGuest() {
			continue
		}
		if member.Runner == config.RunnerNative {
			// The vendor CLIs read such files themselves.
			member.Instructions = markdown.Paragraphs(member.Instructions, projectNotes())
		} else if member.MaxToolCalls > 0 || (member.MaxTurns > 0 && member.Runner == config.RunnerScript) {
			r.settings.Warnf("%s uses %s, which rota cannot hold to a number of calls", member.Name, member.Runner)
		}
		r.members[member.Name] = r.withUserSettings(member)
		if _, err := r.runner(member.Agent); err != nil && member.StandIn != nil {
			r.settings.Warnf("%s cannot run, so %s will stand in: %v", member.Name, member.StandIn.Name, err)
		} else if err != nil {
			problems = append(problems, bus.ErrInvalid.With("agent %s: %v", member.Name, err))
		}
	}
	for _, member := range members {
		if err := r.checkStandIn(member); err != nil {
			problems = append(problems, bus.ErrInvalid.With("agent %s: %v", member.Name, err))
		}
	}
	return r, errors.Join(problems...)
}

// withUserSettings adds the allow rules that the user has given the member's CLI, and says what is left out of their settings.
func (r *roster) withUserSettings(member team.Member) team.Member {
	report := r.models.UserSettings(member.Agent)
	for _, notice := range report.LeftOut {
		r.settings.WarnOnce(notice)
	}
	r.rereads[member.Name] = report.Reread
	member.Allow = slices.Concat(member.Allow, report.Allow)
	return member
}

// checkStandIn builds a member's fallback with the approval mode that it would have in the member's place.
func (r *roster) checkStandIn(member team.Member) error {
	if member.StandIn == nil {
		return nil
	}
	standIn := r.members[member.StandIn.Name].Agent
	if _, err := r.runner(standIn); err != nil {
		return nil //nolint:nilerr // It cannot run in any mode, which is reported under its own name.
	}
	standIn.Approval = member.StandIn.Approval.AtMost(member.Approval).AtMost(standIn.Approval)
	if _, err := r.standInRunner(standIn); err != nil {
		return fmt.Errorf("its fallback %s: %w", standIn.Name, err)
	}
	return nil
}

// standInRunner refuses to pass read_only on to a script, since only its author can promise that.
func (r *roster) standInRunner(agent config.Agent) (runners.Runner, error) {
	own, _ := r.settings.Config.Configured(agent.Name)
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
		runner, err := r.models.NewRunner(agent, r.models.Checkout(), r.pool)
		if err != nil {
			return nil, err
		}
		r.runners[key] = runner
	}
	return r.runners[key], nil
}

// A toolAccess is which of rota's tools an agent gets.
type toolAccess int

const (
	// noGate is for a script without tools, which has nothing to ask either.
	noGate toolAccess = iota
	// permitsOnly and teamTools are for vendor CLIs, which bring their own tools for the workspace.
	permitsOnly
	teamTools
	allTools
)

func accessOf(agent config.Agent) toolAccess {
	isCLI := vendors.Named(agent.Runner).OwnTools
	switch {
	case isCLI && agent.Tools == config.ToolsNone:
		return permitsOnly
	case isCLI:
		return teamTools
	case agent.Tools == config.ToolsFence, agent.Runner == config.RunnerNative && agent.Tools != config.ToolsNone:
		return allTools
	}
	return noGate
}

func (r *roster) widestAccess() (widest toolAccess) {
	for _, member := range r.members {
		widest = max(widest, accessOf(member.Agent))
	}
	return widest
}

func (r *roster) warnOfUselessPatterns(known []string) {
	for _, member := range r.members {
		for _, pattern := range member.Allow {
			if tools.NamesNoTool(pattern, known) {
				r.settings.WarnOnce(fmt.Sprintf("the `allow` pattern %.80q allows nothing: start it with a tool's name, as in `run_shell go test *`", pattern))
			}
		}
	}
}

// Serves reports whether the team has this member, with this runner.
func (r *roster) Serves(a threads.Agent) bool { return r.members[a.Name].Runner == a.Runner }
