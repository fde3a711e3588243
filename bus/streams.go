package bus

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// format is the version of everything stored. It stands on each stream and each record.
const (
	format         = 1
	formatHeader   = "Rota-Format"
	formatMetadata = "rota.format"
)

var formatText = strconv.Itoa(format)

type streamSpec = jetstream.StreamConfig

// The streams. None allows direct gets, which a lagging replica may answer.
var (
	eventStream = &streamSpec{
		Name: "ROTA_EVENTS", Subjects: []string{logPrefix + ">"}, Discard: jetstream.DiscardNew,
		RePublish: echo(logPrefix + ">"),
	}
	sessionStream = &streamSpec{
		Name: "ROTA_SESSIONS", Subjects: []string{sessionPrefix + ">", callPrefix + ">", "rota.context.>"}, Discard: jetstream.DiscardNew,
	}
	stateStream = &streamSpec{
		Name: "ROTA_STATE", Subjects: []string{"rota.state.>"}, Discard: jetstream.DiscardNew,
		MaxMsgsPerSubject: 1, AllowMsgTTL: true, RePublish: echo(askPrefix + ">"),
	}
	// On one server leases are in memory, so that a restarted hub need not wait for its own old lease to expire.
	leaseStream = &streamSpec{
		Name: "ROTA_LEASES", Subjects: []string{"rota.lease.>"}, Storage: jetstream.MemoryStorage,
		MaxMsgsPerSubject: 1, MaxAge: leaseLife,
	}
)

// echo hands followers a record when it is stored, so that no reader needs a consumer.
func echo(subjects string) *jetstream.RePublish {
	return &jetstream.RePublish{Source: subjects, Destination: echoOf(subjects)}
}

// stream opens a stream, and creates it on first use.
func (c *Conn) stream(ctx context.Context, spec *streamSpec) (jetstream.Stream, error) {
	if s, ok := c.streams.Load(spec); ok {
		return s.(jetstream.Stream), nil
	}
	s, err := c.open(ctx, spec)
	if err != nil {
		return nil, err
	}
	// What a bucket holds is covered by the format of the records that name it.
	if !strings.HasPrefix(spec.Name, bucketPrefix) {
		if err := checkFormat(s.CachedInfo().Config.Metadata[formatMetadata]); err != nil {
			return nil, err
		}
	}
	c.streams.Store(spec, s)
	c.opened.Store(spec, true)
	return s, nil
}

// withStream runs op until it succeeds or fails for good.
func (c *Conn) withStream(ctx context.Context, t Topic, op func(context.Context, jetstream.Stream) error) error {
	return c.retry(ctx, func(ctx context.Context) error {
		s, err := c.stream(ctx, t.stream)
		if err != nil {
			return err
		}
		if err = op(ctx, s); err != nil && transient(err) {
			c.streams.Delete(t.stream)
		}
		return err
	})
}

func checkFormat(stored string) error {
	switch version, err := strconv.Atoi(stored); {
	case stored == restoring:
		return errRestoring
	case err != nil:
		return errors.New("the store holds data without a rota format version: something else writes to rota's streams")
	case version > format:
		return errNewerFormat(version)
	}
	return nil
}

func errNewerFormat(version int) error {
	return ErrNewerFormat.With("the store has format %d, and this rota reads up to %d: upgrade rota", version, format)
}
