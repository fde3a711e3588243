package proc

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Orphans go to launchd, so a shim has to note its descendants while they still have parents.
	adoptsOrphans = false
	watchInterval = 200 * time.Millisecond
	// startUnit is the unit of a process's start time.
	startUnit = time.Nanosecond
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

// SSTOP and SZOMB in sys/proc.h.
const stopped, zombie = 4, 5

func isStopped(pid int) bool {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && row.Proc.P_stat == stopped
}

func processTable() []process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []process
	for i := range rows {
		row := &rows[i]
		pid := int(row.Proc.P_pid)
		if pid == 0 {
			continue // To getsid and kill, the kernel's id means the caller.
		}
		session, _ := unix.Getsid(pid)
		table = append(table, process{
			pid: pid, parent: int(row.Eproc.Ppid), group: int(row.Eproc.Pgid), session: session,
			name:    unix.ByteSliceToString(row.Proc.P_comm[:]),
			started: row.Proc.P_starttime.Nano(), zombie: row.Proc.P_stat == zombie, stopped: row.Proc.P_stat == stopped,
		})
	}
	return table
}
