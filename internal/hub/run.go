package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/oklog/run"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/threads"
)

// Options configures a hub.
type Options struct {
	// IdleExit is how long the hub stays without a client. Zero is for ever.
	IdleExit time.Duration
	Sharing
	Logger *slog.Logger
	// Ready, if set, is called when clients can connect.
	Ready func(Address)
}

// ErrRunning means that the home has a hub already.
var ErrRunning = errors.New("a hub is already running")

const verbStop = "stop"

// stopRequest must keep its meaning in every protocol, since it is how an older hub is replaced.
type stopRequest struct {
	// Replace lets connected clients carry on with the next hub.
	Replace bool `json:"replace,omitempty"`
}

// Run is the hub. It returns nil when it is idle or told to stop, which the end of ctx counts as.
func (h Home) Run(ctx context.Context, opts Options) error {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	door, err := opts.open(ctx)
	if err != nil {
		return err
	}
	takeLock := h.lock
	if door != nil {
		defer door.Close()
		takeLock = h.lockInPlace
	}
	token, err := h.token()
	if err != nil {
		return err
	}
	lock, err := takeLock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := h.withdraw(); err != nil {
		return err
	}
	if _, err := h.finishSwap(); err != nil {
		return err
	}
	server, err := bus.StartServer(bus.ServerOptions{Dir: h.path(storeDir), Token: token, Logger: opts.Logger})
	if err != nil {
		return err
	}
	defer server.Shutdown()
	conn, err := server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	p := &process{home: h, opts: opts, server: server, conn: conn, door: door, address: Address{
		Instance: names.NewID(16), PID: os.Getpid(), URL: "nats://" + server.Addr(), Shared: door.url(), Protocol: protocol, Started: time.Now().UTC(),
	}}
	return errors.Join(p.serve(ctx), h.withdraw())
}

func (h Home) lock(ctx context.Context) (*flock.Flock, error) {
	// Clients hold the lock for an instant to see whether it is free.
	waitCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	lock, err := h.awaitLock(waitCtx, lockFile)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w for %s: `rota hub stop` ends it", ErrRunning, h)
	}
	return lock, err
}

func (h Home) withdraw() error {
	for _, name := range []string{addressFile, pidFile} {
		if err := os.Remove(h.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

type process struct {
	home    Home
	opts    Options
	server  *bus.Server
	conn    *bus.Conn
	door    *door
	address Address
}

func (p *process) serve(ctx context.Context) error {
	stops := make(chan stopRequest, 1)
	control, err := p.conn.Serve(ctx, "rota-hub", bus.Handle(bus.Hub(verbStop), func(_ context.Context, r stopRequest) (struct{}, error) {
		select {
		case stops <- r:
		default:
		}
		return struct{}{}, nil
	}))
	if err != nil {
		return err
	}
	defer control.Stop()

	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	publish := sync.OnceFunc(func() {
		if err := p.publish(); err != nil {
			end(err)
		}
	})
	var group run.Group
	add := func(work func() error) { group.Add(work, end) }
	add(func() error { return p.awaitFailure(life) })
	add(func() error {
		return threads.Coordinate(life, p.conn, threads.CoordinatorOptions{Logger: p.opts.Logger, Leading: publish})
	})
	add(func() error { return p.awaitIdle(life) })
	if p.door != nil {
		p.opts.Logger.Info("shared", "url", p.address.Shared, "token_file", p.home.path(tokenFile))
		add(func() error { return p.server.Share(life, p.door, p.door.tls) })
	}
	add(func() error {
		var stop stopRequest
		select {
		case <-life.Done():
			return context.Cause(life)
		case <-ctx.Done():
		case stop = <-stops:
		}
		p.opts.Logger.Info("told to stop", "replace", stop.Replace)
		if stop.Replace {
			return nil
		}
		return atomicfile.Write(p.home.path(stoppedFile), []byte(p.address.Instance), 0o600)
	})
	return group.Run()
}

func (p *process) publish() error {
	address, err := json.Marshal(p.address)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(p.home.path(pidFile), fmt.Appendln(nil, p.address.PID), 0o600); err != nil {
		return err
	}
	if err := atomicfile.Write(p.home.path(addressFile), address, 0o600); err != nil {
		return err
	}
	p.opts.Logger.Info("ready", "url", p.address.URL, "pid", p.address.PID)
	if p.opts.Ready != nil {
		p.opts.Ready(p.address)
	}
	return nil
}

// awaitFailure ends a hub whose store takes no more writes, or is damaged. Its clients try to start another, and learn why.
func (p *process) awaitFailure(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.server.Failed():
		return p.server.Err()
	}
}

// awaitIdle returns nil once no client has been connected for IdleExit.
func (p *process) awaitIdle(ctx context.Context) error {
	if p.opts.IdleExit == 0 {
		<-ctx.Done()
		return context.Cause(ctx)
	}
	const looks = 20
	ticker := time.NewTicker(max(p.opts.IdleExit/looks, time.Millisecond))
	defer ticker.Stop()
	// The total shows the clients that came and went between two looks.
	var lastTotal uint64
	for quiet := 0; quiet < looks; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		open, total := p.server.Connections()
		quiet++
		if open > 1 || total != lastTotal {
			quiet = 0
		}
		lastTotal = total
	}
	p.opts.Logger.Info("idle")
	return nil
}
