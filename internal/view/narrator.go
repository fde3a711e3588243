package view

import (
	"context"
	"maps"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// An Audience is told what happens in a thread, in order, by one goroutine.
type Audience interface {
	// Granted announces an attempt at a turn.
	Granted(s *threads.State, g threads.Grant) error
	// Progress is what the member with the grant is saying or doing. An audience that joins in mid-turn gets
	// the turn so far first.
	Progress(s *threads.State, g threads.Grant, e runners.Event) error
	// Recorded is called for each record, before the grants that it issues are announced.
	Recorded(r threads.Record) error
	// Tick is called after each record, and once a second while the thread has a grant.
	Tick(s *threads.State)
}

// A Narrator merges a thread's stored records with the progress that travels beside them.
type Narrator struct {
	conn     *bus.Conn
	client   *threads.Client
	feed     *bus.Listener[agents.Progress]
	redactor *redact.Redactor
	audience Audience

	last threads.Record
	// speaking has the grants that have been announced.
	speaking map[string]*telling
	// early holds progress that overtook the record of its grant.
	early map[string][]agents.Progress
}

// NewNarrator starts listening to a thread, and tells the audience of the record from.
func NewNarrator(conn *bus.Conn, client *threads.Client, redactor *redact.Redactor, audience Audience, from threads.Record) (*Narrator, error) {
	feed, err := bus.Listen[agents.Progress](conn, bus.Progress(from.State.ID))
	if err != nil {
		return nil, err
	}
	n := &Narrator{
		conn: conn, client: client, feed: feed, redactor: redactor, audience: audience,
		speaking: map[string]*telling{}, early: map[string][]agents.Progress{},
	}
	// The first record's turn is the task, which the audience has already seen.
	from.Turn = nil
	// No progress has been taken from the feed yet, so nothing here asks a worker.
	return n, n.record(context.Background(), from)
}

// Close stops listening.
func (n *Narrator) Close() { n.feed.Close() }

const (
	tickPeriod = time.Second
	// askAfter is how long a grant may be quiet before its worker is asked, in case its latest events were lost.
	askAfter = 5 * time.Second
)

// Narrate carries on from where it last stopped, until ctx ends or it has told of the record with
// the sequence through. After an error from the audience it must not be called again.
func (n *Narrator) Narrate(ctx context.Context, through uint64) error {
	wake := make(chan struct{}, 1)
	rouse := func() {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	records := make(chan threads.Record, 1)
	go n.follow(ctx, stop, n.last, records, rouse)
	defer func() {
		stop(nil)
		for open := true; open; {
			_, open = <-records
		}
	}()

	alarm := time.AfterFunc(0, rouse)
	defer alarm.Stop()
	var nextTick time.Time
	for n.last.Seq < through {
		var err error
		select {
		case r, open := <-records:
			if !open {
				return context.Cause(ctx)
			}
			err = n.record(ctx, r)
			n.audience.Tick(&n.last.State)
		default:
			if len(n.last.State.Grants) > 0 && !time.Now().Before(nextTick) {
				nextTick = time.Now().Add(tickPeriod)
				alarm.Reset(tickPeriod)
				err = n.tick(ctx)
				break
			}
			n.feed.Await(wake)
			err = n.drain(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow calls rouse after each record that it has sent, and after closing the channel.
func (n *Narrator) follow(ctx context.Context, stop context.CancelCauseFunc, from threads.Record, records chan<- threads.Record, rouse func()) {
	defer rouse()
	defer close(records)
	for r, err := range n.client.Follow(ctx, from) {
		if err != nil {
			stop(err)
			return
		}
		records <- r
		rouse()
	}
}

// tick also catches up on each grant that has been quiet. Those of the first record count as that.
func (n *Narrator) tick(ctx context.Context) error {
	for _, g := range n.last.State.Grants {
		if t := n.speaking[g.ID]; time.Since(t.heard) >= askAfter && !g.NotBefore.After(time.Now()) {
			if err := n.catchUp(ctx, g); err != nil {
				return err
			}
		}
	}
	n.audience.Tick(&n.last.State)
	return nil
}

func (n *Narrator) record(ctx context.Context, r threads.Record) error {
	isFirst := n.last.State.ID == ""
	if !isFirst {
		if err := n.drain(ctx); err != nil {
			return err
		}
	}
	for _, g := range n.last.State.Grants {
		if r.State.Grant(g.ID) == nil {
			if err := n.flush(g); err != nil {
				return err
			}
			delete(n.speaking, g.ID)
		}
	}
	n.last = r
	if err := n.audience.Recorded(r); err != nil {
		return err
	}
	for _, g := range r.State.Grants {
		if err := n.announce(ctx, g, isFirst); err != nil {
			return err
		}
	}
	// A cancelled turn may still speak after its grant has ended.
	maps.DeleteFunc(n.early, func(grant string, _ []agents.Progress) bool { return r.State.HasIssued(grant) })
	return nil
}

// announce tells of a grant if it is new. One that was running before the narrator listened is caught up on at the next tick.
func (n *Narrator) announce(ctx context.Context, g threads.Grant, mayHaveBegun bool) error {
	if n.speaking[g.ID] != nil {
		return nil
	}
	t := &telling{stream: n.redactor.Stream()}
	if !mayHaveBegun {
		t.heard = time.Now()
	}
	n.speaking[g.ID] = t
	if err := n.audience.Granted(&n.last.State, g); err != nil {
		return err
	}
	for _, p := range n.early[g.ID] {
		if err := n.live(ctx, g, p); err != nil {
			return err
		}
	}
	return nil
}

func (n *Narrator) drain(ctx context.Context) error {
	for _, p := range n.feed.Drain() {
		g := n.last.State.Grant(p.Grant)
		if g == nil {
			n.early[p.Grant] = append(n.early[p.Grant], p)
		} else if err := n.live(ctx, *g, p); err != nil {
			return err
		}
	}
	return nil
}
