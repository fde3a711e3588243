package bus

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Options says where the bus is.
type Options struct {
	// URL names one server, or several separated by commas. It may hold credentials.
	URL string
	// A client proves itself with at most one of Token, User with Password, CredsFile and NKeyFile.
	Token, User, Password string
	// CredsFile holds a user's JWT and seed, and NKeyFile a seed alone.
	CredsFile, NKeyFile string
	// CAFile replaces the system's authorities, and CertFile with KeyFile is the client's certificate.
	// Either demands TLS, as a tls:// address does.
	CAFile, CertFile, KeyFile string
	// Replicas applies to streams that are yet to be made. The default is 3 on a cluster, and else 1.
	Replicas int
	// Dial, if set, replaces URL. It is called again for each reconnection and should do its own
	// waiting: an error from it closes the connection for good.
	Dial func(context.Context) (net.Conn, error)
}

// A Conn is a connection to the bus, safe for concurrent use. Its calls wait out a restart of the
// server, and return [ErrUnavailable] if it stays away.
type Conn struct {
	nc      *nats.Conn
	js      jetstream.JetStream
	streams sync.Map
	// opened has every stream that this connection has found, also after streams has dropped it.
	opened   sync.Map
	recent   recentEvents
	replicas int
	// guest is set for a connection to a [Relay].
	guest bool
	// storage is where streams that do not say are kept. Its zero value is files.
	storage jetstream.StorageType

	life context.Context
	end  context.CancelCauseFunc

	mu sync.Mutex
	// link ends when the current socket does, which frees the calls waiting on it.
	link    context.Context
	endLink context.CancelFunc
}

var errClosed = errors.New("the connection to the bus is closed")

// Connect opens a connection. ctx bounds only the connecting.
func Connect(ctx context.Context, opts Options) (*Conn, error) {
	return connect(ctx, opts)
}

func connect(ctx context.Context, opts Options, extra ...nats.Option) (*Conn, error) {
	access, err := opts.access()
	if err != nil {
		return nil, err
	}
	c := &Conn{replicas: opts.Replicas}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.link, c.endLink = context.WithCancel(c.life)
	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()

	options := slices.Concat(access, []nats.Option{
		nats.Name("rota"),
		nats.Timeout(attemptTimeout),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(50 * time.Millisecond),
		// A request buffered while disconnected could arrive long after its sender gave up.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.renewLink() }),
		nats.ReconnectHandler(func(*nats.Conn) { c.renewLink() }),
		nats.ClosedHandler(func(nc *nats.Conn) { c.end(errors.Join(errClosed, nc.LastError())) }),
		// The default handler prints dropped feed messages to stderr.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, extra)
	if opts.Dial != nil {
		options = append(options, nats.SetCustomDialer(dialer{conn: c, dial: opts.Dial}))
	} else if opts.URL != "" {
		options = append(options, failover...)
	}

	if c.nc, err = nats.Connect(opts.URL, options...); err == nil {
		context.AfterFunc(c.life, c.nc.Close)
		c.js, err = jetstream.New(c.nc)
	}
	if err != nil {
		c.end(opts.connectError(err))
		return nil, c.Err()
	}
	c.guest = c.nc.ConnectedServerName() == relayName
	if c.replicas == 0 && c.nc.ConnectedClusterName() != "" {
		c.replicas = clusterReplicas
	}
	return c, nil
}

type dialer struct {
	conn *Conn
	dial func(context.Context) (net.Conn, error)
}

func (d dialer) Dial(string, string) (net.Conn, error) {
	if err := d.conn.Err(); err != nil {
		return nil, err
	}
	socket, err := d.dial(d.conn.life)
	if err != nil {
		d.conn.end(err)
	}
	return socket, err
}

func (c *Conn) renewLink() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endLink()
	// The cached records are dropped, since the next server may have another store.
	c.recent.forget()
	c.link, c.endLink = context.WithCancel(c.life)
}

func (c *Conn) currentLink() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// Relinked returns a channel that closes when the present socket is lost, or when one has been found again.
// It is exported for rota's own packages only.
func (c *Conn) Relinked() <-chan struct{} { return c.currentLink().Done() }

// Close ends the connection and every call waiting on it. It may be repeated.
func (c *Conn) Close() {
	c.end(errClosed)
	c.nc.Close()
}

// Done closes when the connection has ended for good.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err says why the connection ended, and is nil until it has.
func (c *Conn) Err() error { return context.Cause(c.life) }
