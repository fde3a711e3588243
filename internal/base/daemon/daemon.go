// Package daemon starts the running program again, as a process that outlives its caller and its terminal.
//
// [Command] and [Start] do only that. [Launch] also lends the new process the caller's streams, until
// that process calls [Handover.Complete].
package daemon

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Command returns the running program with these arguments, in a session of its own.
func Command(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{Path: sameBuild(self), Args: append([]string{self}, args...), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}, nil
}

// sameBuild returns a path that runs this very build, even if an upgrade has replaced or removed its file.
// Only Linux has one. It is not the first choice, because ps would call the process "exe".
func sameBuild(path string) string {
	const own = "/proc/self/exe"
	running, err := os.Stat(own)
	if err != nil {
		return path
	}
	if onDisk, err := os.Stat(path); err == nil && os.SameFile(running, onDisk) {
		return path
	}
	return own
}

// Start starts a command, and returns a channel for its exit code, which is -1 after a signal.
func Start(cmd *exec.Cmd) (<-chan int, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan int, 1)
	// This reaps the process if it ends before this one does.
	go func() {
		_ = cmd.Wait()
		exited <- cmd.ProcessState.ExitCode()
	}()
	return exited, nil
}

// WithholdInherited keeps the files that this process has inherited, beyond its three streams, from its
// children. A daemon that held a pipe or a lock of the calling script would make that script wait for its end.
// It returns their descriptors.
func WithholdInherited() (inherited []int) {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd <= 2 {
			continue
		}
		// Go opens all its own files with this flag.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.CloseOnExec(fd)
			inherited = append(inherited, fd)
		}
	}
	return inherited
}
