package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ServerOptions configures an embedded server.
type ServerOptions struct {
	// Dir holds the store. It is created if need be.
	Dir string
	// Token is the credential that every client must present. It is required.
	Token string
	// Private makes a server for this process alone: it does not listen, and what is written through
	// [Server.Connect] stays in memory.
	Private bool
	// Logger gets the server's warnings and errors. It may be nil.
	Logger *slog.Logger
}

// A Server is NATS with JetStream in this process. It listens on a free loopback port and syncs
// every write before acknowledging it.
type Server struct {
	nats *server.Server
	lock *flock.Flock
	opts ServerOptions
}

// StartServer locks the store and starts a server on it, or returns [ErrStoreLocked].
func StartServer(opts ServerOptions) (*Server, error) {
	if opts.Dir == "" || opts.Token == "" {
		return nil, ErrInvalid.With("a server needs a directory and a token")
	}
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return nil, err
	}
	// NATS takes no lock of its own, and two servers on one store lose acknowledged writes.
	lock := flock.New(filepath.Join(opts.Dir, "store.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the store: %w", err)
	} else if !locked {
		return nil, ErrStoreLocked.With("another process has the store in %s open", opts.Dir)
	}

	ns, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: opts.Token, AuthTimeout: attemptTimeout.Seconds(),
		JetStream: true, StoreDir: opts.Dir, SyncAlways: true, NoSigs: true, DontListen: opts.Private,
	})
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	s := &Server{nats: ns, lock: lock, opts: opts}
	log := &serverLog{to: opts.Logger}
	if log.to == nil {
		log.to = slog.New(slog.DiscardHandler)
	}
	ns.SetLogger(log, false, false)
	ns.Start()
	if err := log.fatalError(); err != nil || !ns.ReadyForConnections(10*time.Second) {
		s.Shutdown()
		return nil, errors.Join(errors.New("the NATS server did not start"), log.fatalError())
	}
	return s, nil
}

// Addr is the host and port that the server listens on.
func (s *Server) Addr() string { return s.nats.Addr().String() }

// Connect opens a connection that bypasses the network.
func (s *Server) Connect(ctx context.Context) (*Conn, error) {
	conn, err := connect(ctx, Options{Token: s.opts.Token}, nats.InProcessServer(s.nats), nats.NoReconnect())
	if err == nil && s.opts.Private {
		conn.storage = jetstream.MemoryStorage
	}
	return conn, err
}

// Connections counts the connections that are open, and all that there have been.
func (s *Server) Connections() (open int, total uint64) {
	stats, err := s.nats.Varz(nil)
	if err != nil {
		return s.nats.NumClients(), 0
	}
	return stats.Connections, stats.TotalConnections
}

// Shutdown stops the server, writes its indexes and unlocks the store. It may be repeated.
func (s *Server) Shutdown() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	_ = s.lock.Unlock()
}

// serverLog adapts slog to the server, which reports a failed start only by logging it.
type serverLog struct {
	to *slog.Logger

	mu    sync.Mutex
	fatal error
}

func (l *serverLog) Noticef(string, ...any)         {}
func (l *serverLog) Debugf(string, ...any)          {}
func (l *serverLog) Tracef(string, ...any)          {}
func (l *serverLog) Warnf(format string, v ...any)  { l.to.Warn(fmt.Sprintf(format, v...)) }
func (l *serverLog) Errorf(format string, v ...any) { l.to.Error(fmt.Sprintf(format, v...)) }

func (l *serverLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fatal = errors.Join(l.fatal, fmt.Errorf(format, v...))
}

func (l *serverLog) fatalError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatal
}
