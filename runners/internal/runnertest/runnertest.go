// Package runnertest stands in for the worker in tests of a runner.
package runnertest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/runners"
)

// A Host keeps one session in memory, and records what a runner did with it.
// Set its fields before a turn, and read them after Run has returned.
type Host struct {
	// Tools defaults to none.
	Tools runners.Tools
	// Gate defaults to one that refuses everything.
	Gate runners.Gate
	MCP  *runners.MCPServer
	// Refuse, when set, is returned by the meter's Admit.
	Refuse error
	// RetryFor and Steering are passed on in each turn.
	RetryFor time.Duration
	Steering chan runners.Steer

	Messages []runners.Message
	Session  runners.Session
	Events   []runners.Event
	Admitted int
	// Unsettled is true while admitted work has not been billed.
	Unsettled bool
	Spent     runners.Usage

	mu   sync.Mutex
	open int
}

// Turn returns the next turn of the session.
func (h *Host) Turn(system, prompt string) runners.Turn {
	turn := runners.Turn{
		System: system, Prompt: prompt, Session: h.Session, Key: fmt.Sprintf("%p", h), MCP: h.MCP,
		RetryFor: h.RetryFor, Steering: h.Steering,
		Gate:  cmp.Or[runners.Gate](h.Gate, runners.NoTools{}),
		Tools: h.Tools, Journal: journal{h}, Meter: meter{h},
		Emit: func(e runners.Event) {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.Events = append(h.Events, e)
		},
	}
	if turn.Tools == nil {
		turn.Tools = runners.NoTools{}
	}
	return turn
}

type journal struct{ *Host }

func (j journal) History(context.Context) ([]runners.Message, error) {
	return slices.Clone(j.Messages), nil
}

func (j journal) Append(_ context.Context, m runners.Message) error {
	j.Messages = append(j.Messages, m)
	return nil
}

func (j journal) SaveSession(_ context.Context, s runners.Session) error {
	j.Session = s
	return nil
}

type meter struct{ *Host }

func (m meter) Admit(_ context.Context, estimate int64) (runners.Bill, error) {
	if estimate == 0 {
		return nil, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Refuse != nil {
		return nil, m.Refuse
	}
	m.Admitted++
	m.open++
	m.Unsettled = true
	settled := false
	return func(_ context.Context, used runners.Usage) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if !settled {
			m.open--
		}
		settled = true
		m.Unsettled = m.open > 0
		m.Spent = m.Spent.Add(used)
		return nil
	}, nil
}
