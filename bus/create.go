package bus

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// The lasting streams are all made before anything is written to one, and each names the others.
// So a stream with records proves that a missing one was lost, and it is not made again.
var lastingStreams = []*streamSpec{eventStream, sessionStream, stateStream, bucketStream(recordBucket)}

const setMetadata = "rota.set"

// open returns a stream, and creates it if there has never been one.
func (c *Conn) open(ctx context.Context, spec *streamSpec) (jetstream.Stream, error) {
	s, err := c.js.Stream(ctx, spec.Name)
	missing := apiCode(err) == jetstream.JSErrCodeStreamNotFound
	lasting := c.storage == jetstream.FileStorage && slices.Contains(lastingStreams, spec)
	switch {
	case missing && !lasting:
		return c.create(ctx, spec)
	case !missing && (err != nil || !lasting || s.CachedInfo().State.LastSeq > 0):
		return s, err
	}
	if err := c.completeSet(ctx); err != nil || !missing {
		return s, err
	}
	// A node that is starting also says "not found", but the list comes from the cluster's leader.
	switch names, err := c.streamNames(ctx); {
	case err != nil:
		return nil, err
	case !slices.Contains(names, spec.Name):
		return nil, ErrDamaged.Advising(Advice{Kind: nextstep.RestoreStream},
			"the store has lost its stream %s, and rota will not start an empty one in its place", spec.Name)
	}
	return c.js.Stream(ctx, spec.Name)
}

// completeSet creates those of the lasting streams that have never been there.
func (c *Conn) completeSet(ctx context.Context) error {
	existed, err := c.streamNames(ctx)
	if err != nil || !slices.ContainsFunc(lastingStreams, func(spec *streamSpec) bool { return !slices.Contains(existed, spec.Name) }) {
		return err
	}
	for _, spec := range lastingStreams {
		if !slices.Contains(existed, spec.Name) {
			continue
		}
		s, err := c.js.Stream(ctx, spec.Name)
		if err != nil {
			return err
		}
		info, err := currentInfo(ctx, s)
		if err != nil {
			return err
		}
		if info.State.LastSeq > 0 && info.Config.Metadata[setMetadata] != "" {
			existed = append(existed, strings.Fields(info.Config.Metadata[setMetadata])...)
			break
		}
	}
	for _, spec := range lastingStreams {
		if _, known := c.opened.Load(spec); known || slices.Contains(existed, spec.Name) {
			continue
		}
		if _, err := c.create(ctx, spec); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conn) streamNames(ctx context.Context) (names []string, err error) {
	list := c.js.StreamNames(ctx)
	for name := range list.Name() {
		names = append(names, name)
	}
	return names, list.Err()
}

func (c *Conn) create(ctx context.Context, spec *streamSpec) (jetstream.Stream, error) {
	config := *spec
	config.Storage = cmp.Or(config.Storage, c.storage)
	config.Replicas = c.replicas
	if c.replicas > 1 {
		// A replicated stream is kept in files, since replicas in memory forget their votes when they restart.
		config.Storage = jetstream.FileStorage
	}
	config.Metadata = map[string]string{formatMetadata: formatText}
	for _, other := range lastingStreams {
		config.Metadata[setMetadata] += other.Name + " "
	}
	// The window for duplicates is kept short: the server rereads it at every start, and conditional appends
	// make it unnecessary.
	config.Duplicates = 100 * time.Millisecond
	return c.js.CreateStream(ctx, config)
}
