package checkouts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/threads"
)

func (s *Service) locks() string { return filepath.Join(string(s.Settings.Home), "locks") }

// Lock waits until no other turn may write in a folder. The turn's clocks stand still meanwhile.
func (s *Service) Lock(ctx context.Context, dir string, turn agents.Assignment) (release func(), err error) {
	release, err = s.waitForLock(ctx, dir, turn)
	if err != nil || dir != s.Settings.Root {
		return release, err
	}
	if err := s.recoverMergeLocked(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (s *Service) waitForLock(ctx context.Context, dir string, turn agents.Assignment) (release func(), err error) {
	// A private session leaves nothing behind, and without the folder there is nobody to wait for.
	if _, err := os.Stat(s.locks()); s.Settings.Private && errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	}
	thread := &turn.Floor.Head.State
	self := writelock.Holder{Thread: thread.ID, Root: thread.Root, Depth: thread.Depth, Agent: cmp.Or(turn.Floor.Member.Name, "the check")}
	lock := writelock.Of(s.locks(), dir)
	release, other, err := lock.Try(self)
	if release != nil || err != nil {
		return release, err
	}
	turn.Notify(fmt.Sprintf("waiting for %s in %s, which may be writing in this checkout", cmp.Or(other.Agent, "an agent"), cmp.Or(other.Thread, "another thread")))
	err = turn.Floor.SuspendFor(ctx, threads.ObstacleCheckout, func() (err error) {
		release, err = lock.Wait(ctx, self)
		return err
	})
	if err != nil && release != nil {
		release()
	}
	return release, err
}

// WatchLock returns a function that reports whether any turn has locked a folder since this call.
func (s *Service) WatchLock(dir string) (wasLocked func() bool) {
	return writelock.Of(s.locks(), dir).Watch()
}

// Lend lets the threads that were started from a thread's turn write in its checkout, until done is called.
// With no thread it does nothing.
func (s *Service) Lend(thread string) (done func()) {
	if thread == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var loan sync.WaitGroup
	loan.Go(func() { writelock.Lend(ctx, s.locks(), thread) })
	return func() { cancel(); loan.Wait() }
}
