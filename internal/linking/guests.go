package linking

import (
	"context"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A Guest is an agent of a linked project, as that project offered it.
type Guest struct {
	Project threads.Project
	Offer   Offer
}

// An Offer is how a project describes one of its agents to the linked ones.
type Offer struct {
	threads.Agent
	// Check says that the project has a check of its own.
	Check bool `json:"check,omitempty"`
}

// Invite asks a linked project for one of its agents.
func (s *Service) Invite(ctx context.Context, project, name string) (*Guest, error) {
	peers, err := s.Peers(ctx)
	if err != nil {
		return nil, err
	}
	guest := &Guest{}
	if guest.Project, err = threads.Named(project, peers); err != nil {
		return nil, err
	}
	if guest.Offer, err = s.askFor(ctx, guest.Project, name); err != nil {
		return nil, err
	}
	guest.Offer.Speaker = threads.Speaker{Project: guest.Project.ID, Name: name}
	return guest, nil
}

type offerRequest struct {
	From threads.Project `json:"from"`
}

// askFor returns an agent as its project offers it to this one.
func (s *Service) askFor(ctx context.Context, p threads.Project, name string) (offered Offer, err error) {
	if err = s.checkServed(ctx, p, name); err == nil {
		err = s.Conn.Request(ctx, bus.Offer(p.ID, name), offerRequest{s.Threads.Project()}, &offered)
	}
	return offered, err
}

// checkGuest returns an error unless the member's project would take its turn.
func (s *Service) checkGuest(ctx context.Context, thread *threads.State, m threads.Agent) error {
	p := *thread.Project(m.Project)
	if thread.Projects[0].ID != s.Threads.Project().ID {
		// What the other will do depends on who started the thread.
		return s.checkServed(ctx, p, m.Name)
	}
	offer, err := s.askFor(ctx, p, m.Name)
	if err == nil && offer.Runner != m.Runner {
		serve := bus.Advice{Kind: nextstep.ServeGuestAs, Name: m.Name + "=" + m.Runner, Detail: p.Name}
		return bus.ErrInvalid.Advising(serve, "%s/%s joined the thread with %s, and now uses %s", p.Name, m.Name, m.Runner, offer.Runner)
	}
	return err
}

func (s *Service) checkServed(ctx context.Context, p threads.Project, name string) error {
	if s.Conn.Answers(ctx, bus.Offer(p.ID, name), AnswerTime) {
		return nil
	}
	where := p.Name
	if profile, err := s.registry().Profile(ctx, p.ID); err == nil && profile.Root != "" {
		where += " (" + profile.Root + ")"
	}
	return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ServeGuest, Name: name, Detail: where}, "nobody serves %s/%s", p.Name, name)
}

// CheckGuests returns an error if a member of another project is not being served.
func (s *Service) CheckGuests(ctx context.Context, thread *threads.State) error {
	for _, m := range thread.Members {
		if m.Project != s.Threads.Project().ID && m.Runner != threads.External {
			if err := s.checkGuest(ctx, thread, m.Agent); err != nil {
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

// unservedFloor is nil also if the thread cannot be read, which the worker reports.
func (s *Service) unservedFloor(ctx context.Context, id string) error {
	head, _ := s.Threads.Head(ctx, id)
	for _, g := range head.State.Grants {
		if g.Worker == "" && g.Member.Project != s.Threads.Project().ID && head.State.Actor(g).Runner != threads.External {
			return s.checkGuest(ctx, &head.State, head.State.Member(g.Member).Agent)
		}
	}
	return nil
}

// PauseIfGuestGone pauses a thread once its floor is with a guest that nobody serves any more. It watches until ctx ends.
func (s *Service) PauseIfGuestGone(ctx context.Context, thread *threads.State, as string) error {
	isGuest := func(m threads.Member) bool { return m.Project != s.Threads.Project().ID }
	if !slices.ContainsFunc(thread.Members, isGuest) {
		return nil
	}
	missed := 0
	for pause.For(ctx, guestPeriod) == nil {
		problem := s.unservedFloor(ctx, thread.ID)
		if problem == nil {
			missed = 0
			continue
		}
		missed++
		if missed >= guestChecks && ctx.Err() == nil {
			// Every front shows the stored text, so it names no flag.
			_, err := s.Threads.Halt(ctx, thread.ID, as, advice.Console(problem))
			return err
		}
	}
	return nil
}

// Offer describes agents to the linked projects that ask, until stop is called. Those that are not exposed are refused by name.
func (s *Service) Offer(ctx context.Context, agents []threads.Agent, exposed []string) (stop func(), err error) {
	if len(agents) == 0 {
		return func() {}, nil
	}
	var routes []bus.Route
	for _, agent := range agents {
		answer := func(ctx context.Context, r offerRequest) (Offer, error) {
			if err := s.MayServe(ctx, agent.Name, slices.Contains(exposed, agent.Name), r.From); err != nil {
				return Offer{}, err
			}
			return Offer{Agent: agent, Check: s.Settings.Config.Check != ""}, nil
		}
		routes = append(routes, bus.Handle(bus.Offer(s.Threads.Project().ID, agent.Name), answer))
	}
	service, err := s.Conn.Serve(ctx, "rota-offers", routes...)
	if err != nil {
		return nil, err
	}
	return service.Stop, nil
}

// MayServe says whether another project may give an agent turns.
func (s *Service) MayServe(ctx context.Context, agent string, exposed bool, asker threads.Project) error {
	peers, err := s.Peers(ctx)
	own := s.Settings.Config.Name
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(peers, func(p threads.Project) bool { return p.ID == asker.ID }):
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.LinkBoth}, "%s is not linked with %s", own, asker.Name)
	case !exposed:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ExposeAgent, Name: agent}, "%s does not expose %s", own, agent)
	}
	return nil
}
