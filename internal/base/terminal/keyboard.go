package terminal

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Keyboard reads answers from the controlling terminal, so it works while stdin is a pipe.
type Keyboard struct{ fd int }

// OpenKeyboard returns nil unless this process is in the foreground of a terminal.
func OpenKeyboard() *Keyboard {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	// Process groups are 32 bits wide, whatever the size of int.
	if foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil || int32(foreground) != int32(unix.Getpgrp()) {
		_ = unix.Close(fd)
		return nil
	}
	return &Keyboard{fd}
}

// Close releases the terminal.
func (k *Keyboard) Close() { _ = unix.Close(k.fd) }

// Forget drops the lines typed so far, which cannot be an answer to a question not yet shown.
func (k *Keyboard) Forget() {
	for buffer := make([]byte, 4096); ; {
		if n, _ := unix.Read(k.fd, buffer); n <= 0 {
			return
		}
	}
}

// ReadLine waits for a line, and returns it trimmed. Ctrl-D is io.EOF.
func (k *Keyboard) ReadLine(ctx context.Context) (string, error) {
	buffer := make([]byte, 4096)
	for ctx.Err() == nil {
		switch n, err := unix.Read(k.fd, buffer); {
		case n > 0:
			return strings.TrimSpace(string(buffer[:n])), nil
		case err == nil:
			return "", io.EOF
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR):
			return "", err
		}
		// On macOS, only select can wait for /dev/tty.
		var readable unix.FdSet
		readable.Set(k.fd)
		_, _ = unix.Select(k.fd+1, &readable, nil, nil, new(unix.NsecToTimeval(int64(50*time.Millisecond))))
	}
	return "", context.Cause(ctx)
}
