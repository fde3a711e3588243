package hub

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// Private runs a bus and a coordinator for this process alone, in memory. stop ends both.
func Private(ctx context.Context) (conn *bus.Conn, stop func(), err error) {
	// The server wants a folder even when it stores nothing there.
	dir, err := os.MkdirTemp("", "rota-private-")
	if err != nil {
		return nil, nil, err
	}
	server, err := bus.StartServer(bus.ServerOptions{Dir: dir, Token: rand.Text(), Private: true})
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, nil, err
	}
	shutdown := func() {
		server.Shutdown()
		_ = os.RemoveAll(dir)
	}
	if conn, err = server.Connect(ctx); err != nil {
		shutdown()
		return nil, nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// It ends with the connection, and its clients report any earlier end.
		_ = plans.Coordinate(context.WithoutCancel(ctx), conn, threads.CoordinatorOptions{})
	}()
	return conn, func() {
		conn.Close()
		<-done
		shutdown()
	}, nil
}
