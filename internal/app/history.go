package app

import (
	"context"
	"slices"
	"sync"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/projects/shared"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Calls returns the tool calls of a turn that this project's agent took.
func (a *App) Calls(ctx context.Context, turn threads.Turn) ([]view.Call, error) {
	messages, err := a.Sessions().Messages(ctx, turn)
	return view.CallsIn(messages, a.Redact), err
}

// Transcript returns a session with all its steps.
func (a *App) Transcript(ctx context.Context, stored agents.Session) (view.Session, error) {
	session := view.SessionOf(stored)
	session.Steps = []view.Step{}
	for step, err := range a.Sessions().Steps(ctx, stored.ID) {
		if err != nil {
			return session, err
		}
		session.Steps = append(session.Steps, view.StepOf(stored.ID, step, a.Redact))
	}
	return session, nil
}

// Sharers returns this project and then the linked ones, each with what it has published.
func (a *App) Sharers(ctx context.Context) ([]view.Sharer, error) {
	status, err := a.Status(ctx)
	all := []view.Sharer{{Link: view.Link{Project: status.Project}, Own: true}}
	for _, link := range status.Links {
		all = append(all, view.Sharer{Link: link})
	}
	for i := 0; i < len(all) && err == nil; i++ {
		if !all[i].Pending {
			all[i].Context, err = shared.Load(ctx, a.Conn, threads.Project{ID: all[i].ID, Name: all[i].Name})
		}
	}
	return all, err
}

const (
	failureWindow = 2000
	mostFailures  = 50
)

// A FailureLog finds the failed attempts among the bus's latest events, and reads each event once.
type FailureLog struct {
	App *App

	mu    sync.Mutex
	after uint64
	found []view.Failure
}

// Latest returns them, the latest first.
func (l *FailureLog) Latest(ctx context.Context) ([]view.Failure, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end, err := l.App.Conn.End(ctx, bus.Events())
	if err != nil {
		return nil, err
	}
	for entry, err := range l.App.Conn.Scan(ctx, bus.Threads(), max(l.after, end-min(end, failureWindow))) {
		if err != nil {
			return nil, err
		}
		r, ours, err := l.App.Threads.RecordIn(entry)
		if err != nil {
			return nil, err
		}
		if l.after = entry.Seq; ours && r.Failure != nil {
			l.found = slices.Insert(l.found[:min(len(l.found), mostFailures-1)], 0, view.FailureIn(r))
		}
	}
	return append([]view.Failure{}, l.found...), nil
}
