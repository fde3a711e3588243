package proc

import (
	"os"
	"syscall"
	"time"
)

const (
	// Orphans go to launchd, so a shim has to note its descendants while they still have parents.
	adoptsOrphans = false
	watchInterval = 200 * time.Millisecond
)

func executable() (string, error) { return os.Executable() }

func adoptOrphans() {}

// A kqueue that could not be opened fails each call, so that the process table is read every time.
type kqueue int

func openForkEvents() forkEvents {
	fd, _ := syscall.Kqueue()
	return kqueue(fd)
}

func (q kqueue) follow(pid int) bool {
	change := syscall.Kevent_t{Ident: uint64(pid), Filter: syscall.EVFILT_PROC, Flags: syscall.EV_ADD | syscall.EV_CLEAR, Fflags: syscall.NOTE_FORK}
	_, err := syscall.Kevent(int(q), []syscall.Kevent_t{change}, nil, &syscall.Timespec{})
	return err == nil
}

func (q kqueue) happened() bool {
	var events [64]syscall.Kevent_t
	n, err := syscall.Kevent(int(q), nil, events[:], &syscall.Timespec{})
	return err != nil || n > 0
}

// childAttr keeps a script's "kill 0" away from the shim.
func childAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func closeOnExecSockets() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, err
}
