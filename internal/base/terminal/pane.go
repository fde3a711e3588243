package terminal

// A pane is a part of a full-screen view, which wraps and scrolls the text itself.
type pane func(text string)

func (show pane) Write(text []byte) (int, error) {
	show(string(text))
	return len(text), nil
}

// paneWidth is where a line that should be short is cut. A pane's real width may change after the line is written.
const paneWidth = 240

// NewPane returns a screen that hands show what a terminal would get: clean text and styles, but no status line.
func NewPane(show func(text string)) *Screen { return &Screen{out: pane(show), colour: true} }

func (s *Screen) isPane() bool {
	_, is := s.out.(pane)
	return is
}
