package lineedit

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A desk is a terminal with a person at it.
type desk struct {
	*testing.T
	keys, tty *os.File
	editor    *Editor
	mu        sync.Mutex
	screen    strings.Builder
}

func newDesk(t *testing.T, opts Options) *desk {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("TERM", "xterm")
	d := &desk{T: t}
	master, tty, err := pty.Open()
	d.must(err)
	d.must(pty.Setsize(master, &pty.Winsize{Rows: 5, Cols: 20}))
	// Only a file that does not block can be closed while it is being read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	d.must(errors.Join(err, unix.SetNonblock(fd, true), master.Close()))
	d.keys, d.tty = os.NewFile(uintptr(fd), "keys"), tty
	opts.In, opts.Out = tty, tty
	d.editor = New(opts)
	var watching sync.WaitGroup
	watching.Go(d.watch)
	t.Cleanup(func() {
		d.keys.Close()
		tty.Close()
		watching.Wait()
	})
	return d
}

func (d *desk) watch() {
	for chunk := make([]byte, 64<<10); ; {
		n, err := d.keys.Read(chunk)
		if err != nil {
			return
		}
		d.mu.Lock()
		d.screen.Write(chunk[:n])
		d.mu.Unlock()
	}
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) press(keys string) {
	if _, err := d.keys.WriteString(keys); err != nil {
		d.Error(err)
	}
}

func (d *desk) until(happened func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			d.Error("gave up waiting")
			return
		}
	}
}

// sees waits for text, and returns all that was shown so far.
func (d *desk) sees(text string) (screen string) {
	d.until(func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		screen = d.screen.String()
		return strings.Contains(screen, text)
	})
	return screen
}

func (d *desk) mode() (state *term.State) {
	_ = control(d.tty, func(fd int) (err error) {
		state, err = term.GetState(fd)
		return err
	})
	return state
}

// during does something while Read has the terminal, and checks that its mode comes back.
func (d *desk) during(ctx context.Context, act func()) (string, error) {
	before := d.mode()
	var acting sync.WaitGroup
	acting.Go(func() {
		d.until(func() bool { return !reflect.DeepEqual(d.mode(), before) })
		act()
	})
	text, err := d.editor.Read(ctx, "> ")
	acting.Wait()
	if after := d.mode(); after != nil && !reflect.DeepEqual(after, before) {
		d.Error("the terminal's mode was not restored")
	}
	return text, err
}

func (d *desk) typing(keys, want string) {
	d.Helper()
	if got, err := d.during(d.Context(), func() { d.press(keys) }); got != want || err != nil {
		d.Errorf("%.60q gave %.60q (%d bytes), %v; want %.60q", keys, got, len(got), err, want)
	}
}
