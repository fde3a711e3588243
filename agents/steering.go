package agents

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// mostSteers bounds the messages that wait for a runner. Any more come when it has returned.
const mostSteers = 32

// A steering holds the messages that the user has written since a turn was granted, and knows which of them the
// agent has been shown. Those that come before the prompt is written go into it. Later ones go to the runner.
type steering struct {
	mu sync.Mutex
	// messages is in the order of the thread.
	messages []*message
	// feed is the channel of the runner that is taking messages, and render makes what it is sent.
	feed   chan runners.Steer
	render func(threads.Turn) runners.Steer
}

type message struct {
	threads.Turn
	shown bool
}

// add takes a turn of the thread, and ignores it unless it is a new message of the user's.
func (s *steering) add(turn *threads.Turn) {
	if turn == nil || !turn.Author.IsUser() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i, known := s.search(turn.N)
	if known {
		return
	}
	s.messages = slices.Insert(s.messages, i, &message{Turn: *turn})
	s.send(*turn)
}

func (s *steering) search(n int) (index int, found bool) {
	return slices.BinarySearchFunc(s.messages, n, func(m *message, n int) int { return cmp.Compare(m.N, n) })
}

func (s *steering) send(turn threads.Turn) {
	if s.feed == nil {
		return
	}
	select {
	case s.feed <- s.render(turn):
	default:
		// A later message must not overtake this one.
		s.feed = nil
	}
}

// open returns a channel with the messages after turn n, which also gets those that come until close is called.
func (s *steering) open(n int, render func(threads.Turn) runners.Steer) <-chan runners.Steer {
	s.mu.Lock()
	defer s.mu.Unlock()
	feed := make(chan runners.Steer, mostSteers)
	s.feed = feed
	s.render = render
	for _, m := range s.messages {
		if m.N > n {
			s.send(m.Turn)
		}
	}
	return feed
}

func (s *steering) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feed = nil
}

// after returns the messages that follow turn n.
func (s *steering) after(n int) []threads.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	var turns []threads.Turn
	for _, m := range s.messages {
		if m.N > n {
			turns = append(turns, m.Turn)
		}
	}
	return turns
}

func (s *steering) markShown(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, found := s.search(n); found {
		s.messages[i].shown = true
	}
}

// shownThrough returns the last message after turn n that was shown with all before it, or else n.
func (s *steering) shownThrough(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if m.N > n && !m.shown {
			break
		}
		n = max(n, m.N)
	}
	return n
}

// inARow counts the messages that directly follow turn n, up to turn last.
func (s *steering) inARow(n, last int) int {
	count := 0
	for _, turn := range s.after(n) {
		if turn.N == n+count+1 && turn.N <= last {
			count++
		}
	}
	return count
}

// steerText introduces messages that come in mid-turn.
func steerText(floor *threads.Floor, turns []threads.Turn) string {
	return "The user has written while you work. " + Transcript(&floor.Head.State, floor.Member.Speaker, turns) +
		"\nOnly your last message becomes your reply, so let it cover your whole turn. A verdict or signal that you gave before now must be given again.\n"
}

// steer prepares a message for a runner that is at work.
func (s *session) steer(turn threads.Turn) runners.Steer {
	return runners.Steer{ID: turn.N, Text: steerText(s.floor, []threads.Turn{turn}), Delivered: func() {
		s.steerArrived(turn.N)
		s.steering.markShown(turn.N)
	}}
}

// steerArrived is called when the model has a message that came in mid-turn. Only the first call for each counts.
func (s *session) steerArrived(n int) {
	isFirst := s.announceArrival(n)
	if isFirst && s.voidSignals != nil {
		s.voidSignals()
	}
}

// announceArrival tells whoever watches that the agent has a message. It reports false if they have been told.
func (s *session) announceArrival(n int) bool {
	_, told := s.announced.LoadOrStore(n, true)
	if !told {
		s.notify(fmt.Sprintf("your message, turn %d, has reached %s", n, s.floor.Actor.Name))
	}
	return !told
}

// promptArrived is called when the runner has taken its prompt.
func (s *session) promptArrived() {
	for _, n := range s.awaited {
		s.announceArrival(n)
	}
}

// heard is the last turn up to which the agent has been shown every message of the user's.
func (s *session) heard() int { return s.steering.shownThrough(s.prompted) }

// unheard returns the messages that the agent has yet to be shown.
func (s *session) unheard() []threads.Turn { return s.steering.after(s.heard()) }

// notePrompt records the turns that a prompt holds.
func (s *session) notePrompt(turns []threads.Turn) {
	head := &s.floor.Head
	s.prompted = max(s.heard(), s.floor.Grant.Sees, s.head.Heard)
	s.awaited = nil
	for _, turn := range turns {
		if !turn.Author.IsUser() {
			continue
		}
		s.prompted = max(s.prompted, turn.N)
		// Nobody is left wondering about the message that has itself brought this turn about.
		beganTurn := head.State.Solo || (head.Turn != nil && head.Turn.N == turn.N && s.floor.Grant.Interrupted != turn.N)
		if turn.N > s.floor.Grant.Sees || (turn.N == head.State.UnansweredMessage() && !beganTurn) {
			s.awaited = append(s.awaited, turn.N)
		}
	}
}
