package bus

import (
	"encoding/json"

	"github.com/nats-io/nats.go"
)

// A Feed carries messages that are not stored and may be lost.
type Feed struct{ subject string }

// Progress is what the agents of a thread are saying and doing right now.
func Progress(thread string) Feed { return Feed{"rota.progress." + tokens(thread)} }

// Announce sends v to whoever listens to the feed now. It is lost if it is too large for one
// message or the server is away.
func (c *Conn) Announce(f Feed, v any) {
	if data, err := json.Marshal(v); err == nil {
		_ = c.nc.Publish(f.subject, data)
	}
}

// A Listener buffers the messages of a feed, and drops those that do not fit.
type Listener[T any] struct {
	sub      *nats.Subscription
	messages chan *nats.Msg
	// awaited has the messages that Await has taken, until they are drained.
	awaited []T
}

// Listen subscribes to a feed whose messages are of type T.
func Listen[T any](c *Conn, f Feed) (*Listener[T], error) {
	l := &Listener[T]{messages: make(chan *nats.Msg, 8192)}
	var err error
	if l.sub, err = c.nc.ChanSubscribe(f.subject, l.messages); err != nil {
		return nil, c.explain(err)
	}
	return l, nil
}

// Drain returns the messages that have arrived, without waiting. They include whatever the server
// sent before its latest answer on this connection, so a reader can order a feed against a log.
func (l *Listener[T]) Drain() []T {
	for len(l.messages) > 0 {
		l.take(<-l.messages)
	}
	arrived := l.awaited
	l.awaited = nil
	return arrived
}

// Await blocks until there is a message to drain, or until it receives from wake. It must not overlap with Drain.
func (l *Listener[T]) Await(wake <-chan struct{}) {
	select {
	case msg := <-l.messages:
		l.take(msg)
	case <-wake:
	}
}

func (l *Listener[T]) take(msg *nats.Msg) {
	var v T
	if json.Unmarshal(msg.Data, &v) == nil {
		l.awaited = append(l.awaited, v)
	}
}

// Close ends the subscription.
func (l *Listener[T]) Close() { _ = l.sub.Unsubscribe() }
