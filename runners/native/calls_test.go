package native_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestEveryCallGetsItsOwnKeyAndID(t *testing.T) {
	host := &runnertest.Host{Tools: toolbox{}}
	driver := script(say("", read("0"), read("0"), read(""), read("")), say("", runners.ToolCall{ID: "0", Name: "read"}), say("Done."))
	mustRun(t, newRunner(driver), host.Turn("", "Go."))

	seen := map[string]bool{"": true}
	var asked, answered []string
	for _, m := range host.Messages {
		for _, call := range m.Calls {
			if seen[call.ID] || seen[call.Key] || call.Arguments != "{}" {
				t.Errorf("call %+v is not unique, or has no arguments", call)
			}
			seen[call.ID], seen[call.Key] = true, true
			asked = append(asked, call.ID)
		}
		if m.Result != nil {
			answered = append(answered, m.Result.ID)
		}
	}
	equal(t, "answered ids", answered, asked)
	equal(t, "first id", asked[0], "0")
}

// timeCalls runs one step whose calls each take a second unless slower says otherwise. It returns
// the second at which each began.
func timeCalls(t *testing.T, host *runnertest.Host, slower map[string]time.Duration, calls ...runners.ToolCall) map[string]int {
	var mu sync.Mutex
	start, began := time.Now(), map[string]int{}
	host.Tools = toolbox{func(_ context.Context, call runners.ToolCall) error {
		mu.Lock()
		began[call.ID] = int(time.Since(start).Seconds())
		mu.Unlock()
		time.Sleep(max(slower[call.ID], time.Second))
		return nil
	}}
	mustRun(t, newRunner(script(say("", calls...), say("Done."))), host.Turn("", "Go."))
	return began
}

func TestOnlyNeighbouringReadsOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &runnertest.Host{}
		began := timeCalls(t, host, map[string]time.Duration{"a": 3 * time.Second},
			read("a"), read("b"), write("c"), write("d"), read("e"), runners.ToolCall{ID: "f", Name: "unknown"})
		equal(t, "start times", began, map[string]int{"a": 0, "b": 0, "c": 3, "d": 4, "e": 5, "f": 6})
		equal(t, "results", outline(host.Messages[2:5]), []string{"tool: a ran read", "tool: b ran read", "tool: c ran write"})
	})
}

func TestOverlapIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []runners.ToolCall
		for i := range 20 {
			calls = append(calls, read(fmt.Sprint(i)))
		}
		perSecond := map[int]int{}
		for _, second := range timeCalls(t, &runnertest.Host{}, nil, calls...) {
			perSecond[second]++
		}
		equal(t, "calls begun each second", perSecond, map[int]int{0: 8, 1: 8, 2: 4})
	})
}

func TestAToolServiceErrorEndsTheTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &runnertest.Host{Tools: toolbox{func(ctx context.Context, call runners.ToolCall) error {
			switch call.ID {
			case "slow":
				<-ctx.Done()
				return ctx.Err()
			case "broken":
				time.Sleep(time.Second)
				return errHost
			case "later":
				t.Error("a call ran after the error")
			}
			return nil
		}}}
		driver := script(say("", read("quick"), read("slow"), read("broken"), write("later")))
		if _, err := newRunner(driver).Run(t.Context(), host.Turn("", "Go.")); !errors.Is(err, errHost) {
			t.Errorf("got %v", err)
		}
		equal(t, "results", outline(host.Messages[2:]), []string{"tool: quick ran read"})
	})
}

func TestNothingStartsAfterCancellation(t *testing.T) {
	for _, calls := range [][]runners.ToolCall{{write("a")}, {write("a"), write("b")}} {
		ctx, cancel := context.WithCancel(t.Context())
		host := &runnertest.Host{Tools: toolbox{func(context.Context, runners.ToolCall) error {
			cancel()
			return nil
		}}}
		if _, err := newRunner(script(say("", calls...))).Run(ctx, host.Turn("", "Go.")); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		equal(t, "results", outline(host.Messages[2:]), []string{"tool: a ran write"})
		equal(t, "admissions", host.Admitted, 1)
	}
}
