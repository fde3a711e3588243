package live

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

type fixture struct {
	*threadtest.Team
	t     *testing.T
	alice Hook
}

func start(t *testing.T) *fixture {
	t.Parallel()
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	agent := Agent{Inbox: Inbox{team.Conn, team.Client, "alice"}, Dir: t.TempDir(), Render: agents.Transcript, Checks: agents.CheckReport}
	return &fixture{team, t, Hook{Agent: agent, Dialect: Dialects[Claude]}}
}

func (f *fixture) post(thread, as, text string) {
	f.t.Helper()
	if _, _, err := f.Client.Post(f.t.Context(), thread, as, threads.Post{Text: text}); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) fire(e Event) string {
	var out bytes.Buffer
	if err := f.alice.Answer(f.t.Context(), e, &out); err != nil {
		f.t.Error(err)
	}
	return out.String()
}

var prompt, stop, stopAgain = Event{Name: "UserPromptSubmit"}, Event{Name: "Stop"}, Event{Name: "Stop", Reentry: true}

// openThread returns one that alice has seen.
func (f *fixture) openThread() string {
	id := f.Create(threads.Spec{}).State.ID
	f.fire(stop)
	f.fire(stop)
	return id
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestATurnIsDeliveredOnceAndOnlyWhenItIsWrittenOut(t *testing.T) {
	f := start(t)
	id := f.openThread()
	f.post(id, "bob", "the-news")
	f.post(id, "alice", "her-own")
	if err := f.alice.Answer(t.Context(), prompt, closedPipe{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a closed pipe gave %v", err)
	}
	outputs := make([]string, 8)
	var hooks sync.WaitGroup
	for i := range outputs {
		hooks.Go(func() { outputs[i] = f.fire(prompt) })
	}
	hooks.Wait()
	if all := strings.Join(outputs, ""); strings.Count(all, "the-news") != 1 || strings.Contains(all, "her-own") || strings.Count(all, "\n") != 1 {
		t.Errorf("the hooks said %q", outputs)
	}
}

func TestAMemberIsToldOnceAndOnlyWhenItHasTheFloor(t *testing.T) {
	f := start(t)
	id := f.Create(threads.Spec{Agents: threadtest.Agents(threads.External, "bob", "alice"), Limits: threads.Limits{Rounds: 2}}).State.ID
	f.Create(threads.Spec{Agents: threadtest.Agents(threads.External, "bob")})
	for i, step := range []struct{ as, text, want string }{
		{"user", "hurry", ""}, {"bob", "first", "hurry.*first.*It is your turn"}, {"user", "also", "also.*It is your turn"},
		{"alice", "mine", ""}, {"bob", "PASS", "has news for alice.\\\\nIt is your turn"},
	} {
		f.post(id, step.as, step.text)
		if got := f.fire(stop); !regexp.MustCompile(cmp.Or(step.want, "^$")).MatchString(got) || f.fire(stop) != "" {
			t.Errorf("step %d gave %q", i, got)
		}
	}
}

func TestLongNewsComesInPiecesThatFit(t *testing.T) {
	f := start(t)
	id := f.openThread()
	f.post(id, "bob", strings.Repeat("é", 20_000))
	f.post(id, "ci", strings.Repeat("\x1b[31mFAIL\x1b[0m\n", 550))
	for i := range 20 {
		f.post(id, "bob", fmt.Sprintf("piece-%02d %s", i, strings.Repeat("x", 1000)))
	}
	var all string
	for piece := f.fire(prompt); piece != ""; piece = f.fire(prompt) {
		var r reply
		if err := json.Unmarshal([]byte(piece), &r); err != nil || len(r.Specific.Context) > 10_000 {
			t.Fatalf("a piece has %d bytes (%v)", len(r.Specific.Context), err)
		}
		all += r.Specific.Context
	}
	if strings.Count(all, "piece-") != 20 || !strings.Contains(all, "é\n[Cut here. The rest: thread_read with after=1") {
		t.Errorf("got %.300q", all)
	}
}

func TestAQuietThreadAndAHarnessAtItsLimitWaitForAPrompt(t *testing.T) {
	f := start(t)
	id := f.openThread()
	f.fire(prompt)
	for i := range 29 {
		f.post(id, "bob", "more")
		if got := f.fire(stopAgain); (got != "") != (i < 7) {
			t.Fatalf("turn %d gave %q", i, got)
		}
	}
	f.post(id, "bob", "the thirtieth")
	if f.fire(stop) != "" || !strings.Contains(f.fire(prompt), "the thirtieth") {
		t.Error("a quiet thread must prolong no turn, and lose nothing")
	}
}

// keepAwake returns a channel that gets each wake.
func (f *fixture) keepAwake(open *atomic.Bool) (wakes chan struct{}, ended chan error) {
	wakes, ended = make(chan struct{}, 100), make(chan error, 1)
	session := Session{Open: open.Load, Wake: func(context.Context) error { wakes <- struct{}{}; return nil }}
	open.Store(true)
	go func() {
		ended <- f.alice.KeepAwake(f.t.Context(), session, Schedule{Again: time.Millisecond, Most: 3, Patience: time.Hour}, func(err error) { f.t.Error(err) })
	}()
	return wakes, ended
}

func TestAnIgnoredWakeIsRepeatedButABusyOrQuitSessionIsLeftAlone(t *testing.T) {
	f := start(t)
	id := f.openThread()
	var open atomic.Bool
	wakes, ended := f.keepAwake(&open)
	f.post(id, "bob", "one")
	for range 3 {
		<-wakes
	}
	if got := f.fire(prompt); !strings.Contains(got, "one") {
		t.Errorf("the wakes brought %q", got)
	}
	f.post(id, "bob", "while it is busy")
	time.Sleep(3 * recheck)
	f.fire(stop)
	f.fire(stopAgain)
	open.Store(false)
	f.post(id, "bob", "after it has quit")
	if err := <-ended; err != nil || len(wakes) > 0 {
		t.Errorf("it ended with %v, after %d more wakes", err, len(wakes))
	}
}
