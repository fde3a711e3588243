package bus

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"
)

// Salvage writes a backup of all that can still be read in an embedded server's store, which must
// not be open. It works on a copy beside the store. Restoring the backup uses no lost sequence again.
func Salvage(ctx context.Context, store string, w io.Writer) error {
	marked, err := readMarks(store)
	if err != nil {
		return err
	}
	spare := store + ".salvage"
	defer os.RemoveAll(spare)
	if err := copyMended(store, spare); err != nil {
		return err
	}
	server, err := StartServer(ServerOptions{Dir: spare, Token: rand.Text()})
	if err != nil {
		return err
	}
	defer server.Shutdown()
	conn, err := server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	s, err := conn.snapshot(ctx)
	if err == nil {
		_, err = s.write(ctx, w, marked.Streams, func(*jetstream.RawStreamMsg, error) error { return nil })
	}
	return err
}

// copyMended copies only the blocks. A server finds their records when it makes the stream again.
func copyMended(store, to string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	for _, stream := range guardedStreams {
		blocks, err := listBlocks(store, stream)
		if err != nil {
			return err
		}
		for _, b := range blocks {
			if err := os.MkdirAll(filepath.Dir(b.path(to)), 0o700); err != nil {
				return err
			}
			if err := b.mend(store, to); err != nil {
				return err
			}
		}
	}
	return nil
}
