package cli

import (
	"context"
	"errors"
	"math"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var errInterrupted = errors.New("interrupted")

// cleanUpTime is how long a command has after an interrupt. Only a blocked stdout needs more.
const cleanUpTime = 15 * time.Second

// interrupts turns Ctrl-C, SIGTERM and a closed terminal into the end of a context.
// A further Ctrl-C ends the process at once, and the shims then end its children.
type interrupts struct {
	// inner, if set, takes the next Ctrl-C instead.
	inner atomic.Pointer[context.CancelCauseFunc]
	// cededUntil, if set, is how long Ctrl-C is for another program on the terminal.
	cededUntil atomic.Pointer[time.Time]
	// byKey is set once Ctrl-C has ended the command.
	byKey atomic.Bool
	// outlivesTerminal makes SIGHUP do nothing. Ignoring the signal instead would pass on to every child.
	outlivesTerminal bool
}

// run returns what command does, or gives up on it some time after an interrupt.
func (i *interrupts) run(command func(context.Context) int) int {
	// With this, writing to a closed pipe is an error, and the clean-up still runs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	done := make(chan int, 1)
	go func() { done <- command(ctx) }()

	var overdue <-chan time.Time
	for {
		select {
		case code := <-done:
			return code
		case <-overdue:
			return int(exitInterrupted)
		case sig := <-signals:
			if sig == syscall.SIGHUP && i.outlivesTerminal {
				continue
			}
			if until := i.cededUntil.Load(); sig == os.Interrupt && until != nil && time.Now().Before(*until) {
				continue
			}
			if inner := i.inner.Swap(nil); inner != nil && sig == os.Interrupt {
				(*inner)(errInterrupted)
			} else if ctx.Err() == nil {
				i.byKey.Store(sig == os.Interrupt)
				cancel(errInterrupted)
				overdue = time.After(cleanUpTime)
			} else if sig == os.Interrupt {
				return int(exitInterrupted)
			}
		}
	}
}

// cede leaves Ctrl-C to another program, until a second after the first call of reclaim.
// The delay is for a signal that was sent to both, and is seen here only after that program has ended.
func (i *interrupts) cede() (reclaim func()) {
	i.cededUntil.Store(new(time.Now().Add(math.MaxInt64)))
	return sync.OnceFunc(func() { i.cededUntil.Store(new(time.Now().Add(time.Second))) })
}

// within returns a context that one Ctrl-C ends, leaving ctx alone.
func (i *interrupts) within(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	i.inner.Store(&cancel)
	i.cededUntil.Store(nil)
	return ctx, func() {
		i.inner.Store(nil)
		cancel(nil)
	}
}
