package team

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/threads"
)

// A Planner works out teams and threads from flags and settings. It stores nothing.
type Planner struct {
	Settings *settings.Project
	Models   *Models
	// Links connects to the bus. It is called only if a flag names another project.
	Links func(context.Context) (*linking.Service, error)
}

// MemberFlags is a team as the command line describes it.
type MemberFlags struct {
	// Agents are NAME, RUNNER[:MODEL] or NAME=RUNNER[:MODEL].
	Agents []string
	// Roles are NAME=TEXT, and Approvals are [NAME=]MODE.
	Roles, Approvals []string
	// Judge is one of Agents, or a further one.
	Judge string
	// OwnOnly refuses PROJECT/NAME, which is otherwise an agent of a linked project.
	OwnOnly bool
}

// Team resolves the flags against the settings.
func (p *Planner) Team(ctx context.Context, flags MemberFlags) (Team, error) {
	if len(flags.Agents) > threads.MaxMembers {
		return nil, bus.ErrInvalid.With("%d members are over the limit of %d for a thread", len(flags.Agents), threads.MaxMembers)
	}
	var team Team
	for _, spec := range flags.Agents {
		m, err := p.memberBy(ctx, spec, flags.OwnOnly)
		if err != nil {
			return nil, err
		}
		if slices.Contains(team.Names(), m.label()) {
			return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.NameMembersApart, Name: m.Runner}, "two agents are called %s", m.label())
		}
		team = append(team, m)
	}
	if flags.Judge != "" {
		if err := p.addJudge(ctx, &team, flags.Judge); err != nil {
			return nil, err
		}
	}
	for _, flag := range flags.Roles {
		name, role, found := strings.Cut(flag, "=")
		if !found {
			return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.NameRolesAgent, Detail: fmt.Sprintf("%.40q", flag)}, "the role %.40q names no agent", flag)
		}
		m, err := team.find("role", name)
		if err != nil {
			return nil, err
		}
		m.Role = role
	}
	return team, team.setApprovals(flags.Approvals)
}

// addJudge makes it read-only, which only --approval NAME=MODE changes.
func (p *Planner) addJudge(ctx context.Context, team *Team, spec string) error {
	i := slices.IndexFunc(*team, func(m Member) bool { return strings.EqualFold(m.label(), p.Settings.Unqualified(spec)) })
	runner, _, _ := strings.Cut(strings.ToLower(spec), ":")
	if _, configured := p.Settings.Config.Configured(runner); !configured && slices.ContainsFunc(*team, func(m Member) bool { return m.Name == runner && m.Runner == runner }) {
		// With -a claude --judge claude, the first stays on the team.
		i = -1
		spec = "judge=" + spec
	}
	if i < 0 {
		m, err := p.memberBy(ctx, spec, false)
		if err != nil {
			return err
		}
		i = len(*team)
		*team = append(*team, m)
	}
	judge := &(*team)[i]
	judge.judge = true
	judge.Approval = approval.ReadOnly
	judge.ApprovalChosen = true
	return nil
}

func (p *Planner) memberBy(ctx context.Context, spec string, ownOnly bool) (Member, error) {
	if project, name, ok := SplitGuest(p.Settings.Unqualified(spec)); ok && ownOnly {
		return Member{}, bus.ErrInvalid.With("%s is served in its own project: run the command in %s", spec, project)
	} else if ok {
		return p.invite(ctx, project, name)
	}
	agent, err := p.Agent(spec)
	return p.member(agent), err
}

func (p *Planner) member(agent config.Agent) Member {
	m := Member{Agent: agent, unpriced: p.Models.unpriced(agent)}
	if standIn, ok := p.Settings.Config.Configured(agent.Fallback); ok && agent.Runner != config.RunnerExternal {
		m.StandIn = &standIn
		if m.unpriced == "" && p.Models.unpriced(standIn) != "" {
			m.unpriced = "for its fallback " + standIn.Name + ", " + p.Models.unpriced(standIn)
		}
	}
	return m
}

// Agent returns the agent of this project that -a would name.
func (p *Planner) Agent(spec string) (config.Agent, error) {
	if _, _, isGuest := SplitGuest(p.Settings.Unqualified(spec)); isGuest {
		return config.Agent{}, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.RunGuestInThread, Name: spec}, "an agent of another project takes part only in threads")
	}
	return p.Settings.Config.Agent(p.Settings.Unqualified(spec))
}

// SplitGuest reads project/name. A slash after a colon is part of a model's name.
func SplitGuest(spec string) (project, name string, ok bool) {
	end := strings.IndexAny(spec+"=", "=:")
	at := strings.LastIndexByte(spec[:end], '/')
	if at < 0 {
		return "", "", false
	}
	return spec[:at], spec[at+1:], true
}

func (p *Planner) invite(ctx context.Context, project, name string) (Member, error) {
	if end := strings.IndexAny(name, "=:"); end >= 0 {
		return Member{}, bus.ErrInvalid.With("%s/%s has the runner and model that its own project gives it: leave out %.80q", project, name[:end], name[end:])
	}
	name, err := names.Agent(name)
	if err != nil {
		return Member{}, bus.ErrInvalid.With("%v", err)
	}
	linked, err := p.Links(ctx)
	if err != nil {
		return Member{}, err
	}
	guest, err := linked.Invite(ctx, project, name)
	if err != nil {
		return Member{}, err
	}
	agent := config.Agent{Name: name, Runner: guest.Offer.Runner, Role: guest.Offer.Role, Approval: guest.Offer.Approval}
	return Member{Agent: agent, guest: guest}, nil
}

func (p *Planner) recipients(ctx context.Context, to []string) ([]threads.Project, error) {
	if len(to) == 0 {
		return nil, nil
	}
	linked, err := p.Links(ctx)
	if err != nil {
		return nil, err
	}
	return linked.Recipients(ctx, to)
}

// TeamOf returns one project's members of a stored thread, with today's commands and environment.
func (p *Planner) TeamOf(thread *threads.State, project string) (Team, error) {
	var team Team
	for _, stored := range thread.Members {
		if stored.Project != project {
			continue
		}
		agent, err := p.Settings.Config.Resolve(stored.Name, stored.Runner, stored.Model)
		if err != nil {
			return nil, err
		}
		bound(&agent, stored.MaxSteps, stored.MaxToolCalls)
		if stored.ApprovalChosen && thread.Projects[0].ID == project {
			agent.Approval = stored.Approval
		}
		m := p.member(agent)
		if m.StandIn != nil && stored.Fallback != nil {
			bound(m.StandIn, stored.Fallback.MaxSteps, stored.Fallback.MaxToolCalls)
		}
		team = append(team, m)
	}
	return team, nil
}

// TeamOfAgents is [Planner.TeamOf] for a plan, whose agents are all of this project.
func (p *Planner) TeamOfAgents(agents []threads.Agent) (Team, error) {
	thread := &threads.State{Projects: []threads.Project{{}}}
	for _, agent := range agents {
		agent.Project = ""
		thread.Members = append(thread.Members, threads.Member{Agent: agent})
	}
	return p.TeamOf(thread, "")
}

// errOption blames one option of a request, which each front spells in its own way.
func errOption(name, format string, args ...any) error {
	return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.FixOption, Name: name}, format, args...)
}
