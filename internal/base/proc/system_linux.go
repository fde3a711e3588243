package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// A shim with no children therefore has no descendants, and need not watch the process table.
	adoptsOrphans = true
	watchInterval = 0
	// startUnit is the clock tick in which /proc gives start times, whatever the kernel's own is.
	startUnit = 10 * time.Millisecond
)

// executable names the running program even after its file has been replaced or removed.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
}

// childAttr keeps a script's "kill 0" away from the shim. If the shim is killed, the child gets a
// signal that lets it end its own detached children.
func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

func closeOnExecSockets() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
}

// ownProc is false for another namespace's /proc, whose ids would name the wrong processes here.
func ownProc() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
}

func isStopped(pid int) bool {
	p, _ := readProcess(pid)
	return p.stopped && ownProc()
}

func processTable() []process {
	if !ownProc() {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readProcess(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}

func readProcess(pid int) (process, bool) {
	// These count from the end of the name, which may itself hold spaces and brackets.
	const state, parent, group, session, started = 0, 1, 2, 3, 19
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	nameEnd := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[nameEnd+1:]))
	if err != nil || len(fields) <= started {
		return process{}, false
	}
	p := process{pid: pid, zombie: fields[state] == "Z", stopped: fields[state] == "T"}
	p.parent, _ = strconv.Atoi(fields[parent])
	_, p.name, _ = strings.Cut(string(stat[:nameEnd]), "(")
	p.group, _ = strconv.Atoi(fields[group])
	p.session, _ = strconv.Atoi(fields[session])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	return p, true
}
