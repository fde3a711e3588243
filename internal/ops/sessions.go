package ops

import (
	"context"
	"iter"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Sessions are the operations on agents' transcripts.
type Sessions struct {
	settings *settings.Project
	conn     *bus.Conn
	client   *threads.Client
}

func (s *Sessions) store() agents.Sessions { return agents.Sessions{Conn: s.conn, Client: s.client} }

// List returns the project's sessions, the latest first.
func (s *Sessions) List(ctx context.Context) ([]agents.Session, error) { return s.store().List(ctx) }

// Find returns the session with this id, or the start of one.
func (s *Sessions) Find(ctx context.Context, prefix string) (agents.Session, error) {
	return s.store().Find(ctx, prefix)
}

// Steps returns a session's steps in order, redacted.
func (s *Sessions) Steps(ctx context.Context, id string) iter.Seq2[view.Step, error] {
	return func(yield func(view.Step, error) bool) {
		for step, err := range s.store().Steps(ctx, id) {
			if err != nil {
				yield(view.Step{}, err)
				return
			}
			if !yield(view.StepOf(id, step, s.settings.Redact), nil) {
				return
			}
		}
	}
}

// Calls returns the tool calls of a turn, also of one that a linked project's agent took.
func (s *Sessions) Calls(ctx context.Context, turn threads.Turn) ([]view.Call, error) {
	ofAuthor := agents.Sessions{Conn: s.conn, Client: s.client.For(threads.Project{ID: turn.Author.Project})}
	messages, err := ofAuthor.Messages(ctx, turn)
	return view.CallsIn(messages, s.settings.Redact), err
}

// Transcript returns a session with all its steps.
func (s *Sessions) Transcript(ctx context.Context, stored agents.Session) (view.Session, error) {
	session := view.SessionOf(stored)
	session.Steps = []view.Step{}
	for step, err := range s.Steps(ctx, stored.ID) {
		if err != nil {
			return session, err
		}
		session.Steps = append(session.Steps, step)
	}
	return session, nil
}

// Delete removes a session and its log.
func (s *Sessions) Delete(ctx context.Context, session agents.Session, as string) error {
	if err := s.store().Delete(ctx, session, as); err != nil {
		return err
	}
	return s.settings.RemoveLog(session.ID)
}

// FindChat returns the session of one agent that prefix names, or the latest if it is empty.
func (s *Sessions) FindChat(ctx context.Context, prefix string) (*team.StoredSession, error) {
	if prefix == "" {
		heads, err := s.client.ListAll(ctx)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(heads, func(r threads.Record) bool { return r.State.Solo && r.State.Parent == "" && !r.State.WriteUp })
		if i < 0 {
			return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.StartSession}, "%s has no session to continue", s.settings.Config.Name)
		}
		prefix = heads[i].State.ID
	}
	session, err := s.Find(ctx, prefix)
	if err != nil {
		return nil, err
	}
	if thread := session.Thread.State.ID; session.ID != thread {
		return nil, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ContinueThread, Thread: thread}, "session %s is %s's part of a thread", session.ID, session.Member.Name)
	}
	stored := &team.StoredSession{Session: session}
	_, err = s.conn.Load(ctx, team.SetupTopic(session.ID), &stored.Setup)
	return stored, err
}
