package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/atomicfile"
)

const (
	// nextStoreDir is a store in the making, and readyStoreDir one that is whole and about to take over.
	nextStoreDir    = "store.next"
	readyStoreDir   = "store.ready"
	restoreLockFile = "restore.lock"
)

// Restore makes the hub's store anew from a backup. One that holds anything is refused with
// bus.ErrNotEmpty, unless replace is set: then it is kept, in the folder that is returned.
func (h Home) Restore(ctx context.Context, backup io.ReadSeeker, replace bool) (records int, kept string, err error) {
	if _, err := h.token(); err != nil {
		return 0, "", err
	}
	// A running hub is asked, so that a refusal does not end it.
	if address, _ := h.Find(); address != nil && !replace {
		conn, err := h.Connect(ctx, true)
		if err != nil {
			return 0, "", err
		}
		err = requireEmpty(ctx, conn)
		conn.Close()
		if err != nil {
			return 0, "", err
		}
	}
	err = h.exclusively(ctx, func() error {
		if records, err = h.build(ctx, backup); err != nil {
			return err
		}
		return h.whileStopped(ctx, func() error {
			empty := withStore(ctx, h.path(storeDir), func(conn *bus.Conn) error { return requireEmpty(ctx, conn) })
			switch {
			case empty == nil:
				err = os.RemoveAll(h.path(storeDir))
			case !replace || errors.Is(empty, bus.ErrNewerFormat) || errors.Is(empty, bus.ErrStoreLocked):
				err = empty
			}
			if err == nil {
				kept, err = h.adopt()
			}
			return err
		})
	})
	return records, kept, err
}

// Salvage makes the store anew from what can be read of it, and keeps the old one in the folder that is returned.
func (h Home) Salvage(ctx context.Context) (kept string, err error) {
	err = h.exclusively(ctx, func() error {
		return h.whileStopped(ctx, func() error {
			rescued, err := os.CreateTemp(string(h), "salvage-")
			if err != nil {
				return err
			}
			defer rescued.Close()
			if err := errors.Join(os.Remove(rescued.Name()), bus.Salvage(ctx, h.path(storeDir), rescued)); err != nil {
				return err
			}
			if _, err = h.build(ctx, rescued); err == nil {
				kept, err = h.adopt()
			}
			return err
		})
	})
	return kept, err
}

// exclusively runs one restore at a time, and then removes any store that it left unfinished.
func (h Home) exclusively(ctx context.Context, work func() error) error {
	lock, err := h.awaitLock(ctx, restoreLockFile)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer os.RemoveAll(h.path(nextStoreDir))
	return work()
}

// whileStopped runs work with the hub stopped. Clients that come meanwhile wait for it.
func (h Home) whileStopped(ctx context.Context, work func() error) error {
	starting, err := h.awaitLock(ctx, startLockFile)
	if err != nil {
		return err
	}
	defer starting.Close()
	if _, err := h.Stop(ctx); err != nil {
		return err
	}
	lock, err := h.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := h.finishSwap(); err != nil {
		return err
	}
	if err := h.withdraw(); err != nil {
		return err
	}
	return work()
}

func (h Home) build(ctx context.Context, backup io.ReadSeeker) (records int, err error) {
	if err := os.RemoveAll(h.path(nextStoreDir)); err != nil {
		return 0, err
	}
	err = withStore(ctx, h.path(nextStoreDir), func(conn *bus.Conn) (err error) {
		records, err = conn.Restore(ctx, backup)
		return err
	})
	return records, err
}

// adopt commits to the new store with one rename. If the rest is cut short, the next hub does it.
func (h Home) adopt() (kept string, err error) {
	if err := os.Rename(h.path(nextStoreDir), h.path(readyStoreDir)); err != nil {
		return "", err
	}
	return h.finishSwap()
}

func (h Home) finishSwap() (kept string, err error) {
	if _, err := os.Lstat(h.path(readyStoreDir)); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	kept = h.path(storeDir + ".before-" + time.Now().UTC().Format("20060102-150405.000"))
	if err := os.Rename(h.path(storeDir), kept); errors.Is(err, fs.ErrNotExist) {
		kept = ""
	} else if err != nil {
		return "", err
	}
	if err := os.Rename(h.path(readyStoreDir), h.path(storeDir)); err != nil {
		return "", err
	}
	return kept, atomicfile.SyncDir(string(h))
}

func withStore(ctx context.Context, dir string, work func(*bus.Conn) error) error {
	server, err := bus.StartServer(bus.ServerOptions{Dir: dir, Token: rand.Text()})
	if err != nil {
		return err
	}
	defer server.Shutdown()
	conn, err := server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		select {
		case <-server.Failed():
			conn.Close()
		case <-conn.Done():
		}
	}()
	err = work(conn)
	if server.Err() != nil {
		return server.Err()
	}
	return err
}

func requireEmpty(ctx context.Context, conn *bus.Conn) error {
	empty, err := conn.Empty(ctx)
	if err == nil && !empty {
		return bus.ErrNotEmpty
	}
	return err
}
