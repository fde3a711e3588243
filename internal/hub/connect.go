package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// ErrStopped ends the connections of a hub that was told to stop.
var ErrStopped = errors.New("the hub was stopped")

const (
	// startPatience allows for a large store that has to be scanned after a crash.
	startPatience = 2 * time.Minute
	// absencePatience is how long a client that may not start the hub waits for another to do so.
	absencePatience = 5 * time.Second
	pollPeriod      = 2 * time.Millisecond
)

// Connect returns a connection that finds the hub again whenever it moves. If mayStart, it starts
// a hub where there is none, or only one that is unfit.
func (h Home) Connect(ctx context.Context, mayStart bool) (*bus.Conn, error) {
	token, err := h.token()
	if err != nil {
		return nil, err
	}
	f := &finder{home: h, token: token, mayStart: mayStart}
	// A hub that is just leaving can accept the socket and then close it.
	for tries := 1; ; tries++ {
		conn, err := bus.Connect(ctx, bus.Options{Token: token, Dial: f.dial})
		if !errors.Is(err, bus.ErrUnavailable) || tries == 3 {
			return conn, err
		}
	}
}

type finder struct {
	home     Home
	token    string
	mayStart bool
	// instance is the hub that was last dialled, and landmarks are that hub's.
	instance  string
	landmarks bus.Landmarks
}

// checkEnd returns why the client must not go on with another hub, or nil.
func (f *finder) checkEnd() error {
	if f.instance == "" {
		return nil
	}
	if f.home.wasStopped(f.instance) {
		return ErrStopped
	}
	return cmp.Or(f.landmarks.Check(), f.home.checkToken(f.token))
}

// isFit reports whether a client should use a hub, and not replace it.
func (f *finder) isFit(address *Address) bool {
	cramped := f.mayStart && address.Limits != nil && address.Limits.tighterThan(ownLimits())
	return address.Protocol == protocol && !cramped && paths.Exists(f.home.path(lockFile))
}

func (f *finder) dial(ctx context.Context) (net.Conn, error) {
	clock := awake.Start(time.Now)
	defer clock.Stop()
	for wait := pollPeriod; ; wait = min(wait+pollPeriod, 50*time.Millisecond) {
		if err := f.checkEnd(); err != nil {
			return nil, err
		}
		address, err := f.home.Find()
		switch waited := clock.Elapsed(); {
		case err != nil:
		case address != nil && address.Protocol > protocol:
			err = errNewerHub.Advising(bus.Advice{Kind: nextstep.UpgradeOrStopHub}, "%v", errNewerHub)
		case address != nil && f.isFit(address):
			if socket, dialErr := address.dial(ctx); dialErr == nil {
				f.instance = address.Instance
				f.landmarks = bus.FindLandmarks(append(bus.StoreLandmarks(f.home.path(storeDir)), f.home.needs()...)...)
				return socket, nil
			} else if waited > absencePatience {
				err = fmt.Errorf("the hub (pid %d) is running, but cannot be reached from here: %w", address.PID, dialErr)
			}
		case waited > startPatience:
			err = fmt.Errorf("the hub has not become ready in %s: see %s", startPatience, f.home.Log())
		case !f.mayStart && waited > absencePatience:
			err = errors.New("no hub is running, and a command inside an agent's turn does not start one")
		case f.mayStart:
			err = f.home.start(ctx, address)
		}
		if err != nil {
			return nil, err
		}
		if err := pause.For(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (a *Address) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(a.URL, "nats://"))
}

// Stop ends the hub and waits until it has gone. It reports whether there was one.
func (h Home) Stop(ctx context.Context) (bool, error) {
	ctx, cancel := awake.WithTimeout(ctx, startPatience, fmt.Errorf("the hub does not stop: see %s", h.Log()))
	defer cancel()
	for {
		address, err := h.Find()
		if address != nil {
			return true, h.stop(ctx, address, stopRequest{})
		}
		if alive, aliveErr := h.alive(); err != nil || !alive {
			return false, errors.Join(err, aliveErr)
		}
		if err := pause.For(ctx, pollPeriod); err != nil {
			return true, err
		}
	}
}

// stop asks over the bus, because a process id means nothing in another container.
func (h Home) stop(ctx context.Context, address *Address, request stopRequest) error {
	token, err := h.token()
	if err != nil {
		return err
	}
	conn, askErr := bus.Connect(ctx, bus.Options{Token: token, Dial: address.dial})
	if askErr == nil {
		// The hub may well be gone before its answer arrives.
		askErr = conn.Request(ctx, bus.Hub(verbStop), request, nil)
		conn.Close()
	}
	clock := awake.Start(time.Now)
	defer clock.Stop()
	for {
		current, err := h.Find()
		alive, aliveErr := h.alive()
		switch {
		case err != nil || aliveErr != nil:
			return errors.Join(err, aliveErr)
		case !alive, current != nil && current.Instance != address.Instance:
			return nil
		case askErr != nil && current != nil && clock.Elapsed() > absencePatience:
			return fmt.Errorf("the hub does not answer (%w): end it with `kill -9 %d`, which loses nothing", askErr, address.PID)
		}
		if err := pause.For(ctx, pollPeriod); err != nil {
			return err
		}
	}
}

var errNewerHub = &bus.Error{Code: "newer_hub", Message: "a newer rota is running the hub"}
