package inputline

import (
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/rota-agents/rota/internal/cli/textbox"
)

// change runs edit under the lock, and then brings the terminal into line with the fields.
func (l *Line) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	l.settle()
	_, _ = l.waker.Write([]byte{0})
}

// settle acts on the keys that have been read, takes or releases the terminal, and draws the line.
func (l *Line) settle() {
	l.adjustMode()
	l.pressPending()
	if l.gone != nil {
		l.end(l.question, l.gone)
		l.end(l.standing, l.gone)
	}
	l.adjustMode()
	l.draw()
}

func (l *Line) wanted() bool {
	return (l.standing != nil || l.question != nil) && !l.lent && !l.closed && l.gone == nil
}

func (l *Line) adjustMode() {
	want := l.wanted() && l.InForeground() && time.Now().After(l.yieldsUntil)
	if want && !l.taken {
		l.take()
	} else if !want && l.taken {
		l.release()
	}
}

func (l *Line) take() {
	l.taken = true
	l.marksPastes = l.device.take() && l.screen.IsLive()
	if l.marksPastes {
		l.screen.SetMode(ansi.SetModeBracketedPaste)
	}
}

func (l *Line) release() {
	l.screen.SetInput(nil)
	if l.marksPastes && l.InForeground() {
		l.screen.SetMode(ansi.ResetModeBracketedPaste)
	}
	l.device.release()
	l.taken = false
	l.marksPastes = false
}

// backgroundPoll is how often a job in the background looks for its turn, of which shells send no signal.
const backgroundPoll = 250 * time.Millisecond

// readKeys serves the line until it is closed.
func (l *Line) readKeys() {
	woken := int(l.woken.Fd())
	for {
		l.mu.Lock()
		taken := l.taken
		wanted := l.wanted()
		closed := l.closed
		l.mu.Unlock()
		switch {
		case closed:
			return
		case taken:
			awaitInput(time.Hour, woken, l.device.fd)
		case wanted:
			awaitInput(backgroundPoll, woken)
		default:
			awaitInput(time.Hour, woken)
		}
		_, _ = readWaiting(woken, nil)
		l.mu.Lock()
		wasTaken := l.taken
		if l.readOnce() || l.taken != wasTaken {
			l.settle()
		}
		l.mu.Unlock()
	}
}

// readOnce reads what has arrived, and reports whether that calls for anything.
func (l *Line) readOnce() bool {
	l.adjustMode()
	if !l.taken {
		return false
	}
	had := len(l.decoder.pending)
	l.decoder.pending, l.gone = readWaiting(l.device.fd, l.decoder.pending)
	return len(l.decoder.pending) > had || l.gone != nil
}

// catchUp acts on every key that has been typed so far.
func (l *Line) catchUp() {
	for more := true; more; {
		more = l.readOnce()
		l.pressPending()
	}
}

func (l *Line) followSignals() {
	for received := range l.signals {
		l.change(func() {
			// A shell that had the terminal meanwhile may have changed its mode.
			if received == syscall.SIGCONT && l.taken && l.InForeground() {
				l.take()
			}
		})
	}
}

// focus returns the field that gets the keys. It is nil while a question waits and there is no other.
func (l *Line) focus() *field {
	if l.question != nil && l.question.open {
		return l.question
	}
	return l.standing
}

// pressPending stops when the last field has ended, and leaves the other keys for the next one.
func (l *Line) pressPending() {
	for l.taken && l.wanted() {
		msg := l.decoder.next()
		if msg == nil {
			return
		}
		l.press(msg)
	}
}

// dumbKeys are the keys that make sense where the cursor stays at the end of the text.
var dumbKeys = []string{"enter", "ctrl+j", "backspace", "ctrl+h", "ctrl+u", "ctrl+w", "tab"}

func (l *Line) press(msg tea.Msg) {
	name := ""
	if key, ok := msg.(tea.KeyPressMsg); ok && key.Text == "" {
		name = key.String()
	}
	f := l.focus()
	if f == nil {
		// Keys from before a question are for the next prompt, if there is to be one.
		f = &field{kind: steering, box: l.draft}
	}
	switch {
	case name == "ctrl+c" && f.kind == prompting:
		l.end(f, ErrInterrupt)
	case name == "ctrl+c":
		l.signalJob(syscall.SIGINT)
	case name == `ctrl+\` && f.kind != prompting:
		l.signalJob(syscall.SIGQUIT)
	case name == "ctrl+z":
		l.suspend()
		l.adjustMode()
	case name == "ctrl+l":
		l.screen.Clear()
	case f.box == nil:
	case name == "ctrl+d" && f.kind != steering && f.box.Empty():
		l.end(f, io.EOF)
	case name != "" && !l.screen.IsLive() && !slices.Contains(dumbKeys, name):
	case f.kind == steering:
		l.typedAt = time.Now()
		interrupts := name == textbox.InterruptKey
		if interrupts || l.edit(f, msg) {
			l.enterMessage(f, interrupts)
		}
	case l.edit(f, msg):
		l.end(f, nil)
		if f.kind == prompting {
			l.history.add(f.text)
		}
	}
}

// edit gives a key to a field's box, and reports whether that completes the text.
func (l *Line) edit(f *field, msg tea.Msg) bool {
	outcome := f.box.Update(msg)
	if outcome.Note != "" {
		l.screen.Notef("%s", outcome.Note)
	}
	return outcome.Entered
}

func (l *Line) enterMessage(f *field, interrupts bool) {
	text := f.box.Value()
	if strings.TrimSpace(text) == "" {
		return
	}
	l.entered = append(l.entered, Message{Text: text, Interrupt: interrupts})
	l.history.add(text)
	f.box.Reset(l.history.recall()...)
	f.signal()
}

// yieldTime is how long the terminal is left alone after a key has signalled the job.
const yieldTime = 2 * time.Second

// signalJob does what the terminal would for a key. The mode is restored first, since a script
// that has started this process may end at once, and the shell then keeps the mode that it finds.
func (l *Line) signalJob(sig syscall.Signal) {
	l.yieldsUntil = time.Now().Add(yieldTime)
	l.release()
	_ = syscall.Kill(0, sig)
}

// suspend stops the job, as the terminal would for Ctrl-Z.
func (l *Line) suspend() {
	l.release()
	defer l.screen.Withhold()()
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	_ = syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-resumed:
	case <-time.After(time.Second): // the signal is dropped where no shell could resume the process
	}
}
