package proc

import "time"

// forkEvents is the system's word that a process has forked.
type forkEvents interface {
	// follow asks for the forks of a process, and reports whether the system will tell them.
	follow(pid int) bool
	// happened reports whether a followed process may have forked since the last call.
	happened() bool
}

// A watcher notes a shim's descendants while they still have parents, on a system where it cannot adopt them.
// It reads the process table only after a fork, so an idle program costs next to nothing.
type watcher struct {
	tree  *processTree
	forks forkEvents
	// followed holds the start times of the members whose forks are reported.
	followed map[int]time.Duration
	// settled is true if every member was followed already before the last look.
	settled bool
}

func (w *watcher) look() {
	if !w.forks.happened() && w.settled {
		return
	}
	w.settled = true
	followed := map[int]time.Duration{}
	for _, p := range w.tree.members() {
		started, isFollowed := w.followed[p.PID]
		if p.zombie || (isFollowed && started == p.Started) {
			followed[p.PID] = p.Started
			continue
		}
		// A new member may have forked before it was followed, which the next look will show.
		w.settled = false
		if w.forks.follow(p.PID) {
			followed[p.PID] = p.Started
		}
	}
	w.followed = followed
}
