package ops

import (
	"context"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Activity returns the state of a thread and of each agent in it. It asks the thread's workers and may look at its
// files, so call it for a new record or every few seconds. For each frame, use [view.ActivityOf].
func (t *Threads) Activity(ctx context.Context, head threads.Record) view.Activity {
	return view.ActivityOf(t.checkouts.Current(ctx)(head), view.Signs{}, time.Now())
}
