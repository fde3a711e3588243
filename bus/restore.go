package bus

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// restoring stands in a stream's metadata in place of its format, until all streams are whole.
const restoring = "restoring"

var errRestoring = ErrDamaged.Advising(Advice{Kind: nextstep.FinishRestore}, "a restore of this bus is under way, or did not finish")

// Restore fills an empty bus from a backup, and returns the number of records. Each keeps its
// sequence and its time. Until it has succeeded the bus refuses to be used, and takes another Restore.
func (c *Conn) Restore(ctx context.Context, file io.ReadSeeker) (records int, err error) {
	r := &restore{conn: c, file: file, states: map[string]*jetstream.StreamState{}, configs: map[*streamSpec]streamSpec{}}
	if err := r.survey(); err != nil {
		return 0, err
	}
	return r.records, c.leadOnce(ctx, "restore", r.run)
}

type restore struct {
	conn    *Conn
	file    io.ReadSeeker
	records int
	states  map[string]*jetstream.StreamState
	// configs are those of the streams as this bus makes them, with its number of replicas.
	configs map[*streamSpec]streamSpec
	// unfinished is set if an earlier restore, perhaps of another file, was cut off.
	unfinished bool
}

// survey checks the whole file before anything is written.
func (r *restore) survey() error {
	backup, err := openBackup(r.file)
	if err != nil {
		return err
	}
	for _, spec := range recordStreams {
		r.states[spec.Name] = &jetstream.StreamState{FirstSeq: backup.Ends[spec.Name] + 1, LastSeq: backup.Ends[spec.Name]}
	}
	return backup.each(func(entry backupEntry, _ []byte) error {
		state := r.states[entry.Stream]
		r.records++
		state.Msgs++
		state.FirstSeq = min(state.FirstSeq, entry.Seq)
		return nil
	})
}

func (r *restore) run(ctx context.Context) error {
	if err := r.closeStreams(ctx); err != nil {
		return err
	}
	if err := r.storeBodies(ctx); err != nil {
		return err
	}
	for _, spec := range recordStreams {
		if err := r.replace(ctx, spec); err != nil {
			return explainFull(err)
		}
	}
	return r.openStreams(ctx)
}

var errNotEmpty = ErrNotEmpty.With("the bus holds records already, and a restore does not merge")

// closeStreams makes sure that the streams are empty or left by another restore, and that they stay so.
func (r *restore) closeStreams(ctx context.Context) error {
	var used bool
	err := r.conn.retryFrom(ctx, attemptTimeout, Endpoint{}, func(ctx context.Context) (err error) {
		if r.unfinished, used, err = r.inspectStreams(ctx); err != nil || (used && !r.unfinished) {
			return cmp.Or(err, errNotEmpty)
		}
		for _, spec := range lastingStreams {
			if _, found := r.configs[spec]; found {
				continue
			}
			s, err := r.conn.create(ctx, spec)
			if err != nil {
				return err
			}
			r.configs[spec] = s.CachedInfo().Config
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, spec := range recordStreams {
		state, err := r.configure(ctx, r.closed(spec))
		if err != nil {
			return err
		}
		if state.Msgs > 0 && !r.unfinished {
			return cmp.Or(r.openStreams(ctx), errNotEmpty)
		}
	}
	return nil
}

func (r *restore) inspectStreams(ctx context.Context) (unfinished, used bool, err error) {
	names, err := r.conn.streamNames(ctx)
	if err != nil {
		return false, false, err
	}
	clear(r.configs)
	for _, spec := range lastingStreams {
		if !slices.Contains(names, spec.Name) {
			continue
		}
		s, err := r.conn.js.Stream(ctx, spec.Name)
		if err != nil {
			return false, false, err
		}
		info, err := currentInfo(ctx, s)
		if err != nil {
			return false, false, err
		}
		r.configs[spec] = info.Config
		if !slices.Contains(recordStreams, spec) {
			continue
		}
		version := info.Config.Metadata[formatMetadata]
		if err := checkFormat(version); err != nil && version != restoring {
			return false, false, err
		}
		unfinished = unfinished || version == restoring
		used = used || info.State.Msgs > 0
	}
	return unfinished, used, nil
}

// closed returns the configuration of a stream during a restore: no client opens it, and one that has it open
// cannot write to it.
func (r *restore) closed(spec *streamSpec) streamSpec {
	config := withFormat(r.configs[spec], restoring)
	config.Subjects = []string{"rota.restoring." + spec.Name}
	config.RePublish = nil
	return config
}

func (r *restore) openStreams(ctx context.Context) error {
	for _, spec := range recordStreams {
		config := withFormat(r.configs[spec], formatText)
		config.Subjects = spec.Subjects
		config.RePublish = spec.RePublish
		if _, err := r.configure(ctx, config); err != nil {
			return err
		}
		r.conn.streams.Delete(spec)
	}
	return nil
}

func withFormat(config streamSpec, version string) streamSpec {
	config.Metadata = maps.Clone(config.Metadata)
	config.Metadata[formatMetadata] = version
	return config
}

func (r *restore) configure(ctx context.Context, config streamSpec) (state jetstream.StreamState, err error) {
	err = r.conn.retryFrom(ctx, requestWait, Endpoint{}, func(ctx context.Context) error {
		s, err := r.conn.js.UpdateStream(ctx, config)
		if err == nil {
			state = s.CachedInfo().State
		}
		return err
	})
	return state, err
}

func (r *restore) storeBodies(ctx context.Context) error {
	backup, err := openBackup(r.file)
	if err != nil {
		return err
	}
	return backup.each(func(entry backupEntry, body []byte) error {
		name := entry.Header.Get(objectHeader)
		if name == "" {
			return nil
		}
		return r.conn.withBucket(ctx, recordBucket, func(ctx context.Context, store jetstream.ObjectStore) error {
			_, err := store.PutBytes(ctx, name, body)
			return err
		})
	})
}

func (r *restore) replace(ctx context.Context, spec *streamSpec) error {
	want := r.states[spec.Name]
	if want.LastSeq == 0 && !r.unfinished {
		return nil
	}
	backup, err := openBackup(r.file)
	if err != nil {
		return err
	}
	if err := r.conn.attemptFor(ctx, attemptTimeout, func(ctx context.Context) error { return r.conn.js.DeleteStream(ctx, spec.Name) }); err != nil {
		return err
	}
	if want.LastSeq == 0 {
		return r.conn.retryFrom(ctx, attemptTimeout, Endpoint{}, func(ctx context.Context) error {
			_, err := r.conn.js.CreateStream(ctx, r.closed(spec))
			return err
		})
	}
	if err := r.conn.upload(ctx, r.closed(spec), *want, backup); err != nil {
		return err
	}
	return r.conn.awaitReplicas(ctx, spec.Name, want.LastSeq)
}

// awaitReplicas returns once every copy of a stream has all of it. An upload goes to one node.
func (c *Conn) awaitReplicas(ctx context.Context, name string, last uint64) error {
	behind := func(peer *jetstream.PeerInfo) bool { return !peer.Current || peer.Lag > 0 }
	return c.retryFrom(ctx, requestWait, Endpoint{}, func(ctx context.Context) error {
		s, err := c.js.Stream(ctx, name)
		if err != nil {
			return err
		}
		info := s.CachedInfo()
		if info.State.LastSeq != last || (info.Cluster != nil && slices.ContainsFunc(info.Cluster.Replicas, behind)) {
			return ErrUnavailable.With("not every node has all of %s", name)
		}
		return nil
	})
}

// Empty reports whether the bus holds no record.
func (c *Conn) Empty(ctx context.Context) (bool, error) {
	for _, spec := range recordStreams {
		if state, err := c.state(ctx, Topic{stream: spec}); err != nil || state.Msgs > 0 {
			return false, err
		}
	}
	return true, nil
}
