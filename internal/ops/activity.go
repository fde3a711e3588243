package ops

import (
	"context"
	"math"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Activity returns the state of a thread and of each agent in it. It asks the thread's workers and may look at its
// files, so call it for a new record or every few seconds. For each frame, use [view.ActivityOf].
func (t *Threads) Activity(ctx context.Context, head threads.Record) view.Activity {
	return t.Formatter(ctx).Activity(t.runs.AsIs(ctx, head))
}

// Signs asks a thread's workers what only they know, for [view.ActivityOf].
func (t *Threads) Signs(ctx context.Context, thread *threads.State) view.Signs {
	return newInquiry(t.conn).signs(ctx, thread)
}

// serving is a worker's word that it takes an agent's turns in the threads that no run holds.
type serving struct {
	// Rest is how much longer it leaves those turns alone.
	Rest time.Duration `json:"rest,omitempty"`
}

// A servingQuery asks for a worker's [serving].
type servingQuery struct {
	EndRest bool `json:"end_rest,omitempty"`
}

// Rests are the times for which a worker leaves the turns of failing agents alone.
type Rests interface {
	Rest(agent string) time.Duration
	EndRest(agent string)
}

// servedAgent is stored so that a reader knows whom to ask about. It does not show that the agent is still served.
type servedAgent struct {
	Name   string `json:"name"`
	Runner string `json:"runner"`
}

// Serve shows that a worker takes these agents' turns, until stop is called.
func (s *Status) Serve(ctx context.Context, served []threads.Agent, rests Rests) (stop func(), err error) {
	if len(served) == 0 {
		return func() {}, nil
	}
	project := s.client.Project().ID
	var routes []bus.Route
	for _, agent := range served {
		if err := s.conn.Put(ctx, bus.Served(project, agent.Name), servedAgent{Name: agent.Name, Runner: agent.Runner}); err != nil {
			return nil, err
		}
		answer := func(_ context.Context, query servingQuery) (serving, error) {
			if query.EndRest {
				rests.EndRest(agent.Name)
			}
			return serving{Rest: rests.Rest(agent.Name)}, nil
		}
		routes = append(routes, bus.Handle(bus.Serving(project, agent.Name), answer))
	}
	service, err := s.conn.Serve(ctx, "rota-serving", routes...)
	if err != nil {
		return nil, err
	}
	return service.Stop, nil
}

// An inquiry asks workers about their agents. It is for one answer, so that one that is frozen is waited for once.
type inquiry struct {
	conn *bus.Conn
	// served is nil for an agent that nobody serves.
	served map[threads.Speaker]*serving
	// mute has the workers that have not answered.
	mute map[string]bool
}

func newInquiry(conn *bus.Conn) inquiry {
	return inquiry{conn: conn, served: map[threads.Speaker]*serving{}, mute: map[string]bool{}}
}

func (q inquiry) signs(ctx context.Context, thread *threads.State) view.Signs {
	signs := view.Signs{LastOutput: map[string]time.Time{}, Served: map[threads.Speaker]time.Time{}}
	for _, g := range thread.Grants {
		actor := thread.Actor(g)
		switch {
		case actor.Runner == threads.External:
		case g.Worker != "":
			if last, known := q.lastOutput(ctx, g); known {
				signs.LastOutput[g.ID] = last
			}
		case g.Kind == threads.GrantCheck:
			// Any `rota up` of the project runs its checks.
			if q.servesAny(ctx, thread, g.Member.Project) {
				signs.Served[g.Member] = time.Time{}
			}
		default:
			if restsUntil, isServed := q.restOf(ctx, actor.Speaker); isServed {
				signs.Served[g.Member] = restsUntil
			}
		}
	}
	return signs
}

func (q inquiry) lastOutput(ctx context.Context, g threads.Grant) (last time.Time, known bool) {
	if q.mute[g.Worker] {
		return time.Time{}, false
	}
	kept, err := agents.AskProgress(ctx, q.conn, g, math.MaxInt32)
	q.mute[g.Worker] = isAny(err, bus.ErrUnavailable)
	// The worker's clock may differ from ours, so it gives a duration.
	return time.Now().Add(-kept.Silence), err == nil
}

// restOf returns the end of an agent's rest, which is zero if it is not resting.
func (q inquiry) restOf(ctx context.Context, agent threads.Speaker) (until time.Time, isServed bool) {
	answer, asked := q.served[agent]
	if !asked {
		if q.conn.RequestOnce(ctx, bus.Serving(agent.Project, agent.Name), linking.AnswerTime, servingQuery{}, &answer) != nil {
			answer = nil
		}
		q.served[agent] = answer
	}
	if answer == nil || answer.Rest <= 0 {
		return time.Time{}, answer != nil
	}
	return time.Now().Add(answer.Rest), true
}

func (q inquiry) servesAny(ctx context.Context, thread *threads.State, project string) bool {
	for _, m := range thread.Members {
		if m.Project != project {
			continue
		}
		if _, isServed := q.restOf(ctx, m.Speaker); isServed {
			return true
		}
	}
	return false
}
