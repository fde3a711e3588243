package native_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

func throttled(retryAfter *time.Duration) step {
	return respond(native.Response{}, &native.Transient{Err: runners.Failf(runners.FailRateLimit, "slow down"), RetryAfter: retryAfter})
}

func hang(ctx context.Context, _ native.Request) (native.Response, error) {
	<-ctx.Done()
	return native.Response{Began: true}, errors.New("connection closed")
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, start := &runnertest.Host{}, time.Now()
		mustFail(t, newRunner(script(throttled(nil))), host.Turn("", "Go."), runners.FailRateLimit, "slow down")
		equal(t, "time", time.Since(start), 7*time.Second)
		equal(t, "admissions", host.Admitted, 4)
		equal(t, "notices", textsOf(runners.EventNotice, host.Events), []string{
			"retry 1 of 3 in 1s: slow down", "retry 2 of 3 in 2s: slow down", "retry 3 of 3 in 4s: slow down",
		})
	})
}

func TestRetryAfterIsHonouredUpToAMinute(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{0: 0, 20 * time.Second: 20 * time.Second, time.Hour: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			host, start := &runnertest.Host{}, time.Now()
			mustRun(t, newRunner(script(throttled(&asked), say("Done."))), host.Turn("", "Go."))
			equal(t, "time", time.Since(start), want)
		})
	}
}

func TestCancellationEndsAWait(t *testing.T) {
	for _, first := range []step{throttled(new(time.Minute)), hang} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			host, start := &runnertest.Host{}, time.Now()
			if _, err := newRunner(script(first)).Run(ctx, host.Turn("", "Go.")); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
			equal(t, "time", time.Since(start), time.Second)
			equal(t, "unsettled", host.Unsettled, false)
		})
	}
}

func TestOnlySilenceTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver := script(func(ctx context.Context, r native.Request) (native.Response, error) {
			time.Sleep(50 * time.Second)
			r.Alive()
			time.Sleep(50 * time.Second)
			r.Emit(runners.Event{Kind: runners.EventText, Text: "Hm"})
			return hang(ctx, r)
		})
		host, start := &runnertest.Host{}, time.Now()
		runner := native.New(native.Options{Driver: driver, Model: "m", IdleTimeout: time.Minute})
		mustFail(t, runner, host.Turn("", "Go."), runners.FailCrash, "nothing for 1m0s", "idle_timeout")
		equal(t, "time", time.Since(start), 160*time.Second)
	})
}

func TestEveryCallIsPaidFor(t *testing.T) {
	partial := runners.Message{Text: strings.Repeat("x", 40)}
	tests := map[string]struct {
		response native.Response
		err      error
		want     runners.Usage
	}{
		"rejected":       {native.Response{}, errHost, runners.Usage{}},
		"unreported":     {native.Response{Message: partial}, nil, runners.Usage{InputTokens: 200, OutputTokens: 10}},
		"cut unreported": {native.Response{Message: partial, Began: true}, errHost, runners.Usage{InputTokens: 200, OutputTokens: 10}},
		"cut with input reported": {
			native.Response{Message: partial, Began: true, Usage: runners.Usage{InputTokens: 7}}, errHost,
			runners.Usage{InputTokens: 7, OutputTokens: 10},
		},
	}
	for name, test := range tests {
		host := &runnertest.Host{}
		half := strings.Repeat("y", 400)
		if _, err := newRunner(script(respond(test.response, test.err))).Run(t.Context(), host.Turn(half, half)); !errors.Is(err, test.err) {
			t.Errorf("%s: got %v", name, err)
		}
		equal(t, name, host.Spent, test.want)
		equal(t, name+" unsettled", host.Unsettled, false)
	}
}

func TestTheMeterCanStopARetry(t *testing.T) {
	host := &runnertest.Host{}
	driver := script(func(ctx context.Context, r native.Request) (native.Response, error) {
		host.Refuse = errHost
		return throttled(new(time.Duration))(ctx, r)
	})
	if _, err := newRunner(driver).Run(t.Context(), host.Turn("", "Go.")); !errors.Is(err, errHost) {
		t.Errorf("got %v", err)
	}
	equal(t, "model calls", len(driver.requests), 1)
}

type failingMeter struct{ runners.Meter }

func (failingMeter) Admit(context.Context, int64) (runners.Bill, error) {
	return func(context.Context, runners.Usage) error { return errHost }, nil
}

func TestUnrecordedSpendingEndsTheTurn(t *testing.T) {
	turn := (&runnertest.Host{Tools: forbiddenTools(t)}).Turn("", "Go.")
	turn.Meter = failingMeter{turn.Meter}
	if _, err := newRunner(script(say("", write("a")))).Run(t.Context(), turn); !errors.Is(err, errHost) {
		t.Errorf("got %v", err)
	}
}
