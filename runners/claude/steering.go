package claude

import (
	"crypto/rand"
	"fmt"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// steering follows the user's messages on their way to the model. Each is held until another model call
// is about to follow, because Claude Code would keep a later one, and the next prompt brings that again.
type steering struct {
	held []runners.Steer
	// queued has what was sent, by its id, and taken what Claude Code has added to the conversation.
	queued map[string]runners.Steer
	taken  []runners.Steer
}

func (s *steering) hold(steer runners.Steer) { s.held = append(s.held, steer) }

// send is for the moment between the main agent's tool calls and its next model call.
func (s *steering) send(r *headless.Report, program *headless.Program) {
	for _, steer := range s.held {
		id := newUUID()
		s.queued[id] = steer
		text := &prompt{Role: "user", Content: program.EscapeMentions(steer.Text)}
		r.Send(outgoing{Type: "user", ID: id, Message: text, BeginsTurn: new(false)})
	}
	s.held = nil
}

// moved takes news of a message that was sent.
func (s *steering) moved(id, state string) {
	if steer, ok := s.queued[id]; ok && state == "started" {
		delete(s.queued, id)
		s.taken = append(s.taken, steer)
	}
}

// answered says that the model speaks, which shows that it has seen what was taken.
func (s *steering) answered() {
	for _, steer := range s.taken {
		steer.Delivered()
	}
	s.taken = nil
}

func newUUID() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
