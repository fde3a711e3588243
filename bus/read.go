package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// An Entry is a stored record.
type Entry struct {
	// Seq orders the records of a stream. It has gaps within one topic.
	Seq     uint64
	subject string
	data    []byte
}

// Decode reads the record into v.
func (e Entry) Decode(v any) error {
	if err := json.Unmarshal(e.data, v); err != nil {
		return fmt.Errorf("stored record %d is damaged: %w", e.Seq, err)
	}
	return nil
}

// Last returns the topic's latest record, or [ErrNotFound].
func (c *Conn) Last(ctx context.Context, t Topic) (Entry, error) {
	return c.read(ctx, t, lastOf(t.subject).current)
}

// Load reads the topic's latest record into v. If there is none it leaves v alone and reports false.
func (c *Conn) Load(ctx context.Context, t Topic, v any) (found bool, err error) {
	entry, err := c.Last(ctx, t)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, entry.Decode(v)
}

// Next returns the topic's first record with a sequence above after, or [ErrNotFound].
func (c *Conn) Next(ctx context.Context, t Topic, after uint64) (Entry, error) {
	return c.read(ctx, t, nextOf(t.subject, after).certain)
}

// Get returns the record with this sequence in the topic's stream, or [ErrNotFound].
func (c *Conn) Get(ctx context.Context, t Topic, seq uint64) (Entry, error) {
	if entry, ok := c.recent.get(seq); ok && t.stream == eventStream {
		return entry, nil
	}
	return c.read(ctx, t, lookup(func(ctx context.Context, s jetstream.Stream) (*jetstream.RawStreamMsg, error) {
		return s.GetMsg(ctx, seq)
	}).certain)
}

func (c *Conn) read(ctx context.Context, t Topic, get lookup) (Entry, error) {
	var msg *jetstream.RawStreamMsg
	err := c.withStream(ctx, t, func(ctx context.Context, s jetstream.Stream) (err error) {
		msg, err = get(ctx, s)
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Entry{}, ErrNotFound
	}
	if err != nil {
		return Entry{}, err
	}
	if err := checkFormat(msg.Header.Get(formatHeader)); err != nil {
		return Entry{Seq: msg.Sequence, subject: msg.Subject}, err
	}
	data, err := c.unpack(ctx, recordBucket, msg.Header, msg.Data)
	return Entry{Seq: msg.Sequence, subject: msg.Subject, data: data}, err
}

// End returns the last sequence of the topic's stream: every later record has a higher one.
func (c *Conn) End(ctx context.Context, t Topic) (uint64, error) {
	state, err := c.state(ctx, t)
	return state.LastSeq, err
}

// Born returns when the topic's stream was made. Sequences from before then mean nothing in it.
func (c *Conn) Born(ctx context.Context, t Topic) (born time.Time, err error) {
	err = c.withStream(ctx, t, func(_ context.Context, s jetstream.Stream) error {
		born = s.CachedInfo().Created
		return nil
	})
	return born, err
}

func (c *Conn) state(ctx context.Context, t Topic, opts ...jetstream.StreamInfoOpt) (jetstream.StreamState, error) {
	var state jetstream.StreamState
	err := c.withStream(ctx, t, func(ctx context.Context, s jetstream.Stream) error {
		info, err := currentInfo(ctx, s, opts...)
		if err == nil {
			state = info.State
		}
		return err
	})
	return state, err
}

// Heads yields the latest record of each subject in the topic, in no order. An error is its last item,
// unless it comes with the entry whose body cannot be read.
func (c *Conn) Heads(ctx context.Context, t Topic) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		state, err := c.state(ctx, t, jetstream.WithSubjectFilter(t.subject))
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for subject := range state.Subjects {
			// Listing the subjects has settled the stream, so this read is not stale.
			entry, err := c.read(ctx, t, lastOf(subject))
			if errors.Is(err, ErrNotFound) {
				continue
			}
			if ctx.Err() != nil || errors.Is(err, ErrUnavailable) {
				yield(Entry{}, cmp.Or(err, context.Cause(ctx)))
				return
			}
			if !yield(entry, err) || (err != nil && entry.Seq == 0) {
				return
			}
		}
	}
}

// ProjectsWithNotes lists the ids of the projects that have, or have had, a Keeper note.
func (c *Conn) ProjectsWithNotes(ctx context.Context) ([]string, error) {
	state, err := c.state(ctx, Events(), jetstream.WithSubjectFilter(notePrefix+">"))
	var ids []string
	for subject := range state.Subjects {
		id, _, _ := strings.Cut(strings.TrimPrefix(subject, notePrefix), ".")
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// Scan yields the topic's records above after, in order, up to the latest. An error is its last item.
func (c *Conn) Scan(ctx context.Context, t Topic, after uint64) iter.Seq2[Entry, error] {
	return scan(after, func(at uint64) (Entry, error) { return c.Next(ctx, t, at) })
}

func scan(after uint64, next func(after uint64) (Entry, error)) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for at := after; ; {
			entry, err := next(at)
			if errors.Is(err, ErrNotFound) || !yield(entry, err) || err != nil {
				return
			}
			at = entry.Seq
		}
	}
}

// explain prefers the reason why the connection ended to the client library's "connection closed".
func (c *Conn) explain(err error) error {
	if cause := c.Err(); cause != nil {
		return cause
	}
	return err
}
