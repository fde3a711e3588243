package app

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

func (a *App) readUpTo(thread string) bus.Topic {
	return bus.Cursor("read-"+a.Threads.Project().ID, thread)
}

// Unread counts a thread's turns since the user last read it or spoke in it.
func (a *App) Unread(ctx context.Context, s *threads.State) (int, error) {
	if s.SinceUser == 0 {
		return 0, nil
	}
	read := 0
	_, err := a.Conn.Load(ctx, a.readUpTo(s.ID), &read)
	return max(0, min(s.Turns-read, s.SinceUser)), err
}

// MarkRead notes that the user has seen a thread up to this turn. The mark does not move back.
func (a *App) MarkRead(ctx context.Context, s *threads.State, turn int) error {
	read, turn := 0, min(turn, s.Turns)
	if _, err := a.Conn.Load(ctx, a.readUpTo(s.ID), &read); err != nil || turn <= read {
		return err
	}
	return a.Conn.Put(ctx, a.readUpTo(s.ID), turn)
}
