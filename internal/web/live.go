package web

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/sync/errgroup"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// tabs counts the connections to /api/events.
type tabs struct {
	open atomic.Int64
	left atomic.Pointer[time.Time]
}

// betweenPages is how long a browser may take to go from one page to the next.
const betweenPages = 3 * time.Second

func (t *tabs) join() (leave func()) {
	t.open.Add(1)
	return func() {
		t.left.Store(new(time.Now()))
		t.open.Add(-1)
	}
}

func (t *tabs) watched() bool {
	return t.open.Load() > 0 || time.Since(*cmp.Or(t.left.Load(), &time.Time{})) < betweenPages
}

// A frame is an event for the console. Those with a Seq are stored, and can be caught up on.
type frame struct {
	Type      string        `json:"type"`
	Seq       uint64        `json:"seq,omitempty"`
	Thread    string        `json:"thread,omitempty"`
	Plan      string        `json:"plan,omitempty"`
	N         int           `json:"n,omitempty"`
	Ticks     threads.Ticks `json:"ticks,omitempty"`
	Tag       string        `json:"tag,omitempty"`
	Gone      bool          `json:"gone,omitempty"`
	Pending   *int          `json:"pending,omitempty"`
	Connected *bool         `json:"connected,omitempty"`
}

// A line is one tab's socket. Its writes may overlap.
type line struct {
	open   context.Context
	socket *websocket.Conn
}

func (l line) send(f frame) error { return wsjson.Write(l.open, l.socket, f) }

// Write sends one frame.
func (l line) Write(text []byte) (int, error) {
	return len(text), l.socket.Write(l.open, websocket.MessageText, text)
}

func (c *console) serveEvents(w http.ResponseWriter, r *http.Request) error {
	since, err := number(r, "since")
	if err != nil {
		return err
	}
	from := &since
	if !r.URL.Query().Has("since") {
		from = nil
	}
	reader, err := c.Bus.Reader(r.Context(), "", "", from)
	var followed threads.Record
	if id := r.URL.Query().Get("thread"); id != "" && err == nil {
		followed, err = c.Threads.Find(r.Context(), id)
	}
	if err != nil {
		return err
	}
	serveSocket(w, r, func(ctx, open context.Context, socket *websocket.Conn) {
		defer c.tabs.join()()
		out := line{open: open, socket: socket}
		// The first frame of requests makes the tab fetch its page again, which has the needs as of now at least.
		_, needs, _ := c.tally.read()
		feeds, ctx := errgroup.WithContext(ctx)
		feeds.Go(func() error { return c.sendNeeds(ctx, out, needs) })
		feeds.Go(func() error { return c.sendStored(ctx, out, reader) })
		feeds.Go(func() error { return c.sendBusState(ctx, out) })
		feeds.Go(func() error { return c.sendProgress(ctx, out, followed) })
		feeds.Go(func() error { return c.sendPending(ctx, out) })
		// Whatever the cause, the tab's remedy is to connect again.
		_ = feeds.Wait()
	})
	return nil
}

func (c *console) sendStored(ctx context.Context, out line, reader *bus.Reader) error {
	return reader.Each(ctx, func(entry bus.Entry) (bus.Delivery, error) {
		f, err := c.frameOf(ctx, entry)
		f.Seq = entry.Seq
		if f.Type != "" && err == nil {
			err = out.send(f)
		}
		return bus.Skipped, err
	})
}

// frameOf has no type for an entry that is nothing to this project.
func (c *console) frameOf(ctx context.Context, entry bus.Entry) (frame, error) {
	if r, ok, err := c.Threads.RecordIn(entry); ok || err != nil {
		f := frame{Type: "thread", Thread: r.State.ID, N: r.State.Turns}
		if r.State.Task != nil {
			f.Plan = r.State.Task.Plan
		}
		return f, err
	}
	if plan, err := c.Plans.ChangedIn(entry); plan != "" || err != nil {
		return frame{Type: "plan", Plan: plan}, err
	}
	if change, ok, err := c.Notes.ChangeIn(entry); ok || err != nil {
		return frame{Type: "note", Tag: change.Note.Tag, Gone: !change.Exists()}, err
	}
	thread, err := c.Threads.TickedIn(entry)
	if thread == "" || err != nil {
		return frame{}, err
	}
	ticks, err := c.Threads.Ticks(ctx, thread)
	return frame{Type: "ticks", Thread: thread, Ticks: ticks}, err
}

func (c *console) sendProgress(ctx context.Context, out line, head threads.Record) error {
	if head.State.ID == "" {
		return nil
	}
	narrator, err := c.Threads.Narrator(view.Stream{Out: out}, head)
	if narrator != nil {
		defer narrator.Close()
	}
	if err != nil {
		return err
	}
	return narrator.Narrate(ctx, math.MaxUint64)
}

func (c *console) sendBusState(ctx context.Context, out line) error {
	for told := (*bool)(nil); ; {
		if now := c.Bus.Reachable(ctx, answerTime); ctx.Err() == nil && (told == nil || now != *told) {
			told = &now
			if err := out.send(frame{Type: "bus", Connected: told}); err != nil {
				return err
			}
		}
		if err := pause.For(ctx, 500*time.Millisecond); err != nil {
			return err
		}
	}
}

func (c *console) sendPending(ctx context.Context, out line) error {
	return c.Approvals.Watch(ctx, func(pending []asks.Request) error {
		return out.send(frame{Type: "requests", Pending: new(len(pending))})
	})
}
