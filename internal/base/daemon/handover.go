package daemon

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// lifelineFlag is the only argument of a launched process. It names a socket, which brings the real
// arguments, so that ps shows no secret among them. The socket ends when the caller gives up or dies.
const lifelineFlag = "--detached-fd="

// Streams are those that a launched process has until its handover.
type Streams struct {
	In       io.Reader
	Out, Err *os.File
}

// Launch runs the program again with args, and with this process's environment, folder and open files.
// It returns 0 once that process has completed its handover, or else the code with which it has exited.
// If ctx ends before that, the process gets SIGTERM, and Launch waits for it.
func Launch(ctx context.Context, args []string, streams Streams) (code int, _ error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, os.NewSyscallError("socketpair", err)
	}
	unix.CloseOnExec(ends[0])
	lifeline := os.NewFile(uintptr(ends[0]), "lifeline")
	defer lifeline.Close()
	exited, err := startWithLifeline(ends[1], streams)
	if err != nil {
		return 0, err
	}
	// A write fails only if the process is dead, which its exit code tells.
	_ = gob.NewEncoder(lifeline).Encode(args)
	stop := context.AfterFunc(ctx, func() { _ = unix.Shutdown(ends[0], unix.SHUT_WR) })
	defer stop()
	if n, _ := lifeline.Read(make([]byte, 1)); n == 1 {
		return 0, nil
	}
	code = <-exited
	if code < 0 {
		return 0, errors.New("the new process was killed")
	}
	return code, nil
}

// startWithLifeline leaves the lifeline its number, so that the caller's other files keep theirs.
func startWithLifeline(lifeline int, streams Streams) (<-chan int, error) {
	defer unix.Close(lifeline)
	cmd, err := Command(lifelineFlag + strconv.Itoa(lifeline))
	if err != nil {
		return nil, err
	}
	cmd.Stdin = streams.In
	cmd.Stdout = streams.Out
	cmd.Stderr = streams.Err
	return Start(cmd)
}

// A Handover is a launched process's side of [Launch].
type Handover struct {
	// Args are those that were given to Launch.
	Args []string

	lifeline *os.File
	// lent has the caller's files, apart from the three streams.
	lent []int

	mu                  sync.Mutex
	complete, abandoned bool
}

// Launched returns nil unless these are the arguments of a process that [Launch] has started.
func Launched(args []string) (*Handover, error) {
	if len(args) != 1 || !strings.HasPrefix(args[0], lifelineFlag) {
		return nil, nil
	}
	fd, _ := strconv.Atoi(strings.TrimPrefix(args[0], lifelineFlag))
	inherited := WithholdInherited()
	if !slices.Contains(inherited, fd) {
		return nil, fmt.Errorf("%s is not for use by hand", args[0])
	}
	h := &Handover{lifeline: os.NewFile(uintptr(fd), "lifeline")}
	h.lent = slices.DeleteFunc(inherited, func(other int) bool { return other == fd })
	if err := gob.NewDecoder(h.lifeline).Decode(&h.Args); err != nil {
		return nil, fmt.Errorf("the command that started this one has gone: %w", err)
	}
	go h.watchCaller()
	return h, nil
}

// watchCaller ends with the caller. Nobody would learn of a process whose caller has left early, so that must end too.
func (h *Handover) watchCaller() {
	_, _ = io.Copy(io.Discard, h.lifeline)
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.complete {
		h.abandoned = true
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}
}

// ErrAbandoned is a handover that the caller did not wait for.
var ErrAbandoned = errors.New("interrupted")

// Complete calls announce, which is the last to write to the caller's streams. It then gives up all
// the caller's files, and lets [Launch] return. From then on stderr is log, and the other streams are empty.
func (h *Handover) Complete(log *os.File, announce func() error) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.abandoned {
		return ErrAbandoned
	}
	if err := announce(); err != nil {
		return err
	}
	for fd, file := range []*os.File{null, null, log} {
		if err := unix.Dup2(int(file.Fd()), fd); err != nil {
			return os.NewSyscallError("dup2", err)
		}
	}
	for _, fd := range h.lent {
		_ = unix.Close(fd)
	}
	h.complete = true
	// The caller has been told all, so it makes no difference if it has just died.
	_, _ = h.lifeline.Write([]byte{1})
	return nil
}
