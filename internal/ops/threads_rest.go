package ops

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/threads"
)

// TryNow ends the rests of an open thread's agents. [Threads.Resume] does that too, in a thread of any status.
func (t *Threads) TryNow(ctx context.Context, r SteerRequest) (Result, error) {
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return Result{}, err
	}
	if head.State.Status != threads.Open {
		return Result{}, threads.ErrNotOpen.With("thread %s is %s, so nobody in it is resting: resume it instead", head.State.ID, head.State.Standing())
	}
	return t.Resume(ctx, ResumeRequest{Thread: head.State.ID, As: r.As})
}

// wakeMembers has their workers take the members' turns again at once. The coordinator knows nothing of those rests.
func (t *Threads) wakeMembers(ctx context.Context, thread *threads.State) {
	for _, m := range thread.Members {
		if m.Runner == threads.External {
			continue
		}
		for agent := &m.Agent; agent != nil; agent = agent.Fallback {
			// An agent that nobody serves has no rest to end.
			_ = t.conn.RequestOnce(ctx, bus.Serving(m.Project, agent.Name), linking.AnswerTime, servingQuery{EndRest: true}, new(serving))
		}
	}
}
