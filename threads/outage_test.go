package threads

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
)

func noQuotaUntil(reset time.Time) FailedAttempt {
	return FailedAttempt{Kind: "quota", Message: "limit reached", Remedy: AwaitQuota, RetryAt: reset}
}

func (tb *table) fail(id string, f FailedAttempt) {
	tb.Helper()
	tb.do(failCommand{tb.ticket(id), f})
}

// expectWait checks that the thread is open, has no grant, and is due to wake after so long.
func (tb *table) expectWait(id string, after time.Duration) {
	tb.Helper()
	tb.expect(id, Open, "")
	s := tb.state(id)
	due := s.due(tb.family.latest.Budget)
	if w := s.NextWait(); w == nil || w.For != ObstacleQuota || !due.Equal(tb.now.Add(after)) {
		tb.Fatalf("it waits for %+v, and is due in %v: want a quota and %v", w, due.Sub(tb.now), after)
	}
}

// sleep moves on to the end of the thread's wait, and returns how long that took.
func (tb *table) sleep() time.Duration {
	tb.Helper()
	until := tb.state(rootID).NextWait().Until
	slept := until.Sub(tb.now)
	tb.now = until.Add(-time.Millisecond)
	tb.refuses(deadlineCommand{rootID}, errUnchanged, "")
	tb.now = until
	tb.do(deadlineCommand{rootID})
	return slept
}

// failAndSleep fails each attempt until the thread ends, and returns its waits.
func (tb *table) failAndSleep(f FailedAttempt) (waits []time.Duration) {
	for tb.state(rootID).Status == Open {
		tb.now = tb.now.Add(f.Retried)
		tb.fail(rootID, f)
		if len(tb.state(rootID).Waits) > 0 {
			waits = append(waits, tb.sleep())
		}
		if len(waits) > 100 {
			tb.Fatal("it never gives up")
		}
	}
	return waits
}

func withFallback(t *testing.T, limits Limits) *table {
	create := creation(rootID, "user", Spec{Worker: "w", Limits: limits}, "a")
	create.Agents[0].Fallback = &Agent{Speaker: Speaker{Name: "spare"}, Runner: "native", Approval: approval.AutoEdit}
	tb := &table{T: t, now: time.Unix(0, 0)}
	tb.do(create)
	return tb
}

func (tb *table) expectActor(name string) {
	tb.Helper()
	s := tb.state(rootID)
	if len(s.Grants) != 1 || s.Actor(s.Grants[0]).Name != name {
		tb.Fatalf("the grants are %+v, want one for %s", s.Grants, name)
	}
}

func TestAThreadSleepsUntilTheResetWithItsClocksStopped(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{WaitForQuota: 8 * time.Hour, Timeout: time.Minute}}, "a")
	reset := tb.now.Add(5 * time.Hour)
	tb.fail(rootID, noQuotaUntil(reset))
	tb.expectWait(rootID, 5*time.Hour+resetMargin)
	tb.refuses(postCommand{envelope: from("a"), Text: "me"}, ErrOutOfTurn, "")
	tb.do(postCommand{envelope: from("user"), Text: "one more thing"})
	if s := tb.state(rootID); !s.ResetsAt.Equal(reset) || s.Holder.Worker != "w" {
		t.Errorf("it resets at %v, and is held by %q", s.ResetsAt, s.Holder.Worker)
	}
	tb.sleep()
	tb.expect(rootID, Open, "", "a")
	s := tb.state(rootID)
	if g := s.Grants[0]; g.Sees != 2 || g.Deadline.Sub(tb.now) != time.Minute || tb.family.latest.Budget.Elapsed != 0 || !s.ResetsAt.IsZero() {
		t.Errorf("it wakes with %+v, having used %v", g, tb.family.latest.Budget.Elapsed)
	}
	tb.reply(rootID, "done")
	if known := tb.family.latest.Outages; len(known) > 0 {
		t.Errorf("it still knows of %+v", known)
	}
}

func TestTheTimeForWaitingCountsFromTheStart(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{WaitForQuota: 8 * time.Hour}}, "a=native")
	tb.now = tb.now.Add(7 * time.Hour)
	reset := tb.now.Add(2 * time.Hour)
	tb.fail(rootID, noQuotaUntil(reset))
	tb.expect(rootID, Paused, ReasonQuota)
	if s := tb.state(rootID); !s.ResetsAt.Equal(reset) || !strings.Contains(s.Detail, "not back within the 8h") {
		t.Errorf("it resets at %v: %s", s.ResetsAt, s.Detail)
	}
	tb.do(resumeCommand{envelope: from("user"), Worker: "w"})
	tb.expectWait(rootID, 2*time.Hour+resetMargin)
}

func TestAMachineThatSleptPastTheTimeForWaitingSpendsNothing(t *testing.T) {
	for slept, want := range map[time.Duration]Status{7 * time.Hour: Open, 9 * time.Hour: Paused} {
		tb := seat(t, Spec{Worker: "w", Limits: Limits{WaitForQuota: 8 * time.Hour}}, "a")
		tb.fail(rootID, noQuotaUntil(tb.now.Add(time.Hour)))
		tb.now = tb.now.Add(slept)
		tb.do(deadlineCommand{rootID})
		if s := tb.state(rootID); s.Status != want || (want == Open) != (len(s.Grants) == 1) {
			t.Errorf("after %v it is %s with %v", slept, s.Standing(), s.Floor())
		}
	}
}

func TestAQuotaWithoutAResetIsTriedEverLessOften(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{WaitForQuota: 100 * time.Minute}}, "a")
	var minutes []int
	for _, wait := range tb.failAndSleep(noQuotaUntil(time.Time{})) {
		minutes = append(minutes, int(wait.Minutes()))
	}
	if want := []int{1, 2, 4, 8, 16, 30, 30, 9}; !slices.Equal(minutes, want) {
		t.Errorf("it waited for %v minutes, want %v", minutes, want)
	}
	tb.expect(rootID, Paused, ReasonQuota)
}

func TestAQuotaThatIsStillOutAfterItsResetBacksOff(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{WaitForQuota: time.Hour}}, "a")
	for _, want := range []time.Duration{resetMargin, 2 * time.Minute, 4 * time.Minute} {
		tb.fail(rootID, noQuotaUntil(tb.now.Add(-time.Second)))
		tb.expectWait(rootID, want)
		tb.sleep()
	}
}

func TestAResumedThreadMakesNoCallBeforeAResetThatItWaitsFor(t *testing.T) {
	for name, tc := range map[string]struct {
		began, resumed time.Duration
		waits          bool
	}{
		"kept":         {began: 8 * time.Hour, waits: true},
		"turned on":    {resumed: 3 * time.Hour, waits: true},
		"turned off":   {began: 8 * time.Hour, resumed: Never},
		"made shorter": {began: 8 * time.Hour, resumed: time.Hour},
		"never on":     {},
	} {
		t.Run(name, func(t *testing.T) {
			tb := seat(t, Spec{Worker: "w", Limits: Limits{WaitForQuota: tc.began}}, "a")
			tb.fail(rootID, noQuotaUntil(tb.now.Add(2*time.Hour)))
			tb.do(resumeCommand{envelope: from("user"), Add: Limits{WaitForQuota: tc.resumed}, Worker: "next", takeover: takeover{silent: "w"}})
			if tc.waits {
				tb.expectWait(rootID, 2*time.Hour+resetMargin)
				tb.sleep()
			}
			tb.expect(rootID, Open, "", "a")
		})
	}
}

func TestAFallbackIsUsedFirstAndThenWhicheverComesBackFirst(t *testing.T) {
	for first, spareIsOutFor := range map[string]time.Duration{"spare": time.Hour, "a": 3 * time.Hour} {
		tb := withFallback(t, Limits{WaitForQuota: 8 * time.Hour})
		tb.fail(rootID, noQuotaUntil(tb.now.Add(2*time.Hour)))
		tb.expectActor("spare")
		tb.fail(rootID, noQuotaUntil(tb.now.Add(spareIsOutFor)))
		tb.expectWait(rootID, min(2*time.Hour, spareIsOutFor)+resetMargin)
		tb.sleep()
		tb.expectActor(first)
	}

	tb := withFallback(t, Limits{})
	soon := tb.now.Add(time.Hour)
	tb.fail(rootID, noQuotaUntil(soon))
	tb.fail(rootID, noQuotaUntil(soon.Add(time.Hour)))
	if s := tb.state(rootID); s.Reason != ReasonQuota || !s.ResetsAt.Equal(soon) {
		t.Errorf("it is %s until %v", s.Standing(), s.ResetsAt)
	}
}

func TestALongOutageIsWaitedOutWithTheClocksStopped(t *testing.T) {
	down := outage
	down.Retried = briefRetries
	ownSetting := creation(rootID, "user", Spec{Worker: "w"}, "a")
	ownSetting.Agents[0].RetryFor = time.Hour
	bySetting := &table{T: t, now: time.Unix(0, 0)}
	bySetting.do(ownSetting)
	for name, tb := range map[string]*table{
		"the flag":    seat(t, Spec{Worker: "w", Limits: Limits{RetryFor: time.Hour}}, "a"),
		"the setting": bySetting,
		"a fallback":  withFallback(t, Limits{RetryFor: time.Hour}),
	} {
		began := tb.now
		if s := tb.state(rootID); s.RetryFor(s.Grants[0]) != briefRetries {
			t.Errorf("%s: the runner may retry for %v", name, s.RetryFor(s.Grants[0]))
		}
		waits := tb.failAndSleep(down)
		took := tb.now.Sub(began)
		worked := tb.family.latest.Budget.Elapsed
		if took < time.Hour || took > 61*time.Minute || worked > 7*time.Minute || slices.Max(waits) > longestOutagePause {
			t.Errorf("%s: it gave up after %v, with %v on the clock and the waits %v", name, took, worked, waits)
		}
		if s := tb.state(rootID); !s.EndedInOutage() {
			t.Errorf("%s: it is %s", name, s.Standing())
		}
	}
}

func TestASessionNeverWaits(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Solo: true, Limits: Limits{WaitForQuota: 8 * time.Hour}}, "a")
	tb.fail(rootID, noQuotaUntil(tb.now.Add(time.Hour)))
	tb.expect(rootID, Paused, ReasonQuota)
	tb.do(promptCommand{envelope: from("user"), Prompt: Prompt{Worker: "w", Finish: true}})
	tb.expect(rootID, Open, "", "a")
}

func TestAnAgentCannotChooseToWaitAndItsOwnRunDoesNot(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{WaitForQuota: 8 * time.Hour}}, "a")
	child := creation("child000", "a", Spec{Worker: "inner", Limits: Limits{WaitForQuota: time.Hour}}, "b")
	child.Under = tb.ticket(rootID).Grant
	tb.refuses(child, ErrInTurn, "only the user")
	child.Limits = Limits{}
	tb.do(child)
	tb.fail("child000", noQuotaUntil(tb.now.Add(time.Hour)))
	tb.expect("child000", Paused, ReasonQuota)
}

func seatPlan(t *testing.T, limits Limits) *table {
	return seat(t, Spec{Worker: "w", Plan: true, Limits: limits})
}

func taskCreation(id string) createCommand {
	return creation(id, "user", Spec{Worker: "w", Isolate: true, Task: &Task{Plan: rootID, ID: id}}, "coder", "reviewer")
}

func TestAPlansTasksShareWhatTheyKnowOfAVendor(t *testing.T) {
	for _, patience := range []time.Duration{0, 8 * time.Hour} {
		tb := seatPlan(t, Limits{WaitForQuota: patience})
		reset := tb.now.Add(time.Hour)
		tb.do(taskCreation("task0001"))
		tb.reply("task0001", "work")
		tb.fail("task0001", noQuotaUntil(reset))

		tb.do(taskCreation("task0002"))
		tb.expect("task0002", Open, "", "coder")
		tb.reply("task0002", "work")
		if patience > 0 {
			tb.expectWait("task0002", time.Hour+resetMargin)
			continue
		}
		// The holder's resumption of a task is not the user's.
		tb.do(resumeCommand{envelope: envelope{Thread: "task0002", By: from("user").By}, Worker: "w"})
		tb.expect("task0002", Paused, ReasonQuota)
		if s := tb.state("task0002"); !s.ResetsAt.Equal(reset) || s.Detail != "reviewer: limit reached" {
			t.Errorf("it resets at %v: %s", s.ResetsAt, s.Detail)
		}
	}
}
