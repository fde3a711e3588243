// Package team turns flags and settings into members, threads to be started, and runners.
package team

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/threads"
)

// A Member is an agent with its settings for one thread.
type Member struct {
	config.Agent
	// Instructions are added to the system prompt.
	Instructions string
	// ApprovalChosen is set if the user gave the mode for this thread, and did not leave it to the settings.
	ApprovalChosen bool
	judge          bool
	// unpriced becomes [threads.Agent.Unpriced].
	unpriced string
	// StandIn is the agent that Fallback names.
	StandIn *config.Agent
	// guest is set for an agent that a linked project serves.
	guest *linking.Guest
}

// label is the name that flags know it by.
func (m Member) label() string {
	if m.guest != nil {
		return m.guest.Project.Name + "/" + m.Name
	}
	return m.Name
}

// A Team is agents in the order in which they speak.
type Team []Member

// WithStandIns returns the team followed by its fallbacks, each with its member's instructions.
func (t Team) WithStandIns() Team {
	all := slices.Clone(t)
	for _, m := range t {
		if m.StandIn != nil {
			all = append(all, Member{Agent: *m.StandIn, Instructions: m.Instructions})
		}
	}
	return all
}

// Bound replaces the limits on one turn, of the agents and their fallbacks, with those that are not zero.
func (t Team) Bound(maxTurns, maxToolCalls int) {
	for i := range t {
		bound(&t[i].Agent, maxTurns, maxToolCalls)
		if t[i].StandIn != nil {
			t[i].StandIn = new(*t[i].StandIn)
			bound(t[i].StandIn, maxTurns, maxToolCalls)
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
			return errOption("approval", "%v", err)
		}
		if !named {
			forAll = mode
			continue
		}
		m, err := t.find("approval", name)
		if err != nil {
			return err
		}
		m.Approval = mode
		m.ApprovalChosen = true
	}
	for i, m := range t {
		if forAll != "" && !m.ApprovalChosen {
			t[i].Approval = forAll
			t[i].ApprovalChosen = true
		}
	}
	return nil
}

func (t Team) find(option, name string) (*Member, error) {
	if i := slices.IndexFunc(t, func(m Member) bool { return strings.EqualFold(m.label(), strings.TrimSpace(name)) }); i >= 0 {
		return &t[i], nil
	}
	return nil, errOption(option, "%.40q is not one of the agents; %s", name, names.Hint(name, t.Names()))
}

// Names lists the agents' names.
func (t Team) Names() []string {
	all := make([]string, len(t))
	for i, m := range t {
		all[i] = m.label()
	}
	return all
}

// Members is the team as a thread stores it.
func (t Team) Members() []threads.Agent {
	members := make([]threads.Agent, len(t))
	for i, m := range t {
		if m.guest != nil {
			members[i] = m.guest.Offer.Agent
			members[i].Judge = m.judge
			members[i].Role = m.Role
			members[i].Approval = m.Approval.AtMost(m.guest.Offer.Approval)
			continue
		}
		members[i] = threads.Agent{
			Speaker: threads.Speaker{Name: m.Name}, Runner: m.Runner, Model: m.Model, Role: m.Role,
			Approval: m.Approval, ApprovalChosen: m.ApprovalChosen, Timeout: m.Timeout, MaxSteps: m.MaxTurns, MaxToolCalls: m.MaxToolCalls,
			RetryFor: m.RetryFor, Vendor: vendorOf(m.Agent), Judge: m.judge, Unpriced: m.unpriced,
		}
		if spare := m.StandIn; spare != nil {
			members[i].Fallback = &threads.Agent{
				Speaker: threads.Speaker{Name: spare.Name}, Runner: spare.Runner, Model: spare.Model, Approval: spare.Approval,
				MaxSteps: spare.MaxTurns, MaxToolCalls: spare.MaxToolCalls, RetryFor: spare.RetryFor, Vendor: vendorOf(*spare),
			}
		}
	}
	return members
}

// Priced names the team's agents whose cost can be known.
func (t Team) Priced() (names []string) {
	for _, m := range t {
		if m.unpriced == "" {
			names = append(names, m.Name)
		}
	}
	return names
}

// IsGuest reports whether a linked project serves the member.
func (m Member) IsGuest() bool { return m.guest != nil }

// Exposed names the members that linked projects may give turns.
func (t Team) Exposed() []string {
	var exposed []string
	for _, m := range t {
		if m.Expose {
			exposed = append(exposed, m.Name)
		}
	}
	return exposed
}
