package bus

import (
	"cmp"
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Purge deletes the topic's records with a sequence below before, or all if that is zero.
// A fence starts again from nothing once its last record is gone.
func (c *Conn) Purge(ctx context.Context, t Topic, before uint64) error {
	var bodies []nats.Header
	var at uint64
	return c.withStream(ctx, t, func(ctx context.Context, s jetstream.Stream) error {
		for {
			msg, err := nextOf(t.subject, at).certain(ctx, s)
			if errors.Is(err, jetstream.ErrMsgNotFound) || (err == nil && before > 0 && msg.Sequence >= before) {
				break
			}
			if err != nil {
				return err
			}
			at = msg.Sequence
			if msg.Header.Get(objectHeader) != "" {
				bodies = append(bodies, msg.Header)
			}
		}
		if at == 0 {
			return nil
		}
		if err := c.announcePurge(ctx, t, before); err != nil {
			return err
		}
		// The bound keeps a request that arrives late from deleting what has been written since.
		if err := s.Purge(ctx, jetstream.WithPurgeSubject(t.subject), jetstream.WithPurgeSequence(at+1)); err != nil {
			return err
		}
		for _, header := range bodies {
			c.discard(ctx, recordBucket, header)
		}
		return nil
	})
}

// announcePurge tells a purge from a loss. One that leaves no record needs no note of its own.
func (c *Conn) announcePurge(ctx context.Context, t Topic, before uint64) error {
	if t.stream == stateStream {
		return nil
	}
	if before == 0 {
		// A full bus cannot store this note, and the purge goes ahead without it, since a purge is how room is
		// made.
		if err := c.Put(ctx, purged("all"), before); !errors.Is(err, ErrFull) {
			return err
		}
		return nil
	}
	topic := purged(cmp.Or(t.fence, t.subject))
	earlier := uint64(0)
	if _, err := c.Load(ctx, topic, &earlier); err != nil {
		return err
	}
	return c.Put(ctx, topic, max(earlier, before))
}
