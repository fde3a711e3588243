package terminal

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
)

// An Input is the part of the footer in which a person writes.
type Input struct {
	// Rows are clean, may have styles, and leave the last column free.
	Rows []string
	// Row and Column are the cursor's place among them.
	Row, Column int
	// Width is that of the window for which the rows were laid out. In any other they are not shown.
	Width int
	// Alone hides the status.
	Alone bool
}

// SetInput replaces the footer's input, or with nil removes it.
func (s *Screen) SetInput(input *Input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.input = input
	s.write("")
}

// Echo shows clean text as the input on a terminal that can only print and step back.
func (s *Screen) Echo(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.echo(text)
}

// EndInput removes the input, and leaves clean text in its place for good.
func (s *Screen) EndInput(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.input = nil
	if s.live {
		s.endLine()
		s.write(text + "\n")
		return
	}
	s.echo(text)
	s.endLine()
}

func (s *Screen) echo(text string) {
	kept := s.echoed
	for !strings.HasPrefix(text, kept) {
		runes := []rune(kept)
		kept = string(runes[:len(runes)-1])
	}
	gone := s.echoed[len(kept):]
	if s.echoed == "" || strings.Contains(gone, "\n") {
		s.endLine()
		s.write(text)
	} else {
		s.write(strings.Repeat("\b \b", uniseg.StringWidth(gone)) + text[len(kept):])
	}
	s.echoed = text
}

// SetMode writes a sequence that switches one of the terminal's modes, and so shows nothing.
func (s *Screen) SetMode(sequence string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emit(sequence)
}

// Clear empties the window.
func (s *Screen) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live {
		s.endLine()
		s.emit(s.erase() + "\x1b[H\x1b[2J")
		s.write("")
	}
}

// A footer is what has to be known of a drawn footer to erase it.
type footer struct {
	// above has the rows above the cursor, and column is the cursor's.
	above  []string
	column int
	// width is that of the window at the time.
	width int
}

// draw returns what shows the footer, starting from the end of the output.
func (s *Screen) draw(width, height int) string {
	input := s.input
	if input != nil && input.Width != width {
		input = nil
	}
	nothingToShow := input == nil && (s.midLine || len(s.status) == 0)
	if nothingToShow || s.inBackground() {
		return ""
	}
	var rows []string
	if input == nil {
		rows = s.statusRows(width, max(1, height-1))
		last := len(rows) - 1
		s.drawn = &footer{above: rows[:last], column: cells(rows[last]), width: width}
		return strings.Join(rows, "\n")
	}
	if !input.Alone {
		rows = s.statusRows(width, height-1-len(input.Rows))
	}
	row := len(rows) + input.Row
	rows = append(rows, input.Rows...)
	s.drawn = &footer{above: rows[:row], column: input.Column, width: width}
	text := strings.Join(rows, "\n") + "\r" + move(len(rows)-1-row, 'A') + move(input.Column, 'C')
	if s.midLine {
		return "\n" + text
	}
	return text
}

// statusRows keeps the last lines, since those that have scrolled off the top could not be erased.
func (s *Screen) statusRows(width, room int) (rows []string) {
	for _, line := range s.status[max(0, len(s.status)-max(0, room)):] {
		rows = append(rows, s.Paint(Faint, fit(line, width-1)))
	}
	return rows
}

// inBackground is true of a job whose footer would erase what the user types to the shell.
func (s *Screen) inBackground() bool {
	file, ok := s.out.(*os.File)
	return ok && InBackground(int(file.Fd()))
}

// eraseBelow steps aside for a moment, since tmux would save the window if it were erased from its very corner.
const eraseBelow = "\x1b[K\x1b[C\x1b[J\r"

// erase returns what removes the footer, and puts the cursor back at the end of the output.
func (s *Screen) erase() string {
	drawn := s.drawn
	if drawn == nil {
		return ""
	}
	s.drawn = nil
	width, _ := s.Size()
	up := len(drawn.above)
	if s.rewraps && width < drawn.width {
		up += drawn.column / width
		for _, row := range drawn.above {
			up += max(0, cells(row)-1) / width
		}
	}
	text := "\r" + move(up, 'A') + eraseBelow
	if s.midLine && width == drawn.width {
		// Writing the row again finds its end, even where the terminal gives a character another width.
		return text + move(1, 'A') + s.lastRow
	}
	s.midLine = false
	s.lastRow = ""
	return text
}

func move(cells int, direction rune) string {
	if cells == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", cells, direction)
}

var styles = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func cells(row string) int { return uniseg.StringWidth(styles.ReplaceAllString(row, "")) }

// lastRow returns the end of a text that a terminal shows in one row, with the style in which that row begins.
func lastRow(text string, width int) string {
	text = text[strings.LastIndexByte(text, '\n')+1:]
	row := text
	style := ""
	used := 0
	for rest := text; rest != ""; {
		if rest[0] == '\x1b' {
			end := strings.IndexByte(rest, 'm') + 1
			style = rest[:end]
			rest = rest[max(1, end):]
			continue
		}
		character, after, needed, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		if character == "\t" {
			needed = max(0, min(8-used%8, width-1-used))
		}
		if used+needed > width {
			row = style + rest
			used = 0
		}
		used += needed
		rest = after
	}
	return row
}
