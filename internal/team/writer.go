package team

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/threads"
)

// A Writer is an agent that writes up conversations: read-only, and without rota's tools. It is an [agents.Roster].
type Writer struct {
	Member Member
	// Label names the agent, and where the conversation goes.
	Label string

	agent agents.Agent
}

// Serves claims no turn, since a writer holds its own session.
func (*Writer) Serves(threads.Agent) bool { return false }

// Staff returns the writer for its one turn.
func (w *Writer) Staff(context.Context, agents.Assignment) (agents.Agent, error) { return w.agent, nil }

// Writer returns the agent that the flags describe as a writer. A session, if given, supplies the defaults.
// The writer is nil if there is no agent, or no key for it.
func (p *Planner) Writer(flags AgentFlags, session *StoredSession) (*Writer, error) {
	plan, err := p.PlanChat(flags, session)
	if errors.Is(err, ErrNoAgent) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return p.WriterLike(plan.Agent.Agent)
}

// WriterAmong is [Planner.Writer] for one of a thread's members, so that the conversation goes to no new provider.
// It prefers one that has spoken, and a model to a script. It is nil if this project runs none of them.
func (p *Planner) WriterAmong(members []threads.Member, project string) (*Writer, error) {
	own := slices.DeleteFunc(slices.Clone(members), func(m threads.Member) bool { return m.Project != project || m.Runner == threads.External })
	if len(own) == 0 {
		return nil, nil
	}
	chosen := slices.MaxFunc(own, func(a, b threads.Member) int { return fitness(a) - fitness(b) })
	agent, err := p.Settings.Config.Resolve(chosen.Name, chosen.Runner, chosen.Model)
	if err != nil {
		return nil, err
	}
	return p.WriterLike(agent)
}

func fitness(m threads.Member) int {
	points := 0
	if m.Runner != config.RunnerScript {
		points += 2
	}
	if m.Taken > 0 {
		points++
	}
	return points
}

// WriterLike is [Planner.Writer] for an agent that is known.
func (p *Planner) WriterLike(agent config.Agent) (*Writer, error) {
	agent.Approval = approval.ReadOnly
	agent.Tools = config.ToolsNone
	// Either of these may be another provider's.
	agent.Fallback = ""
	agent.SummarizerModel = ""
	runner, err := p.Models.NewRunner(agent, p.Models.Checkout(), nil)
	if errors.Is(err, providers.ErrNoKey) {
		return nil, nil
	} else if err != nil {
		return nil, bus.ErrInvalid.With("%v", err)
	}
	return &Writer{
		Member: p.member(agent),
		Label:  agent.Name + " (" + p.destination(agent) + ")",
		agent:  agents.Agent{Runner: runner, ReadOnly: true, Instructions: "You write clear, exact documents.", Price: p.Models.Pricer(agent)},
	}, nil
}

// destination names a native agent's model and server, or any other's program and model.
func (p *Planner) destination(agent config.Agent) string {
	if agent.Runner != config.RunnerNative {
		return strings.TrimSuffix(agent.Runner+":"+agent.Model, ":")
	}
	// The runner has been built, so its route is sound.
	route, _ := p.Models.Route(agent, agent.Model)
	address, err := url.Parse(route.BaseURL)
	if err != nil || address.Host == "" {
		return route.Model + " at " + route.Provider
	}
	return route.Model + " at " + address.Host
}
