package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/internal/base/pause"
)

const (
	leaseLife    = 5 * time.Second
	leaseRenewal = leaseLife / 4
	leasePoll    = leaseRenewal / 4
)

// Lead waits for the lease called name, and runs work while it holds it. If the lease is lost,
// work is cancelled and Lead waits for the lease again. Otherwise it returns what work returns.
//
// Two leaders can overlap for a moment, so their writes must still be fenced.
func (c *Conn) Lead(ctx context.Context, name string, work func(context.Context) error) error {
	for {
		if err := c.leadOnce(ctx, name, work); !errors.Is(err, ErrConflict) && !errors.Is(err, ErrUnavailable) {
			return err
		}
		if err := pause.For(ctx, leasePoll); err != nil {
			return err
		}
	}
}

// leadOnce waits until the lease is free, takes it, and runs work once. It returns if the bus is unavailable
// or the lease is lost, and Lead then calls it again.
func (c *Conn) leadOnce(ctx context.Context, name string, work func(context.Context) error) error {
	for topic := lease(name); ; {
		switch seq, err := c.Append(ctx, topic, 0, name); {
		case err == nil:
			return c.hold(ctx, topic, seq, work)
		case !errors.Is(err, ErrConflict):
			return err
		}
		if err := pause.For(ctx, leasePoll); err != nil {
			return err
		}
	}
}

func (c *Conn) hold(ctx context.Context, topic Topic, seq uint64, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	finished := make(chan error, 1)
	go func() { finished <- work(ctx) }()

	renewal := time.NewTicker(leaseRenewal)
	defer renewal.Stop()
	for {
		select {
		case err := <-finished:
			c.release(ctx, topic, seq)
			return err
		case <-renewal.C:
		}
		renewed, err := c.Append(ctx, topic, seq, "renewed")
		if errors.Is(err, ErrConflict) {
			// The lease may have expired with nobody waiting for it, as when the machine slept.
			renewed, err = c.Append(ctx, topic, 0, "renewed")
		}
		if err == nil {
			seq = renewed
		} else if ctx.Err() == nil {
			cancel()
			return errors.Join(err, <-finished)
		}
	}
}

// release gives the lease up, so that a standby need not wait for it to expire.
func (c *Conn) release(ctx context.Context, topic Topic, seq uint64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = c.withStream(ctx, topic, func(ctx context.Context, s jetstream.Stream) error {
		return s.DeleteMsg(ctx, seq)
	})
}
