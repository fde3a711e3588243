package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/live/install"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

type attendance struct {
	State   string `json:"state"`
	Harness string `json:"harness,omitempty"`
}

// Attend shows that an agent which posts by hand is there, until stop is called.
func (s *Status) Attend(ctx context.Context, name, cli string, busy func() bool) (stop func(), err error) {
	service, err := s.conn.Serve(ctx, "rota-agent", bus.Handle(bus.Presence(s.client.Project().ID, name), func(context.Context, struct{}) (attendance, error) {
		if busy() {
			return attendance{State: view.Working, Harness: cli}, nil
		}
		return attendance{State: view.Waiting, Harness: cli}, nil
	}))
	if err != nil {
		return nil, err
	}
	return service.Stop, nil
}

// Presence describes the project's agents: those in its settings, those that `rota up` serves, and the members of its threads that are not closed.
func (s *Status) Presence(ctx context.Context) ([]view.Presence, error) {
	heads, err := s.client.List(ctx)
	if err != nil {
		return nil, err
	}
	agents, _, err := s.presenceIn(ctx, s.runs.allAsIs(ctx, heads))
	return agents, err
}

// presenceIn returns the agents, and the threads that are at work.
func (s *Status) presenceIn(ctx context.Context, heads []threads.Record) ([]view.Presence, []view.OpenThread, error) {
	workers := newInquiry(s.conn)
	all, err := s.knownAgents(ctx, workers, heads)
	if err != nil {
		return nil, nil, err
	}
	open := []view.OpenThread{}
	for _, head := range heads {
		thread := &head.State
		if len(thread.Grants)+len(thread.Waits) == 0 {
			continue
		}
		signs := workers.signs(ctx, thread)
		activity := view.ActivityOf(head, signs, time.Now())
		if thread.Task == nil {
			open = append(open, view.OpenThread{ID: thread.ID, Subject: thread.Subject, Activity: activity})
		}
		for i, m := range thread.Members {
			if m.Project == s.client.Project().ID {
				noteActivity(all[m.Name], thread.ID, activity.Agents[i])
			}
		}
	}
	list := []view.Presence{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := s.locate(ctx, workers, all[name], heads); err != nil {
			return nil, nil, err
		}
		list = append(list, *all[name])
	}
	return list, open, nil
}

// noteActivity keeps the most pressing of what an agent does in its threads.
func noteActivity(p *view.Presence, thread string, a view.Activity) {
	if a.State != view.PhaseIdle && (p.Activity.State == "" || view.ByUrgency(a, p.Activity) < 0) {
		p.Activity = a
		p.Thread = thread
	}
}

func (s *Status) knownAgents(ctx context.Context, workers inquiry, heads []threads.Record) (map[string]*view.Presence, error) {
	all := map[string]*view.Presence{}
	find := func(name, runner string) *view.Presence {
		all[name] = cmp.Or(all[name], &view.Presence{Name: name, Runner: runner, State: view.Away})
		return all[name]
	}
	for entry, err := range s.conn.Heads(ctx, bus.AllServed(s.client.Project().ID)) {
		var agent servedAgent
		if err := cmp.Or(err, entry.Decode(&agent)); err != nil {
			return nil, err
		}
		if _, isServed := workers.restOf(ctx, threads.Speaker{Project: s.client.Project().ID, Name: agent.Name}); isServed {
			find(agent.Name, agent.Runner)
		}
	}
	for _, agent := range s.settings.Config.Agents {
		find(agent.Name, agent.Runner)
	}
	for _, setup := range install.Connected(s.settings.Root) {
		find(setup.Name, config.RunnerExternal).Harness = setup.Harness
	}
	for entry, err := range s.conn.Heads(ctx, bus.Inboxes(s.client.Project().ID)) {
		var inbox struct{ Name string }
		if err := cmp.Or(err, entry.Decode(&inbox)); err != nil {
			return nil, err
		}
		find(inbox.Name, config.RunnerExternal)
	}
	for _, head := range heads {
		for _, m := range head.State.Members {
			if m.Project == s.client.Project().ID && !head.State.Closed() {
				notePart(find(m.Name, m.Runner), &head.State, m)
			}
		}
	}
	return all, nil
}

// notePart adds what a thread's own state tells of a member that a worker serves.
func notePart(p *view.Presence, thread *threads.State, m threads.Member) {
	if m.Runner == threads.External {
		return
	}
	p.Unseen += thread.Turns - m.Seen
	if thread.Holder.Project == m.Project && p.State == view.Away {
		p.State = view.Waiting
	}
	for _, g := range thread.Grants {
		if g.Kind == threads.GrantTurn && g.Member == m.Speaker && g.Worker != "" && p.State != view.Working {
			p.State = view.Working
			if !g.WaitingSince.IsZero() {
				p.State = view.Waiting
			}
		}
	}
}

// locate asks whoever serves or is the agent.
func (s *Status) locate(ctx context.Context, workers inquiry, p *view.Presence, heads []threads.Record) error {
	if p.Runner == config.RunnerExternal {
		err := s.locateExternal(ctx, p, heads)
		// That such an agent is due to post says less than that it is at work, or not there.
		if p.Activity.State == "" || p.State != view.Waiting {
			p.Activity = view.ActivityOfPresence(*p, time.Time{}, time.Now())
		}
		return err
	}
	restsUntil, isServed := workers.restOf(ctx, threads.Speaker{Project: s.client.Project().ID, Name: p.Name})
	if p.State == view.Away && isServed {
		p.State = view.Waiting
	}
	if p.Activity.State == "" {
		p.Activity = view.ActivityOfPresence(*p, restsUntil, time.Now())
	}
	return nil
}

func (s *Status) locateExternal(ctx context.Context, p *view.Presence, heads []threads.Record) error {
	own := s.client.Project().ID
	if s.conn.Answers(ctx, bus.Presence(own, p.Name), linking.AnswerTime) {
		var here attendance
		soon, cancel := context.WithTimeout(ctx, linking.AnswerTime)
		defer cancel()
		if s.conn.Request(soon, bus.Presence(own, p.Name), struct{}{}, &here) == nil {
			p.State = here.State
			p.Harness = cmp.Or(here.Harness, p.Harness)
		}
	}
	for _, head := range heads {
		thread := &head.State
		m := thread.Member(threads.Speaker{Project: own, Name: p.Name})
		if thread.Closed() || (m == nil && !thread.Policy.Traits().AnyoneMayPost) || (m != nil && m.Runner != threads.External) {
			continue
		}
		seen, err := s.client.Seen(ctx, head, p.Name)
		if err != nil {
			return err
		}
		// Only the last 50 turns are read, to leave the agent's own out of the count. Older ones all count as unseen.
		from := max(seen, thread.Turns-50)
		turns, err := s.client.TurnsFor(ctx, head, p.Name, from)
		p.Unseen += from - seen + len(turns)
		if err != nil {
			return err
		}
	}
	return nil
}
