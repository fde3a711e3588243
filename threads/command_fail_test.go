package threads

import (
	"slices"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
)

var outage = FailedAttempt{Kind: "outage", Message: "no connection", Remedy: AwaitProvider}

// failUntilItEnds fails each attempt after it has worked for a while, and returns the pauses between them in seconds.
func (tb *table) failUntilItEnds(f FailedAttempt, worked time.Duration) (pauses []int) {
	for {
		tb.now = tb.now.Add(worked)
		tb.do(failCommand{tb.ticket(rootID), f})
		s := tb.state(rootID)
		if len(s.Grants) == 0 || s.Grants[0].StandIn {
			return pauses
		}
		pauses = append(pauses, int(s.Grants[0].NotBefore.Sub(tb.now).Seconds()))
		tb.now = s.Grants[0].NotBefore
	}
}

func TestAnOutageIsRetriedForTwoMinutes(t *testing.T) {
	retriedByTheRunner := outage
	retriedByTheRunner.Retried = 50 * time.Second
	spare := &Agent{Speaker: Speaker{Name: "spare"}, Runner: "native", Approval: approval.AutoEdit}
	for name, tc := range map[string]struct {
		solo     bool
		retryFor time.Duration
		fallback *Agent
		failure  FailedAttempt
		worked   time.Duration
		pauses   []int
	}{
		"a thread":               {failure: outage, pauses: []int{1, 2, 4, 8, 16, 30, 30, 29}},
		"a session":              {failure: outage, solo: true, pauses: []int{1, 2, 4, 8, 16, 30, 30, 29}},
		"a period of its own":    {failure: outage, retryFor: 5 * time.Second, pauses: []int{1, 2, 2}},
		"with a fallback":        {failure: outage, fallback: spare, pauses: []int{1, 2, 4, 3}},
		"the runner's own tries": {failure: retriedByTheRunner, worked: 50 * time.Second, pauses: []int{1, 2}},
		"after long work":        {failure: outage, worked: 10 * time.Minute, pauses: []int{1, 2, 2}},
	} {
		create := creation(rootID, "user", Spec{Worker: "w", Solo: tc.solo}, "a=native")
		create.Agents[0].RetryFor = tc.retryFor
		create.Agents[0].Fallback = tc.fallback
		tb := &table{T: t, now: time.Unix(0, 0)}
		tb.do(create)
		if got := tb.failUntilItEnds(tc.failure, tc.worked); !slices.Equal(got, tc.pauses) {
			t.Errorf("%s: paused for %v seconds, want %v", name, got, tc.pauses)
		}
		if s := tb.state(rootID); tc.fallback == nil && s.Reason != ReasonFailed {
			t.Errorf("%s: the thread is %s", name, s.Standing())
		}
	}
}

func TestAnOutageSpendsNoneOfTheAttemptsForACrash(t *testing.T) {
	tb := seat(t, Spec{Worker: "w"}, "a=native")
	for range 4 {
		tb.do(failCommand{tb.ticket(rootID), outage})
	}
	if got := tb.failUntilItEnds(FailedAttempt{Kind: "crash", Remedy: Retry}, 0); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("paused for %v seconds", got)
	}
}

func TestARateLimitIsWaitedForAndAResetIsStored(t *testing.T) {
	tb := seat(t, Spec{Worker: "w"}, "a=native")
	limited := FailedAttempt{Kind: "rate_limit", Remedy: AwaitProvider, RetryAt: tb.now.Add(45 * time.Second)}
	tb.do(failCommand{tb.ticket(rootID), limited})
	if got := tb.state(rootID).Grants[0].NotBefore; !got.Equal(limited.RetryAt) {
		t.Errorf("the next attempt is at %v", got)
	}
	for _, remedy := range []Remedy{AwaitProvider, AwaitQuota} {
		resets := tb.now.Add(5 * time.Hour)
		tb.do(failCommand{tb.ticket(rootID), FailedAttempt{Remedy: remedy, RetryAt: resets}})
		tb.expect(rootID, Paused, ReasonQuota)
		if got := tb.state(rootID).ResetsAt; !got.Equal(resets) {
			t.Errorf("%s: it resets at %v", remedy, got)
		}
		tb.do(resumeCommand{envelope: from("user"), Worker: "w"})
		if got := tb.state(rootID).ResetsAt; !got.IsZero() {
			t.Errorf("an open thread resets at %v", got)
		}
	}
}
