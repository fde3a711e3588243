package agents

import (
	"sync"

	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/runners"
)

// A progressFilter removes secrets from the events of one run of an agent. A reader cannot do that alone, since it
// may have been started in a shell that lacks the worker's keys.
type progressFilter struct {
	redactor *redact.Redactor
	send     func(runners.Event)

	mu sync.Mutex
	// kind is that of the latest event, and stream holds back what may yet become a secret in its text.
	kind   runners.EventKind
	stream *redact.Stream
}

func newProgressFilter(redactor *redact.Redactor, send func(runners.Event)) *progressFilter {
	return &progressFilter{redactor: redactor, send: send, stream: redactor.Stream()}
}

func (f *progressFilter) pass(e runners.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e.Kind != f.kind {
		f.release()
		f.kind = e.Kind
	}
	if e.IsPiece() {
		f.sendPiece(f.stream.Write(e.Text))
		return
	}
	e.Text = f.redactor.String(e.Text)
	if e.Call != nil {
		e.Call = new(*e.Call)
		e.Call.Arguments = f.redactor.String(e.Call.Arguments)
	}
	if e.Result != nil {
		e.Result = new(*e.Result)
		e.Result.Output = f.redactor.String(e.Result.Output)
	}
	f.send(e)
}

// flush sends what has been held back.
func (f *progressFilter) flush() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release()
}

func (f *progressFilter) release() { f.sendPiece(f.stream.Flush()) }

func (f *progressFilter) sendPiece(text string) {
	if text != "" {
		f.send(runners.Event{Kind: f.kind, Text: text})
	}
}
