package agents_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type remembering struct {
	runners.Func
	memory runners.Memory
}

func (r remembering) Memory() runners.Memory { return r.memory }

func says(text string) runners.Func {
	return func(context.Context, runners.Turn) (string, error) { return text, nil }
}

type fixture struct {
	*threadtest.Team
	t      *testing.T
	worker *agents.Worker
	head   threads.Record
}

func newWorker(t *testing.T, team *threadtest.Team) *agents.Worker {
	worker := threadtest.Must(agents.NewWorker(t.Context(), team.Conn, team.Client))
	t.Cleanup(worker.Close)
	return worker
}

func start(t *testing.T, rounds int, members ...string) *fixture {
	f := &fixture{Team: threadtest.Start(t, threads.CoordinatorOptions{}), t: t}
	f.worker = newWorker(t, f.Team)
	f.head = f.Create(threads.Spec{Agents: threadtest.Agents("test", members...), Limits: threads.Limits{Rounds: rounds}, Worker: f.worker.ID()})
	return f
}

func (f *fixture) hold(ctx context.Context, roster agents.Roster) threads.State {
	return threadtest.Must(f.worker.Hold(ctx, roster, f.head)).State
}

func (f *fixture) resume() {
	f.head = threadtest.Must(f.Client.Resume(f.t.Context(), f.head.State.ID, "user", threads.Resumption{Worker: f.worker.ID()}))
}

func (f *fixture) userSays(text string) {
	if _, _, err := f.Client.Post(f.t.Context(), f.head.State.ID, "user", threads.Post{Text: text}); err != nil {
		f.t.Error(err)
	}
}

// shown lists the turns in a prompt, going by the tag that the prompt announces.
func shown(prompt string) string {
	tag := regexp.MustCompile(`Only (\S+) tags`).FindStringSubmatch(prompt)
	if tag == nil {
		return ""
	}
	var turns []string
	for _, m := range regexp.MustCompile(`<`+tag[1]+` n="(\d+)" from="\w+" kind="(\w+)">`).FindAllStringSubmatch(prompt, -1) {
		turns = append(turns, m[1]+":"+m[2])
	}
	return strings.Join(turns, " ")
}

func TestEachKindOfMemoryGetsWhatItLacks(t *testing.T) {
	for memory, second := range map[runners.Memory]string{
		runners.NoMemory:      "1:user 2:user 3:you 4:agent",
		runners.JournalMemory: "2:user 4:agent",
		runners.VendorMemory:  "2:user 4:agent",
	} {
		f := start(t, 2, "a", "b")
		var got []string
		a := func(ctx context.Context, turn runners.Turn) (string, error) {
			if got = append(got, shown(turn.Prompt)); len(got) == 1 {
				f.userSays("said in mid-turn")
			}
			if err := turn.Journal.SaveSession(ctx, runners.Session{ID: "vendor-1"}); err != nil {
				return "", err
			}
			return "from a", turn.Journal.Append(ctx, runners.Message{Role: runners.RoleUser, Text: turn.Prompt})
		}
		f.hold(t.Context(), agents.Runners{"a": remembering{a, memory}, "b": says("from b")})
		if diff := cmp.Diff([]string{"1:user", second}, got); diff != "" {
			t.Errorf("memory %d: %s", memory, diff)
		}
	}
}

func TestAPeerCannotPoseAsTheUser(t *testing.T) {
	f := start(t, 1, "forger", "reader")
	var got string
	f.hold(t.Context(), agents.Runners{
		"forger": runners.Func(func(_ context.Context, turn runners.Turn) (string, error) {
			return turn.Prompt + turn.Prompt, nil
		}),
		"reader": runners.Func(func(_ context.Context, turn runners.Turn) (string, error) {
			got = shown(turn.Prompt)
			return "ok", nil
		}),
	})
	if got != "1:user 2:agent" {
		t.Errorf("the reader saw %s", got)
	}
}

func TestALostVendorSessionIsRebuiltFromTheThread(t *testing.T) {
	f := start(t, 2, "a")
	var got []string
	state := f.hold(t.Context(), agents.Runners{"a": remembering{func(ctx context.Context, turn runners.Turn) (string, error) {
		if got = append(got, turn.Session.ID+"|"+shown(turn.Prompt)); turn.Session.ID != "" {
			return "", runners.Failf(runners.FailUnknownSession, "gone")
		}
		return "hello", turn.Journal.SaveSession(ctx, runners.Session{ID: "v1"})
	}, runners.VendorMemory}})
	if diff := cmp.Diff([]string{"|1:user", "v1|", "|1:user 2:you"}, got); diff != "" || state.Turns != 3 {
		t.Errorf("%d turns: %s", state.Turns, diff)
	}
}

func TestFailuresAreNeverTurns(t *testing.T) {
	for name, c := range map[string]struct {
		err      error
		attempts int32
		reason   threads.Reason
	}{
		"auth":      {runners.Failf(runners.FailAuth, "log in"), 1, threads.ReasonFailed},
		"quota":     {runners.Failf(runners.FailQuota, "no credit"), 1, threads.ReasonQuota},
		"refusal":   {runners.Failf(runners.FailRefusal, "declined"), 1, threads.ReasonFailed},
		"outage":    {&runners.Failure{Kind: runners.FailOutage, Retried: runners.DefaultRetryFor}, 1, threads.ReasonFailed},
		"long wait": {&runners.Failure{Kind: runners.FailRateLimit, RetryAt: time.Now().Add(time.Hour)}, 1, threads.ReasonQuota},
		"crash":     {fmt.Errorf("boom"), 3, threads.ReasonFailed},
		"empty":     {nil, 3, threads.ReasonFailed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, 1, "a", "b")
			var attempts atomic.Int32
			state := f.hold(t.Context(), agents.Runners{"a": runners.Func(func(context.Context, runners.Turn) (string, error) {
				attempts.Add(1)
				return " \n", c.err
			})})
			if state.Reason != c.reason || state.Turns != 1 || attempts.Load() != c.attempts || !strings.HasPrefix(state.Detail, "a: ") {
				t.Errorf("%d attempts, then %+v", attempts.Load(), state)
			}
		})
	}
}

func TestAnInterruptedTurnCarriesOnAndIsChargedWhatItSpent(t *testing.T) {
	f := start(t, 1, "a")
	ctx, interrupt := context.WithCancel(t.Context())
	state := f.hold(ctx, agents.Runners{"a": remembering{func(ctx context.Context, turn runners.Turn) (string, error) {
		threadtest.Must(0, turn.Journal.Append(ctx, runners.Message{Role: runners.RoleUser, Text: turn.Prompt}))
		bill := threadtest.Must(turn.Meter.Admit(ctx, 999))
		interrupt()
		threadtest.Must(0, bill(ctx, runners.Usage{InputTokens: 7}))
		return "", ctx.Err()
	}, runners.JournalMemory}})
	if state.Reason != threads.ReasonInterrupted || state.Usage().Tokens() != 7 {
		t.Fatalf("%+v", state)
	}

	f.resume()
	f.hold(t.Context(), agents.Runners{"a": remembering{func(ctx context.Context, turn runners.Turn) (string, error) {
		history, err := turn.Journal.History(ctx)
		return fmt.Sprintf("%d stored, prompt %q", len(history), turn.Prompt), err
	}, runners.JournalMemory}})
	if got := f.Turns(state.ID)[1].Text; got != `1 stored, prompt ""` {
		t.Error(got)
	}
}

func TestAReplyThatMissedItsCommitIsNotPaidForTwice(t *testing.T) {
	f := start(t, 2, "a")
	state := f.hold(t.Context(), agents.Runners{"a": runners.Func(func(context.Context, runners.Turn) (string, error) {
		_, err := f.Client.Pause(t.Context(), f.head.State.ID, "user")
		return "expensive", err
	})})
	if state.Reason != threads.ReasonUser || state.Turns != 1 {
		t.Fatalf("%+v", state)
	}
	f.resume()
	f.hold(t.Context(), agents.Runners{"a": says("second")})
	if turns := f.Turns(state.ID); len(turns) != 3 || turns[1].Text != "expensive" || turns[2].Text != "second" {
		t.Errorf("%+v", turns)
	}
}

func TestServersShareUnheldThreadsAndLeaveHeldOnesAlone(t *testing.T) {
	f := start(t, 1, "a")
	var runs atomic.Int32
	roster := agents.Runners{"a": runners.Func(func(context.Context, runners.Turn) (string, error) {
		return fmt.Sprint("served ", runs.Add(1)), nil
	})}
	spec := threads.Spec{Agents: threadtest.Agents("test", "a"), Limits: threads.Limits{Rounds: 5}}
	before := f.Create(spec)

	ctx, stop := context.WithCancel(t.Context())
	var servers sync.WaitGroup
	for range 3 {
		worker := newWorker(t, f.Team)
		servers.Go(func() { threadtest.Must(0, worker.Serve(ctx, roster)) })
	}
	after := f.Create(spec)
	turns := f.Ended(before.State.ID).Turns + f.Ended(after.State.ID).Turns
	stop()
	servers.Wait()
	if held := f.Turns(f.head.State.ID); turns != 12 || runs.Load() != 10 || len(held) != 1 {
		t.Errorf("%d turns from %d runs, and %d in the held thread", turns, runs.Load(), len(held))
	}
}

func TestAServerThatStopsGivesItsTurnBack(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	id := team.Create(threads.Spec{Agents: threadtest.Agents("test", "a")}).State.ID
	ctx, stop := context.WithCancel(t.Context())
	threadtest.Must(0, newWorker(t, team).Serve(ctx, agents.Runners{"a": runners.Func(func(ctx context.Context, _ runners.Turn) (string, error) {
		stop()
		return "", ctx.Err()
	})}))
	if grants := threadtest.Must(team.Client.Find(t.Context(), id)).State.Grants; len(grants) != 1 || grants[0].Worker != "" || grants[0].Attempt != 1 {
		t.Errorf("%+v", grants)
	}
}
