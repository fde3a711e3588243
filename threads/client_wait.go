package threads

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/grace"
)

// Wait blocks until as may speak in the thread of the record head, and hands show the turns of
// others that as has not seen. Where anyone may speak at any time, it blocks until there is such
// a turn. If the thread closes, it shows what is unseen and returns [ErrNotOpen].
//
// Turns count as seen only once show has returned nil.
func (c *Client) Wait(ctx context.Context, head Record, as string, show func(Record, []Turn) error) error {
	s := &head.State
	w := waiter{client: c, who: c.speaker(as), show: show, cursor: bus.Cursor("wait-"+s.ID, c.project.ID+"/"+as)}
	w.free = w.who.IsUser() || policies[s.Policy] == nil || policies[s.Policy].takesAnyPost()
	switch err := checkName(as); {
	case err != nil:
		return err
	case threadOf(c.under) == s.ID:
		return errOwnThread(s.ID)
	case !w.free && s.Member(w.who) == nil:
		return errNotMember(s, w.who)
	}
	if _, err := c.conn.Load(ctx, w.cursor, &w.seen); err != nil {
		return err
	}
	if done, err := w.consider(ctx, head); done || err != nil {
		return err
	}
	for r, err := range c.Follow(ctx, head) {
		if err != nil {
			return err
		}
		if done, err := w.consider(ctx, r); done || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

type waiter struct {
	client *Client
	who    Speaker
	show   func(Record, []Turn) error
	// free speakers need no grant. The cursor keeps their place, as the state does for the others.
	free   bool
	cursor bus.Topic
	seen   int
}

func (w *waiter) consider(ctx context.Context, r Record) (done bool, err error) {
	s := &r.State
	if !s.Closed() && !w.mayWake(s) {
		return false, nil
	}
	if !w.free {
		w.seen = s.Member(w.who).Seen
	}
	turns, err := w.client.Turns(ctx, r, w.seen)
	if err != nil {
		return false, err
	}
	turns = slices.DeleteFunc(turns, func(t Turn) bool { return t.Author == w.who || !w.free && !s.Closed() && s.Hidden(t) })
	if w.seen = s.Turns; w.free && len(turns) == 0 && !s.Closed() {
		return false, nil
	}
	if err := w.show(r, turns); err != nil {
		return false, err
	}
	if err := w.acknowledge(ctx, s); err != nil || !s.Closed() {
		return true, err
	}
	return true, errNotOpen(s)
}

func (w *waiter) mayWake(s *State) bool {
	if w.free {
		return w.who.IsUser() || s.Status == Open && s.SinceUser < quietAfter
	}
	g := s.grantTo(w.who)
	return g != nil && g.Worker == ""
}

func (w *waiter) acknowledge(ctx context.Context, s *State) error {
	// The turns have been shown, so a deadline that passes now must not turn that into a failure.
	ctx, cancel := grace.After(ctx)
	defer cancel()
	if w.free {
		return w.client.conn.Put(ctx, w.cursor, s.Turns)
	}
	if g := s.grantTo(w.who); g == nil || g.Sees == s.Visible() {
		return nil
	}
	_, err := w.client.send(ctx, verbSeen, seenCommand{w.client.envelope(s.ID, w.who.Name), s.Turns})
	return err
}
