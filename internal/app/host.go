package app

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A Host is the command behind a console, which takes the turns of what is started there.
type Host struct {
	*App
	// Served takes turns in any thread, and Specs is the same team as -a gave it.
	Served Team
	Specs  []string
	// Held is the thread of a run, and Worker the run's.
	Held, Worker string
}

// Offering lists what [Host.Plan] accepts, apart from further externals and guests.
func (h Host) Offering(ctx context.Context) (view.Offering, error) {
	o := view.Offering{Agents: []view.Member{}, Teams: []string{}, Projects: []string{}}
	for _, r := range h.Served {
		o.Agents = append(o.Agents, view.Member{Name: r.Name, Project: h.Config.Name, Runner: r.Runner, Model: r.Model, Approval: string(r.Approval)})
	}
	for _, name := range slices.Sorted(maps.Keys(h.Config.Teams)) {
		specs := slices.DeleteFunc(append(slices.Clone(h.Config.Teams[name].Agents), h.Config.Teams[name].Judge), func(spec string) bool {
			_, _, isGuest := splitGuest(h.Unqualified(spec))
			return isGuest || spec == ""
		})
		if !slices.ContainsFunc(specs, func(spec string) bool {
			agent, err := h.agent(spec)
			return err != nil || !h.serves(agent.Name, agent.Runner)
		}) {
			o.Teams = append(o.Teams, name)
		}
	}
	peers, err := h.Peers(ctx)
	for _, p := range peers {
		o.Projects = append(o.Projects, p.Name)
	}
	return o, err
}

func (h Host) serves(name, runner string) bool {
	return runner == config.RunnerExternal || slices.ContainsFunc(h.Served.withStandIns(), func(r Recruit) bool { return r.Name == name && r.Runner == runner })
}

// Plan is [App.PlanThread] for a thread that the host is to serve. A served agent's name stands for
// that agent as it is served.
func (h Host) Plan(ctx context.Context, f ThreadFlags) (threads.Spec, error) {
	f.TeamFlags.Agents = slices.Clone(f.TeamFlags.Agents)
	for i, r := range h.Served {
		named := func(spec string) bool { return strings.EqualFold(spec, r.Name) }
		if at := slices.IndexFunc(f.TeamFlags.Agents, named); at >= 0 {
			if f.TeamFlags.Agents[at] = h.Specs[i]; r.approvalChosen && !named(f.Judge) && len(f.Approvals) == len(onlyNamed(f.Approvals)) {
				f.Approvals = slices.Concat([]string{r.Name + "=" + string(r.Approval)}, f.Approvals)
			}
		} else if named(f.Judge) {
			f.Judge = h.Specs[i]
		}
	}
	team, spec, err := h.PlanThread(ctx, f)
	if err != nil {
		return spec, err
	}
	for _, r := range team {
		if r.guest == nil && !h.serves(r.Name, r.Runner) {
			return spec, Usagef("%s is not served here: start `rota up -a %[1]s=%s`", r.Name, r.Runner)
		}
	}
	return spec, nil
}

func onlyNamed(approvals []string) []string {
	return slices.DeleteFunc(slices.Clone(approvals), func(flag string) bool { return !strings.Contains(flag, "=") })
}

// Missing returns the command that a grant waits for the user to start, if the host knows of one.
// That of another project's member is to be run in that project.
func (h Host) Missing(ctx context.Context, s *threads.State, g threads.Grant) string {
	actor, own := s.Actor(g), g.Member.Project == h.Threads.Project().ID
	switch {
	case g.Worker != "" || g.Kind != threads.GrantTurn || actor.Runner == threads.External:
	case own && s.Holder.Worker == "" && !h.serves(actor.Name, actor.Runner):
		return "rota run --resume " + s.ID
	case !own && s.Holder.Project != g.Member.Project && !h.Conn.Answers(ctx, bus.Offer(g.Member.Project, g.Member.Name), answerTime):
		return "rota up -a " + g.Member.Name + " --expose"
	}
	return ""
}

// Reopen is [App.Resume] as the user, for a thread of any status. A run gets its own thread back.
func (h Host) Reopen(ctx context.Context, id string, r threads.Resumption) (threads.Record, error) {
	r.Reopen = true
	if id == h.Held {
		r.Worker = h.Worker
	}
	return h.Resume(ctx, id, names.User, r)
}
