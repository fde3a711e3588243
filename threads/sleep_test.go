package threads_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

// sleepyTeam returns a team, and a function that makes its machine sleep.
func sleepyTeam(t *testing.T) (*threadtest.Team, func(time.Duration)) {
	var slept atomic.Int64
	now := func() time.Time { return time.Now().Round(0).Add(time.Duration(slept.Load())) }
	return threadtest.Start(t, threads.WithClock(now)), func(d time.Duration) { slept.Add(int64(d)) }
}

func TestSleepCountsAgainstNeitherTheThreadNorTheTurn(t *testing.T) {
	team, sleep := sleepyTeam(t)
	worker := team.Attend()
	agents := threadtest.Agents("script", "a")
	agents[0].Timeout = time.Hour
	head := team.Create(threads.Spec{Agents: agents, Worker: worker.ID, Limits: threads.Limits{Rounds: 1, Timeout: 2 * time.Hour}})
	floor := threadtest.Must(worker.Take(t.Context(), head, head.State.Grants[0].ID))

	// The first sleep ends before the deadline and the second after it. The coordinator between them is new.
	for _, nap := range []time.Duration{50 * time.Minute, 8 * time.Hour} {
		before := must(team.Client.Find(t.Context(), head.State.ID))
		sleep(nap)
		after := team.Until(head.State.ID, func(r threads.Record) bool { return r.Seq > before.Seq })
		grant := after.State.Grant(floor.Grant.ID)
		if grant == nil {
			t.Fatalf("after %v the turn has lost its grant, and the thread is %s", nap, after.State.Standing())
		}
		if left := grant.Deadline.Sub(after.Time); left < 55*time.Minute || left > time.Hour {
			t.Errorf("after %v the turn has %v left", nap, left)
		}
		team.Restart()
		threadtest.Must(worker.Leave(t.Context(), team.Create(threads.Spec{}).State.ID))
	}
	if err := floor.Reply(t.Context(), threads.Reply{Text: "done", Saw: 1}); err != nil {
		t.Fatal(err)
	}
	last := must(team.Client.Find(t.Context(), head.State.ID))
	if last.State.Reason != threads.ReasonRounds || last.Budget.Elapsed > 5*time.Minute {
		t.Errorf("the thread is %s, and has used %v", last.State.Standing(), last.Budget.Elapsed)
	}
}

func TestSleepDuringAWaitIsLeftOutOnlyOnce(t *testing.T) {
	team, sleep := sleepyTeam(t)
	worker := team.Attend()
	agents := threadtest.Agents("script", "a")
	agents[0].Timeout = time.Hour
	head := team.Create(threads.Spec{Agents: agents, Worker: worker.ID})
	floor := threadtest.Must(worker.Take(t.Context(), head, head.State.Grants[0].ID))
	err := floor.Suspend(t.Context(), func() error {
		sleep(8 * time.Hour)
		return nil
	})
	last := must(team.Client.Find(t.Context(), head.State.ID))
	if left := last.State.Grants[0].Deadline.Sub(last.Time); err != nil || left < 55*time.Minute || left > time.Hour {
		t.Errorf("the turn has %v left (%v)", left, err)
	}
}

func TestALimitStillEndsAThreadAfterSleep(t *testing.T) {
	team, sleep := sleepyTeam(t)
	worker := team.Attend()
	head := team.Create(threads.Spec{Agents: threadtest.Agents("script", "a"), Worker: worker.ID, Limits: threads.Limits{Timeout: 600 * time.Millisecond}})
	sleep(8 * time.Hour)
	if s := team.Ended(head.State.ID); s.Reason != threads.ReasonTimeout {
		t.Errorf("the thread is %s", s.Standing())
	}
}

func TestAWaitForAQuotaEndsByTheWallClockUnderAnyCoordinator(t *testing.T) {
	team, sleep := sleepyTeam(t)
	worker := team.Attend()
	head := team.Create(threads.Spec{Agents: threadtest.Agents("script", "a"), Limits: threads.Limits{WaitForQuota: 8 * time.Hour}})
	floor := threadtest.Must(worker.Take(t.Context(), head, head.State.Grants[0].ID))
	if err := floor.FailWith(t.Context(), threads.FailedAttempt{Kind: "quota", Remedy: threads.AwaitQuota, RetryAt: time.Now().Add(5 * time.Hour)}); err != nil {
		t.Fatal(err)
	}
	// Nobody holds the thread, so the next coordinator has only the wait to find it by.
	team.Restart()
	threadtest.Must(worker.Leave(t.Context(), team.Create(threads.Spec{}).State.ID))
	sleep(6 * time.Hour)
	woken := team.Until(head.State.ID, func(r threads.Record) bool { return len(r.State.Grants) > 0 && r.State.Grants[0].ID != floor.Grant.ID })
	if waited := woken.Time.Sub(head.Time); waited < 5*time.Hour {
		t.Errorf("it was woken after %v", waited)
	}
}
