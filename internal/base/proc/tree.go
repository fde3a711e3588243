package proc

import (
	"slices"
	"syscall"
	"time"
)

const killInterval = 10 * time.Millisecond

// A processTree is everything that descends from a shim, which leads a session.
type processTree struct {
	shim int
	// known holds the start times of the members last seen, which may since have lost their parents.
	known map[int]time.Duration
}

func newProcessTree(shim int) *processTree { return &processTree{shim: shim} }

// members reads the process table and returns the process tree, parents first, without the shim.
func (f *processTree) members() []Process {
	var found []Process
	children := map[int][]Process{}
	for _, p := range processTable() {
		started, known := f.known[p.PID]
		switch {
		case p.PID == f.shim:
		case p.Parent == f.shim || p.session == f.shim || (known && started == p.Started):
			found = append(found, p)
		default:
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	f.known = map[int]time.Duration{}
	for i := 0; i < len(found); i++ {
		f.known[found[i].PID] = found[i].Started
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// signal sends sig to every member, and returns how many living ones it reached.
func (f *processTree) signal(sig syscall.Signal) (reached int) {
	for _, p := range f.members() {
		// A process whose first thread has ended looks like a zombie, so those get it too.
		if syscall.Kill(p.PID, sig) == nil && !p.zombie {
			reached++
		}
	}
	return reached
}

// signalGroup reaches a process group at one stroke, however fast it forks. The members are noted first,
// because without adoption nothing leads to their detached children afterwards.
func (f *processTree) signalGroup(group int, sig syscall.Signal) {
	members := f.members()
	// Once all have left a group, its id may be given to a stranger's. Without a process table that cannot be seen.
	if len(members) == 0 || slices.ContainsFunc(members, func(p Process) bool { return p.Group == group }) {
		_ = syscall.Kill(-group, sig)
	}
}

// isGone reports whether no member within reach is alive. It reads the whole table only if no known one is.
func (f *processTree) isGone() bool {
	for pid, started := range f.known {
		p, alive := Find(pid)
		if alive && p.Started == started && syscall.Kill(pid, 0) == nil {
			return false
		}
	}
	return f.signal(0) == 0
}

// killAll kills every member that can still be traced to the shim, and waits for them to die.
func (f *processTree) killAll() {
	for f.signal(syscall.SIGKILL) > 0 {
		time.Sleep(killInterval)
	}
}
