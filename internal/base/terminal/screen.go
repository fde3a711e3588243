package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Is reports whether a stream is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A Style is a way of painting text.
type Style string

// The styles, as the parameters of an SGR sequence.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Voice gives each member of a thread a colour of its own.
func Voice(index int) Style {
	voices := []Style{"1;36", "1;35", "1;33", "1;32", "1;34"}
	return voices[index%len(voices)]
}

// A Screen is where progress and warnings go. On a terminal it keeps a status line below them.
// It is safe for concurrent use, and ignores write errors: a closed terminal must not stop the clean-up.
type Screen struct {
	out    io.Writer
	live   bool
	colour bool

	mu      sync.Mutex
	midLine bool
	status  []string
	// drawn counts the lines of the status that are on the screen.
	drawn int
	// held counts the prompts that are waiting for an answer.
	held int
}

// NewScreen returns a screen that writes to out.
func NewScreen(out io.Writer) *Screen {
	live := Is(out) && os.Getenv("TERM") != "dumb"
	return &Screen{out: out, live: live, colour: live && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether a person can be taken to be watching.
func (s *Screen) IsTerminal() bool { return Is(s.out) }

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
	for line := range strings.Lines(Clean(piece)) {
		text, ended := strings.CutSuffix(line, "\n")
		if style != "" {
			text = s.Paint(style, text)
		}
		if !s.midLine {
			text = "  " + text
		}
		if ended {
			text += "\n"
		}
		s.write(text)
	}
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

// Prompt writes a question, leaves the cursor after it, and hides the status line while read runs.
func (s *Screen) Prompt(question string, read func() (string, error)) (string, error) {
	s.mu.Lock()
	s.held++
	s.endLine()
	s.write(question)
	s.mu.Unlock()

	answer, err := read()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.held--
	// The terminal has echoed the Enter key, if there was one.
	s.midLine = err != nil
	s.endLine()
	return answer, err
}

func (s *Screen) endLine() {
	if s.midLine {
		s.write("\n")
	}
}

func (s *Screen) write(text string) {
	if text != "" {
		s.midLine = !strings.HasSuffix(text, "\n")
	}
	if s.drawn > 0 {
		text = "\r\x1b[K" + strings.Repeat("\x1b[A\x1b[K", s.drawn-1) + text
		s.drawn = 0
	}
	if s.live && !s.midLine && s.held == 0 {
		var lines []string
		// Lines that have scrolled off the top could not be erased, so the last ones are kept.
		for _, line := range s.status[max(0, len(s.status)-s.height()+1):] {
			lines = append(lines, s.Paint(Faint, fit(line, s.Width()-1)))
		}
		text += strings.Join(lines, "\n")
		s.drawn = len(lines)
	}
	if text != "" {
		_, _ = io.WriteString(s.out, text)
	}
}

// Width is the terminal's width, or a sensible one for a log.
func (s *Screen) Width() int {
	if file, ok := s.out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= 20 {
			return width
		}
	}
	return 160
}

func (s *Screen) height() int {
	if file, ok := s.out.(*os.File); ok {
		if _, height, err := term.GetSize(int(file.Fd())); err == nil && height >= 2 {
			return height
		}
	}
	return 24
}

// fit is [Line] for a width in cells, of which some characters take two. A line that wrapped could not be erased.
func fit(text string, cells int) string {
	line := Line(text, cells)
	for width := cells - 1; uniseg.StringWidth(line) > cells; width-- {
		line = Line(text, width)
	}
	return line
}
