package agents

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/rota-agents/rota/runners"
)

// A turnLog writes the diagnostics of one attempt. It is also the runner's meter, to see its model calls.
type turnLog struct {
	*slog.Logger
	meter runners.Meter
	began time.Time
}

func newTurnLog(to *slog.Logger, a Assignment, promptSize int) turnLog {
	to = cmp.Or(to, slog.New(slog.DiscardHandler)).With("session", a.Session, "grant", a.Floor.Grant.ID)
	member := a.Floor.Actor
	to.Info("turn started", "agent", member.Name, "runner", member.Runner, "model", member.Model,
		"attempt", a.Floor.Grant.Attempt, "prompt_bytes", promptSize)
	return turnLog{Logger: to, meter: a.Floor, began: time.Now()}
}

func (l turnLog) Admit(ctx context.Context, estimate int64) (runners.Bill, error) {
	bill, err := l.meter.Admit(ctx, estimate)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	return func(ctx context.Context, used runners.Usage) error {
		l.Info("model call", "estimate", estimate, "usage", used, "ms", time.Since(began).Milliseconds())
		return bill(ctx, used)
	}, nil
}

func (l turnLog) event(e runners.Event) {
	switch {
	case e.Call != nil:
		l.Info("tool call", "id", e.Call.ID, "tool", e.Call.Name, "bytes", len(e.Call.Arguments))
	case e.Result != nil:
		l.Info("tool result", "id", e.Result.ID, "is_error", e.Result.IsError, "bytes", len(e.Result.Output))
	case e.Kind == runners.EventNotice:
		l.Warn(e.Text)
	}
}

func (l turnLog) ended(reply string, err error) {
	ms := time.Since(l.began).Milliseconds()
	if err != nil {
		l.Error("turn failed", "kind", runners.KindOf(err), "error", err, "ms", ms)
	} else {
		l.Info("turn finished", "reply_bytes", len(reply), "ms", ms)
	}
}
