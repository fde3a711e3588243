// Package hub is the bus and the coordinator as one process for each home folder, and the way
// for clients to find it or start it.
package hub

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/logfile"
)

// protocol rises when a hub would misread a newer client's commands. Clients replace an older hub.
const protocol = 5

// A Home is the folder that holds a hub's store, credential, address and log.
type Home string

const (
	// lockFile is locked for as long as the hub lives, so it tells a live address from a stale one.
	lockFile = "hub.lock"
	// startLockFile lets one client at a time start the hub.
	startLockFile = "start.lock"
	addressFile   = "hub.json"
	pidFile       = "hub.pid"
	tokenFile     = "hub.token"
	logFile       = "hub.log"
	// stoppedFile names the last hub that was told to stop, so that its clients do not start another.
	stoppedFile = "hub.stopped"
	storeDir    = "store"
)

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// Log is the path of the detached hub's log.
func (h Home) Log() string { return h.path(logFile) }

// LogTo returns where the hub logs: stderr, rotated if that is the home's log.
func (h Home) LogTo(stderr *os.File) io.Writer {
	own, err := stderr.Stat()
	if named, namedErr := os.Stat(h.Log()); err != nil || namedErr != nil || !os.SameFile(own, named) {
		return stderr
	}
	return logfile.Writer{File: stderr, Path: h.Log()}
}

// An Address describes a hub that is ready for clients.
type Address struct {
	// Instance differs from one start to the next.
	Instance string `json:"instance"`
	PID      int    `json:"pid"`
	URL      string `json:"url"`
	// Shared is where other machines reach it, if they can.
	Shared   string    `json:"shared,omitempty"`
	Protocol int       `json:"protocol"`
	Started  time.Time `json:"started"`
	// Limits is set for a hub that a command with looser limits may replace.
	Limits *Limits `json:"limits,omitempty"`
}

// Find returns the address of the running hub, or nil. It starts nothing.
func (h Home) Find() (*Address, error) {
	if alive, err := h.alive(); !alive {
		return nil, err
	}
	data, err := bounded.ReadFile(h.path(addressFile), bounded.Small)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var address Address
	if err == nil {
		err = json.Unmarshal(data, &address)
	}
	if err != nil {
		return nil, fmt.Errorf("read the hub's address from %s: %w", h.path(addressFile), err)
	}
	return &address, nil
}

// alive reports whether a hub is starting, running or shutting down.
func (h Home) alive() (bool, error) {
	// A hub whose own lock has been deleted still holds that of the store.
	for _, path := range []string{h.path(lockFile), bus.StoreLock(h.path(storeDir))} {
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		free, err := lock.TryRLock()
		_ = lock.Close()
		if !errors.Is(err, fs.ErrNotExist) {
			return err == nil && !free, err
		}
	}
	return false, nil
}

// needs lists the files beside the store without which a hub must not go on.
func (h Home) needs() []string { return []string{string(h), h.path(lockFile)} }

// checkToken returns [bus.ErrDeleted] if the credential is no longer this one.
func (h Home) checkToken(token string) error {
	data, err := bounded.ReadFile(h.path(tokenFile), bounded.Small)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && strings.TrimSpace(string(data)) != token) {
		return bus.ErrDeleted.With("%s was deleted or changed while the hub ran, so the hub has stopped. The next command starts another", h.path(tokenFile))
	}
	return nil
}

func (h Home) awaitLock(ctx context.Context, name string) (*flock.Flock, error) {
	lock := flock.New(h.path(name))
	if _, err := lock.TryLockContext(ctx, pollPeriod); err != nil {
		return nil, err
	}
	return lock, nil
}

func (h Home) wasStopped(instance string) bool {
	data, err := bounded.ReadFile(h.path(stoppedFile), bounded.Small)
	return err == nil && instance != "" && string(data) == instance
}

// token returns the hub's credential, and makes the home and the credential on first use.
func (h Home) token() (string, error) {
	data, err := bounded.ReadFile(h.path(tokenFile), bounded.Small)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(string(h), 0o700); err == nil {
			err = atomicfile.Create(h.path(tokenFile), []byte(rand.Text()+"\n"), 0o600)
		}
		if err == nil || errors.Is(err, fs.ErrExist) {
			data, err = bounded.ReadFile(h.path(tokenFile), bounded.Small)
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot use %s for rota's state (%w): set ROTA_HOME to a folder that you can write", h, err)
	}
	token := strings.TrimSpace(string(data))
	if token == "" {
		return "", fmt.Errorf("%s is empty: delete it, and rota will make a new credential", h.path(tokenFile))
	}
	return token, nil
}
