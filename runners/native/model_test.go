package native_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

func throttled(wait time.Duration) step {
	return func(context.Context, native.Request) (native.Response, error) {
		return native.Response{}, &runners.Failure{Kind: runners.FailRateLimit, Message: "slow down", RetryAt: time.Now().Add(wait)}
	}
}

var outage = respond(native.Response{}, runners.Failf(runners.FailOutage, "gone"))

// failureOf runs a turn that must end with a failure.
func failureOf(t *testing.T, runner runners.Runner, turn runners.Turn) runners.Failure {
	t.Helper()
	_, err := runner.Run(t.Context(), turn)
	failure, ok := errors.AsType[*runners.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a failure", err)
	}
	return *failure
}

func hang(ctx context.Context, _ native.Request) (native.Response, error) {
	<-ctx.Done()
	return native.Response{Began: true}, errors.New("connection closed")
}

func TestRetriesBackOffForTwoMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, start := &runnertest.Host{}, time.Now()
		failure := failureOf(t, newRunner(script(outage)), host.Turn("", "Go."))
		equal(t, "failure", failure, runners.Failure{Kind: runners.FailOutage, Message: "gone", Retried: 2 * time.Minute})
		equal(t, "time", time.Since(start), 2*time.Minute)
		var want []string
		for i, seconds := range []int{1, 2, 4, 8, 16, 20, 20, 20, 20, 9} {
			want = append(want, fmt.Sprintf("retry %d in %ds: gone", i+1, seconds))
		}
		equal(t, "notices", textsOf(runners.EventNotice, host.Events), want)
		equal(t, "admissions", host.Admitted, len(want)+1)
		equal(t, "spent", host.Spent, runners.Usage{})
	})
}

func TestEachCallHasItsOwnTimeForRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		longThenCut := func(ctx context.Context, r native.Request) (native.Response, error) {
			time.Sleep(time.Minute)
			return outage(ctx, r)
		}
		host := &runnertest.Host{Tools: toolbox{}}
		turn := host.Turn("", "Go.")
		turn.RetryFor = 3 * time.Second
		mustRun(t, newRunner(script(longThenCut, outage, say("", read("a")), outage, outage, say("Done."))), turn)
		equal(t, "spent", host.Spent, runners.Usage{InputTokens: 200, OutputTokens: 20})
	})
}

func TestTheProvidersWaitIsKept(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{0: time.Second, 100 * time.Second: 100 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			host, start := &runnertest.Host{}, time.Now()
			mustRun(t, newRunner(script(throttled(asked), say("Done."))), host.Turn("", "Go."))
			equal(t, "time", time.Since(start), want)
		})
	}
}

func TestAWaitBeyondWhatIsLeftIsHandedBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		failure := failureOf(t, newRunner(script(throttled(70*time.Second))), new(runnertest.Host).Turn("", "Go."))
		equal(t, "failure", failure, runners.Failure{
			Kind: runners.FailRateLimit, Message: "slow down", Retried: 70 * time.Second, RetryAt: start.Add(140 * time.Second),
		})
		equal(t, "time", time.Since(start), 70*time.Second)
	})
}

func TestAModelMayThinkInSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &runnertest.Host{}
		mustRun(t, newRunner(script(func(ctx context.Context, r native.Request) (native.Response, error) {
			time.Sleep(45 * time.Minute)
			if ctx.Err() != nil {
				return hang(ctx, r)
			}
			return say("Done.")(ctx, r)
		})), host.Turn("", "Go."))
		mentions(t, "notices", strings.Join(textsOf(runners.EventNotice, host.Events), "\n"), "has sent nothing for 5m0s", true)
	})
}

func TestCancellationEndsAWait(t *testing.T) {
	for _, first := range []step{throttled(time.Minute), hang} {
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
	synctest.Test(t, func(t *testing.T) {
		host := &runnertest.Host{}
		driver := script(func(ctx context.Context, r native.Request) (native.Response, error) {
			host.Refuse = errHost
			return outage(ctx, r)
		})
		if _, err := newRunner(driver).Run(t.Context(), host.Turn("", "Go.")); !errors.Is(err, errHost) {
			t.Errorf("got %v", err)
		}
		equal(t, "model calls", len(driver.requests), 1)
	})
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
