package ops

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
)

// A Watcher keeps a listing of the project's runs up to date, from the events on the bus. It is safe for concurrent use.
type Watcher struct {
	follower *Follower
	// wished wakes the watcher after a call of Open or LookAgain.
	wished chan struct{}

	mu       sync.Mutex
	opened   map[string]bool
	mustLook bool

	// telling guards latest, and keeps the listings in order.
	telling sync.Mutex
	latest  view.Listing
	tell    func(view.Listing)
}

// Watcher returns one that is not running yet.
func (f *Follower) Watcher() *Watcher {
	return &Watcher{follower: f, wished: make(chan struct{}, 1), opened: map[string]bool{}}
}

// Open has a plan's tasks listed from now on. Otherwise those of a plan that is over are not read.
func (w *Watcher) Open(plan string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.opened[plan] {
		w.opened[plan] = true
		nudge(w.wished)
	}
}

// LookAgain has the finished threads compared with the files once more. No event tells of an edit by hand.
func (w *Watcher) LookAgain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mustLook = true
	nudge(w.wished)
}

func (w *Watcher) takeWishes() (opened map[string]bool, mustLook bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	mustLook = w.mustLook
	w.mustLook = false
	return maps.Clone(w.opened), mustLook
}

func (w *Watcher) publish(edit func(*view.Listing)) {
	w.telling.Lock()
	defer w.telling.Unlock()
	edit(&w.latest)
	w.tell(w.latest)
}

// Run calls tell with each new listing. It outlasts any absence of the bus, and ends with ctx, with the
// connection, or with an error that waiting would not cure.
func (w *Watcher) Run(ctx context.Context, tell func(view.Listing)) error {
	w.tell = tell
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return w.watchContact(ctx) })
	tasks.Go(func() error {
		for {
			if err := w.watchEvents(ctx); !errors.Is(err, bus.ErrUnavailable) || w.follower.conn.Err() != nil {
				return err
			}
			if err := pause.For(ctx, time.Second); err != nil {
				return err
			}
		}
	})
	return tasks.Wait()
}

const (
	// A server that is frozen closes no socket, so it is asked every contactPeriod, and has contactPatience to answer.
	contactPeriod   = 5 * time.Second
	contactPatience = 2 * time.Second
	// relinkPatience is both of those while the socket is lost.
	relinkPatience = 250 * time.Millisecond
)

func (w *Watcher) watchContact(ctx context.Context) error {
	conn := w.follower.conn
	patience := contactPatience
	for wasReachable := true; ; {
		relinked := conn.Relinked()
		isReachable := conn.Reachable(ctx, patience)
		if isReachable != wasReachable && ctx.Err() == nil {
			w.publish(func(l *view.Listing) { l.OutOfContact = !isReachable })
		}
		wasReachable = isReachable
		period := contactPeriod
		if !isReachable {
			period = relinkPatience
		}
		patience = contactPatience
		select {
		case <-relinked:
			patience = relinkPatience
		case <-time.After(period):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := conn.Err(); err != nil {
			return err
		}
	}
}

const (
	// listingPause is the least time between two listings, so that a burst of events makes one.
	listingPause = 50 * time.Millisecond
	// eventBacklog is how many events may gather meanwhile.
	eventBacklog = 4096
)

// watchEvents reads all runs afresh, and then keeps them up to date. Only its own goroutine touches the lister.
func (w *Watcher) watchEvents(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	updates := make(chan func(), eventBacklog)
	update := func(apply func()) {
		select {
		case updates <- apply:
		case <-ctx.Done():
		}
	}
	l := newLister(w.follower)
	inquiries := newInquirer(w.follower.threads)
	tasks.Go(func() error {
		return w.follower.approvals.Watch(ctx, func(pending []asks.Request) error {
			update(func() { l.requests = pending })
			return nil
		})
	})
	tasks.Go(func() error {
		return inquiries.run(ctx, func(signs map[string]askedSigns) { update(func() { l.signs = signs }) })
	})
	tasks.Go(func() error {
		// The reader's place is taken first, so that nothing is missed after the heads are read.
		reader, err := w.follower.conn.Reader(ctx, "", "", nil)
		if err == nil {
			err = l.load(ctx)
		}
		if err != nil {
			return err
		}
		tasks.Go(func() error {
			return reader.Each(ctx, func(entry bus.Entry) (bus.Delivery, error) { return bus.Skipped, l.read(entry, update) })
		})
		return w.keepListing(ctx, l, inquiries, updates)
	})
	return tasks.Wait()
}

func (w *Watcher) keepListing(ctx context.Context, l *lister, inquiries *inquirer, updates <-chan func()) error {
	for {
		opened, mustLook := w.takeWishes()
		l.mustLook = l.mustLook || mustLook
		entries, err := l.list(ctx, opened)
		if err != nil {
			return err
		}
		inquiries.ask(l.heads, l.signs)
		w.publish(func(listing *view.Listing) {
			listing.Entries = entries
			listing.IsKnown = true
		})
		if err := pause.For(ctx, listingPause); err != nil {
			return err
		}
		select {
		case apply := <-updates:
			apply()
		case <-w.wished:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		for range len(updates) {
			(<-updates)()
		}
	}
}
