package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Is reports whether a stream is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// InBackground reports whether a descriptor is this process's terminal, and another job has that now.
func InBackground(fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	// Process groups are 32 bits wide, whatever the size of int.
	return err == nil && int32(foreground) != int32(unix.Getpgrp())
}

// A Style is a way of painting text.
type Style string

// The styles, as the parameters of an SGR sequence.
const (
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Voice gives each member of a thread a colour of its own.
func Voice(index int) Style {
	voices := []Style{"1;36", "1;35", "1;33", "1;32", "1;34"}
	return voices[index%len(voices)]
}

// A Screen is where progress and warnings go. On a terminal it keeps a footer below them: the status,
// and then an [Input]. It is safe for concurrent use, and ignores write errors: a closed terminal must
// not stop the clean-up.
type Screen struct {
	out    io.Writer
	live   bool
	colour bool
	// rewraps says that the terminal breaks its rows anew when it gets narrower.
	rewraps bool

	mu      sync.Mutex
	midLine bool
	// lastRow is the part of an unfinished line that is in its last row.
	lastRow string
	status  []string
	input   *Input
	// drawn is the footer that is on the screen, if one is.
	drawn *footer
	// echoed is the input that a terminal without a footer shows.
	echoed string
	// withheld, if set, collects the output while another program has the terminal.
	withheld *strings.Builder
}

// NewScreen returns a screen that writes to out.
func NewScreen(out io.Writer) *Screen {
	live := Is(out) && os.Getenv("TERM") != "dumb"
	// Of the terminals in use, only xterm cuts its rows off.
	inXterm := os.Getenv("XTERM_VERSION") != "" && os.Getenv("TMUX") == "" && os.Getenv("STY") == ""
	return &Screen{out: out, live: live, colour: live && os.Getenv("NO_COLOR") == "", rewraps: !inXterm}
}

// IsLive reports whether the screen can redraw, which a dumb terminal cannot.
func (s *Screen) IsLive() bool { return s.live }

// IsTerminal reports whether a person can be taken to be watching.
func (s *Screen) IsTerminal() bool { return s.isPane() || Is(s.out) }

// Paint styles text that is already clean, where colour is wanted.
func (s *Screen) Paint(style Style, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Println writes a line of its own. The text must be clean.
func (s *Screen) Println(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	s.write(line + "\n")
}

// Notef writes a line of its own, cleaned.
func (s *Screen) Notef(format string, args ...any) {
	s.Println(strings.TrimPrefix(Indent(fmt.Sprintf(format, args...), "  "), "  "))
}

// Write makes the screen a target for a log.
func (s *Screen) Write(line []byte) (int, error) {
	s.Notef("%s", line)
	return len(line), nil
}

// Warn writes a warning, cleaned.
func (s *Screen) Warn(message string) {
	s.Println(s.Paint(Yellow, "rota: warning:") + Indent(message, "  ")[1:])
}

// Stream continues an indented passage with the next piece of it, cleaned.
func (s *Screen) Stream(style Style, piece string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.echoed != "" {
		s.endLine()
	}
	var all strings.Builder
	for line := range strings.Lines(Clean(piece)) {
		text, ended := strings.CutSuffix(line, "\n")
		if style != "" {
			text = s.Paint(style, text)
		}
		if !s.midLine || all.Len() > 0 {
			text = "  " + text
		}
		if ended {
			text += "\n"
		}
		all.WriteString(text)
	}
	s.write(all.String())
}

// EndLine finishes a passage.
func (s *Screen) EndLine() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
}

// Status replaces the lines of the status. Empty ones are left out.
func (s *Screen) Status(lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" })
	if !slices.Equal(lines, s.status) {
		s.status = lines
		s.write("")
	}
}

// Withhold takes the footer away and keeps back all output, so that another program can have the
// terminal. The function that it returns writes what has come meanwhile.
func (s *Screen) Withhold() (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.withheld != nil {
		return func() {}
	}
	s.endLine()
	s.emit(s.erase())
	s.withheld = &strings.Builder{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		text := s.withheld.String()
		s.withheld = nil
		s.write(text)
	}
}

// Beside returns a writer of whole lines to out, which keeps them clear of the footer if out is a terminal too.
func (s *Screen) Beside(out io.Writer) io.Writer {
	if !s.live || !Is(out) {
		return out
	}
	return beside{screen: s, out: out}
}

type beside struct {
	screen *Screen
	out    io.Writer
}

func (b beside) Write(lines []byte) (int, error) {
	s := b.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	if s.withheld != nil {
		return s.withheld.Write(lines)
	}
	s.emit(s.erase())
	defer s.write("")
	return b.out.Write(lines)
}

func (s *Screen) endLine() {
	s.echoed = ""
	if s.midLine {
		s.write("\n")
	}
}

// write adds text, and draws the footer below it.
func (s *Screen) write(text string) {
	erase := s.erase()
	if text != "" {
		s.midLine = !strings.HasSuffix(text, "\n")
	}
	if !s.live || s.withheld != nil {
		s.emit(text)
		return
	}
	width, height := s.Size()
	s.lastRow = lastRow(s.lastRow+text, width)
	s.emit(erase + text + s.draw(width, height))
}

func (s *Screen) emit(text string) {
	if s.withheld != nil {
		s.withheld.WriteString(text)
	} else if text != "" {
		_, _ = io.WriteString(s.out, text)
	}
}

// Width is the terminal's width, or a sensible one for a log.
func (s *Screen) Width() int {
	if s.isPane() {
		return paneWidth
	}
	if !s.IsTerminal() {
		return 160
	}
	width, _ := s.Size()
	return max(20, width)
}

// Size is that of the terminal's window, or the usual one if the terminal does not tell.
func (s *Screen) Size() (width, height int) {
	if file, ok := s.out.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
	}
	return 80, 24
}

// fit is [Line] for a width in cells, of which some characters take two. A line that wrapped could not be erased.
func fit(text string, cells int) string {
	cells = max(1, cells)
	line := Line(text, cells)
	for width := cells - 1; uniseg.StringWidth(line) > cells; width-- {
		line = Line(text, width)
	}
	return line
}
