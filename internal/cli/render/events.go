package render

import (
	"io"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
)

// eventMark starts the line of an event.
const eventMark = "┄┄"

// WriteEvents writes those of the events that came before the turn with this number, and returns the others.
func WriteEvents(w io.Writer, events []view.Event, beforeTurn int) ([]view.Event, error) {
	var text strings.Builder
	for len(events) > 0 && events[0].After < beforeTurn {
		text.WriteString(eventLines(events[0]))
		events = events[1:]
	}
	if text.Len() == 0 {
		return events, nil
	}
	_, err := io.WriteString(w, text.String()+"\n")
	return events, err
}

func eventLines(e view.Event) string {
	heading := strings.TrimSuffix(e.Text+": "+e.Call, ": ")
	lines := eventMark + " " + e.Time.Local().Format(time.TimeOnly) + " " + terminal.Line(heading, 400) + "\n"
	output := ""
	if e.ExitCode != nil && *e.ExitCode != 0 {
		output = view.LastLines(e.Output)
	}
	for _, part := range []string{e.Question, e.Detail, output, e.Advice} {
		for line := range strings.Lines(strings.TrimSpace(terminal.Clean(part))) {
			lines += strings.TrimRight("    "+line, " \n") + "\n"
		}
	}
	return lines
}
