package worker

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/runners"
)

// A callRecorder is a runner that notes when the one within it ran, and when its tools did. That tells
// its changes to the files from those that the user may have made meanwhile.
type callRecorder struct {
	runners.Runner

	mu    sync.Mutex
	calls []checkpoint.Call
	// open has the index in calls of each tool call that has no result yet, by its id.
	open map[string]int
}

func (r *callRecorder) Memory() runners.Memory {
	if inner, ok := r.Runner.(runners.Rememberer); ok {
		return inner.Memory()
	}
	return runners.NoMemory
}

func (r *callRecorder) TakesSteering() bool {
	inner, ok := r.Runner.(runners.Steerable)
	return ok && inner.TakesSteering()
}

func (r *callRecorder) Run(ctx context.Context, turn runners.Turn) (string, error) {
	emit := turn.Emit
	turn.Emit = func(e runners.Event) {
		r.note(e)
		emit(e)
	}
	defer r.noteRun(time.Now())
	return r.Runner.Run(ctx, turn)
}

func (r *callRecorder) note(e runners.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case e.Call != nil:
		r.open[e.Call.ID] = len(r.calls)
		r.calls = append(r.calls, checkpoint.Call{Began: time.Now(), Arguments: e.Call.Arguments, OnlyNamed: isAboutFiles(e.Call.Arguments)})
	case e.Result != nil:
		if i, ok := r.open[e.Result.ID]; ok {
			r.calls[i].Ended = time.Now()
			delete(r.open, e.Result.ID)
		}
	}
}

// noteRun ends the calls that were cut off, and adds the whole run as a call. A script reports no other.
func (r *callRecorder) noteRun(began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range r.open {
		r.calls[i].Ended = time.Now()
	}
	clear(r.open)
	r.calls = append(r.calls, checkpoint.Call{Began: began, Ended: time.Now()})
}

func (r *callRecorder) recorded() []checkpoint.Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// isAboutFiles reports whether a call reads, searches or edits the files that it names, and runs no command.
func isAboutFiles(arguments string) bool {
	var known struct {
		Command       json.RawMessage
		Path, Pattern string
		FilePath      string `json:"file_path"`
	}
	err := json.Unmarshal([]byte(arguments), &known)
	return err == nil && known.Command == nil && known.Path+known.Pattern+known.FilePath != ""
}
