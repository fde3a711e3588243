package proc

import (
	"slices"
	"time"
)

// The process table is read by hand, because no library fits. prometheus/procfs knows only Linux.
// gopsutil gives neither a process's group nor its session, runs ps on macOS to learn a process's
// state, and reads the CPU's statistics when it is loaded, which every shim would pay for.

// A Process is a row of the system's process table. Its methods ask the system for more, and
// return zero values for what the system does not tell.
type Process struct {
	PID, Parent, Group int
	// Name is the program's name, which the system cuts to about 15 bytes.
	Name string
	// Started tells a process from a later one with the same id. It counts from a moment that the
	// system chooses, so it only compares with that of other processes.
	Started time.Duration
	// HasTerminal is set if the process has a controlling terminal.
	HasTerminal bool

	session         int
	zombie, stopped bool
}

// Table returns the living processes that this one can see, and nothing if the system does not tell.
func Table() []Process {
	return slices.DeleteFunc(processTable(), func(p Process) bool { return p.zombie })
}

// Find returns the living process with an id.
func Find(pid int) (Process, bool) {
	p, ok := readProcess(pid)
	if !ok || p.zombie {
		return Process{}, false
	}
	return p, true
}

func isStopped(pid int) bool {
	p, _ := readProcess(pid)
	return p.stopped
}
