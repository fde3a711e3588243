package proc

import (
	"syscall"
	"time"
)

const killInterval = 10 * time.Millisecond

// A process is a row of the system's process table.
type process struct {
	pid, parent, group, session int
	name                        string
	// started tells a process from a later one with the same id.
	started         int64
	zombie, stopped bool
}

// A family is everything that descends from a shim, which leads a session.
type family struct {
	shim int
	// known holds the start times of the members last seen, which may since have lost their parents.
	known map[int]int64
}

func newFamily(shim int) *family { return &family{shim: shim} }

// members reads the process table and returns the family, parents first, without the shim.
func (f *family) members() []process {
	var found []process
	children := map[int][]process{}
	for _, p := range processTable() {
		started, known := f.known[p.pid]
		switch {
		case p.pid == f.shim:
		case p.parent == f.shim || p.session == f.shim || known && started == p.started:
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	f.known = map[int]int64{}
	for i := 0; i < len(found); i++ {
		f.known[found[i].pid] = found[i].started
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// signal sends sig to every member, and returns how many living ones it reached.
func (f *family) signal(sig syscall.Signal) (reached int) {
	for _, p := range f.members() {
		// A process whose first thread has ended looks like a zombie, so those get it too.
		if syscall.Kill(p.pid, sig) == nil && !p.zombie {
			reached++
		}
	}
	return reached
}

// killAll kills every member that can still be traced to the shim, and waits for them to die.
func (f *family) killAll() {
	for f.signal(syscall.SIGKILL) > 0 {
		time.Sleep(killInterval)
	}
}
