package ops

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// An inquirer asks the workers of open threads what no event tells: that a turn is silent, or that nobody serves it.
// It has a goroutine of its own, so that a worker that is frozen holds up no listing.
type inquirer struct {
	threads *Threads
	urgent  chan struct{}

	mu   sync.Mutex
	open []threads.State
}

// askedSigns are a thread's signs from when it had issued a number of grants.
type askedSigns struct {
	view.Signs
	granted int
}

// signsFor takes a turn that nobody has been asked about yet to be served, since most are.
func (a askedSigns) signsFor(thread *threads.State) view.Signs {
	if a.granted == thread.Granted {
		return a.Signs
	}
	signs := view.Signs{Served: map[threads.Speaker]time.Time{}}
	for _, g := range thread.Grants {
		signs.Served[g.Member] = time.Time{}
	}
	return signs
}

func newInquirer(t *Threads) *inquirer { return &inquirer{threads: t, urgent: make(chan struct{}, 1)} }

// ask sets the threads to ask about. A new turn that no worker has taken is asked about at once.
func (q *inquirer) ask(heads map[string]threads.Record, known map[string]askedSigns) {
	q.mu.Lock()
	defer q.mu.Unlock()
	wasIdle := len(q.open) == 0
	q.open = nil
	for id, head := range heads {
		thread := head.State
		if len(thread.Grants) == 0 || thread.Solo {
			continue
		}
		q.open = append(q.open, thread)
		isUntaken := slices.ContainsFunc(thread.Grants, func(g threads.Grant) bool { return g.Worker == "" })
		if wasIdle || (isUntaken && known[id].granted != thread.Granted) {
			nudge(q.urgent)
		}
	}
}

const inquiryPeriod = 5 * time.Second

// run asks for as long as any thread has a grant, and otherwise sleeps.
func (q *inquirer) run(ctx context.Context, tell func(map[string]askedSigns)) error {
	var again <-chan time.Time
	for {
		select {
		case <-q.urgent:
		case <-again:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		q.mu.Lock()
		open := q.open
		q.mu.Unlock()
		again = nil
		if len(open) == 0 {
			continue
		}
		signs := map[string]askedSigns{}
		for _, thread := range open {
			signs[thread.ID] = askedSigns{Signs: q.threads.Signs(ctx, &thread), granted: thread.Granted}
		}
		tell(signs)
		again = time.After(inquiryPeriod)
	}
}
