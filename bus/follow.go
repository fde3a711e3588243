package bus

import (
	"context"
	"iter"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// followRecheck bounds the delay when an echo is lost.
	followRecheck = 5 * time.Second
	// echoBacklog is how many echoes wait for a slow follower. It reads the rest from the store.
	echoBacklog = 32
)

// Follow is [Conn.Scan] without an end: it waits for further records, across restarts of the
// server, and misses none. It works on the topics of events and asks.
func (c *Conn) Follow(ctx context.Context, t Topic, after uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		f := &follower{conn: c, topic: t, at: after, yield: yield, echoes: make(chan *nats.Msg, echoBacklog)}
		sub, err := c.nc.Subscribe(echoOf(t.subject), f.hear)
		if err != nil {
			yield(Entry{}, c.explain(err))
			return
		}
		defer func() { _ = sub.Unsubscribe() }()
		for link := c.currentLink(); f.catchUp(ctx) && f.keepUp(ctx, link); {
			link = c.currentLink()
		}
	}
}

// A follower is the state of one call of [Conn.Follow]. Its methods report whether to go on.
type follower struct {
	conn   *Conn
	topic  Topic
	at     uint64
	yield  func(Entry, error) bool
	echoes chan *nats.Msg
	missed atomic.Bool
}

func (f *follower) hear(echo *nats.Msg) {
	select {
	case f.echoes <- echo:
	default:
		f.missed.Store(true)
	}
}

func (f *follower) deliver(entry Entry, err error) bool {
	if err == nil && f.topic.stream == eventStream {
		f.conn.recent.add(entry)
	}
	f.at = entry.Seq
	return f.yield(entry, err) && err == nil
}

func (f *follower) catchUp(ctx context.Context) bool {
	// The stream is not settled first, since a record that this read misses is found by a later one.
	next := func(at uint64) (Entry, error) { return f.conn.read(ctx, f.topic, nextOf(f.topic.subject, at)) }
	for entry, err := range scan(f.at, next) {
		if !f.deliver(entry, err) {
			return false
		}
	}
	return true
}

// keepUp takes records from their echoes for as long as those prove that none lies between.
func (f *follower) keepUp(ctx, link context.Context) bool {
	for recheck := time.NewTimer(followRecheck); ctx.Err() == nil && !f.missed.Swap(false); recheck.Reset(followRecheck) {
		select {
		case echo := <-f.echoes:
			switch entry, next := f.entryIn(echo); {
			case entry.Seq != 0 && entry.Seq <= f.at:
			case !next:
				return true
			case !f.deliver(entry, nil):
				return false
			}
		case <-link.Done():
			return true
		case <-recheck.C:
			return true
		case <-ctx.Done():
		}
	}
	return true
}

// entryIn returns the record in an echo, and reports whether the echo is whole and of the very next record.
func (f *follower) entryIn(echo *nats.Msg) (entry Entry, next bool) {
	entry = Entry{subject: echo.Header.Get(jetstream.SubjectHeader), data: echo.Data}
	entry.Seq, _ = strconv.ParseUint(echo.Header.Get(jetstream.SequenceHeader), 10, 64)
	follows := entry.Seq == f.at+1 || (entry.subject == f.topic.subject && echo.Header.Get(jetstream.LastSequenceHeader) == strconv.FormatUint(f.at, 10))
	return entry, follows && entry.Seq > 0 && len(echo.Data) > 0 && checkFormat(echo.Header.Get(formatHeader)) == nil
}

// recentEvents has what a connection's followers were given last, since a worker soon asks for it again.
type recentEvents struct {
	mu sync.Mutex
	// The cache has two generations. When newer is full, it replaces older.
	newer, older map[uint64]Entry
	size         int
}

const recentSize = 4 << 20

func (r *recentEvents) add(e Entry) {
	if len(e.data) > inlineLimit {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.newer == nil || r.size > recentSize {
		r.older = r.newer
		r.size = 0
		r.newer = map[uint64]Entry{}
	}
	r.newer[e.Seq] = e
	r.size += len(e.data)
}

func (r *recentEvents) get(seq uint64) (Entry, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, ok := r.newer[seq]
	if !ok {
		e, ok = r.older[seq]
	}
	return e, ok
}

func (r *recentEvents) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.newer = nil
	r.older = nil
}
