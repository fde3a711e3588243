package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/rota-agents/rota/internal/base/awake"
)

// Request sends in to an endpoint and reads the answer into out, which may be nil. It sends again
// when no answer comes, so the handler must be idempotent. A handler's error returns as an [*Error].
func (c *Conn) Request(ctx context.Context, e Endpoint, in, out any) error {
	msg, err := c.pack(ctx, transitBucket, e.subject, in)
	if err != nil {
		return err
	}
	defer c.discard(ctx, transitBucket, msg.Header)

	var reply *nats.Msg
	err = c.retryFrom(ctx, requestWait, e, func(ctx context.Context) (err error) {
		if reply, err = c.nc.RequestMsgWithContext(ctx, msg); err != nil {
			return err
		}
		return refusal(reply)
	})
	if err != nil {
		return err
	}
	return c.readAnswer(ctx, e, reply, out)
}

// RequestOnce is [Conn.Request] for a small request whose answer can be done without. It asks once, and returns
// [ErrUnavailable] at once if nobody serves the endpoint.
func (c *Conn) RequestOnce(ctx context.Context, e Endpoint, timeout time.Duration, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	replies := make(chan *nats.Msg, 1)
	answered := succeedsWithin(ctx, timeout, func(ctx context.Context) error {
		reply, err := c.nc.RequestWithContext(ctx, e.subject, body)
		replies <- reply
		return err
	})
	if !answered {
		return e.errAbsent()
	}
	reply := <-replies
	if err := refusal(reply); err != nil {
		return err
	}
	return c.readAnswer(ctx, e, reply, out)
}

func (c *Conn) readAnswer(ctx context.Context, e Endpoint, reply *nats.Msg, out any) error {
	defer c.discard(ctx, transitBucket, reply.Header)
	if out == nil {
		return nil
	}
	body, err := c.unpack(ctx, transitBucket, reply.Header, reply.Data)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, out); err != nil {
		return fmt.Errorf("unreadable answer from %s: %w", e.subject, err)
	}
	return nil
}

func refusal(reply *nats.Msg) error {
	code := reply.Header.Get(micro.ErrorCodeHeader)
	if code == "" {
		return nil
	}
	refused := &Error{Code: code, Message: reply.Header.Get(micro.ErrorHeader)}
	// Without a readable body, the header's short description has to do.
	_ = json.Unmarshal(reply.Data, refused)
	return refused
}

// Answers reports whether anything serves the endpoint right now. It asks once.
func (c *Conn) Answers(ctx context.Context, e Endpoint, timeout time.Duration) bool {
	return succeedsWithin(ctx, timeout, func(ctx context.Context) error {
		_, err := c.nc.RequestWithContext(ctx, e.subject, []byte("{}"))
		return err
	})
}

// Reachable reports whether the server answers right now. It asks once.
func (c *Conn) Reachable(ctx context.Context, timeout time.Duration) bool {
	return succeedsWithin(ctx, timeout, func(ctx context.Context) error { return c.attemptFor(ctx, timeout, c.nc.FlushWithContext) })
}

// succeedsWithin reports whether probe succeeds before the timeout. The probe may outlive the call: the NATS
// client holds its lock for as long as [Options.Dial] waits, and no context interrupts that. The probe ends
// when the dial does.
func succeedsWithin(ctx context.Context, timeout time.Duration, probe func(context.Context) error) bool {
	ctx, cancel := awake.WithTimeout(ctx, timeout, context.DeadlineExceeded)
	defer cancel()
	answer := make(chan error, 1)
	go func() { answer <- probe(ctx) }()
	select {
	case err := <-answer:
		return err == nil
	case <-ctx.Done():
		return false
	}
}
