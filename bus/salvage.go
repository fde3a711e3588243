package bus

import (
	"context"
	"crypto/rand"
	"io"
	"os"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus/internal/filestore"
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
	if err := filestore.CopyMended(store, spare, guardedStreams); err != nil {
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
