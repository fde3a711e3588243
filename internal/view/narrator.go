package view

import (
	"context"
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
	// Progress is what the member with the grant is saying or doing.
	Progress(s *threads.State, g threads.Grant, e runners.Event) error
	// Recorded is called for each record, before the grants that it issues are announced.
	Recorded(r threads.Record) error
	// Tick is called a few times a second.
	Tick(s *threads.State)
}

// A Narrator merges a thread's stored records with the progress that travels beside them.
type Narrator struct {
	client   *threads.Client
	feed     *bus.Listener[agents.Progress]
	redactor *redact.Redactor
	audience Audience

	last threads.Record
	// speaking has the grants that have been announced, each with the text held back for redaction.
	speaking map[string]*passage
	// early holds progress that overtook the record of its grant.
	early map[string][]runners.Event
}

type passage struct {
	kind   runners.EventKind
	stream *redact.Stream
}

// NewNarrator starts listening to a thread, and tells the audience of the record from.
func NewNarrator(conn *bus.Conn, client *threads.Client, redactor *redact.Redactor, audience Audience, from threads.Record) (*Narrator, error) {
	feed, err := bus.Listen[agents.Progress](conn, bus.Progress(from.State.ID))
	if err != nil {
		return nil, err
	}
	n := &Narrator{
		client: client, feed: feed, redactor: redactor, audience: audience,
		speaking: map[string]*passage{}, early: map[string][]runners.Event{},
	}
	// The first record's turn is the task, which the audience has already seen.
	from.Turn = nil
	return n, n.record(from)
}

// Close stops listening.
func (n *Narrator) Close() { n.feed.Close() }

const tickPeriod = 30 * time.Millisecond

// Narrate carries on from where it last stopped, until ctx ends or it has told of the record with
// the sequence through. After an error from the audience it must not be called again.
func (n *Narrator) Narrate(ctx context.Context, through uint64) error {
	ctx, stop := context.WithCancelCause(ctx)
	records := make(chan threads.Record)
	from := n.last
	go func() {
		defer close(records)
		for r, err := range n.client.Follow(ctx, from) {
			if err != nil {
				stop(err)
				return
			}
			records <- r
		}
	}()
	defer func() {
		stop(nil)
		for open := true; open; {
			_, open = <-records
		}
	}()

	ticker := time.NewTicker(tickPeriod)
	defer ticker.Stop()
	for n.last.Seq < through {
		var err error
		select {
		case r, open := <-records:
			if !open {
				return context.Cause(ctx)
			}
			err = n.record(r)
		case <-ticker.C:
			err = n.drain()
			n.audience.Tick(&n.last.State)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *Narrator) record(r threads.Record) error {
	if err := n.drain(); err != nil {
		return err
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
		if n.speaking[g.ID] != nil {
			continue
		}
		n.speaking[g.ID] = &passage{stream: n.redactor.Stream()}
		err := n.audience.Granted(&n.last.State, g)
		for _, e := range n.early[g.ID] {
			if err == nil {
				err = n.progress(g, e)
			}
		}
		delete(n.early, g.ID)
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *Narrator) drain() error {
	for _, p := range n.feed.Drain() {
		if g := n.last.State.Grant(p.Grant); g == nil {
			n.early[p.Grant] = append(n.early[p.Grant], p.Event)
		} else if err := n.progress(*g, p.Event); err != nil {
			return err
		}
	}
	return nil
}

func (n *Narrator) progress(g threads.Grant, e runners.Event) error {
	p := n.speaking[g.ID]
	if e.Kind != p.kind {
		if err := n.flush(g); err != nil {
			return err
		}
		p.kind = e.Kind
	}
	switch {
	case e.Kind == runners.EventText || e.Kind == runners.EventReasoning:
		e.Text = p.stream.Write(e.Text)
		if e.Text == "" {
			return nil
		}
	case e.Call != nil:
		e.Call.Arguments = n.redactor.String(e.Call.Arguments)
	case e.Result != nil:
		e.Result.Output = n.redactor.String(e.Result.Output)
	default:
		e.Text = n.redactor.String(e.Text)
	}
	return n.audience.Progress(&n.last.State, g, e)
}

func (n *Narrator) flush(g threads.Grant) error {
	p := n.speaking[g.ID]
	rest := p.stream.Flush()
	p.stream = n.redactor.Stream()
	if rest == "" {
		return nil
	}
	return n.audience.Progress(&n.last.State, g, runners.Event{Kind: p.kind, Text: rest})
}
