package agents

import (
	"sync"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// mostSteers bounds the messages that wait for a runner. Any more come with the next prompt.
const mostSteers = 32

// A steering passes the user's messages to a turn that is under way, and counts those that arrived.
type steering struct {
	messages chan runners.Steer

	mu        sync.Mutex
	delivered map[int]bool
}

func newSteering() *steering {
	return &steering{messages: make(chan runners.Steer, mostSteers), delivered: map[int]bool{}}
}

// offer passes on the turn of a record, if the user wrote it after the grant's prompt was fixed.
func (s *steering) offer(r threads.Record, g *threads.Grant) {
	turn := r.Turn
	if turn == nil || !turn.Author.IsUser() || g.Worker == "" || turn.N <= g.Sees {
		return
	}
	text := "The user has written while you work. " + Transcript(&r.State, g.Member, []threads.Turn{*turn})
	select {
	case s.messages <- runners.Steer{Text: text, Delivered: func() { s.markDelivered(turn.N) }}:
	default:
	}
}

func (s *steering) markDelivered(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delivered[n] = true
}

// forget has the messages come again with the next prompt, as if they had not been delivered.
func (s *steering) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.delivered)
}

// count is how many turns in a row, after the one given, the agent has been shown.
func (s *steering) count(after int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := 0
	for s.delivered[after+n+1] {
		n++
	}
	return n
}
