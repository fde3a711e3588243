package cli

import (
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"sync"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/inputline"
)

// A sharedLine is the one input line of a command, which is opened when it is first needed.
type sharedLine struct {
	mu   sync.Mutex
	line *inputline.Line
}

// startedInBackground is true of a command that a script has started with &. Such a command stays in the
// script's job, so only this tells that the keys are not for it. It is read before any signal is handled.
var startedInBackground = signal.Ignored(os.Interrupt)

// open returns the line. With a nil keys, it is on the process's own terminal, or nil if there is none.
func (s *sharedLine) open(screen *terminal.Screen, keys *os.File) *inputline.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.line == nil && screen.IsTerminal() {
		s.line, _ = inputline.Open(screen)
	}
	if s.line == nil && screen.IsTerminal() && keys != nil {
		s.line, _ = inputline.OpenOn(keys, screen)
	}
	return s.line
}

// opened returns the line, or nil if nothing has needed it.
func (s *sharedLine) opened() *inputline.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.line
}

func (s *sharedLine) lend(use func()) {
	if line := s.opened(); line != nil {
		line.Lend(use)
		return
	}
	use()
}

func (s *sharedLine) close() {
	if line := s.opened(); line != nil {
		line.Close()
	}
}

// lineForQuestions returns nil unless a person is at the terminal to answer.
func (c *cli) lineForQuestions() *inputline.Line {
	line := c.line.open(c.screen, nil)
	if line == nil || !line.InForeground() {
		return nil
	}
	return line
}

// lineBelowOutput returns the line if it may stay open while agents work, and otherwise nil. It may not if
// the keys or the terminal may be another program's, as they are if that reads stdout.
func (c *cli) lineBelowOutput() *inputline.Line {
	feedsAProgram := fileType(c.stdout)&(fs.ModeNamedPipe|fs.ModeSocket) != 0
	readsNothing := fileType(c.stdin)&fs.ModeCharDevice != 0 && !terminal.Is(c.stdin)
	if !c.screen.IsLive() || c.app.Grant != "" || feedsAProgram || (startedInBackground && readsNothing) {
		return nil
	}
	line := c.line.open(c.screen, nil)
	if line == nil || line.InUse() {
		return nil
	}
	return line
}

func fileType(file *os.File) fs.FileMode {
	info, err := file.Stat()
	if err != nil {
		return fs.ModeIrregular
	}
	return info.Mode().Type()
}

func (c *cli) keepHistory(line *inputline.Line) {
	line.Remember(filepath.Join(string(c.app.Home), "history"), c.app.Redact)
}
