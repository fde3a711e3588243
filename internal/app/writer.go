package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// Writer returns the model that writes documents: that of the agent which the flags describe,
// read-only and without rota's tools. It is nil if there is none, or no key for it.
func (a *App) Writer(ctx context.Context, flags AgentFlags) (keeper.Model, error) {
	return a.WriterOf(ctx, flags, nil)
}

// WriterOf is [App.Writer] with the flags of a session as the defaults.
func (a *App) WriterOf(ctx context.Context, flags AgentFlags, session *agents.Session) (keeper.Model, error) {
	plan, err := a.PlanChat(ctx, flags, session)
	if errors.Is(err, ErrNoAgent) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return a.WriterLike(plan.Agent.Agent)
}

// WriterLike is [App.Writer] for an agent that is known.
func (a *App) WriterLike(agent config.Agent) (keeper.Model, error) {
	agent.Approval, agent.Tools = approval.ReadOnly, config.ToolsNone
	runner, err := a.newRunner(agent, nil)
	if errors.Is(err, providers.ErrNoKey) {
		return nil, nil
	} else if err != nil {
		return nil, usageError{err}
	}
	return func(ctx context.Context, prompt string) (string, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(agent.Timeout, 30*time.Minute), errors.New("the model took longer than the agent's timeout"))
		defer cancel()
		var s scratch
		return runner.Run(ctx, runners.Turn{
			System: "You write clear, exact documents.", Prompt: prompt,
			Tools: runners.NoTools{}, Gate: runners.NoTools{}, Journal: &s, Meter: &s, Emit: func(runners.Event) {},
		})
	}, nil
}

// scratch is the journal and meter of a turn that belongs to no session.
type scratch struct{ messages []runners.Message }

func (s *scratch) History(context.Context) ([]runners.Message, error) {
	return slices.Clone(s.messages), nil
}

func (s *scratch) Append(_ context.Context, m runners.Message) error {
	s.messages = append(s.messages, m)
	return nil
}

func (*scratch) SaveSession(context.Context, runners.Session) error { return nil }

func (*scratch) Admit(context.Context, int64) (runners.Bill, error) {
	return func(context.Context, runners.Usage) error { return nil }, nil
}

// LatestConversation returns the head of the thread or session with the latest turn, which is zero if there is none.
func (a *App) LatestConversation(ctx context.Context) (threads.Record, error) {
	heads, err := a.Threads.ListAll(ctx)
	if i := slices.IndexFunc(heads, func(h threads.Record) bool { return h.State.Parent == "" }); i >= 0 {
		return heads[i], nil
	}
	return threads.Record{}, err
}

// Conversation returns a thread's or a session's turns, to be written up.
func (a *App) Conversation(ctx context.Context, head threads.Record) ([]keeper.Message, error) {
	if head.State.ID == "" {
		return nil, nil
	}
	turns, err := a.Threads.Turns(ctx, head, 0)
	messages := make([]keeper.Message, len(turns))
	for i, turn := range turns {
		messages[i] = keeper.Message{From: head.State.Label(turn.Author), Text: turn.Text}
	}
	return messages, err
}
