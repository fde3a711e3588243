package view_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

const secret = "sk-ant-api03-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGH"

// A listener writes down all progress, with any event but text in brackets.
type listener struct {
	mu    sync.Mutex
	heard strings.Builder
	ticks int
}

func (*listener) Granted(*threads.State, threads.Grant) error { return nil }
func (*listener) Recorded(threads.Record) error               { return nil }

func (l *listener) Tick(*threads.State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ticks++
}

func (l *listener) Progress(_ *threads.State, _ threads.Grant, e runners.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case e.Kind == runners.EventText:
		l.heard.WriteString(e.Text)
	case e.Call != nil:
		l.heard.WriteString("[" + e.Call.Name + "]")
	default:
		l.heard.WriteString("[" + e.Text + "]")
	}
	return nil
}

// until returns all that has been heard, once that ends with this text.
func (l *listener) until(t *testing.T, end string) string {
	t.Helper()
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		l.mu.Lock()
		heard := l.heard.String()
		l.mu.Unlock()
		if strings.HasSuffix(heard, end) {
			return heard
		}
		if time.Since(began) > 30*time.Second {
			t.Fatalf("%q does not end with %q", heard[max(0, len(heard)-300):], end)
		}
	}
}

// A stage has a turn under way, whose progress the test makes up.
type stage struct {
	*threadtest.Team
	t    *testing.T
	head threads.Record
	emit func(runners.Event)
}

func newStage(t *testing.T) *stage {
	s := &stage{Team: threadtest.Start(t, threads.CoordinatorOptions{}), t: t}
	worker := threadtest.Must(agents.NewWorker(t.Context(), s.Conn, s.Client))
	t.Cleanup(worker.Close)
	s.head = s.Create(threads.Spec{Agents: threadtest.Agents("test", "a"), Worker: worker.ID()})
	began := make(chan func(runners.Event))
	run := runners.Func(func(ctx context.Context, turn runners.Turn) (string, error) {
		began <- turn.Emit
		<-ctx.Done()
		return "", ctx.Err()
	})
	var holding sync.WaitGroup
	holding.Go(func() { _, _ = worker.Hold(t.Context(), agents.Runners{"a": run}, s.head) })
	t.Cleanup(holding.Wait)
	s.emit = <-began
	return s
}

func (s *stage) say(pieces ...string) {
	for _, piece := range pieces {
		s.emit(runners.Event{Kind: runners.EventText, Text: piece})
	}
}

func (s *stage) call(name string) {
	s.emit(runners.Event{Kind: runners.EventToolCall, Call: &runners.ToolCall{Name: name, Arguments: "{}"}})
}

// join subscribes at once, and narrates from when begin is called.
func (s *stage) join(from threads.Record) (l *listener, begin func()) {
	l = &listener{}
	narrator := threadtest.Must(view.NewNarrator(s.Conn, s.Client, redact.New(), l, from))
	var narrating sync.WaitGroup
	s.t.Cleanup(narrator.Close)
	s.t.Cleanup(narrating.Wait)
	return l, func() { narrating.Go(func() { _ = narrator.Narrate(s.t.Context(), math.MaxUint64) }) }
}

func TestWhoeverJoinsInMidTurnGetsEveryEventOnceAndInOrder(t *testing.T) {
	s := newStage(t)
	var want strings.Builder
	var listeners []*listener
	for i := range 3000 {
		if i%500 == 250 {
			l, begin := s.join(s.head)
			begin()
			listeners = append(listeners, l)
		}
		word := fmt.Sprint("w", i, " ")
		s.say(word)
		want.WriteString(word)
		if i%70 == 0 {
			s.call("read")
			want.WriteString("[read]")
		}
	}
	s.call("end")
	for i, l := range listeners {
		if got := l.until(t, "[end]"); got != want.String()+"[end]" {
			t.Errorf("listener %d heard %d bytes, want %d: %.300q", i, len(got), want.Len()+5, got)
		}
	}
}

func TestASilentTurnIsShownSoFarAndASecretAcrossTheJoinIsRedacted(t *testing.T) {
	s := newStage(t)
	s.call("read")
	s.say("The key ", "is "+secret[:20])
	l, begin := s.join(s.head)
	begin()
	l.until(t, "is ")
	s.say(secret[20:] + " now.")
	s.call("end")
	if got, want := l.until(t, "[end]"), "[read]The key is [REDACTED] now.[end]"; got != want {
		t.Errorf("heard %q, want %q", got, want)
	}
}

// A reader that falls far behind loses events from the feed, as one that reconnects does.
func TestAGapInTheFeedIsMended(t *testing.T) {
	s := newStage(t)
	l, begin := s.join(s.head)
	const pieces = 20_000
	for range pieces {
		s.say("ab ")
	}
	s.Conn.Reachable(t.Context(), time.Minute)
	begin()
	s.call("end")
	if got := l.until(t, "[end]"); got != strings.Repeat("ab ", pieces)+"[end]" {
		t.Errorf("heard %d bytes, want %d", len(got), 3*pieces+5)
	}
}

func TestALongTurnLosesItsStartAndShowsNoTextWithoutOne(t *testing.T) {
	s := newStage(t)
	for range 3000 {
		s.say(secret[30:] + strings.Repeat(" ", 500) + secret[:30])
	}
	s.call("read")
	s.say("Whole.")
	s.call("end")
	kept := threadtest.Must(agents.AskProgress(t.Context(), s.Conn, s.head.State.Grants[0], 0))
	size := 0
	for _, p := range kept.Events {
		size += len(p.Text)
	}
	if size > 1<<20 || size < 1<<19 {
		t.Errorf("the worker has kept %d bytes", size)
	}
	l, begin := s.join(s.head)
	begin()
	if got, want := l.until(t, "[end]"), "[some of what it said and did before now cannot be shown][read]Whole.[end]"; got != want {
		t.Errorf("heard %.200q, want %q", got, want)
	}
}

func TestAWorkerThatNumbersAndKeepsNothingIsStillHeard(t *testing.T) {
	s := &stage{Team: threadtest.Start(t, threads.CoordinatorOptions{}), t: t}
	head := s.Create(threads.Spec{Agents: threadtest.Agents("test", "a"), Worker: s.Attend().ID})
	l, begin := s.join(head)
	begin()
	for _, text := range []string{"one", "two"} {
		s.Conn.Announce(bus.Progress(head.State.ID), agents.Progress{Grant: head.State.Grants[0].ID, Event: runners.Event{Kind: runners.EventNotice, Text: text}})
	}
	if got := l.until(t, "[two]"); got != "[one][two]" {
		t.Errorf("heard %q", got)
	}
}

func TestANarratorSleepsWhileNothingHappens(t *testing.T) {
	s := newStage(t)
	l, begin := s.join(s.head)
	began := time.Now()
	begin()
	time.Sleep(200 * time.Millisecond)
	s.call("end")
	l.until(t, "[end]")
	l.mu.Lock()
	defer l.mu.Unlock()
	if most := 1 + int(time.Since(began).Seconds()); l.ticks < 1 || l.ticks > most {
		t.Errorf("it has ticked %d times, want 1 to %d", l.ticks, most)
	}
}

func TestATurnsProcessesCannotAskForTheProgressOfAnother(t *testing.T) {
	s := newStage(t)
	s.say("My answer.")
	relay := threadtest.Must(s.Conn.StartRelay())
	t.Cleanup(relay.Close)
	address, leave := relay.Admit("peer", bus.Guest{})
	defer leave()
	guest := threadtest.Must(bus.Connect(t.Context(), bus.Options{URL: address}))
	defer guest.Close()
	kept, err := agents.AskProgress(t.Context(), guest, s.head.State.Grants[0], 0)
	if !errors.Is(err, threads.ErrInTurn) || len(kept.Events) > 0 {
		t.Errorf("a guest got %+v, and the error %v", kept, err)
	}
}
