package bus

import (
	"context"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Backup writes all that the bus has stored, as it stood at one moment, and returns the number of
// records. Others may write meanwhile. If they delete, it returns [ErrConflict] and can be tried again.
// After any error, what was written must be thrown away.
func (c *Conn) Backup(ctx context.Context, w io.Writer) (records int, err error) {
	err = c.readScrubbed(ctx, func(s *snapshot) (err error) {
		records, err = s.write(ctx, w, nil, func(msg *jetstream.RawStreamMsg, cause error) error {
			return damagef("the text of a record of %s cannot be read (%v)", describe(msg.Subject), cause)
		})
		return err
	})
	return records, err
}

// write writes the snapshot as a backup. It leaves out a record whose body is lost, if onLoss allows that. No
// stream in the backup ends below its mark.
func (s *snapshot) write(ctx context.Context, w io.Writer, marked map[string]mark, onLoss func(*jetstream.RawStreamMsg, error) error) (records int, err error) {
	head := backupHead{Version: backupVersion, Format: format, Time: time.Now().UTC(), Ends: map[string]uint64{}}
	for spec, end := range s.ends {
		head.Ends[spec.Name] = max(end.LastSeq, marked[spec.Name].Last)
	}
	file := newBackupWriter(w, head)
	err = s.each(ctx, func(spec *streamSpec, msg *jetstream.RawStreamMsg, body []byte, unreadable error) error {
		if unreadable != nil {
			return onLoss(msg, unreadable)
		}
		records++
		file.line(backupEntry{Stream: spec.Name, Seq: msg.Sequence, Time: msg.Time.UTC(), Subject: msg.Subject, Header: msg.Header, Size: len(body)})
		file.write(body)
		return file.err
	})
	if err != nil {
		return 0, err
	}
	return records, file.close()
}
