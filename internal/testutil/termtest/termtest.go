// Package termtest puts a program on a real pty, with an emulator in the place of the user's terminal.
//
// [Start] runs a command there, and [Open] gives a terminal to code in the test's own process.
// [Terminal.Type] and [Terminal.Paste] are the user's hands, and [Terminal.Wait] waits for what the
// user would see. The emulator answers queries as a terminal does. It does not rewrap on a resize,
// nor wrap after a wide character at the right edge.
package termtest

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// What a terminal sends for some keys.
const (
	Enter     = "\r"
	Tab       = "\t"
	Escape    = "\x1b"
	Backspace = "\x7f"
	Up        = "\x1b[A"
	Down      = "\x1b[B"
	Right     = "\x1b[C"
	Left      = "\x1b[D"
	PageUp    = "\x1b[5~"
	PageDown  = "\x1b[6~"
)

// Ctrl returns what a terminal sends for Ctrl and a letter.
func Ctrl(letter rune) string { return string(letter & 0x1f) }

// A Terminal is a pty and its emulator. It is closed when the test ends.
type Terminal struct {
	// TTY is the program's end of the pty.
	TTY *os.File

	t      testing.TB
	master *os.File
	// original is the mode that the terminal had before any program ran.
	original term.State

	mu       sync.Mutex
	emulator *vt.Emulator
	written  strings.Builder
	modes    map[ansi.Mode]bool
	// changed is closed and replaced whenever output has arrived.
	changed chan struct{}
}

// Start runs cmd as the leader of a session on a new terminal. Those of its standard streams that
// are nil become the terminal, as at least one must. The caller waits for cmd, and sets its TERM.
func Start(t testing.TB, cmd *exec.Cmd, columns, rows int) *Terminal {
	t.Helper()
	tt := Open(t, columns, rows)
	controlling := 0
	if cmd.Stdin == nil {
		cmd.Stdin = tt.TTY
	}
	if cmd.Stdout == nil {
		cmd.Stdout = tt.TTY
		controlling = 1
	}
	if cmd.Stderr == nil {
		cmd.Stderr = tt.TTY
		controlling = 2
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: controlling}
	tt.must(cmd.Start())
	return tt
}

// Open returns a terminal on which nothing runs yet.
func Open(t testing.TB, columns, rows int) *Terminal {
	t.Helper()
	tt := &Terminal{t: t, emulator: vt.NewEmulator(columns, rows), modes: map[ansi.Mode]bool{}, changed: make(chan struct{})}
	master, tty, err := pty.Open()
	tt.must(err)
	tt.TTY = tty
	// Only a file that does not block can be closed while it is being read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	tt.must(errors.Join(err, unix.SetNonblock(fd, true), master.Close()))
	tt.master = os.NewFile(uintptr(fd), "terminal")
	tt.original = tt.mode()
	tt.Resize(columns, rows)
	tt.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { tt.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { tt.modes[mode] = false },
	})

	var running sync.WaitGroup
	running.Go(tt.show)
	running.Go(tt.answer)
	t.Cleanup(func() {
		tt.HangUp()
		_ = tty.Close()
		running.Wait()
	})
	return tt
}

// show gives the program's output to the emulator.
func (tt *Terminal) show() {
	// The emulator's own Close would race with the read in answer.
	if replies, ok := tt.emulator.InputPipe().(interface{ Close() error }); ok {
		defer replies.Close()
	}
	chunk := make([]byte, 64<<10)
	for {
		n, err := tt.master.Read(chunk)
		if err != nil {
			return
		}
		tt.mu.Lock()
		tt.written.Write(chunk[:n])
		_, _ = tt.emulator.Write(chunk[:n])
		close(tt.changed)
		tt.changed = make(chan struct{})
		tt.mu.Unlock()
	}
}

// answer gives the emulator's replies to the program.
func (tt *Terminal) answer() {
	chunk := make([]byte, 4096)
	for {
		n, err := tt.emulator.Read(chunk)
		if err != nil {
			return
		}
		_, _ = tt.master.Write(chunk[:n])
	}
}

// Type sends keys, all at once.
func (tt *Terminal) Type(keys ...string) {
	tt.t.Helper()
	if _, err := tt.master.WriteString(strings.Join(keys, "")); err != nil {
		tt.t.Error(err)
	}
}

// Paste sends text, marked as a paste if the program has asked for that.
func (tt *Terminal) Paste(text string) {
	tt.t.Helper()
	if tt.View().MarksPastes {
		text = ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd
	}
	tt.Type(text)
}

// Resize changes the size of the window, which signals the program.
func (tt *Terminal) Resize(columns, rows int) {
	tt.t.Helper()
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.emulator.Resize(columns, rows)
	tt.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
	})
}

// HangUp closes the window.
func (tt *Terminal) HangUp() { _ = tt.master.Close() }

// IsRestored reports whether the terminal's mode is the one in which a shell expects it.
func (tt *Terminal) IsRestored() bool { return tt.mode() == tt.original }

// Unread takes the input that no program has read, which a shell would get next.
func (tt *Terminal) Unread() string {
	tt.t.Helper()
	tt.Settle()
	fd := int(tt.TTY.Fd())
	before, err := term.MakeRaw(fd)
	tt.must(err)
	defer func() { tt.must(term.Restore(fd, before)) }()
	const end = "<end of input>"
	tt.Type(end)
	var unread string
	chunk := make([]byte, 4096)
	for !strings.HasSuffix(unread, end) {
		n, err := tt.TTY.Read(chunk)
		tt.must(err)
		unread += string(chunk[:n])
	}
	return strings.TrimSuffix(unread, end)
}

func (tt *Terminal) mode() (mode term.State) {
	tt.control(func(fd int) error {
		state, err := term.GetState(fd)
		if err == nil {
			mode = *state
		}
		return err
	})
	return mode
}

func (tt *Terminal) control(use func(fd int) error) {
	conn, err := tt.master.SyscallConn()
	tt.must(err)
	tt.must(conn.Control(func(fd uintptr) { err = use(int(fd)) }))
	tt.must(err)
}

func (tt *Terminal) must(err error) {
	tt.t.Helper()
	if err != nil {
		tt.t.Fatal(err)
	}
}
