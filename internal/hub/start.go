package hub

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/daemon"
	"github.com/rota-agents/rota/internal/base/logfile"
	"github.com/rota-agents/rota/internal/base/openfiles"
)

const detachedIdleExit = time.Minute

// start runs `rota hub run` detached and waits until it is ready, unless another process is
// starting or running a hub. If unfit is not nil, that hub is stopped first.
func (h Home) start(ctx context.Context, unfit *Address) error {
	// The hub would inherit the limit, and fail the commands of every other shell.
	if err := openfiles.Require("start the hub"); err != nil {
		return err
	}
	lock := flock.New(h.path(startLockFile))
	defer lock.Close()
	if first, err := lock.TryLock(); !first {
		return err
	}
	if unfit != nil {
		if err := h.stop(ctx, unfit, stopRequest{Replace: true}); err != nil {
			return err
		}
	}
	if alive, err := h.alive(); alive || err != nil {
		return err
	}
	logfile.Rotate(h.Log())
	log, err := os.OpenFile(h.Log(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	logStart, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	exited, err := h.spawn(log)
	if err != nil {
		return fmt.Errorf("start the hub: %w", err)
	}

	ctx, cancel := awake.WithTimeout(ctx, startPatience, fmt.Errorf("the hub has not become ready in %s: see %s", startPatience, h.Log()))
	defer cancel()
	for {
		if address, err := h.Find(); address != nil || err != nil {
			return err
		}
		select {
		case code := <-exited:
			// A hub that was killed, or lost the race to another, is no reason to give up.
			if alive, err := h.alive(); alive || err != nil || code <= 0 {
				return err
			}
			said, _ := io.ReadAll(io.NewSectionReader(log, logStart, 4<<10))
			return h.startFailure(strings.TrimSpace(string(said)))
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollPeriod):
		}
	}
}

// startFailure gives damage its identity back, which the log does not carry.
func (h Home) startFailure(said string) error {
	if at := strings.Index(said, bus.ErrDamaged.Message); at >= 0 {
		return bus.ErrDamaged.With("%s", strings.ReplaceAll(said[at:], "\n  ", "\n"))
	}
	// The hub could not say that the disk is full: its log is there too.
	if err := h.checkRoom(leastRoom); err != nil {
		return err
	}
	return fmt.Errorf("the hub did not start (see %s): %s", h.Log(), said)
}

// spawn returns a channel for the hub's exit code, which is -1 after a signal.
func (h Home) spawn(log *os.File) (<-chan int, error) {
	cmd, err := daemon.Command("hub", "run", "--embedded", "--idle-exit", detachedIdleExit.String())
	if err != nil {
		return nil, err
	}
	// The hub serves every project and outlives this shell, so it gets none of its keys.
	cmd.Env = []string{"ROTA_HOME=" + string(h)}
	cmd.Dir = "/"
	cmd.Stdout = log
	cmd.Stderr = log
	daemon.WithholdInherited()
	return daemon.Start(cmd)
}
