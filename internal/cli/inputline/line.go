// Package inputline is the line at the bottom of a terminal in which a person writes, while the output
// goes on above it and into the terminal's own scrollback.
//
// One [Line] serves a command: [Line.Read] is a REPL's prompt, [Line.Steer] takes messages during a run,
// and [Line.Ask] comes before either with a question. The terminal is in its usual mode unless one of
// them is under way. [Plain] reads a REPL's prompts where there is no terminal.
//
// The editor is a Bubble Tea model, but a [terminal.Screen] draws it. A Bubble Tea program can print only
// whole lines above itself, and none taller than the window, and it sends queries and reads ahead.
package inputline

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/textbox"
)

// ErrInterrupt means that Ctrl-C dropped the input of a [Line.Read].
var ErrInterrupt = errors.New("interrupted")

// A Line is safe for concurrent use, but serves one [Line.Read] or [Line.Steer] at a time.
type Line struct {
	screen *terminal.Screen
	device device
	// woken and waker are a pipe, by which the goroutine that waits for keys learns of a change.
	woken, waker *os.File
	signals      chan os.Signal
	running      sync.WaitGroup
	// asking has room for the one question that may be open.
	asking chan struct{}
	// lending is held while another program has the terminal.
	lending sync.Mutex

	mu      sync.Mutex
	decoder decoder
	history history
	// draft is the prompt or message that is being written. It is nil until the first is asked for.
	draft *textbox.Model
	// entered holds the messages that nobody has taken yet.
	entered []Message
	// typedAt is the time of the last key for a message.
	typedAt time.Time
	// yieldsUntil is when the line may take the terminal again, after a key has signalled the job.
	yieldsUntil time.Time
	hint        string
	// standing is the field of Read or Steer, and question that of Ask. Either may be nil.
	standing, question *field
	// taken says that keys are read, and marksPastes that the terminal was told to mark pastes.
	taken, marksPastes bool
	lent, closed       bool
	// gone is why the terminal can no longer be read.
	gone error
}

// A Message is a text that was entered during [Line.Steer].
type Message struct {
	Text string
	// Interrupt says that it was sent with [textbox.InterruptKey].
	Interrupt bool
}

// Open returns a line on the process's own terminal, which works while stdin is a pipe too.
func Open(screen *terminal.Screen) (*Line, error) {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return start(fd, screen)
}

// OpenOn returns a line that reads keys from a given terminal.
func OpenOn(keys *os.File, screen *terminal.Screen) (*Line, error) {
	fd, err := unix.FcntlInt(keys.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return start(fd, screen)
}

func start(fd int, screen *terminal.Screen) (*Line, error) {
	l := &Line{screen: screen, device: device{fd: fd}, signals: make(chan os.Signal, 4), asking: make(chan struct{}, 1)}
	var err error
	l.woken, l.waker, err = os.Pipe()
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	signal.Notify(l.signals, syscall.SIGWINCH, syscall.SIGCONT)
	l.running.Go(l.readKeys)
	l.running.Go(l.followSignals)
	return l, nil
}

// Close hands the terminal back for good, also while a call is under way. It gives up on a screen that takes no output.
func (l *Line) Close() {
	l.device.shut()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		l.change(func() { l.closed = true })
		l.showUnsent()
		signal.Stop(l.signals)
		close(l.signals)
		l.running.Wait()
		_ = errors.Join(l.woken.Close(), l.waker.Close(), unix.Close(l.device.fd))
	}()
	select {
	case <-closed:
	case <-time.After(2 * time.Second):
	}
}

// showUnsent leaves what nobody has taken on the screen, from where it can be copied.
func (l *Line) showUnsent() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.screen.Status()
	if text := l.takeUnsent(); text != "" {
		l.screen.Notef("Not sent: %s", text)
	}
}

// InForeground reports whether this process is the terminal's foreground job.
func (l *Line) InForeground() bool { return !terminal.InBackground(l.device.fd) }

// InUse reports whether another program of this job, such as a pager, reads the terminal's keys.
func (l *Line) InUse() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.taken && l.InForeground() && l.device.inUse()
}

// Remember has the line keep its history in a file, after redact. Without it, the history is not saved.
func (l *Line) Remember(path string, redact func(string) string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history.path = path
	l.history.redact = redact
}

// SetHint replaces the text below a message.
func (l *Line) SetHint(hint string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if hint != l.hint {
		l.hint = hint
		l.draw()
	}
}

// Lend gives the terminal to another program while use runs, and keeps the output back meanwhile.
func (l *Line) Lend(use func()) {
	l.lending.Lock()
	defer l.lending.Unlock()
	l.change(func() { l.lent = true })
	defer l.change(func() { l.lent = false })
	defer l.screen.Withhold()()
	use()
}

// PutBack returns texts to the line, before whatever is there.
func (l *Line) PutBack(texts ...string) {
	if len(texts) > 0 {
		l.change(func() { l.draft.SetValue(joinTexts(append(texts, l.takeUnsent()))) })
	}
}

// TakeUnsent empties the line, and returns all that was typed and has gone nowhere. The history gets it too.
func (l *Line) TakeUnsent(ctx context.Context) (text string) {
	l.change(func() { text = l.takeUnsent() })
	l.record(ctx, text)
	return text
}

func (l *Line) takeUnsent() string {
	if l.draft == nil {
		return ""
	}
	var texts []string
	for _, message := range l.entered {
		texts = append(texts, message.Text)
	}
	texts = append(texts, l.draft.Value())
	l.entered = nil
	l.draft.SetValue("")
	return joinTexts(texts)
}

func joinTexts(texts []string) string {
	var kept []string
	for _, text := range texts {
		if strings.TrimSpace(text) != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n")
}

// record adds a text to the history's file. That is written without the lock, since another process may hold it up.
func (l *Line) record(ctx context.Context, text string) {
	l.mu.Lock()
	file := l.history.historyFile
	l.mu.Unlock()
	if err := file.save(context.WithoutCancel(ctx), text); err != nil {
		l.history.warning.Do(func() { l.screen.Warn("the history is not saved: " + err.Error()) })
	}
}
