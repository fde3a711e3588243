package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/threads"
)

// TeamFlags is a team as the command line describes it.
type TeamFlags struct {
	// Agents are NAME, RUNNER[:MODEL] or NAME=RUNNER[:MODEL].
	Agents []string
	// Roles are NAME=TEXT, and Approvals are [NAME=]MODE.
	Roles, Approvals []string
	// Judge is one of Agents, or a further one.
	Judge string
	// OwnOnly refuses PROJECT/NAME, which is otherwise an agent of a linked project.
	OwnOnly bool
}

// A Recruit is an agent with its settings for one thread.
type Recruit struct {
	config.Agent
	// Instructions are added to the system prompt.
	Instructions          string
	approvalChosen, judge bool
	// unpriced becomes [threads.Agent.Unpriced].
	unpriced string
	// standIn is the agent that Fallback names.
	standIn *config.Agent
	// guest is set for an agent that a linked project serves.
	guest *guest
}

// label is the name that flags know it by.
func (r Recruit) label() string {
	if r.guest != nil {
		return r.guest.project.Name + "/" + r.Name
	}
	return r.Name
}

// A Team is agents in the order in which they speak.
type Team []Recruit

// Team resolves the flags against the settings.
func (a *App) Team(ctx context.Context, flags TeamFlags) (Team, error) {
	if len(flags.Agents) > threads.MaxMembers {
		return nil, Usagef("%d members are over the limit of %d for a thread", len(flags.Agents), threads.MaxMembers)
	}
	var team Team
	for _, spec := range flags.Agents {
		r, err := a.recruitBy(ctx, spec, flags.OwnOnly)
		if err != nil {
			return nil, err
		}
		if slices.Contains(team.Names(), r.label()) {
			return nil, Usagef("two agents are called %s: name them apart, as in -a one=%s -a two=%[2]s", r.label(), r.Runner)
		}
		team = append(team, r)
	}
	if flags.Judge != "" {
		if err := a.addJudge(ctx, &team, flags.Judge); err != nil {
			return nil, err
		}
	}
	for _, flag := range flags.Roles {
		name, role, found := strings.Cut(flag, "=")
		if !found {
			return nil, Usagef("--role %.40q names no agent: write --role NAME=TEXT", flag)
		}
		r, err := team.find("--role", name)
		if err != nil {
			return nil, err
		}
		r.Role = role
	}
	return team, team.setApprovals(flags.Approvals)
}

// addJudge makes it read-only, which only --approval NAME=MODE changes.
func (a *App) addJudge(ctx context.Context, team *Team, spec string) error {
	i := slices.IndexFunc(*team, func(r Recruit) bool { return strings.EqualFold(r.label(), a.Unqualified(spec)) })
	runner, _, _ := strings.Cut(strings.ToLower(spec), ":")
	if _, configured := a.Config.Configured(runner); !configured && slices.ContainsFunc(*team, func(r Recruit) bool { return r.Name == runner && r.Runner == runner }) {
		// With -a claude --judge claude, the first stays on the team.
		i, spec = -1, "judge="+spec
	}
	if i < 0 {
		r, err := a.recruitBy(ctx, spec, false)
		if err != nil {
			return err
		}
		i, *team = len(*team), append(*team, r)
	}
	judge := &(*team)[i]
	judge.judge, judge.Approval, judge.approvalChosen = true, approval.ReadOnly, true
	return nil
}

func (a *App) recruitBy(ctx context.Context, spec string, ownOnly bool) (Recruit, error) {
	if project, name, ok := splitGuest(a.Unqualified(spec)); ok && ownOnly {
		return Recruit{}, Usagef("%s is served in its own project: run the command in %s", spec, project)
	} else if ok {
		return a.invite(ctx, project, name)
	}
	agent, err := a.agent(spec)
	return a.recruit(agent), err
}

func (a *App) recruit(agent config.Agent) Recruit {
	r := Recruit{Agent: agent, unpriced: a.unpriced(agent)}
	if standIn, ok := a.Config.Configured(agent.Fallback); ok && agent.Runner != config.RunnerExternal {
		if r.standIn = &standIn; r.unpriced == "" && a.unpriced(standIn) != "" {
			r.unpriced = "for its fallback " + standIn.Name + ", " + a.unpriced(standIn)
		}
	}
	return r
}

// withStandIns returns the team followed by its fallbacks, each with its member's instructions.
func (t Team) withStandIns() Team {
	all := slices.Clone(t)
	for _, r := range t {
		if r.standIn != nil {
			all = append(all, Recruit{Agent: *r.standIn, Instructions: r.Instructions})
		}
	}
	return all
}

func (a *App) agent(spec string) (config.Agent, error) {
	if _, _, isGuest := splitGuest(a.Unqualified(spec)); isGuest {
		return config.Agent{}, Usagef("an agent of another project takes part only in threads: use rota run -a %s", spec)
	}
	return a.Config.Agent(a.Unqualified(spec))
}

// Unqualified takes this project's own name off an agent that is written project/name.
func (a *App) Unqualified(agent string) string { return strings.TrimPrefix(agent, a.Config.Name+"/") }

// Bound replaces the limits on one turn, of the agents and their fallbacks, with those that are not zero.
func (t Team) Bound(maxTurns, maxToolCalls int) {
	for i := range t {
		bound(&t[i].Agent, maxTurns, maxToolCalls)
		if t[i].standIn != nil {
			t[i].standIn = new(*t[i].standIn)
			bound(t[i].standIn, maxTurns, maxToolCalls)
		}
	}
}

func bound(agent *config.Agent, maxTurns, maxToolCalls int) {
	agent.MaxTurns = cmp.Or(maxTurns, agent.MaxTurns)
	agent.MaxToolCalls = cmp.Or(maxToolCalls, agent.MaxToolCalls)
}

// setApprovals lets a mode for one agent beat a mode for all, in whichever order they come.
func (t Team) setApprovals(flags []string) error {
	var forAll approval.Mode
	for _, flag := range flags {
		name, text, named := strings.Cut(flag, "=")
		if !named {
			text = flag
		}
		mode, err := approval.Parse(text)
		if err != nil {
			return Usagef("--approval: %w", err)
		}
		if !named {
			forAll = mode
			continue
		}
		r, err := t.find("--approval", name)
		if err != nil {
			return err
		}
		r.Approval, r.approvalChosen = mode, true
	}
	for i, r := range t {
		if forAll != "" && !r.approvalChosen {
			t[i].Approval, t[i].approvalChosen = forAll, true
		}
	}
	return nil
}

func (t Team) find(flag, name string) (*Recruit, error) {
	if i := slices.IndexFunc(t, func(r Recruit) bool { return strings.EqualFold(r.label(), strings.TrimSpace(name)) }); i >= 0 {
		return &t[i], nil
	}
	return nil, Usagef("%s: %.40q is not one of the agents; %s", flag, name, names.Hint(name, t.Names()))
}

// Names lists the agents' names.
func (t Team) Names() []string {
	all := make([]string, len(t))
	for i, r := range t {
		all[i] = r.label()
	}
	return all
}

// Members is the team as a thread stores it.
func (t Team) Members() []threads.Agent {
	members := make([]threads.Agent, len(t))
	for i, r := range t {
		if r.guest != nil {
			members[i] = r.guest.offer.Agent
			members[i].Judge, members[i].Role, members[i].Approval = r.judge, r.Role, r.Approval.AtMost(r.guest.offer.Approval)
			continue
		}
		members[i] = threads.Agent{
			Speaker: threads.Speaker{Name: r.Name}, Runner: r.Runner, Model: r.Model, Role: r.Role,
			Approval: r.Approval, ApprovalChosen: r.approvalChosen, Timeout: r.Timeout, MaxSteps: r.MaxTurns, MaxToolCalls: r.MaxToolCalls,
			Judge: r.judge, Unpriced: r.unpriced,
		}
		if spare := r.standIn; spare != nil {
			members[i].Fallback = &threads.Agent{
				Speaker: threads.Speaker{Name: spare.Name}, Runner: spare.Runner, Model: spare.Model, Approval: spare.Approval,
				MaxSteps: spare.MaxTurns, MaxToolCalls: spare.MaxToolCalls,
			}
		}
	}
	return members
}

// TeamOf returns this project's members of a stored thread, with today's commands and environment.
func (a *App) TeamOf(s *threads.State) (Team, error) {
	var team Team
	for _, m := range s.Members {
		if m.Project != a.Threads.Project().ID {
			continue
		}
		agent, err := a.Config.Resolve(m.Name, m.Runner, m.Model)
		if err != nil {
			return nil, err
		}
		bound(&agent, m.MaxSteps, m.MaxToolCalls)
		if m.ApprovalChosen && s.Projects[0].ID == m.Project {
			agent.Approval = m.Approval
		}
		r := a.recruit(agent)
		if r.standIn != nil && m.Fallback != nil {
			bound(r.standIn, m.Fallback.MaxSteps, m.Fallback.MaxToolCalls)
		}
		team = append(team, r)
	}
	return team, nil
}

// ConfiguredAgents lists the configured agents as -a takes them. It leaves out connected harnesses,
// or a run that did not ask for one would wait until somebody opens it.
func (a *App) ConfiguredAgents() (specs []string) {
	for _, agent := range a.Config.Agents {
		if agent.Runner != config.RunnerExternal || !a.isConnected(agent.Name) {
			specs = append(specs, agent.Name)
		}
	}
	return specs
}
