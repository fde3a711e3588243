package inputline

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// A device is the terminal from which keys come. It has a lock of its own, so that its mode can be
// restored while a write to the screen is stuck.
type device struct {
	fd int

	mu sync.Mutex
	// saved is the mode to restore. It is nil unless this process has changed the mode.
	saved  *unix.Termios
	closed bool
}

// inUse reports whether another program, such as a pager, reads single keys from the terminal.
func (d *device) inUse() bool {
	mode, err := unix.IoctlGetTermios(d.fd, getTermios)
	return err == nil && mode.Lflag&(unix.ICANON|unix.ECHO) == 0
}

// take has the terminal pass on each key as it is, and echo none. It reports whether the mode is this
// process's doing. Output is left alone, so that whatever else writes to the terminal still can.
func (d *device) take() (own bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A mode that was saved from another program could be restored after that program's end.
	if d.closed || (d.saved == nil && d.inUse()) {
		return false
	}
	if d.saved == nil {
		mode, err := unix.IoctlGetTermios(d.fd, getTermios)
		if err != nil {
			return false
		}
		d.saved = mode
	}
	raw := *d.saved
	// The keys for signals and for flow control are read too, since a paste may hold them.
	raw.Lflag &^= unix.ICANON | unix.ECHO | unix.ISIG | unix.IEXTEN
	raw.Iflag &^= unix.ICRNL | unix.IXON
	raw.Cc[unix.VMIN] = 1
	raw.Cc[unix.VTIME] = 0
	return unix.IoctlSetTermios(d.fd, setTermios, &raw) == nil
}

// release restores the mode, unless a shell has taken the terminal meanwhile.
func (d *device) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.saved != nil && !terminal.InBackground(d.fd) {
		_ = unix.IoctlSetTermios(d.fd, setTermios, d.saved)
	}
	d.saved = nil
}

// shut releases the terminal for good.
func (d *device) shut() {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.release()
}

// readWaiting appends the input that has arrived, which may be none, without waiting.
func readWaiting(fd int, data []byte) ([]byte, error) {
	if !awaitInput(0, fd) {
		return data, nil
	}
	var chunk [16 << 10]byte
	switch n, err := unix.Read(fd, chunk[:]); {
	case n > 0:
		return append(data, chunk[:n]...), nil
	case err == nil, errors.Is(err, unix.EIO):
		return data, io.EOF
	case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR):
		return data, os.NewSyscallError("read", err)
	}
	return data, nil
}

// awaitInput reports whether one of the descriptors has become readable within a time. A signal may end it early.
func awaitInput(limit time.Duration, fds ...int) bool {
	var polled []unix.PollFd
	for _, fd := range fds {
		polled = append(polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	n, err := unix.Poll(polled, int(limit.Milliseconds()))
	for limit == 0 && errors.Is(err, unix.EINTR) {
		n, err = unix.Poll(polled, 0)
	}
	var set unix.FdSet
	highest := 0
	refused := false
	for _, p := range polled {
		if p.Fd >= unix.FD_SETSIZE {
			return n > 0
		}
		set.Set(int(p.Fd))
		highest = max(highest, int(p.Fd))
		refused = refused || p.Revents&unix.POLLNVAL != 0
	}
	if refused {
		// On macOS, only select can wait for a device.
		n, _ = unix.Select(highest+1, &set, nil, nil, new(unix.NsecToTimeval(int64(limit))))
	}
	return n > 0
}
