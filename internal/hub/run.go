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
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/oklog/run"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/plans"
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
var ErrRunning = &bus.Error{Code: "hub_running", Message: "a hub is already running"}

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
	for {
		p := &process{home: h, opts: opts, token: token, door: door, reclaim: make(chan struct{}, 1)}
		if err := p.run(ctx); !errors.Is(err, errReclaim) {
			return err
		}
		// The server that has ended has closed the door.
		if door, err = opts.open(ctx); err != nil {
			return err
		}
	}
}

// errReclaim ends a server on a full disk, so that its store can be compacted for the next one.
var errReclaim = errors.New("the store is to be compacted")

// run starts a server and serves with it.
func (p *process) run(ctx context.Context) error {
	if p.door != nil {
		defer p.door.Close()
	}
	if err := p.startServer(); err != nil {
		return err
	}
	store := bus.FindLandmarks(bus.StoreLandmarks(p.home.path(storeDir))...)
	defer func() {
		// A server that shuts down writes by path, and so into any new store that has the place of a deleted one.
		if store.Check() == nil {
			p.server.Shutdown()
		}
	}()
	var err error
	if p.conn, err = p.server.Connect(ctx); err != nil {
		return err
	}
	defer p.conn.Close()

	p.address = Address{
		Instance: names.NewID(16), PID: os.Getpid(), URL: "nats://" + p.server.Addr(), Shared: p.door.url(), Protocol: protocol, Started: time.Now().UTC(),
	}
	if p.opts.IdleExit > 0 && p.door == nil {
		p.address.Limits = new(ownLimits())
	}
	err = p.serve(ctx)
	if deleted := p.server.Intact(); deleted != nil {
		// The address in the home may be another hub's by now.
		return deleted
	}
	return errors.Join(err, p.home.withdraw())
}

func (p *process) startServer() error {
	full, err := p.home.prepareRoom()
	if err != nil {
		return err
	}
	options := bus.ServerOptions{Dir: p.home.path(storeDir), Token: p.token, Logger: p.opts.Logger, Needs: p.home.needs()}
	if full {
		p.opts.Logger.Warn("the disk is full, so only reading and pruning work")
		options.Full = p.admitWrite
	} else {
		p.home.fillReserve()
	}
	p.server, err = bus.StartServer(options)
	return err
}

// admitWrite decides on a write to a server that started on a full disk. If there is room by now, or some can be
// won, the server is started again, and the client repeats the write there.
func (p *process) admitWrite(purged bool) error {
	if err := p.home.checkRoom(leastRoom); err != nil && !purged {
		return err
	}
	select {
	case p.reclaim <- struct{}{}:
	default:
	}
	return bus.ErrUnavailable
}

func (h Home) lock(ctx context.Context) (*flock.Flock, error) {
	// Clients hold the lock for an instant to see whether it is free.
	waitCtx, cancel := awake.WithTimeout(ctx, 2*time.Second, ErrRunning)
	defer cancel()
	lock, err := h.awaitLock(waitCtx, lockFile)
	if err != nil && errors.Is(context.Cause(waitCtx), ErrRunning) {
		return nil, ErrRunning.Advising(bus.Advice{Kind: nextstep.StopHub}, "%v for %s", ErrRunning, h)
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

// A process is the hub for the life of one server.
type process struct {
	home  Home
	opts  Options
	token string
	// reclaim asks for the end of the server with errReclaim.
	reclaim chan struct{}
	// published is set once the address is in the home.
	published atomic.Bool
	server    *bus.Server
	conn      *bus.Conn
	door      *door
	address   Address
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
		return plans.Coordinate(life, p.conn, threads.CoordinatorOptions{Logger: p.opts.Logger, Leading: publish})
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
	p.published.Store(true)
	p.opts.Logger.Info("ready", "url", p.address.URL, "pid", p.address.PID)
	if p.opts.Ready != nil {
		p.opts.Ready(p.address)
	}
	return nil
}

// filesPeriod is how often the hub looks for its files. Each write has them looked for too.
const filesPeriod = 200 * time.Millisecond

// awaitFailure ends a hub whose store takes no more writes, is damaged or is gone. Its clients try to
// start another, and learn why.
func (p *process) awaitFailure(ctx context.Context) error {
	ticker := time.NewTicker(filesPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-p.server.Failed():
			return p.server.Err()
		case <-p.reclaim:
			return errReclaim
		case <-ticker.C:
		}
		if err := cmp.Or(p.server.Intact(), p.home.checkToken(p.token)); err != nil {
			return err
		}
		if address := p.home.path(addressFile); p.published.Load() && !paths.Exists(address) {
			return fmt.Errorf("%s was deleted, so no command could find this hub", address)
		}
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
