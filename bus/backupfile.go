package bus

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// backupVersion is that of the file's layout, which docs/backup.md describes.
const backupVersion = 1

type backupHead struct {
	Version int       `json:"rota_backup"`
	Format  int       `json:"format"`
	Time    time.Time `json:"time"`
	// Ends has each stream's last sequence, whose record may be gone.
	Ends map[string]uint64 `json:"ends"`
}

// A backupEntry is followed by a record's body, or else it is the last line and has only Sum.
type backupEntry struct {
	Stream  string      `json:"stream,omitempty"`
	Seq     uint64      `json:"seq,omitempty"`
	Time    time.Time   `json:"time,omitzero"`
	Subject string      `json:"subject,omitempty"`
	Header  nats.Header `json:"header,omitempty"`
	Size    int         `json:"size,omitempty"`
	Sum     string      `json:"sha256,omitempty"`
}

// A backupWriter keeps its first error for close.
type backupWriter struct {
	zip *gzip.Writer
	sum hash.Hash
	err error
}

func newBackupWriter(w io.Writer, head backupHead) *backupWriter {
	zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	b := &backupWriter{zip: zip, sum: sha256.New()}
	b.line(head)
	return b
}

func (b *backupWriter) write(data []byte) {
	b.sum.Write(data)
	if b.err == nil {
		_, b.err = b.zip.Write(data)
	}
}

func (b *backupWriter) line(v any) {
	data, err := json.Marshal(v)
	b.err = cmp.Or(b.err, err)
	b.write(append(data, '\n'))
}

func (b *backupWriter) close() error {
	b.line(backupEntry{Sum: hex.EncodeToString(b.sum.Sum(nil))})
	return cmp.Or(b.err, b.zip.Close())
}

var errBadBackup = ErrInvalid.With("the backup is cut short or has been changed, so nothing of it is restored: use another copy")

type backupReader struct {
	backupHead
	lines *bufio.Reader
	sum   hash.Hash
}

func openBackup(file io.ReadSeeker) (*backupReader, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	notOne := ErrInvalid.Advising(Advice{Kind: nextstep.UseBackupFile}, "the file is no backup, or its start is damaged")
	zip, err := gzip.NewReader(file)
	if err != nil {
		return nil, notOne
	}
	b := &backupReader{lines: bufio.NewReaderSize(zip, 64<<10), sum: sha256.New()}
	switch {
	case !b.line(&b.backupHead) || b.Version == 0:
		return nil, notOne
	case b.Version > backupVersion || b.Format > format:
		return nil, ErrNewerFormat.With("the backup was written by a newer rota: upgrade this one")
	}
	return b, nil
}

func (b *backupReader) line(v any) bool {
	line, err := b.lines.ReadSlice('\n')
	b.sum.Write(line)
	return err == nil && json.Unmarshal(line, v) == nil
}

// each visits the backup's records, and returns nil only if the whole file is as it was written. A body is
// valid until visit returns.
func (b *backupReader) each(visit func(backupEntry, []byte) error) error {
	var body []byte
	for last := map[string]uint64{}; ; {
		var entry backupEntry
		sum := hex.EncodeToString(b.sum.Sum(nil))
		if !b.line(&entry) {
			return errBadBackup
		}
		if entry.Sum != "" {
			if _, err := b.lines.ReadByte(); entry.Sum != sum || !errors.Is(err, io.EOF) {
				return errBadBackup
			}
			return nil
		}
		known := slices.ContainsFunc(recordStreams, func(spec *streamSpec) bool { return spec.Name == entry.Stream })
		if !known || entry.Seq <= last[entry.Stream] || entry.Seq > b.Ends[entry.Stream] || entry.Size < 0 || entry.Size > payloadLimit {
			return errBadBackup
		}
		last[entry.Stream] = entry.Seq
		body = slices.Grow(body[:0], entry.Size)[:entry.Size]
		if _, err := io.ReadFull(b.lines, body); err != nil {
			return errBadBackup
		}
		b.sum.Write(body)
		if err := visit(entry, body); err != nil {
			return err
		}
	}
}
