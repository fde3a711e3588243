package app

import (
	"context"
	"slices"
	"sync"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/view"
)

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
