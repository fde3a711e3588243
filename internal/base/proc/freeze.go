package proc

import (
	"slices"
	"syscall"
	"time"
)

// followInterval is how often a shim looks whether its parent is stopped, of which nothing tells it.
// It goes by the parent's state and not by its silence, so slowness and sleep are never taken for a stop.
const followInterval = 500 * time.Millisecond

// A freezer stops a process tree and continues it.
type freezer struct {
	tree *processTree
	// spared is nil unless the process tree is frozen. It holds the start times of members that were
	// stopped already, and are not ours to continue.
	spared map[int]time.Duration
	// allStopped is true once a look has found nobody running.
	allStopped bool
}

// freeze stops the process tree, whose first process leads group. Call it again to catch members that
// were born meanwhile.
func (f *freezer) freeze(group int) {
	if f.allStopped {
		return
	}
	if f.spared == nil {
		f.spared = map[int]time.Duration{}
		for _, p := range f.tree.members() {
			if p.stopped {
				f.spared[p.PID] = p.Started
			}
		}
		f.tree.signalGroup(group, syscall.SIGSTOP)
	}
	f.allStopped = true
	for _, p := range f.tree.members() {
		if !p.stopped && syscall.Kill(p.PID, syscall.SIGSTOP) == nil && !p.zombie {
			f.allStopped = false
		}
	}
}

// thaw continues children first, so that no shell wakes to find its job stopped.
func (f *freezer) thaw() {
	if f.spared == nil {
		return
	}
	for _, p := range slices.Backward(f.tree.members()) {
		if started, ok := f.spared[p.PID]; !ok || started != p.Started {
			_ = syscall.Kill(p.PID, syscall.SIGCONT)
		}
	}
	f.spared = nil
	f.allStopped = false
}
