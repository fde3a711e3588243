package agents

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// Progress is a runner's event as it travels on a thread's [bus.Progress] feed. Events may be lost, so use
// them only for display, and read the committed turn for the result.
type Progress struct {
	Grant string `json:"grant"`
	// N counts the grant's events from 1, so that a reader can tell when it has missed some. See [AskProgress].
	N int `json:"n,omitempty"`
	// Merged is how many events before N this one includes. It is set only in a [ProgressSoFar].
	Merged int `json:"merged,omitempty"`
	runners.Event
}

// ProgressSoFar is what a worker has kept of a turn or a check that it is running.
// It is exported for rota's own packages only.
type ProgressSoFar struct {
	// Events has neighbouring pieces of text merged. The oldest are missing from a long turn.
	Events []Progress `json:"events,omitempty"`
	// Silence is how long ago the latest event was.
	Silence time.Duration `json:"silence"`
}

type progressRequest struct {
	Grant string `json:"grant"`
	After int    `json:"after,omitempty"`
}

// progressAnswerTime is short, because whoever asks has something to show meanwhile.
const progressAnswerTime = 2 * time.Second

// AskProgress asks a grant's worker for the events after the one with this number.
// It is exported for rota's own packages only.
func AskProgress(ctx context.Context, conn *bus.Conn, g threads.Grant, after int) (ProgressSoFar, error) {
	var kept ProgressSoFar
	err := conn.RequestOnce(ctx, bus.WorkerProgress(g.Worker), progressAnswerTime, progressRequest{Grant: g.ID, After: after}, &kept)
	return kept, err
}

func (w *Worker) answerProgress(_ context.Context, r progressRequest) (ProgressSoFar, error) {
	rec := w.recordingOf(r.Grant)
	if rec == nil {
		return ProgressSoFar{}, bus.ErrNotFound.With("this worker is not running grant %.40q", r.Grant)
	}
	return rec.after(r.After), nil
}

const (
	// progressDetail is how much of a call or a result is announced. The session has the rest.
	progressDetail = 64 << 10
	// mostRecorded is about how many bytes of a turn's progress are kept.
	mostRecorded = 1 << 20
	// longestPassage bounds the merging of text, so that the oldest can be dropped a little at a time.
	longestPassage = 16 << 10
	// eventOverhead is about the bytes of an event without its text, and pieceOverhead those of a merged piece.
	eventOverhead = 200
	pieceOverhead = 8
)

// record starts to keep a grant's progress, until stop is called.
func (w *Worker) record(grant string) (stop func()) {
	w.recordings.Store(grant, &recording{grant: grant, latest: time.Now()})
	return func() { w.recordings.Delete(grant) }
}

func (w *Worker) recordingOf(grant string) *recording {
	found, _ := w.recordings.Load(grant)
	rec, _ := found.(*recording)
	return rec
}

func (w *Worker) announce(floor *threads.Floor, e runners.Event) {
	if e.Call != nil {
		e.Call = new(*e.Call)
		e.Call.Arguments = clip.Middle(e.Call.Arguments, progressDetail)
	}
	if e.Result != nil {
		e.Result = new(*e.Result)
		e.Result.Output = clip.Middle(e.Result.Output, progressDetail)
	}
	if rec := w.recordingOf(floor.Grant.ID); rec != nil {
		rec.add(e, func(p Progress) { w.conn.Announce(bus.Progress(floor.Head.State.ID), p) })
	}
}

// A recording numbers the events of one grant, and keeps the latest for readers who come late or lose some.
type recording struct {
	grant string

	mu       sync.Mutex
	passages []*passage
	size     int
	count    int
	latest   time.Time
	// waits is the [threads.Grant.Waits] that was last seen.
	waits int
}

// A passage is one event, or a run of pieces of the same kind of text.
type passage struct {
	// first is the number of its first event.
	first int
	// event is that one without its text.
	event runners.Event
	text  []byte
	// starts has the place in text of each event's piece.
	starts []int
}

func (p *passage) size() int {
	size := eventOverhead + len(p.text) + len(p.starts)*pieceOverhead
	if p.event.Call != nil {
		size += len(p.event.Call.Arguments)
	}
	if p.event.Result != nil {
		size += len(p.event.Result.Output)
	}
	return size
}

// add calls send while it holds the lock, so that events leave in the order of their numbers.
func (r *recording) add(e runners.Event, send func(Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	r.latest = time.Now()
	send(Progress{Grant: r.grant, N: r.count, Event: e})

	p := r.passageFor(e)
	p.starts = append(p.starts, len(p.text))
	p.text = append(p.text, e.Text...)
	r.size += len(e.Text) + pieceOverhead
	for r.size > mostRecorded && len(r.passages) > 1 {
		r.size -= r.passages[0].size()
		r.passages = slices.Delete(r.passages, 0, 1)
	}
}

// passageFor returns the passage that an event continues, or a new one.
func (r *recording) passageFor(e runners.Event) *passage {
	if n := len(r.passages); n > 0 && e.IsPiece() {
		last := r.passages[n-1]
		if last.event.Kind == e.Kind && last.size() < longestPassage {
			return last
		}
	}
	e.Text = ""
	p := &passage{first: r.count, event: e}
	r.passages = append(r.passages, p)
	r.size += p.size()
	return p
}

// noteWaits keeps the time for which a turn has waited from counting as silence.
func (r *recording) noteWaits(waits int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if waits != r.waits {
		r.waits = waits
		r.latest = time.Now()
	}
}

func (r *recording) after(n int) ProgressSoFar {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := ProgressSoFar{Silence: time.Since(r.latest)}
	for _, p := range r.passages {
		last := p.first + len(p.starts) - 1
		if last <= n {
			continue
		}
		from := max(p.first, n+1)
		e := p.event
		e.Text = string(p.text[p.starts[from-p.first]:])
		kept.Events = append(kept.Events, Progress{Grant: r.grant, N: last, Merged: last - from, Event: e})
	}
	return kept
}
