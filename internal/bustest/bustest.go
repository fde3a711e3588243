// Package bustest gives tests a real embedded server.
package bustest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/rota-agents/rota/bus"
)

// Token is the credential of every test server.
const Token = "test-token"

// A Server can be restarted on its store, and ends with the test.
type Server struct {
	t   testing.TB
	dir string

	mu      sync.Mutex
	current *bus.Server
}

// Start starts a server on an empty store.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, dir: t.TempDir()}
	s.Restart()
	t.Cleanup(func() { s.current.Shutdown() })
	return s
}

// Restart stops the server and starts another on a new port. Connections follow it.
func (s *Server) Restart() {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.Shutdown()
	}
	server, err := bus.StartServer(bus.ServerOptions{Dir: s.dir, Token: Token})
	if err != nil {
		s.t.Fatal(err)
	}
	s.current = server
}

// Addr is where the server listens now.
func (s *Server) Addr() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current.Addr()
}

// Connect opens a connection that closes with the test.
func (s *Server) Connect() *bus.Conn {
	s.t.Helper()
	conn, err := bus.Connect(s.t.Context(), bus.Options{Token: Token, Dial: func(context.Context) (net.Conn, error) {
		return net.Dial("tcp", s.Addr())
	}})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	return conn
}
