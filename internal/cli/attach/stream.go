package attach

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A stream is what is said and done in the selected thread.
type stream struct {
	pager
	thread string
	// life ends when another thread is selected, or the stream begins again.
	life context.Context
	stop context.CancelFunc
	// earlier is the sequence of the latest turn that is not loaded, or zero.
	earlier uint64
	loading bool
}

const (
	// restingTime is how long the selection must stay before anything is read for it, so that a held key reads nothing.
	restingTime = 40 * time.Millisecond
	// turnsAtOnce is how many earlier turns are read at a time.
	turnsAtOnce = 15
	// reopenPause is the time before a stream that has failed begins again.
	reopenPause = 2 * time.Second
)

func (m *model) followSelected() {
	selected := m.list.selected()
	head := selected.Head
	if selected.IsPlan() {
		head = threads.Record{}
		m.watcher.Open(selected.ID)
	}
	if head.State.ID == m.stream.thread {
		return
	}
	if m.stream.stop != nil {
		m.stream.stop()
	}
	m.stream = stream{pager: pager{tails: true}, thread: head.State.ID}
	if head.State.ID != "" {
		m.openStream(restingTime)
	}
}

func (m *model) openStream(delay time.Duration) {
	ctx, stop := context.WithCancel(m.life)
	m.stream.life = ctx
	m.stream.stop = stop
	m.stream.earlier = 0
	m.stream.loading = false
	thread := m.stream.thread
	m.work.Go(func() {
		if pause.For(ctx, delay) != nil {
			return
		}
		err := m.narrate(ctx, thread)
		m.send(ctx, func() {
			stop()
			m.tell(terminal.Red, "The stream is interrupted: "+advice.CommandLine(err))
			m.openStream(reopenPause)
		})
	})
}

// narrate shows a thread's latest turns, and then all that happens in it. It ends only with an error.
func (m *model) narrate(ctx context.Context, thread string) error {
	head, err := m.Ops.Threads.Head(ctx, thread)
	if err != nil {
		return err
	}
	text, earlier, err := m.recall(ctx, head, 0)
	if err != nil {
		return err
	}
	m.send(ctx, func() {
		m.stream.set(splitLines(text))
		m.stream.earlier = earlier
	})
	screen := terminal.NewPane(func(text string) {
		m.send(ctx, func() {
			m.stream.add(text)
			// The agent may have changed a file.
			m.page.stale = true
		})
	})
	person := &render.Person{Screen: screen, Live: true}
	audience := &summarising{Person: person, summarise: func(last threads.Record) {
		details, err := m.Ops.Threads.Outcome(ctx, last)
		if err != nil {
			screen.Warn(advice.CommandLine(err))
			return
		}
		person.Began = render.BeganAsOfNow(&last.State)
		person.Summary(details)
		m.watcher.LookAgain()
	}}
	narrator, err := m.Ops.Threads.NarratorAfter(audience, head)
	if narrator != nil {
		defer narrator.Close()
	}
	if err != nil {
		return err
	}
	return narrator.Narrate(ctx, math.MaxUint64)
}

// summarising is an audience that also says how the thread has ended, each time that it does.
type summarising struct {
	*render.Person
	summarise func(threads.Record)
	hasEnded  bool
}

func (s *summarising) Recorded(r threads.Record) error {
	// An account that begins in mid-turn would give too little, so each turn shows the cost that it has stored.
	s.Account = threads.Account{}
	err := s.Person.Recorded(r)
	hasEnded := r.State.Status != threads.Open
	if hasEnded && !s.hasEnded {
		s.summarise(r)
	}
	s.hasEnded = hasEnded
	return err
}

// recall writes some stored turns with their tool calls, up to the one with this sequence, or else the latest.
func (m *model) recall(ctx context.Context, head threads.Record, through uint64) (_ string, earlier uint64, _ error) {
	turns, err := m.Ops.Threads.Page(ctx, head, through, turnsAtOnce)
	if err != nil {
		return "", 0, err
	}
	var text strings.Builder
	screen := terminal.NewPane(func(piece string) { text.WriteString(piece) })
	for _, turn := range turns.Turns {
		// A turn is worth showing without its calls, which a prune may have removed.
		calls, _ := m.Ops.Sessions.Calls(ctx, turn)
		render.Recall(screen, &head.State, turn, calls)
	}
	if turns.Earlier == 0 {
		return strings.TrimPrefix(text.String(), "\n"), 0, nil
	}
	return text.String(), turns.Earlier, nil
}

// loadEarlierTurns reads further back once the start of what is loaded is near the screen.
func (m *model) loadEarlierTurns() {
	s := &m.stream
	if s.earlier == 0 || s.loading || m.body() != &s.pager || s.settled().line > s.height {
		return
	}
	s.loading = true
	ctx := s.life
	through := s.earlier
	head := m.list.selected().Head
	m.work.Go(func() {
		text, earlier, err := m.recall(ctx, head, through)
		m.send(ctx, func() {
			s.loading = false
			s.earlier = earlier
			if err != nil {
				text = paint(terminal.Red, terminal.Clean("The earlier turns cannot be read: "+advice.CommandLine(err)))
			}
			s.prepend(text)
		})
	})
}
