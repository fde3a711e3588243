package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/events"
)

// RunOptions says how to watch the files.
type RunOptions struct {
	// Poll looks at the folders again and again, for file systems that report no changes.
	Poll bool
	// Force takes the watching over from whichever process has it.
	Force bool

	// sweep replaces sweepPeriod.
	sweep time.Duration
}

// An area is a set of the things that a pass can look at.
type area uint32

const (
	onBus area = 1 << iota
	inThreads
	// inNamed is the threads' files that the system has named, which spares a look at all the others.
	inNamed
	inNotes
	inSessions
	everywhere = onBus | inThreads | inNotes | inSessions
)

// A todo collects the areas in which something has changed.
type todo struct {
	wake chan struct{}

	mu    sync.Mutex
	areas area
	names []string
}

// mostNamed is where looking at the whole folder becomes cheaper.
const mostNamed = 32

func (t *todo) take() (areas area, names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	areas, names, t.areas, t.names = t.areas, t.names, 0, nil
	return areas, names
}

func (t *todo) addFile(name string) {
	t.mu.Lock()
	a := inNamed
	if len(t.names) == mostNamed {
		a = inThreads
	} else if !slices.Contains(t.names, name) {
		t.names = append(t.names, name)
	}
	t.mu.Unlock()
	t.add(a)
}

func (t *todo) add(a area) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.areas |= a
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

const (
	// patrolPeriod is that of polling, and of a standby's tries to take over.
	patrolPeriod = 200 * time.Millisecond
	// sweepPeriod bounds the delay when a change goes unreported or a pass has failed.
	sweepPeriod = 10 * time.Second
)

// Run keeps the workspace in step until ctx or the connection ends. While another process does
// that, it stands by. Trouble with files is a warning, and is tried again.
func (m *Mirror) Run(ctx context.Context, opts RunOptions) error {
	for force := opts.Force; ; force = false {
		post, err := m.takePost(force)
		if post != nil {
			err = m.lead(ctx, post, opts)
			post.leave()
		}
		m.complain(ctx, err)
		select {
		case <-time.After(patrolPeriod):
		case <-m.Conn.Done():
			return m.Conn.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *Mirror) complain(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && m.Conn.Err() == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.warnf("the files are not in step with the bus: %v", err)
	}
}

// lead returns when the post is lost, or the bus cannot be followed.
func (m *Mirror) lead(ctx context.Context, post *post, opts RunOptions) error {
	end, err := m.Conn.End(ctx, bus.Events())
	if err != nil {
		return err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	changed := &todo{wake: make(chan struct{}, 1)}
	helpers.Go(func() { cancel(m.followBus(ctx, end, changed)) })
	files := m.watchFiles(ctx, &helpers, changed, opts.Poll)

	patrol, again := time.NewTicker(patrolPeriod), time.NewTimer(0)
	defer patrol.Stop()
	// unsettled is since when passes have been asking for another, and pending what they looked at.
	unsettled, pending, swept := time.Now(), everywhere, time.Now()
	for {
		var areas area
		var names []string
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed.wake:
			areas, names = changed.take()
		case <-again.C:
			areas = pending
		case <-patrol.C:
			if !post.held() {
				return nil
			}
			if areas = files.polled() | m.retiring(); time.Since(swept) > cmp.Or(opts.sweep, sweepPeriod) {
				areas, swept = everywhere, time.Now()
			}
		}
		if areas == 0 {
			continue
		}
		p := &pass{Mirror: m, report: &Report{}, impatient: pending != 0 && time.Since(unsettled) > 2*unfinished}
		m.complain(ctx, p.run(ctx, func(p *pass) error { return p.syncAreas(ctx, areas, names, files) }))
		if pending == 0 || p.impatient {
			unsettled = time.Now()
		}
		if pending &^= areas; p.again > 0 {
			pending |= areas | p.reached
			again.Reset(p.again)
		}
	}
}

func (p *pass) syncAreas(ctx context.Context, areas area, names []string, files *fileWatch) (err error) {
	// Watching comes before looking, so that nothing falls between the two.
	files.cover(p, areas)
	if areas&inSessions != 0 {
		err = p.syncSessions(ctx)
	}
	if areas&(onBus|inThreads|inNamed) != 0 {
		err = errors.Join(err, p.syncThreads(ctx, areas&inThreads != 0, names...))
	}
	if areas&inNotes != 0 {
		err = errors.Join(err, p.syncNotes(ctx))
	}
	return err
}

// retiring asks for a look while a replaced file may still be written to, which no watch reports.
func (m *Mirror) retiring() area {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.loadState().Retired) > 0 {
		return onBus
	}
	return 0
}

func (m *Mirror) followBus(ctx context.Context, after uint64, changed *todo) error {
	notes := bus.Notes(m.Threads.Project().ID)
	for entry, err := range m.Conn.Follow(ctx, bus.Events(), after) {
		if err != nil {
			return err
		}
		if notes.Holds(entry) {
			changed.add(inNotes)
		} else if id, news, err := m.threadNews(entry); id != "" || len(news) > 0 || err != nil {
			changed.add(onBus)
		}
	}
	return nil
}

// Deliver returns the project's events in an entry of [bus.Events], once their files are up to date.
// Trouble with those is only a warning.
func (m *Mirror) Deliver(ctx context.Context, entry bus.Entry, wanted func(events.Event) bool) ([]events.Event, error) {
	found, err := m.In(entry)
	var delivered []events.Event
	for _, e := range found {
		if !wanted(e) {
			continue
		}
		m.complain(ctx, m.writeOut(ctx, e))
		if e.File != "" {
			// It may be another work tree's, or gone again.
			note, _ := m.SessionNote(e.File)
			e.Text = note.Text
		}
		m.mu.Lock()
		m.locate(m.loadState(), &e)
		m.mu.Unlock()
		delivered = append(delivered, e)
	}
	return delivered, err
}

func (m *Mirror) writeOut(ctx context.Context, e events.Event) error {
	if e.Tag != "" {
		return m.SyncNotes(ctx, e.Tag)
	}
	reflects := func() bool {
		s := m.loadState()
		file := s.Threads[e.Thread]
		return s.Cursor != nil && *s.Cursor >= e.Seq && (file == nil || !file.Behind)
	}
	m.mu.Lock()
	done := reflects()
	m.mu.Unlock()
	if done {
		return nil
	}
	// A file that somebody is writing to holds up no event.
	return (&pass{Mirror: m, report: &Report{}}).run(ctx, func(p *pass) error {
		if reflects() {
			return nil
		}
		return p.syncThreads(ctx, false)
	})
}
