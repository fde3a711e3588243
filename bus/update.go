package bus

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rota-agents/rota/internal/base/pause"
)

// After a conflict, Update waits a random time below a bound that doubles, so that rivals fall out of step.
const (
	firstUpdateBackoff   = time.Millisecond
	longestUpdateBackoff = 100 * time.Millisecond
)

// Update reads the topic's latest record, and appends what edit makes of it. It returns the stored
// value and its sequence. If there is no record yet, edit gets the zero value and the sequence zero.
//
// If another writer gets there first, edit is called again with that writer's record, so edit must be
// safe to repeat. If edit returns an error, nothing is stored and Update returns that error.
// The topic must be its own fence, which a thread's is not.
func Update[T any](ctx context.Context, c *Conn, t Topic, edit func(latest T, seq uint64) (T, error)) (T, uint64, error) {
	var none T
	for backoff := firstUpdateBackoff; ; backoff = min(2*backoff, longestUpdateBackoff) {
		latest, after, err := latestOf[T](ctx, c, t)
		if err != nil {
			return none, 0, err
		}
		next, err := edit(latest, after)
		if err != nil {
			return none, 0, err
		}
		seq, err := c.Append(ctx, t, after, next)
		if err == nil {
			return next, seq, nil
		}
		if !errors.Is(err, ErrConflict) {
			return none, 0, err
		}
		if err := pause.For(ctx, rand.N(backoff)); err != nil {
			return none, 0, err
		}
	}
}

func latestOf[T any](ctx context.Context, c *Conn, t Topic) (value T, seq uint64, err error) {
	entry, err := c.Last(ctx, t)
	if errors.Is(err, ErrNotFound) {
		return value, 0, nil
	}
	if err != nil {
		return value, 0, err
	}
	err = entry.Decode(&value)
	return value, entry.Seq, err
}
