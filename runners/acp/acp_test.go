package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestNewRefuses(t *testing.T) {
	for says, start := range map[string]struct {
		preset string
		opts   Options
	}{
		"use one of acp, gemini":     {"other", Options{Approval: runners.Ask}},
		"set the agent's `command`":  {"acp", Options{Approval: runners.Ask}},
		"cannot be read_only":        {"acp", Options{Approval: runners.ReadOnly, Command: []string{"/bin/sh"}}},
		"npm install -g opencode-ai": {"opencode", Options{Approval: runners.Ask, Env: []string{"PATH=" + t.TempDir()}}},
	} {
		if _, err := New(start.preset, start.opts); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestTheReplyIsTheLastMessage(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{}, []string{
		"starting up", greets, creates,
		updates("agent_thought_chunk", `"content":{"text":"hmm"}`), speaks("Let me look."),
		updates("tool_call", `"toolCallId":"a","title":"read","status":"pending","rawInput":{}`),
		updates("tool_call", `"toolCallId":"b","title":"grep","status":"in_progress","rawInput":{"q":1}`),
		updates("tool_call_update", `"toolCallId":"a","title":"Reading x","status":"in_progress","rawInput":{"path":"x"}`),
		updates("tool_call_update", `"toolCallId":"a","status":"completed","content":[{"content":{"text":"text of x"}}]`),
		updates("tool_call", `"toolCallId":"a","title":"again","status":"failed","rawOutput":"no"`),
		updates("something_new", `"content":7`), `{"method":"x/notice"}`, `{"broken`, requests("x/question", `{}`),
		strings.Replace(speaks("another session"), "s1", "s2", 1),
		updates("agent_message_chunk", `"messageId":"m","content":{"text":"Nearly."}`),
		speaks("The "), speaks("answer."),
		responds(`{"stopReason":"end_turn","usage":{"inputTokens":7,"outputTokens":2,"totalTokens":9}}`),
	})
	a.MCP = &runners.MCPServer{Command: []string{"/bin/rota"}, Env: []string{"TOKEN=a=b"}}
	a.replies("task", "The answer.")

	a.expectHeard(0, `"initialize"`, `[{"args":[],"command":"/bin/rota","env":[{"name":"TOKEN","value":"a=b"}],"name":"rota"}]`,
		`THE-BRIEFING`, `"id":"r","error":{"code":-32601`)
	want := []string{
		"user: task", "assistant: Let me look.", `call: grep {"q":1}`, `call: read {"path":"x"}`, "result: text of x",
		"call: again ", `error: "no"`, "assistant: Nearly.", "assistant: The answer.", "error: The turn ended without a result for this call.",
	}
	if got := clitest.Transcript(a.Messages); !slices.Equal(got, want) {
		t.Errorf("the journal has %q", got)
	}
	if a.Session.ID != "s1" || a.Spent.Tokens() != 9 || clitest.Shown(a.Events, runners.EventReasoning) != "hmm" {
		t.Errorf("session %+v, usage %+v, events %+v", a.Session, a.Spent, a.Events)
	}
}

func TestAnAnswerBeforeALastCallIsTheReply(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, speaks("The answer."), callsATool, speaks("\n"), endsTurn})
	a.replies("task", "The answer.")
}

func TestUsageMayBeThatOfATurnOrOfTheSession(t *testing.T) {
	for name, test := range map[string]struct {
		// turns holds each answer's input and output, and the size of the context, or zero if it is not told.
		turns [][3]int
		want  int64
	}{
		"alike turns":           {[][3]int{{7, 2}, {7, 2}}, 18},
		"running totals":        {[][3]int{{100, 10}, {220, 20}, {360, 25}}, 385},
		"totals with a context": {[][3]int{{100, 10, 110}, {220, 20, 130}}, 240},
		"a context that grows":  {[][3]int{{100, 10, 110}, {120, 20, 140}, {150, 30, 180}}, 430},
		"a shorter answer":      {[][3]int{{100, 10}, {120, 5}, {140, 12}}, 387},
	} {
		var scripts [][]string
		for _, turn := range test.turns {
			usage := fmt.Sprintf(`{"stopReason":"end_turn","usage":{"inputTokens":%d,"outputTokens":%d}}`, turn[0], turn[1])
			scripts = append(scripts, []string{greets, creates, speaks("ok"), updates("usage_update", fmt.Sprint(`"used":`, turn[2])), responds(usage)})
		}
		a := newFakeAgent(t, "acp", Options{}, scripts...)
		for range test.turns {
			a.replies("task", "ok")
		}
		if got := a.Spent.Tokens(); got != test.want {
			t.Errorf("%s: it is charged %d tokens, want %d", name, got, test.want)
		}
	}
}

func TestARunningTotalIsChargedOnce(t *testing.T) {
	total := func(reason string, input, output int) []string {
		return []string{speaks("ok"), responds(fmt.Sprintf(`{"stopReason":%q,"usage":{"inputTokens":%d,"outputTokens":%d}}`, reason, input, output))}
	}
	start := []string{greets, creates}
	a := newFakeAgent(t, "acp", Options{Pool: runners.NewPool(1, time.Hour)},
		// The second turn has called no model, and the next process counts from zero.
		slices.Concat(start, total("end_turn", 500, 50), total("cancelled", 500, 50)),
		slices.Concat(start, total("end_turn", 100, 10), total("end_turn", 220, 20)))
	a.replies("first", "ok")
	a.fails(runners.FailCrash, "cancelled")
	a.replies("third", "ok")
	a.replies("fourth", "ok")
	if got := a.Spent.Tokens(); got != 550+240 {
		t.Errorf("it is charged %d tokens", got)
	}
}

func TestBothSidesSayWhoTheyAreAndASessionIsResumed(t *testing.T) {
	var version string
	a := newFakeAgent(t, "acp", Options{OnVersion: func(stated string) { version = stated }}, []string{
		responds(`{"protocolVersion":1,"agentInfo":{"version":"1.2.3"},"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"resume":{}}}}`),
		responds(`{"models":{"currentModelId":"big"}}`), speaks("ok"), responds(`{"stopReason":"end_turn","usage":{"inputTokens":7}}`),
	})
	a.Session.ID = "s1"
	a.replies("task", "ok")
	a.expectHeard(0, `"name":"rota"`, "session/resume", "session/prompt")
	if model := clitest.Shown(a.Events, runners.EventModel); version != "1.2.3" || model != "big" {
		t.Errorf("the version is %q, and the model %q", version, model)
	}
}

// A stallingGate cancels the turn instead of answering.
type stallingGate struct{ cancel func() }

func (g stallingGate) Permit(ctx context.Context, _ runners.Permission) (runners.Decision, error) {
	g.cancel()
	<-ctx.Done()
	return runners.Decision{}, ctx.Err()
}

func TestCancellingTellsTheAgentAndAnswersItsQuestion(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{}, []string{
		greets, creates, asks(`"title":"rm"`), "hear", responds(`{"stopReason":"cancelled","usage":{"inputTokens":7,"outputTokens":2}}`),
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	a.Gate = stallingGate{cancel}
	if _, err := a.runner.Run(ctx, a.Turn("", "task")); !errors.Is(err, context.Canceled) || a.Spent.Tokens() != 9 {
		t.Errorf("got %v, for %+v", err, a.Spent)
	}
	a.expectHeard(0, "initialize", "session/new", "task", `"session/cancel","params":{"sessionId":"s1"}`, `"outcome":"cancelled"`)
}

func TestAProgramThatDoesNotSpeakACP(t *testing.T) {
	const quiet, chatty = "while read -r line; do :; done", "while sleep 0.01; do echo working; done"
	for _, tc := range []struct {
		preset, script, says string
		patience             time.Duration
		kind                 runners.FailureKind
	}{
		{"acp", quiet, "sh: " + notAnAgent + " within 50ms", 50 * time.Millisecond, runners.FailInvalid},
		{"acp", chatty, "sh: " + notAnAgent + " within 200ms", 200 * time.Millisecond, runners.FailInvalid},
		{"kimi", chatty, "kimi: " + notAnAgent + " within 200ms", 200 * time.Millisecond, runners.FailCrash},
		{"acp", "exec cat", "sh: " + notAnAgent + checkCommand, time.Hour, runners.FailInvalid},
	} {
		r, err := New(tc.preset, Options{Command: []string{"/bin/sh", "-c", tc.script}, Dir: t.TempDir(), Approval: runners.Ask, IdleTimeout: tc.patience})
		if err != nil {
			t.Fatal(err)
		}
		var host runnertest.Host
		reply, err := r.Run(t.Context(), host.Turn("", "task"))
		clitest.ExpectFailure(t, reply, err, tc.kind, tc.says)
	}
}

func TestASessionIsKeptWarmAndThenLoaded(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{Pool: runners.NewPool(1, time.Hour)},
		[]string{greets, creates, speaks("one"), endsTurn, speaks("two"), endsTurn, "exit"},
		[]string{greets, speaks("one"), updates("tool_call", `"toolCallId":"old","status":"completed"`), speaks("two"), responds("null"), speaks("three"), endsTurn},
	)
	a.replies("first", "one")
	a.replies("/compact", "two")
	a.replies("third", "three")

	a.expectHeard(0, "initialize", "session/new", "THE-BRIEFING", `"text":"Message:\n\n/compact"`, "third")
	a.expectHeard(1, "initialize", "session/load", `"text":"third"`)
	if shown := clitest.Shown(a.Events, runners.EventText); shown != "onetwothree" || len(a.Messages) != 6 {
		t.Errorf("it showed %q and stored %q", shown, clitest.Transcript(a.Messages))
	}
}

func TestTheBriefingIsSentAgainAfterAFailedFirstPrompt(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, objects(429, "slow down")}, []string{greets, creates, speaks("ok"), endsTurn})
	a.fails(runners.FailRateLimit, "slow down")
	a.replies("task", "ok")
	a.expectHeard(1, "initialize", "session/new", "THE-BRIEFING")
}

func TestModelAndEffort(t *testing.T) {
	options := responds(`{"sessionId":"s1","configOptions":[{"id":"m","category":"model"}]}`)
	a := newFakeAgent(t, "acp", Options{Model: "big", Effort: "High", MaxTurns: 3},
		[]string{greets, options, responds(`{"configOptions":[{"id":"e","category":"thought_level"}]}`), agrees, speaks("ok"), endsTurn},
		[]string{greets, responds(`{"models":{}}`), agrees, speaks("ok"), endsTurn},
		[]string{greets, options, objects(-32602, "no such model")},
	)
	a.replies("task", "ok")
	a.expectHeard(0, "initialize", "session/new", `"value":"big"`, `"value":"high"`, "session/prompt")
	a.replies("task", "ok")
	a.expectHeard(1, "initialize", "session/load", `"modelId":"big"`, "session/prompt")
	a.fails(runners.FailInvalid, "no such model")
	if notices := clitest.Shown(a.Events, runners.EventNotice); strings.Count(notices, "no turn limit") != 1 || !strings.Contains(notices, "no choice of effort") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestFailures(t *testing.T) {
	stops := func(reason string) []string {
		return []string{greets, agrees, speaks("half"), responds(`{"stopReason":"` + reason + `"}`)}
	}
	for says, c := range map[string]struct {
		kind   runners.FailureKind
		script []string
	}{
		"not answer as an ACP":  {runners.FailInvalid, []string{objects(-32601, "Method not found")}},
		"version 2":             {runners.FailInvalid, []string{responds(`{"protocolVersion":2}`)}},
		"cannot load a session": {runners.FailUnknownSession, []string{responds(`{"protocolVersion":1}`)}},
		"what session":          {runners.FailUnknownSession, []string{greets, objects(-32603, "what session")}},
		"To log in":             {runners.FailAuth, []string{greets, objects(-32000, "Authentication required")}},
		"Not logged in":         {runners.FailAuth, []string{"stderr Not logged in", "exit"}},
		"current quota":         {runners.FailQuota, []string{greets, agrees, objects(-32603, "You exceeded your current quota")}},
		"503":                   {runners.FailOutage, []string{greets, agrees, objects(-32603, "Internal error: 503 later")}},
		"last words":            {runners.FailCrash, []string{greets, agrees, speaks("half"), "stderr last words", "exit"}},
		"without saying":        {runners.FailCrash, []string{greets, agrees, endsTurn}},
		"limit of model calls":  {runners.FailLimit, stops("max_turn_requests")},
		"token limit":           {runners.FailInvalid, stops("max_tokens")},
		"refused to go on":      {runners.FailRefusal, stops("refusal")},
		"cancelled":             {runners.FailCrash, stops("cancelled")},
		"novel":                 {runners.FailCrash, stops("novel")},
		"Not today":             {runners.FailPermission, []string{greets, agrees, speaks("I will."), asks(`"title":"rm"`), endsTurn}},
	} {
		t.Run(says, func(t *testing.T) {
			a := newFakeAgent(t, "acp", Options{}, c.script)
			a.Session.ID = "s1"
			a.fails(c.kind, says)
		})
	}
}

func TestACancelledTurnIsNotKeptWarm(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{Pool: runners.NewPool(1, time.Hour)},
		[]string{greets, creates, updates("tool_call", `"toolCallId":"a","title":"sleep","status":"in_progress"`)})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	turn := a.Turn("", "task")
	turn.Emit = func(e runners.Event) {
		if e.Kind == runners.EventToolCall {
			cancel()
		}
	}
	if _, err := a.runner.Run(ctx, turn); !errors.Is(err, context.Canceled) || a.opts.Pool.Take(turn.Key) != nil {
		t.Errorf("got %v", err)
	}
	if last := a.Messages[len(a.Messages)-1]; a.Session.ID != "s1" || last.Result == nil || !last.Result.IsError {
		t.Errorf("session %+v, journal %q", a.Session, clitest.Transcript(a.Messages))
	}
}

func TestALongLineArrivesWhole(t *testing.T) {
	long := `"toolCallId":"a","status":"completed","padding":"` + strings.Repeat("x", 11<<20) + `","rawOutput":1`
	a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, updates("tool_call", long), speaks("ok"), endsTurn})
	a.replies("task", "ok")
	if got := clitest.Transcript(a.Messages); !slices.Contains(got, "result: 1") {
		t.Errorf("the journal has %q", got)
	}
}

func TestCachedAndThoughtTokensCountOnce(t *testing.T) {
	want := runners.Usage{InputTokens: 100, OutputTokens: 15, CachedTokens: 30}
	for _, inputAndOutput := range [][2]int64{{100, 15}, {100, 10}, {70, 10}} {
		u := sdk.Usage{
			InputTokens: inputAndOutput[0], OutputTokens: inputAndOutput[1], TotalTokens: 115,
			CachedReadTokens: new(int64(30)), ThoughtTokens: new(int64(5)),
		}
		if got := tokens(&u); got != want {
			t.Errorf("%v gave %+v", inputAndOutput, got)
		}
	}
}
