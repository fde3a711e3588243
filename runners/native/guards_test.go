package native_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

func calls(name string, arguments ...string) (steps []step) {
	for _, text := range arguments {
		steps = append(steps, say("", runners.ToolCall{Name: name, Arguments: text}))
	}
	return append(steps, say("Done."))
}

// counter answers every call alike, or each differently if it varies.
type counter struct {
	toolbox
	ran    *int
	varies bool
}

func (c counter) Call(_ context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	if *c.ran++; c.varies {
		return runners.ToolResult{Output: fmt.Sprint(*c.ran)}, nil
	}
	return runners.ToolResult{Output: "same", IsError: call.Name == "missing"}, nil
}

func TestGuards(t *testing.T) {
	const same, reordered, broken = `{"a":1,"b":2}`, `{"b": 2, "a": 1}`, `{"a":`
	for name, c := range map[string]struct {
		steps   []step
		varies  bool
		ran     int
		failure string
	}{
		"three equal edits":                 {calls("edit", same, reordered, same), true, 2, "stuck"},
		"polling with the same answer":      {calls("write", same, same, same, same, same), false, 5, ""},
		"a tool that does not exist":        {calls("missing", same, same, same), false, 2, "stuck"},
		"a command whose output changes":    {calls("write", same, same, same, same), true, 4, ""},
		"equal edits that are not in a row": {calls("edit", same, same, "{}", same), false, 4, ""},
		"equal reads":                       {calls("read", same, same, same), false, 3, ""},
		"broken JSON twice":                 {calls("write", broken, broken, same, broken, broken), false, 5, ""},
		"broken JSON three times":           {calls("write", broken, broken, broken), false, 3, "not JSON 3 times"},
	} {
		t.Run(name, func(t *testing.T) {
			tools := counter{ran: new(0), varies: c.varies}
			turn := (&runnertest.Host{Tools: tools}).Turn("", "Go.")
			if c.failure == "" {
				mustRun(t, newRunner(script(c.steps...)), turn)
			} else {
				mustFail(t, newRunner(script(c.steps...)), turn, runners.FailInvalid, c.failure)
			}
			equal(t, "calls run", *tools.ran, c.ran)
		})
	}
}

func TestLimitsBoundPolling(t *testing.T) {
	tools := counter{ran: new(0)}
	runner := native.New(native.Options{Driver: script(say("", write("a"))), Model: "m", MaxSteps: 7})
	mustFail(t, runner, (&runnertest.Host{Tools: tools}).Turn("", "Go."), runners.FailLimit, "7 model calls")
	equal(t, "calls run", *tools.ran, 7)
}

func TestBoundsHoldAcrossAttemptsAndResetWithAPrompt(t *testing.T) {
	driver := script(say("", write("a"), write("b")))
	tools := counter{ran: new(0)}
	host := &runnertest.Host{Tools: tools}
	runner := native.New(native.Options{Driver: driver, Model: "m", MaxToolCalls: 3, MaxSteps: 2})

	mustFail(t, runner, host.Turn("", "Go."), runners.FailLimit, "3 tool calls")
	mustFail(t, runner, host.Turn("", ""), runners.FailLimit, "2 model calls")
	equal(t, "tool and model calls", []int{*tools.ran, len(driver.requests)}, []int{3, 2})
	mustFail(t, runner, host.Turn("", "Go on."), runners.FailLimit, "3 tool calls")
	equal(t, "tool and model calls", []int{*tools.ran, len(driver.requests)}, []int{6, 4})
}
