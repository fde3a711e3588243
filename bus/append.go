package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// commitHeader is unique to one Append, and tells its own earlier try from a rival's write.
const commitHeader = "Rota-Commit"

// Append stores v if the last record behind the topic's fence has the sequence after, which is
// zero for none, and returns the new record's sequence. Otherwise it returns [ErrConflict].
// After any other error the record may or may not have been stored.
func (c *Conn) Append(ctx context.Context, t Topic, after uint64, v any) (uint64, error) {
	msg, err := c.record(ctx, t, v)
	if err != nil {
		return 0, err
	}
	commit, fence := rand.Text(), cmp.Or(t.fence, t.subject)
	msg.Header.Set(commitHeader, commit)

	var seq uint64
	err = c.withStream(ctx, t, func(ctx context.Context, s jetstream.Stream) error {
		ack, err := c.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequenceForSubject(after, fence))
		if err == nil {
			seq = ack.Sequence
			return nil
		}
		code := apiCode(err)
		rivalInFlight := code == jetstream.JSErrCodeStreamWrongLastSequenceConstant
		if code != jetstream.JSErrCodeStreamWrongLastSequence && !rivalInFlight {
			return err
		}
		winner, err := s.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(fence))
		switch {
		case err == nil && winner.Header.Get(commitHeader) == commit:
			seq = winner.Sequence
			return nil
		case err != nil && !errors.Is(err, jetstream.ErrMsgNotFound):
			return err
		case err != nil && rivalInFlight:
			return ErrUnavailable
		}
		return ErrConflict
	})
	if errors.Is(err, ErrConflict) {
		c.discard(ctx, recordBucket, msg.Header)
	}
	return seq, err
}

// Put stores v without a fence, and may store it twice. It is for topics that keep only their latest record.
func (c *Conn) Put(ctx context.Context, t Topic, v any) error {
	msg, err := c.record(ctx, t, v)
	if err != nil {
		return err
	}
	return c.withStream(ctx, t, func(ctx context.Context, _ jetstream.Stream) error {
		_, err := c.js.PublishMsg(ctx, msg)
		return err
	})
}

func (c *Conn) record(ctx context.Context, t Topic, v any) (*nats.Msg, error) {
	msg, err := c.pack(ctx, recordBucket, t.subject, v)
	if err != nil {
		return nil, err
	}
	msg.Header.Set(formatHeader, strconv.Itoa(format))
	if t.ttl > 0 {
		msg.Header.Set(jetstream.MsgTTLHeader, t.ttl.String())
	}
	return msg, nil
}
