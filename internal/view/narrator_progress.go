package view

import (
	"context"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A telling is how far the audience has been told of one grant's progress.
type telling struct {
	// told is the number of the latest event, and heard when that came or the worker was last asked.
	told  int
	heard time.Time

	// kind is that of the latest event, and stream holds back its text for redaction.
	kind   runners.EventKind
	stream *redact.Stream
	// headless is set within a text whose start is missing. It is not shown, as it may begin inside a secret.
	headless bool
}

const gapNotice = "some of what it said and did before now cannot be shown"

// live takes an event from the feed, and first fetches those that are missing before it.
func (n *Narrator) live(ctx context.Context, g threads.Grant, p agents.Progress) error {
	t := n.speaking[g.ID]
	t.heard = time.Now()
	if p.N > t.told+1 {
		if err := n.catchUp(ctx, g); err != nil {
			return err
		}
	}
	return n.inOrder(g, p)
}

// catchUp tells what the grant's worker has kept since the latest event that was told. A worker may not answer:
// its turn may just have ended, or it may be another program. A gap then shows with the next event.
func (n *Narrator) catchUp(ctx context.Context, g threads.Grant) error {
	t := n.speaking[g.ID]
	if g.Worker == "" {
		return nil
	}
	kept, _ := agents.AskProgress(ctx, n.conn, g, t.told)
	t.heard = time.Now()
	for _, p := range kept.Events {
		if err := n.inOrder(g, p); err != nil {
			return err
		}
	}
	return nil
}

// inOrder leaves out an event that has been told, and says so if some are missing before it.
func (n *Narrator) inOrder(g threads.Grant, p agents.Progress) error {
	t := n.speaking[g.ID]
	if p.N == 0 {
		// A worker need not number its events.
		return n.tell(g, p.Event)
	}
	if p.N <= t.told {
		return nil
	}
	hasGap := p.N-p.Merged > t.told+1
	t.told = p.N
	if hasGap {
		// What is held back may be the start of a secret whose rest is in the gap.
		t.stream = n.redactor.Stream()
		if err := n.tell(g, runners.Event{Kind: runners.EventNotice, Text: gapNotice}); err != nil {
			return err
		}
		t.kind = p.Kind
		t.headless = p.IsPiece()
	}
	return n.tell(g, p.Event)
}

func (n *Narrator) tell(g threads.Grant, e runners.Event) error {
	t := n.speaking[g.ID]
	if e.Kind != t.kind {
		if err := n.flush(g); err != nil {
			return err
		}
		t.kind = e.Kind
		t.headless = false
	}
	switch {
	case t.headless:
		return nil
	case e.IsPiece():
		e.Text = t.stream.Write(e.Text)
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
	t := n.speaking[g.ID]
	rest := t.stream.Flush()
	t.stream = n.redactor.Stream()
	if rest == "" {
		return nil
	}
	return n.audience.Progress(&n.last.State, g, runners.Event{Kind: t.kind, Text: rest})
}
