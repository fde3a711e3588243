package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A guest is an agent of a linked project, as that project offered it.
type guest struct {
	project threads.Project
	offer   offer
}

type offer struct {
	threads.Agent
	// Check says that the project has a check of its own.
	Check bool `json:"check,omitempty"`
}

// splitGuest reads project/name. A slash after a colon is part of a model's name.
func splitGuest(spec string) (project, name string, ok bool) {
	end := strings.IndexAny(spec+"=", "=:")
	at := strings.LastIndexByte(spec[:end], '/')
	if at < 0 {
		return "", "", false
	}
	return spec[:at], spec[at+1:], true
}

type offerRequest struct {
	From threads.Project `json:"from"`
}

func (a *App) invite(ctx context.Context, project, name string) (Recruit, error) {
	if end := strings.IndexAny(name, "=:"); end >= 0 {
		return Recruit{}, Usagef("%s/%s has the runner and model that its own project gives it: leave out %.80q", project, name[:end], name[end:])
	}
	name, err := names.Agent(name)
	if err != nil {
		return Recruit{}, usageError{err}
	}
	if a.Private {
		return Recruit{}, Usagef("an agent of another project needs the shared bus")
	}
	if err := a.Connect(ctx); err != nil {
		return Recruit{}, err
	}
	peers, err := a.Peers(ctx)
	if err != nil {
		return Recruit{}, err
	}
	g := &guest{}
	if g.project, err = threads.Named(project, peers); err != nil {
		return Recruit{}, err
	}
	if g.offer, err = a.askFor(ctx, g.project, name); err != nil {
		return Recruit{}, err
	}
	g.offer.Speaker = threads.Speaker{Project: g.project.ID, Name: name}
	return Recruit{Agent: config.Agent{Name: name, Runner: g.offer.Runner, Role: g.offer.Role, Approval: g.offer.Approval}, guest: g}, nil
}

// askFor returns an agent as its project offers it to this one.
func (a *App) askFor(ctx context.Context, p threads.Project, name string) (offered offer, err error) {
	if err = a.checkServed(ctx, p, name); err == nil {
		err = a.Conn.Request(ctx, bus.Offer(p.ID, name), offerRequest{a.Threads.Project()}, &offered)
	}
	return offered, err
}

// checkGuest returns an error unless the member's project would take its turn.
func (a *App) checkGuest(ctx context.Context, s *threads.State, m threads.Agent) error {
	p := *s.Project(m.Project)
	if s.Projects[0].ID != a.Threads.Project().ID {
		// What the other will do depends on who started the thread.
		return a.checkServed(ctx, p, m.Name)
	}
	offer, err := a.askFor(ctx, p, m.Name)
	if err == nil && offer.Runner != m.Runner {
		return Usagef("%s/%s joined the thread with %s, and now uses %s: in %[1]s, run `rota up -a %[2]s=%[3]s --expose`", p.Name, m.Name, m.Runner, offer.Runner)
	}
	return err
}

func (a *App) checkServed(ctx context.Context, p threads.Project, name string) error {
	if a.Conn.Answers(ctx, bus.Offer(p.ID, name), answerTime) {
		return nil
	}
	where := p.Name
	if profile, err := a.registry().Profile(ctx, p.ID); err == nil && profile.Root != "" {
		where += " (" + profile.Root + ")"
	}
	return Usagef("nobody serves %s/%s: in %s, run `rota up -a %[2]s --expose`, or `rota status` to see its agents' names", p.Name, name, where)
}

// CheckGuests returns an error if a member of another project is not being served.
func (a *App) CheckGuests(ctx context.Context, s *threads.State) error {
	for _, m := range s.Members {
		if m.Project != a.Threads.Project().ID && m.Runner != threads.External {
			if err := a.checkGuest(ctx, s, m.Agent); err != nil {
				return err
			}
		}
	}
	return nil
}

// A guest's server may be away for guestChecks times guestPeriod, which is enough to restart it.
const (
	guestPeriod = time.Second
	guestChecks = 10
)

// MindGuests is a [Part] that pauses a thread whose floor is with a guest that nobody serves any more.
func (a *App) MindGuests(thread *threads.State, as string) Part {
	own := a.Threads.Project().ID
	return func(ctx context.Context) error {
		if !slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Project != own }) {
			return nil
		}
		for missed := 0; ; {
			if pause.For(ctx, guestPeriod) != nil {
				return nil //nolint:nilerr // Being told to stop is no failure.
			}
			problem := a.unservedFloor(ctx, thread.ID)
			if missed++; problem == nil {
				missed = 0
			} else if missed >= guestChecks && ctx.Err() == nil {
				_, err := a.Threads.Halt(ctx, thread.ID, as, advice.CommandLine(problem))
				return err
			}
		}
	}
}

// unservedFloor is nil also if the thread cannot be read, which the worker reports.
func (a *App) unservedFloor(ctx context.Context, id string) error {
	head, _ := a.Threads.Head(ctx, id)
	for _, g := range head.State.Grants {
		if g.Worker == "" && g.Member.Project != a.Threads.Project().ID && head.State.Actor(g).Runner != threads.External {
			return a.checkGuest(ctx, &head.State, head.State.Member(g.Member).Agent)
		}
	}
	return nil
}

// Offer describes a team's agents to the linked projects that ask, until it is stopped.
func (a *App) Offer(ctx context.Context, team Team) (stop func(), err error) {
	if len(team) == 0 {
		return func() {}, nil
	}
	var routes []bus.Route
	for i, member := range team.Members() {
		routes = append(routes, bus.Handle(bus.Offer(a.Threads.Project().ID, member.Name), func(ctx context.Context, r offerRequest) (offer, error) {
			if err := a.mayServe(ctx, team[i], r.From); err != nil {
				return offer{}, err
			}
			return offer{member, a.Config.Check != ""}, nil
		}))
	}
	service, err := a.Conn.Serve(ctx, "rota-offers", routes...)
	if err != nil {
		return nil, err
	}
	return service.Stop, nil
}

// mayServe says whether another project may give an agent turns.
func (a *App) mayServe(ctx context.Context, r Recruit, asker threads.Project) error {
	peers, err := a.Peers(ctx)
	switch own := a.Config.Name; {
	case err != nil:
		return err
	case !slices.ContainsFunc(peers, func(p threads.Project) bool { return p.ID == asker.ID }):
		return bus.ErrInvalid.With("%s is not linked with %s: run `rota link` in both", own, asker.Name)
	case !r.Expose:
		return bus.ErrInvalid.With("%s does not expose %s: there, set agents.%[2]s.expose to true, or run `rota up -a %[2]s --expose`", own, r.Name)
	}
	return nil
}
