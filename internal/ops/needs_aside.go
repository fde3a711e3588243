package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/view"
)

// asideScope has a mark for each need that has been put aside, under its key.
func (s *Status) asideScope() string { return "aside-" + s.client.Project().ID }

type asideMark struct {
	Key string `json:"key"`
}

// asideKeys returns the keys of the needs that have been put aside.
func (s *Status) asideKeys(ctx context.Context) (map[string]bool, error) {
	keys := map[string]bool{}
	for entry, err := range s.conn.Heads(ctx, bus.Cursors(s.asideScope())) {
		var mark asideMark
		if err := cmp.Or(err, entry.Decode(&mark)); err != nil {
			return keys, err
		}
		keys[mark.Key] = true
	}
	return keys, nil
}

// sortOut parts the needs that have been put aside from the others.
func (s *Status) sortOut(ctx context.Context, all []view.Need) (view.Needs, error) {
	needs := view.Needs{Open: []view.Need{}, Aside: []view.Need{}}
	if len(all) == 0 {
		return needs, nil
	}
	isAside, err := s.asideKeys(ctx)
	for _, n := range all {
		if isAside[n.Key] {
			needs.Aside = append(needs.Aside, n)
		} else {
			needs.Open = append(needs.Open, n)
		}
	}
	return needs, err
}

// An AsideRequest puts a need aside, or with Back returns it to the list.
type AsideRequest struct {
	Key  string
	Back bool
}

// Need returns the need with this key, put aside or not, if that is still as it was.
func (s *Status) Need(ctx context.Context, key string) (view.Need, error) {
	needs, err := s.Needs(ctx)
	for _, n := range slices.Concat(needs.Open, needs.Aside) {
		if n.Key == key {
			return n, nil
		}
	}
	return view.Need{}, cmp.Or[error](err, bus.ErrNotFound.With("that no longer needs you, or has changed since, so nothing was done"))
}

// PutAside takes a need off the list until it comes about anew. Its thread, task or branch stays as it is.
func (s *Status) PutAside(ctx context.Context, r AsideRequest) error {
	need, err := s.Need(ctx, r.Key)
	topic := bus.Cursor(s.asideScope(), r.Key)
	switch {
	case err != nil:
		return err
	case need.Request != nil:
		return bus.ErrInvalid.With("a request cannot be put aside, since its agent waits: deny it instead")
	case r.Back:
		return s.conn.Purge(ctx, topic, 0)
	}
	return s.conn.Put(ctx, topic, asideMark{Key: r.Key})
}
