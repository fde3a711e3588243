package ops

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A Console is the command behind a web console, which takes the turns of what is started there.
type Console struct {
	Threads *Threads
	Plans   *Plans
	// Launcher starts the runs that hold its plans.
	Launcher Launcher
	// Served takes turns in any thread, and Specs is the same team as -a gave it.
	Served team.Team
	Specs  []string
	// Held is the id of the thread that `rota run --web` runs. Worker is the id of that run's worker.
	Held, Worker string
	// HeldPlan is the id of the plan that such a run holds instead.
	HeldPlan string
}

// AvailableAgents lists what [Console.New] accepts, apart from further externals and guests.
func (c Console) AvailableAgents(ctx context.Context) (view.AvailableAgents, error) {
	o := view.AvailableAgents{Agents: []view.Member{}, Teams: []string{}, Projects: []string{}}
	for _, r := range c.Served {
		o.Agents = append(o.Agents, view.Member{Name: r.Name, Project: c.Threads.settings.Config.Name, Runner: r.Runner, Model: r.Model, Approval: string(r.Approval)})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Threads.settings.Config.Teams)) {
		specs := slices.DeleteFunc(append(slices.Clone(c.Threads.settings.Config.Teams[name].Agents), c.Threads.settings.Config.Teams[name].Judge), func(spec string) bool {
			_, _, isGuest := team.SplitGuest(c.Threads.settings.Unqualified(spec))
			return isGuest || spec == ""
		})
		if !slices.ContainsFunc(specs, func(spec string) bool {
			agent, err := c.Threads.planner.Agent(spec)
			return err != nil || !c.serves(agent.Name, agent.Runner)
		}) {
			o.Teams = append(o.Teams, name)
		}
	}
	peers, err := c.Threads.links.Peers(ctx)
	for _, p := range peers {
		o.Projects = append(o.Projects, p.Name)
	}
	return o, err
}

func (c Console) serves(name, runner string) bool {
	return runner == config.RunnerExternal || slices.ContainsFunc(c.Served.WithStandIns(), func(r team.Member) bool { return r.Name == name && r.Runner == runner })
}

// plan works out a thread that the console is to serve. A served agent's name stands for
// that agent as it is served.
func (c Console) plan(ctx context.Context, f team.ThreadFlags) (threads.Spec, error) {
	f.MemberFlags.Agents = slices.Clone(f.MemberFlags.Agents)
	for i, r := range c.Served {
		named := func(spec string) bool { return strings.EqualFold(spec, r.Name) }
		if at := slices.IndexFunc(f.MemberFlags.Agents, named); at >= 0 {
			f.MemberFlags.Agents[at] = c.Specs[i]
			if r.ApprovalChosen && !named(f.Judge) && len(f.Approvals) == len(onlyNamed(f.Approvals)) {
				f.Approvals = slices.Concat([]string{r.Name + "=" + string(r.Approval)}, f.Approvals)
			}
		} else if named(f.Judge) {
			f.Judge = c.Specs[i]
		}
	}
	members, spec, err := c.Threads.planner.PlanThread(ctx, f)
	if err != nil {
		return spec, err
	}
	for _, r := range members {
		if !r.IsGuest() && !c.serves(r.Name, r.Runner) {
			return spec, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ServeAgent, Name: r.Name + "=" + r.Runner}, "%s is not served here", r.Name)
		}
	}
	return spec, nil
}

func onlyNamed(approvals []string) []string {
	return slices.DeleteFunc(slices.Clone(approvals), func(flag string) bool { return !strings.Contains(flag, "=") })
}

// CommandToUnblock returns the command that a grant waits for the user to start, if there is one.
// For a guest, the command must be run in the guest's project.
func (c Console) CommandToUnblock(ctx context.Context, s *threads.State, g threads.Grant) string {
	actor := s.Actor(g)
	own := g.Member.Project == c.Threads.Project().ID
	switch {
	case g.Worker != "" || g.Kind != threads.GrantTurn || actor.Runner == threads.External:
	case own && s.Holder.Worker == "" && !c.serves(actor.Name, actor.Runner):
		return "rota run --resume " + s.ID
	case !own && s.Holder.Project != g.Member.Project && !c.Threads.conn.Answers(ctx, bus.Offer(g.Member.Project, g.Member.Name), linking.AnswerTime):
		return "rota up -a " + g.Member.Name + " --expose"
	}
	return ""
}

// New is [Threads.New] for a thread whose agents are served here.
func (c Console) New(ctx context.Context, r NewRequest) (Result, error) {
	spec, err := c.plan(ctx, r.Flags)
	if err != nil {
		return Result{}, err
	}
	spec.WaitsForUser = r.Flags.WaitsForUser
	return c.Threads.Start(ctx, StartRequest{As: r.As, Message: r.Message, Spec: spec})
}

// Reopen is [Threads.Resume] for a thread of any status. A run gets its own thread back.
func (c Console) Reopen(ctx context.Context, r ResumeRequest) (Result, error) {
	head, err := c.Threads.Find(ctx, r.Thread)
	if err != nil {
		return Result{}, err
	}
	r.Reopen = true
	if head.State.ID == c.Held {
		r.Worker = c.Worker
	}
	return c.Threads.Resume(ctx, r)
}
