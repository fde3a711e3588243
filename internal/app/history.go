package app

import (
	"context"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/linking/shared"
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
