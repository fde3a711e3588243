package bus

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// recordStreams are in the order of a snapshot. Large bodies are read with their records.
var recordStreams = []*streamSpec{stateStream, sessionStream, eventStream}

// A snapshot is the store at one moment. The logs only grow, so their ends are enough to read them
// later. The state is overwritten, and is held here.
type snapshot struct {
	conn  *Conn
	ends  map[*streamSpec]jetstream.StreamState
	state []*jetstream.RawStreamMsg
}

// errOutrun means that records were deleted while a snapshot was read. Another may well succeed.
var errOutrun = ErrConflict.With("records were deleted while the store was being read: try again when nothing is being pruned")

// stillnessPatience is how long a snapshot looks for a moment between writes. After that it takes
// each stream a little later than those which refer to it, so that every reference holds.
const stillnessPatience = 3 * time.Second

// readScrubbed reads a snapshot between two scrubs. NATS drops a damaged part when it first reads
// it, and what is left would pass for whole: the first scrub sees the bad file, and the second the loss.
func (c *Conn) readScrubbed(ctx context.Context, read func(*snapshot) error) error {
	if err := c.scrub(ctx); err != nil {
		return err
	}
	s, err := c.snapshot(ctx)
	if err != nil {
		return err
	}
	if err := read(s); err != nil {
		return err
	}
	return c.scrub(ctx)
}

func (c *Conn) snapshot(ctx context.Context) (*snapshot, error) {
	s := &snapshot{conn: c, ends: map[*streamSpec]jetstream.StreamState{}}
	latest := map[string]*jetstream.RawStreamMsg{}
	through := uint64(0)
	for began := time.Now(); ; {
		end, err := c.state(ctx, Topic{stream: stateStream})
		if err == nil {
			err = c.eachMessage(ctx, stateStream, through, ^uint64(0), func(msg *jetstream.RawStreamMsg) error {
				latest[msg.Subject] = msg
				through = msg.Sequence
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
		through = max(through, end.LastSeq)
		still, err := s.takeEnds(ctx, through)
		if err != nil {
			return nil, err
		}
		if still || time.Since(began) > stillnessPatience {
			break
		}
	}
	s.state = slices.SortedFunc(maps.Values(latest), func(a, b *jetstream.RawStreamMsg) int { return cmp.Compare(a.Sequence, b.Sequence) })
	s.ends[stateStream] = jetstream.StreamState{LastSeq: through}
	return s, nil
}

// takeEnds reports whether the other streams stood still while the end of the events was read.
func (s *snapshot) takeEnds(ctx context.Context, stateEnd uint64) (still bool, err error) {
	var looks [4]jetstream.StreamState
	for i, spec := range []*streamSpec{sessionStream, eventStream, sessionStream, stateStream} {
		if looks[i], err = s.conn.state(ctx, Topic{stream: spec}); err != nil {
			return false, err
		}
	}
	s.ends[sessionStream] = looks[0]
	s.ends[eventStream] = looks[1]
	return looks[2].LastSeq == looks[0].LastSeq && looks[3].LastSeq == stateEnd, nil
}

// A visitor gets a record and its whole body, or why that cannot be read.
type visitor func(spec *streamSpec, msg *jetstream.RawStreamMsg, body []byte, unreadable error) error

func (s *snapshot) each(ctx context.Context, visit visitor) error {
	for _, msg := range s.state {
		if err := s.open(ctx, stateStream, msg, visit); err != nil {
			return err
		}
	}
	for _, spec := range recordStreams[1:] {
		end := s.ends[spec]
		found := uint64(0)
		err := s.conn.eachMessage(ctx, spec, 0, end.LastSeq, func(msg *jetstream.RawStreamMsg) error {
			found++
			return s.open(ctx, spec, msg, visit)
		})
		if err != nil {
			return err
		}
		if found < end.Msgs {
			return s.explainShortfall(ctx, spec, end.Msgs-found)
		}
	}
	return nil
}

func (s *snapshot) explainShortfall(ctx context.Context, spec *streamSpec, missing uint64) error {
	now, err := s.conn.state(ctx, Topic{stream: spec})
	if then := s.ends[spec]; err != nil || now.LastSeq-now.Msgs != then.LastSeq-then.Msgs {
		return cmp.Or(err, errOutrun)
	}
	return damagef("%d of the records in %s cannot be read", missing, spec.Name)
}

func (s *snapshot) open(ctx context.Context, spec *streamSpec, msg *jetstream.RawStreamMsg, visit visitor) error {
	if err := checkFormat(msg.Header.Get(formatHeader)); err != nil {
		return err
	}
	body, err := s.conn.unpack(ctx, recordBucket, msg.Header, msg.Data)
	if err == nil {
		return visit(spec, msg, body, nil)
	}
	if ctx.Err() != nil || s.conn.Err() != nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	// If the record itself can be read, the bus is answering, and the fault is with the body.
	if next, nextErr := s.conn.nextMessage(ctx, spec, msg.Sequence-1); nextErr != nil {
		return nextErr
	} else if next == nil || next.Sequence != msg.Sequence {
		return errOutrun
	}
	return visit(spec, msg, nil, err)
}

// eachMessage visits a stream's messages above after, up to last.
func (c *Conn) eachMessage(ctx context.Context, spec *streamSpec, after, last uint64, visit func(*jetstream.RawStreamMsg) error) error {
	for after < last {
		msg, err := c.nextMessage(ctx, spec, after)
		if msg == nil || msg.Sequence > last {
			return err
		}
		if err := visit(msg); err != nil {
			return err
		}
		after = msg.Sequence
	}
	return nil
}

// nextMessage returns nil at the stream's end.
func (c *Conn) nextMessage(ctx context.Context, spec *streamSpec, after uint64) (msg *jetstream.RawStreamMsg, err error) {
	err = c.withStream(ctx, Topic{stream: spec}, func(ctx context.Context, s jetstream.Stream) (err error) {
		msg, err = nextOf(">", after).certain(ctx, s)
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}
