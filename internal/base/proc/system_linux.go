package proc

import (
	"syscall"
)

const (
	// A shim with no children therefore has no descendants, and need not watch the process table.
	adoptsOrphans = true
	watchInterval = 0
)

// executable names the running program even after its file has been replaced or removed.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
}

// openForkEvents returns nothing, since a shim that adopts orphans never watches.
func openForkEvents() forkEvents { return nil }

// childAttr keeps a script's "kill 0" away from the shim. If the shim is killed, the child gets a
// signal that lets it end its own detached children.
func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

func closeOnExecSockets() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
}
