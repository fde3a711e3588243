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
