package bus

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/internal/base/pause"
)

// upload makes a stream of its records in a backup. Only the server's own restore can set
// sequences and times, so they are put into the form that it takes.
func (c *Conn) upload(ctx context.Context, config streamSpec, state jetstream.StreamState, backup *backupReader) error {
	request, err := json.Marshal(struct {
		Config streamSpec            `json:"config"`
		State  jetstream.StreamState `json:"state"`
	}{Config: config, State: state})
	if err != nil {
		return err
	}
	start := uploader{ctx: ctx, conn: c, subject: "$JS.API.STREAM.RESTORE." + config.Name}
	subject, err := start.send(request)
	if err != nil {
		return err
	}
	chunks := uploader{ctx: ctx, conn: c, subject: subject}
	zip := s2.NewWriter(chunks, s2.WriterConcurrency(1), s2.WriterBlockSize(128<<10))
	out := archive.NewWriter(zip)
	add := func(h archive.Header, header, body []byte) error {
		h.HeaderSize = int64(len(header))
		h.PayloadSize = int64(len(body))
		if err := out.WriteHeader(&h); err != nil {
			return err
		}
		_, err := out.Write(slices.Concat(header, body))
		return err
	}
	stateJSON, _ := json.Marshal(state)
	if err := add(archive.Header{Name: "state.json"}, nil, stateJSON); err != nil {
		return err
	}
	skipped := 0
	err = backup.each(func(entry backupEntry, body []byte) error {
		// The server gives up after five seconds of silence, and ignores this padding.
		skipped += len(body) + 1<<10
		if skipped > 4<<20 {
			skipped = 0
			if err := cmp.Or(zip.Flush(), zip.AddSkippableBlock(0x80, []byte{0})); err != nil {
				return err
			}
		}
		if entry.Stream != config.Name {
			return nil
		}
		if entry.Header.Get(objectHeader) != "" {
			body = nil
		}
		return add(archive.Header{Name: entry.Subject, Sequence: entry.Seq, Timestamp: entry.Time.UnixNano()}, encodeHeader(entry.Header), body)
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(add(archive.Header{}, nil, nil), out.Close(), zip.Close()); err != nil {
		return err
	}
	_, err = chunks.send(nil)
	return err
}

func encodeHeader(header nats.Header) []byte {
	text := bytes.NewBufferString("NATS/1.0\r\n")
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			fmt.Fprintf(text, "%s: %s\r\n", name, value)
		}
	}
	return append(text.Bytes(), "\r\n"...)
}

type uploader struct {
	ctx     context.Context
	conn    *Conn
	subject string
}

func (u uploader) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, int(min(inlineLimit, u.conn.nc.MaxPayload()))) {
		if _, err := u.send(chunk); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// send uploads one part. It returns the subject that the server names for the next part, if it names one.
func (u uploader) send(data []byte) (next string, err error) {
	var answer struct {
		Error *jetstream.APIError `json:"error"`
		Next  string              `json:"deliver_subject"`
	}
	err = u.conn.attemptFor(u.ctx, attemptTimeout, func(ctx context.Context) error {
		reply, err := u.conn.nc.RequestWithContext(ctx, u.subject, data)
		// On a cluster, the answer that names a subject can arrive before this node knows who serves
		// it. Only what reached nobody is safe to send again, so retry will not do.
		for errors.Is(err, nats.ErrNoResponders) && pause.For(ctx, 20*time.Millisecond) == nil {
			reply, err = u.conn.nc.RequestWithContext(ctx, u.subject, data)
		}
		if err != nil || len(reply.Data) == 0 {
			return err
		}
		return json.Unmarshal(reply.Data, &answer)
	})
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err != nil {
		return "", fmt.Errorf("the server did not take the backup (it must be NATS 2.15 or later), so run the restore again: %w", err)
	}
	return answer.Next, nil
}
