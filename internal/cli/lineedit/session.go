package lineedit

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/rota-agents/rota/internal/base/textfile"
)

const maxInput = 16 << 20

// A session is one Read at a terminal.
type session struct {
	*Editor
	buffer
	view
	cooked           *term.State
	resumed, resized chan os.Signal
	// drafts are the history's entries and then the new input, as edited so far.
	drafts []string
	draft  int
	// verbatim says that the end of the text was not typed, so a backslash there continues nothing.
	verbatim bool
	// killing says that the last key killed text, to which the next kill adds.
	killing bool
}

func (e *Editor) edit(ctx context.Context, prompt string) (string, error) {
	s := &session{Editor: e, view: newView(e.opts.Out, prompt), resumed: make(chan os.Signal, 1), resized: make(chan os.Signal, 1)}
	signal.Notify(s.resumed, syscall.SIGCONT)
	defer signal.Stop(s.resumed)
	signal.Notify(s.resized, syscall.SIGWINCH)
	defer signal.Stop(s.resized)
	s.drafts = append(e.history.recall(), "")
	s.draft = len(s.drafts) - 1

	if err := s.run(ctx); err != nil {
		return "", err
	}
	text := string(s.text)
	if err := e.history.add(ctx, text); err != nil {
		s.note("rota: warning: the history is not saved: " + err.Error())
	}
	return text, nil
}

func (s *session) run(ctx context.Context) error {
	if err := s.enterRaw(); err != nil {
		return err
	}
	defer s.leaveRaw()
	for stale := true; ; {
		if k := s.in.nextKey(); k != "" {
			if done, err := s.press(ctx, k); done || err != nil {
				return err
			}
			stale = true
			continue
		}
		select {
		case <-s.resumed:
			// A shell that had the terminal meanwhile may have changed its mode.
			if err := s.enterRaw(); err != nil {
				return err
			}
			stale = true
		case <-s.resized:
			stale = true
		default:
		}
		if stale {
			s.draw(&s.buffer)
			stale = false
		}
		if err := s.in.fill(ctx); err != nil {
			return err
		}
	}
}

func (s *session) enterRaw() error {
	return control(s.opts.In, func(fd int) error {
		state, err := term.MakeRaw(fd)
		if err != nil {
			return io.EOF // the terminal has hung up
		}
		if s.cooked == nil {
			s.cooked = state
		}
		s.markPastes(true)
		return nil
	})
}

func (s *session) leaveRaw() {
	s.finish(&s.buffer)
	s.markPastes(false)
	_ = control(s.opts.In, func(fd int) error { return term.Restore(fd, s.cooked) })
}

func (s *session) suspend(ctx context.Context) error {
	s.leaveRaw()
	_ = syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-s.resumed:
	case <-ctx.Done():
	case <-time.After(time.Second): // the signal is dropped where no shell could resume the process
	}
	return s.enterRaw()
}

// press acts on a key, and reports whether the input is complete.
func (s *session) press(ctx context.Context, k key) (done bool, err error) {
	switch {
	case k == ctrlC:
		return false, ErrInterrupt
	case k == ctrlD && len(s.text) == 0:
		return false, io.EOF
	case k == ctrlZ:
		return false, s.suspend(ctx)
	case k == pasteStart:
		s.killing = false
		return false, s.paste(ctx)
	case k == enter && (s.verbatim || !bytes.HasSuffix(s.text, []byte(`\`))):
		return true, nil
	case k == enter:
		s.replace(len(s.text)-1, len(s.text), "\n")
		s.verbatim = true
	case k.isText():
		s.put(string(k), false)
	case s.dumb && k != backspace && k != ctrlU && k != ctrlW && k != tab:
	case s.kill(k):
		s.killing = true
		return false, nil
	default:
		s.command(k)
	}
	s.killing = false
	return false, nil
}

// put inserts text, unless the input would be over the limit.
func (s *session) put(text string, verbatim bool) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(s.text)+len(text) > maxInput {
		s.refuse()
		return
	}
	s.insert(text)
	if s.cursor == len(s.text) {
		s.verbatim = verbatim
	}
}

func (s *session) refuse() {
	s.finish(&s.buffer)
	s.note("rota: that text was left out, because an input holds at most 16 MiB: put it in a file")
}

func (s *session) paste(ctx context.Context) error {
	tooLong := false
	searched := 0
	heard := time.Now()
	for {
		if i := bytes.Index(s.in.pending[searched:], []byte(pasteEnd)); i >= 0 {
			text := s.in.take(searched + i)
			s.in.take(len(pasteEnd))
			if tooLong {
				s.refuse()
			} else {
				s.put(textfile.WithLF(text), true)
			}
			return nil
		}
		// CRLF halves in size.
		searched = max(0, len(s.in.pending)-len(pasteEnd))
		if searched > 2*maxInput {
			s.in.take(searched)
			tooLong = true
			searched = 0
		}
		had := len(s.in.pending)
		err := s.in.fill(ctx)
		// Ctrl-C alone after a silence is the way out of a paste whose end got lost.
		if err == nil && key(s.in.pending[had:]) == ctrlC && time.Since(heard) > time.Second {
			err = ErrInterrupt
		}
		if err != nil {
			s.in.pending = nil
			return err
		}
		if len(s.in.pending) > had {
			heard = time.Now()
		}
	}
}
