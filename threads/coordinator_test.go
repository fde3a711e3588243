package threads_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = threadtest.Must[threads.Record]

func texts(turns []threads.Turn) []string {
	var all []string
	for _, turn := range turns {
		all = append(all, turn.Text)
	}
	return all
}

func post(t testing.TB, c *threads.Client, thread, as, text string) {
	t.Helper()
	if _, _, err := c.Post(t.Context(), thread, as, threads.Post{Text: text}); err != nil {
		t.Error(err)
	}
}

func TestPostsSurviveRestartsOnceEach(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	id := team.Create(threads.Spec{}).State.ID
	var posters sync.WaitGroup
	for p := range 8 {
		posters.Go(func() {
			for i := range 20 {
				post(t, team.Client, id, fmt.Sprint("p", p), fmt.Sprint(p, "/", i))
			}
		})
	}
	for _, turns := range []int{20, 60, 100} {
		team.Until(id, func(r threads.Record) bool { return r.State.Turns >= turns })
		team.Restart()
	}
	posters.Wait()

	stored := map[string]bool{}
	all := texts(team.Turns(id))
	for _, text := range all {
		stored[text] = true
	}
	if len(all) != 161 || len(stored) != 161 {
		t.Errorf("%d turns, %d of them distinct", len(all), len(stored))
	}
}

func TestAKeyPostsOnceForEachSender(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	id := team.Create(threads.Spec{}).State.ID
	for i, as := range []string{"a", "b", "a"} {
		r, repeat, err := team.Client.Post(t.Context(), id, as, threads.Post{Text: "hello", Key: "build *.1"})
		if wantN := []int{2, 3, 2}[i]; err != nil || repeat != (i == 2) || r.Turn.N != wantN {
			t.Errorf("post %d: turn %+v, repeat %v, error %v", i, r.Turn, repeat, err)
		}
		team.Restart()
	}
}

func TestAPostThatWasSentAgainIsNoRepeatOfItself(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	id, post := team.Create(threads.Spec{}).State.ID, bus.Command("post")
	// This way to the coordinator loses the first answer to each request.
	lossy := bustest.Start(t).Connect()
	defer threadtest.Must(lossy.Serve(t.Context(), "lossy", bus.Handle(post, func(ctx context.Context, request json.RawMessage) (answer json.RawMessage, err error) {
		if err = team.Conn.Request(ctx, post, request, nil); err == nil {
			err = team.Conn.Request(ctx, post, request, &answer)
		}
		return answer, err
	}))).Stop()
	for _, want := range []bool{false, true} {
		r, repeat, err := threads.NewClient(lossy, team.Client.Project()).Post(t.Context(), id, "a", threads.Post{Text: "hello", Key: "build"})
		if err != nil || repeat != want || r.State.Turns != 2 {
			t.Errorf("%d turns, repeat %v, want %v; error %v", r.State.Turns, repeat, want, err)
		}
	}
}

func TestASecondRunIsRefusedOnlyWhileTheHolderAnswers(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{Lease: time.Hour})
	first, second := team.Attend(), team.Attend()
	head := team.Create(threads.Spec{Agents: threadtest.Agents("script", "a"), Worker: first.ID})
	floor := threadtest.Must(first.Take(t.Context(), head, head.State.Grants[0].ID))

	takeOver := threads.Resumption{Worker: second.ID}
	if _, err := team.Client.Resume(t.Context(), head.State.ID, "user", takeOver); !errors.Is(err, threads.ErrHeld) {
		t.Fatalf("got %v", err)
	}
	first.Close()
	must(team.Client.Resume(t.Context(), head.State.ID, "user", takeOver))
	for _, err := range []error{floor.Check(t.Context()), floor.Reply(t.Context(), threads.Reply{Text: "late"})} {
		if !errors.Is(err, threads.ErrRevoked) {
			t.Errorf("the replaced worker got %v", err)
		}
	}
}

func TestANewCoordinatorFindsLostHoldersAndDeadlines(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{Lease: time.Hour})
	held := team.Create(threads.Spec{Agents: threadtest.Agents("script", "a"), Worker: "gone"})
	slow := threadtest.Agents(threads.External, "alice")
	slow[0].Timeout = time.Second
	timed := team.Create(threads.Spec{Agents: slow})

	team.Options.Lease = 100 * time.Millisecond
	team.Restart()
	if s := team.Ended(held.State.ID); s.Status != threads.Paused || s.Reason != threads.ReasonInterrupted {
		t.Errorf("the held thread is %s (%s)", s.Status, s.Reason)
	}
	if s := team.Ended(timed.State.ID); s.Reason != threads.ReasonTimeout {
		t.Errorf("the timed thread is %s (%s)", s.Status, s.Reason)
	}
}

func TestASessionWhoseHolderHasGoneIsLeftAsItWasAndCanBeTaken(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{Lease: 200 * time.Millisecond})
	first := team.Attend()
	head := team.Create(threads.Spec{Agents: threadtest.Agents("script", "a"), Worker: first.ID, Solo: true})
	if err := threadtest.Must(first.Take(t.Context(), head, head.State.Grants[0].ID)).Reply(t.Context(), threads.Reply{Text: "done", Saw: 1}); err != nil {
		t.Fatal(err)
	}
	first.Close()
	before, _, _ := team.Client.Solo(t.Context(), head.State.ID)
	// Two other holders, lost one after the other, show that its own has had time to be missed.
	for range 2 {
		team.Ended(team.Create(threads.Spec{Agents: threadtest.Agents("script", "a"), Worker: "gone"}).State.ID)
	}
	if after, _, _ := team.Client.Solo(t.Context(), head.State.ID); after.Seq != before.Seq {
		t.Errorf("it was changed at %v", after.Time)
	}
	must(team.Client.Prompt(t.Context(), head.State.ID, "user", threads.Prompt{Worker: team.Attend().ID, Text: "more"}))
}

func TestWaitShowsEachUnseenTurnUntilItIsDelivered(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	for _, spec := range []threads.Spec{{}, {Agents: threadtest.Agents(threads.External, "alice")}} {
		id := team.Create(spec).State.ID
		wait := func(outcome error) (shown []string) {
			err := team.Client.Wait(t.Context(), must(team.Client.Find(t.Context(), id)), "alice", func(_ threads.Record, turns []threads.Turn) error {
				shown = texts(turns)
				return outcome
			})
			if !errors.Is(err, outcome) {
				t.Fatal(err)
			}
			return shown
		}
		post(t, team.Client, id, "user", "before")
		failed, again := wait(errors.New("broken pipe")), wait(nil)
		post(t, team.Client, id, "user", "meanwhile")
		post(t, team.Client, id, "alice", "mine")
		got := [][]string{failed, again, wait(nil)}
		if diff := cmp.Diff([][]string{{"task", "before"}, {"task", "before"}, {"meanwhile"}}, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestANamedReaderResumesWhereItStopped(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	id := team.Create(threads.Spec{}).State.ID
	threadtest.Must(team.Conn.Reader(t.Context(), "shop1", "alice", nil))
	must(threads.NewClient(team.Conn, threads.Project{ID: "elsewhere"}).Create(t.Context(), "user", threads.Spec{Subject: "s", Text: "not ours"}))
	for _, text := range []string{"one", "two", "three"} {
		post(t, team.Client, id, "bob", text)
	}

	var got []string
	for _, outcome := range []error{nil, errors.New("broken pipe"), nil, nil} {
		reader := threadtest.Must(team.Conn.Reader(t.Context(), "shop1", "alice", nil))
		err := reader.Each(t.Context(), func(entry bus.Entry) (bus.Delivery, error) {
			r, ours, err := team.Client.RecordIn(entry)
			if !ours {
				return bus.Skipped, err
			}
			got = append(got, r.Turn.Text)
			return bus.DeliveredLast, outcome
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]string{"one", "two", "two", "three"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheLargestTurnIsStoredWhole(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	id := team.Create(threads.Spec{}).State.ID
	text := strings.Repeat("0123456789abcde\n", threads.MaxTurnSize/16)
	post(t, team.Client, id, "a", text)
	if team.Turns(id)[1].Text != text {
		t.Error("the turn changed")
	}
}

func TestMalformedCommandsAreRefused(t *testing.T) {
	team := threadtest.Start(t, threads.CoordinatorOptions{})
	id := team.Create(threads.Spec{Agents: threadtest.Agents("script", "a")}).State.ID
	for _, verb := range strings.Fields("create post seen resolve pause stop resume prompt erase claim reply fail admit spend suspend") {
		for _, body := range []any{nil, 7, map[string]string{"thread": id, "grant": id + ".1"}, map[string]string{"thread": ">"}} {
			err := team.Conn.Request(t.Context(), bus.Command(verb), body, nil)
			if refusal, ok := errors.AsType[*bus.Error](err); !ok || refusal.Code == "internal" {
				t.Errorf("%s %v: %v", verb, body, err)
			}
		}
	}
}

// The figures for the two lengths should be alike.
func BenchmarkPostAndReadBack(b *testing.B) {
	for _, length := range []int{10, 10_000} {
		b.Run(fmt.Sprint("turn ", length), func(b *testing.B) {
			team := threadtest.Start(b, threads.CoordinatorOptions{})
			id := team.Create(threads.Spec{}).State.ID
			for range length {
				post(b, team.Client, id, "a", "filler")
			}
			for b.Loop() {
				post(b, team.Client, id, "a", "text")
				head := must(team.Client.Find(context.Background(), id))
				threadtest.Must(team.Client.Turns(context.Background(), head, head.State.Turns-1))
			}
		})
	}
}
