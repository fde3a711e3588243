package bus

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	attemptTimeout = 15 * time.Second
	// patience is how long a call keeps trying.
	patience = 30 * time.Second
	// absencePatience applies when the server says that nobody serves a request. It outlasts a
	// lease, so that a standby coordinator can take over.
	absencePatience = leaseLife + 3*time.Second
)

// retry repeats op, which must be safe to repeat, while it fails for want of a connection or an
// answer. absent is the message for a request that nobody serves.
func (c *Conn) retry(ctx context.Context, absent string, op func(context.Context) error) error {
	start := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := c.attempt(ctx, op)
		switch waited := time.Since(start); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case c.Err() != nil:
			return c.Err()
		case !transient(err):
			return err
		case absent != "" && errors.Is(err, nats.ErrNoResponders) && waited > absencePatience:
			return ErrUnavailable.With("%s", absent)
		case waited > patience:
			return ErrUnavailable.With("the bus has not answered for %s (%v): check that the server is running and that its disk is not full", patience, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		case <-c.Done():
		}
	}
}

// attempt runs op once, and cuts it short if the socket is lost.
func (c *Conn) attempt(ctx context.Context, op func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	defer context.AfterFunc(c.currentLink(), cancel)()
	return op(ctx)
}

var transientErrors = []error{
	context.Canceled, context.DeadlineExceeded, ErrUnavailable,
	nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting,
	nats.ErrDisconnected, nats.ErrConnectionClosed,
	jetstream.ErrNoStreamResponse, jetstream.ErrStreamNotFound, jetstream.ErrStreamNameAlreadyInUse,
}

const codeTemporarilyUnavailable jetstream.ErrorCode = 10008

func transient(err error) bool {
	for _, target := range transientErrors {
		if errors.Is(err, target) {
			return true
		}
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return true
	}
	return apiCode(err) == codeTemporarilyUnavailable
}

func apiCode(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}
