// Package bustest gives tests a real bus: the embedded server, or with ROTA_TEST_BUS=cluster three nodes.
package bustest

import (
	"context"
	"net"
	"os"
	"sync"
	"testing"

	"github.com/rota-agents/rota/bus"
)

// Token is the credential of every test server.
const Token = "test-token"

// A Server can be restarted on its store, and ends with the test.
type Server struct {
	t testing.TB

	mu      sync.Mutex
	backEnd backEnd
}

type backEnd interface {
	addr() string
	restart()
	stop()
}

// Start starts a server on an empty store.
func Start(t testing.TB) *Server {
	t.Helper()
	return start(t, os.Getenv("ROTA_TEST_BUS"))
}

// StartCluster starts three nodes, whatever ROTA_TEST_BUS says.
func StartCluster(t testing.TB) *Server {
	t.Helper()
	return start(t, "cluster")
}

func start(t testing.TB, kind string) *Server {
	t.Helper()
	s := &Server{t: t}
	switch kind {
	case "":
		hub := &embedded{t: t, dir: t.TempDir()}
		hub.start()
		s.backEnd = hub
	case "cluster":
		s.backEnd = startCluster(t)
	default:
		t.Fatalf("ROTA_TEST_BUS is %q: set it to cluster, or to nothing", kind)
	}
	t.Cleanup(s.backEnd.stop)
	return s
}

// Restart stops the server and starts another on a new port. Connections follow it.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backEnd.restart()
}

// Addr is where the server listens now.
func (s *Server) Addr() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backEnd.addr()
}

// Connect opens a connection that closes with the test.
func (s *Server) Connect() *bus.Conn {
	s.t.Helper()
	conn, err := bus.Connect(s.t.Context(), bus.Options{Token: Token, Dial: func(context.Context) (net.Conn, error) {
		// The address must not be dialled after a restart has begun.
		s.mu.Lock()
		defer s.mu.Unlock()
		return net.Dial("tcp", s.backEnd.addr())
	}})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	return conn
}

type embedded struct {
	t       testing.TB
	dir     string
	current *bus.Server
}

func (e *embedded) start() {
	server, err := bus.StartServer(bus.ServerOptions{Dir: e.dir, Token: Token})
	if err != nil {
		e.t.Fatal(err)
	}
	e.current = server
}

func (e *embedded) addr() string { return e.current.Addr() }
func (e *embedded) stop()        { e.current.Shutdown() }

func (e *embedded) restart() {
	e.stop()
	e.start()
}
