package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

func begins(id int) string {
	return fmt.Sprintf(`{"method":%q,"params":{"id":%d}}`, methodCallBegan, id)
}

func ends(id, status int, contentType, body string) string {
	call := modelCall{ID: id, Status: status, Body: body}
	call.Headers.ContentType = contentType
	params, _ := json.Marshal(call)
	return fmt.Sprintf(`{"method":%q,"params":%s}`, methodCallEnded, params)
}

func chatBody(model, finish string) string {
	return fmt.Sprintf(`data: {"model":%q,"choices":[{"finish_reason":%q}],"usage":{"prompt_tokens":100,"completion_tokens":10}}`, model, finish)
}

// streams is the probe's report of a call of 110 tokens.
func streams(id int, finish string) string {
	return begins(id) + "\n" + ends(id, 200, "text/event-stream", chatBody("main", finish))
}

func endsTurnAfter(calls int) string {
	return responds(fmt.Sprintf(`{"stopReason":"end_turn","usage":{"inputTokens":%d,"outputTokens":%d}}`, 100*calls, 10*calls))
}

func TestACallIsChargedOnceWhoeverReportsIt(t *testing.T) {
	aside := begins(2) + "\n" + ends(2, 200, "application/json", chatBody("small", "length"))
	for name, test := range map[string]struct {
		script []string
		calls  int64
		models string
	}{
		"both":                   {[]string{streams(1, "stop"), endsTurnAfter(1)}, 1, "main"},
		"a call of the CLI's":    {[]string{streams(1, "stop"), aside, endsTurnAfter(1)}, 2, "mainsmall"},
		"one the probe has lost": {[]string{streams(1, "stop"), endsTurnAfter(2)}, 2, "main"},
		"no probe":               {[]string{endsTurnAfter(1)}, 1, "named"},
	} {
		a := newFakeAgent(t, "gemini", Options{Model: "named"}, append([]string{greets, creates, speaks("ok")}, test.script...))
		a.replies("task", "ok")
		if models := clitest.Shown(a.Events, runners.EventModel); a.Spent.Tokens() != 110*test.calls || models != test.models {
			t.Errorf("%s: it is charged %+v for %q", name, a.Spent, models)
		}
		if notices := clitest.Shown(a.Events, runners.EventNotice); strings.Contains(notices, unwatched) != (name == "no probe") {
			t.Errorf("%s: the notices are %q", name, notices)
		}
	}
}

func TestACallThatOutlastsItsTurnIsChargedInTheNext(t *testing.T) {
	late := ends(2, 200, "application/json", chatBody("small", "stop"))
	// The answer to the prompt, which is the third request, and the end of the call arrive together.
	answer := strings.Replace(endsTurnAfter(1), `"id":0`, `"id":3`, 1)
	a := newFakeAgent(t, "gemini", Options{Pool: runners.NewPool(1, time.Hour)}, []string{
		greets, creates, streams(1, "stop"), speaks("one"), begins(2), "both " + answer + "\r" + late,
		streams(3, "stop"), speaks("two"), strings.Replace("both "+answer, `"id":3`, `"id":4`, 1),
	})
	a.replies("first", "one")
	if a.replies("second", "two"); a.Spent.Tokens() != 330 {
		t.Errorf("three calls are charged as %+v", a.Spent)
	}
}

func TestALastMessageThatCrossesALimitIsKept(t *testing.T) {
	crossing := []string{greets, creates, streams(1, "stop"), speaks("ok"), begins(2)}
	for _, test := range []struct {
		rest []string
		want error
	}{{[]string{endsTurn}, nil}, {[]string{begins(3)}, errOverLimit}} {
		a := newFakeAgent(t, "gemini", Options{}, slices.Concat(crossing, test.rest))
		turn := a.Turn("", "task")
		turn.Meter = &limitedMeter{Meter: turn.Meter, spent: &a.Spent, limit: 100}
		if _, err := a.runner.Run(t.Context(), turn); !errors.Is(err, test.want) {
			t.Errorf("got %v, want %v", err, test.want)
		}
	}
}

func TestTheLastStreamedCallSaysWhetherAReplyIsWhole(t *testing.T) {
	turn := func(calls ...string) []string {
		return slices.Concat([]string{greets, creates}, calls, []string{speaks("ok"), endsTurn})
	}
	blocked := ends(1, 200, "text/event-stream", `data: {"promptFeedback":{"blockReason":"OTHER"}}`)
	a := newFakeAgent(t, "gemini", Options{},
		turn(streams(1, "length"), streams(2, "stop")), turn(streams(1, "length"), streams(2, "")), turn(begins(1), blocked))
	a.replies("task", "ok")
	a.fails(runners.FailInvalid, "token limit")
	a.fails(runners.FailRefusal, "refused")
}

func TestOpenCodesCostFollowsItsTokens(t *testing.T) {
	offers := responds(`{"sessionId":"s1","configOptions":[{"id":"model","category":"model","currentValue":"maker/big"}]}`)
	a := newFakeAgent(t, "opencode", Options{}, []string{greets, offers, agrees, streams(1, "stop"), speaks("ok"), endsTurn})
	a.setDatabase(`"cost":0.25,"input_tokens":100,"output_tokens":10`)
	a.replies("task", "ok")
	model := clitest.Shown(a.Events, runners.EventModel)
	if a.Spent.Tokens() != 110 || a.Spent.CostUSD == nil || math.Abs(*a.Spent.CostUSD-0.25) > 1e-9 || model != "maker/big" {
		t.Errorf("it is charged %+v for %q", a.Spent, model)
	}
}

func TestOpenCodeIsHeldToALimitWithoutTheProbe(t *testing.T) {
	a := newFakeAgent(t, "opencode", Options{}, []string{greets, creates, agrees, updates("tool_call", `"toolCallId":"a","status":"in_progress"`)})
	a.setDatabase(`"input_tokens":100,"output_tokens":10`)
	turn := a.Turn("", "task")
	turn.Meter = &limitedMeter{Meter: turn.Meter, spent: &a.Spent, limit: 100}
	if _, err := a.runner.Run(t.Context(), turn); !errors.Is(err, errOverLimit) || a.Spent.Tokens() != 110 {
		t.Errorf("got %v, for %+v", err, a.Spent)
	}
}

func TestACallThatTheCLIHasStatedIsNotChargedAgainWhenItEndsLate(t *testing.T) {
	answer := strings.Replace(endsTurnAfter(1), `"id":0`, `"id":3`, 1)
	a := newFakeAgent(t, "gemini", Options{Pool: runners.NewPool(1, time.Hour)}, []string{
		greets, creates, begins(1), speaks("one"), "both " + answer + "\r" + ends(1, 200, "text/event-stream", chatBody("main", "stop")),
		streams(2, "stop"), speaks("two"), "both " + strings.Replace(answer, `"id":3`, `"id":4`, 1),
	})
	a.replies("first", "one")
	a.replies("second", "two")
	if a.Spent.Tokens() != 220 {
		t.Errorf("two calls are charged as %+v", a.Spent)
	}
}

func TestAnUnknownAgentIsHeldToALimitByEstimates(t *testing.T) {
	read := func(output string) string {
		return updates("tool_call", fmt.Sprintf(`"toolCallId":"t","status":"completed","rawOutput":%q`, output))
	}
	for name, start := range map[string][]string{
		"it tells its context": {updates("usage_update", `"used":1000`), read("")},
		"it tells nothing":     {read(strings.Repeat("word", 1000))},
	} {
		a := newFakeAgent(t, "acp", Options{}, slices.Concat([]string{greets, creates}, start, slices.Repeat([]string{read("")}, 9)))
		turn := a.Turn("", "task")
		meter := &limitedMeter{Meter: turn.Meter, spent: &a.Spent, limit: 2500}
		turn.Meter = meter
		_, err := a.runner.Run(t.Context(), turn)
		if !errors.Is(err, errOverLimit) || meter.estimated < 3000 || meter.estimated > 3100 {
			t.Errorf("%s: got %v, at an estimate of %d", name, err, meter.estimated)
		}
		if notices := clitest.Shown(a.Events, runners.EventNotice); notices != unwatched {
			t.Errorf("%s: the notices are %q", name, notices)
		}
	}
}

func TestRefusedCallsCountTowardsALimit(t *testing.T) {
	start := []string{greets, creates, updates("usage_update", `"used":1000`)}
	a := newFakeAgent(t, "acp", Options{}, slices.Concat(start, slices.Repeat([]string{asks(`"title":"rm"`)}, 5), []string{endsTurn}))
	turn := a.Turn("", "task")
	turn.Meter = &limitedMeter{Meter: turn.Meter, spent: &a.Spent, limit: 2500}
	if _, err := a.runner.Run(t.Context(), turn); !errors.Is(err, errOverLimit) {
		t.Errorf("got %v", err)
	}
}

func TestAnAgentsOwnUsageReplacesTheEstimates(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, callsATool, callsATool, speaks("ok"), endsTurnAfter(3)})
	a.replies("task", "ok")
	if a.Admitted != 3 || a.Unsettled || a.Spent.Tokens() != 330 {
		t.Errorf("%d calls are charged as %+v, and some are unsettled: %t", a.Admitted, a.Spent, a.Unsettled)
	}
}

func TestKimiIsJudgedByItsCallsIfItLeavesNoRecord(t *testing.T) {
	turn := func(lines ...string) []string {
		return slices.Concat([]string{greets, creates, agrees}, lines, []string{endsTurn})
	}
	a := newFakeAgent(t, "kimi", Options{},
		turn(begins(1), ends(1, 402, "application/json", `{"error":{"message":"pay up"}}`)),
		turn(speaks("half"), streams(1, "")),
		turn(streams(1, "tool_calls"), callsATool),
		turn(speaks("half"), streams(1, ""), streams(2, "stop"), speaks("whole")))
	a.fails(runners.FailQuota, "pay up")
	a.Session = runners.Session{}
	a.fails(runners.FailOutage, "broke off")
	a.Session = runners.Session{}
	a.fails(runners.FailLimit, "limit of model calls")
	a.Session = runners.Session{}
	a.replies("task", "whole")
}

func TestGeminisWordOfARetryIsNoProgress(t *testing.T) {
	script := []string{greets, creates}
	for id := 1; id <= 3; id++ {
		script = append(script, begins(id), ends(id, 503, "application/json", `{"error":{"message":"busy"}}`),
			updates("agent_thought_chunk", `"content":{"text":"[Retry 1/10] busy"}`))
	}
	a := newFakeAgent(t, "gemini", Options{}, append(script, speaks("ok"), endsTurn))
	a.replies("task", "ok")
	thoughts := clitest.Shown(a.Events, runners.EventReasoning)
	if notices := clitest.Shown(a.Events, runners.EventNotice); thoughts != "" || strings.Count(notices, "retrying: 503 busy") != 2 {
		t.Errorf("the thoughts are %q, and the notices %q", thoughts, notices)
	}
}

func TestCallsThatTheProbeCannotReadAreEstimated(t *testing.T) {
	for _, body := range []string{"", `data: {"model":"main","choices":[{"finish_reason":"tool_calls"}]}`} {
		script := []string{greets, creates, updates("usage_update", `"used":1000`)}
		for id := 1; id <= 9; id++ {
			script = append(script, begins(id), ends(id, 200, "text/event-stream", body))
		}
		a := newFakeAgent(t, "gemini", Options{}, append(script, speaks("ok"), endsTurn))
		turn := a.Turn("", "task")
		turn.Meter = &limitedMeter{Meter: turn.Meter, spent: &a.Spent, limit: 2500}
		_, err := a.runner.Run(t.Context(), turn)
		if !errors.Is(err, errOverLimit) || a.Admitted != 3 {
			t.Errorf("%q: got %v, after %d calls", body, err, a.Admitted)
		}
		if notices := clitest.Shown(a.Events, runners.EventNotice); notices != unwatched+unwatchedCut {
			t.Errorf("%q: the notices are %q", body, notices)
		}
	}
}

func TestOpenCodesOwnCostIsChargedInMidTurn(t *testing.T) {
	large := func(id int) string {
		return begins(id) + "\n" + ends(id, 200, "text/event-stream", `data: {"usage":{"prompt_tokens":100000}}`)
	}
	// Its record has only the first call, as it does when a turn is stopped before a call's tools have run.
	a := newFakeAgent(t, "opencode", Options{}, []string{greets, creates, agrees, large(1), large(2), begins(3)})
	a.setDatabase(`"cost":0.25,"input_tokens":100000`)
	turn := a.Turn("", "task")
	turn.Meter = dollarMeter{Meter: turn.Meter, spent: &a.Spent, limit: 0.4}
	_, err := a.runner.Run(t.Context(), turn)
	if !errors.Is(err, errOverLimit) || a.Spent.CostUSD == nil || math.Abs(*a.Spent.CostUSD-0.5) > 1e-9 {
		t.Errorf("got %v, for %+v", err, a.Spent)
	}
}

// A dollarMeter admits nothing once the stated cost has reached its limit.
type dollarMeter struct {
	runners.Meter
	spent *runners.Usage
	limit float64
}

func (m dollarMeter) Admit(ctx context.Context, estimate int64) (runners.Bill, error) {
	if m.spent.KnownCost() >= m.limit {
		return nil, errOverLimit
	}
	return m.Meter.Admit(ctx, estimate)
}
