package app

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

type attendance struct {
	State   string `json:"state"`
	Harness string `json:"harness,omitempty"`
}

// Attend shows that an agent which posts by hand is there, until leave is called.
func (a *App) Attend(ctx context.Context, name, cli string, busy func() bool) (leave func(), err error) {
	service, err := a.Conn.Serve(ctx, "rota-agent", bus.Handle(bus.Presence(a.Threads.Project().ID, name), func(context.Context, struct{}) (attendance, error) {
		if busy() {
			return attendance{view.Working, cli}, nil
		}
		return attendance{view.Waiting, cli}, nil
	}))
	if err != nil {
		return nil, err
	}
	return service.Stop, nil
}

// Presence describes the project's agents: those in its settings, and the members of its threads that are not closed.
func (a *App) Presence(ctx context.Context) ([]view.Presence, error) {
	heads, err := a.Threads.List(ctx)
	if err != nil {
		return nil, err
	}
	return a.presenceIn(ctx, heads)
}

func (a *App) presenceIn(ctx context.Context, heads []threads.Record) ([]view.Presence, error) {
	all := map[string]*view.Presence{}
	find := func(name, runner string) *view.Presence {
		all[name] = cmp.Or(all[name], &view.Presence{Name: name, Runner: runner, State: view.Away})
		return all[name]
	}
	for _, agent := range a.Config.Agents {
		find(agent.Name, agent.Runner)
	}
	for _, s := range a.Connections() {
		find(s.Name, config.RunnerExternal).Harness = s.Harness
	}
	for entry, err := range a.Conn.Heads(ctx, bus.Inboxes(a.Threads.Project().ID)) {
		var inbox struct{ Name string }
		if err := cmp.Or(err, entry.Decode(&inbox)); err != nil {
			return nil, err
		}
		find(inbox.Name, config.RunnerExternal)
	}
	for _, head := range heads {
		for _, m := range head.State.Members {
			if m.Project == a.Threads.Project().ID && !head.State.Closed() {
				notePart(find(m.Name, m.Runner), &head.State, m)
			}
		}
	}
	list := []view.Presence{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := a.locate(ctx, all[name], heads); err != nil {
			return nil, err
		}
		list = append(list, *all[name])
	}
	return list, nil
}

// notePart adds what a thread's own state tells of a member that a worker serves.
func notePart(p *view.Presence, s *threads.State, m threads.Member) {
	if m.Runner == threads.External {
		return
	}
	p.Unseen += s.Turns - m.Seen
	if s.Holder.Project == m.Project && p.State == view.Away {
		p.State = view.Waiting
	}
	for _, g := range s.Grants {
		if g.Kind == threads.GrantTurn && g.Member == m.Speaker && g.Worker != "" && p.State != view.Working {
			if p.State, p.Thread = view.Working, s.ID; !g.WaitingSince.IsZero() {
				p.State = view.Waiting
			}
		}
	}
}

// locate asks whoever serves or is the agent.
func (a *App) locate(ctx context.Context, p *view.Presence, heads []threads.Record) error {
	own := a.Threads.Project().ID
	if p.Runner != config.RunnerExternal {
		if p.State == view.Away && a.Conn.Answers(ctx, bus.Offer(own, p.Name), answerTime) {
			p.State = view.Waiting
		}
		return nil
	}
	if a.Conn.Answers(ctx, bus.Presence(own, p.Name), answerTime) {
		var here attendance
		soon, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		if a.Conn.Request(soon, bus.Presence(own, p.Name), struct{}{}, &here) == nil {
			p.State, p.Harness = here.State, cmp.Or(here.Harness, p.Harness)
		}
	}
	for _, head := range heads {
		s := &head.State
		m := s.Member(threads.Speaker{Project: own, Name: p.Name})
		if s.Closed() || m == nil && !s.Policy.Traits().AnyoneMayPost || m != nil && m.Runner != threads.External {
			continue
		}
		seen, err := a.Threads.Seen(ctx, head, p.Name)
		if err != nil {
			return err
		}
		// Only the latest are read, to leave out its own.
		from := max(seen, s.Turns-50)
		turns, err := a.Threads.TurnsFor(ctx, head, p.Name, from)
		if p.Unseen += from - seen + len(turns); err != nil {
			return err
		}
	}
	return nil
}
