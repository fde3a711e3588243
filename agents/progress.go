package agents

import (
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// Progress is a runner's event as it travels on a thread's [bus.Progress] feed. Events may be lost, so use
// them only for display, and read the committed turn for the result.
type Progress struct {
	Grant string `json:"grant"`
	runners.Event
}

// progressDetail is how much of a call or a result is announced. The session has the rest.
const progressDetail = 64 << 10

func (w *Worker) announce(floor *threads.Floor, e runners.Event) {
	if e.Call != nil {
		e.Call = new(*e.Call)
		e.Call.Arguments = clip.Middle(e.Call.Arguments, progressDetail)
	}
	if e.Result != nil {
		e.Result = new(*e.Result)
		e.Result.Output = clip.Middle(e.Result.Output, progressDetail)
	}
	w.conn.Announce(bus.Progress(floor.Head.State.ID), Progress{Grant: floor.Grant.ID, Event: e})
}
