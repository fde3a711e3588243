package render

import (
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// newWaits has a line for each wait for a vendor that begins with a record.
func newWaits(r threads.Record) []string {
	var lines []string
	for _, w := range r.NewWaits() {
		if w.For != threads.ObstaclePlace {
			lines = append(lines, view.WaitOf(&r.State, w).Words(r.Time))
		}
	}
	return lines
}
