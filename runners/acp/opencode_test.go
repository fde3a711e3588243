package acp

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

const openCodeRetry = `timestamp=2026-12-25T11:06:55.709Z level=ERROR run=ef11521c message="stream error" providerID=fake modelID=m ` +
	`session.id=s1 small=false agent=build mode=primary error.error="AI_APICallError: You exceeded your current quota"`

func (a *fakeAgent) setDatabase(row string) {
	testenv.WriteFile(a.t, filepath.Join(a.dir, "db"), "[{"+row+"}]")
}

func TestOpenCodeRecordedTurns(t *testing.T) {
	a := newFakeAgent(t, "opencode", Options{Pool: runners.NewPool(1, time.Hour)},
		insertAfter(recordedLines(t, "opencode-acp.stdout.ndjson"), `"id":2,`, agrees))
	a.setDatabase(`"cost":0.25,"input_tokens":100,"output_tokens":10`)
	a.replies("first", "Hello from the fake model.")
	a.setDatabase(`"cost":0.5,"input_tokens":100,"output_tokens":10`)
	a.replies("second", "Hello from the fake model.")
	if a.Spent.Tokens() != 220 || a.Spent.CostUSD == nil || *a.Spent.CostUSD != 0.75 {
		t.Errorf("two turns are charged %+v", a.Spent)
	}

	a.setDatabase("broken")
	a.replies("third", "Tool said: echo: ping")
	if notices := clitest.Shown(a.Events, runners.EventNotice); a.Spent.Tokens() != 330 || !strings.Contains(notices, "may be too low") {
		t.Errorf("without the database, it is charged %+v, with the notices %q", a.Spent, notices)
	}
	if got := clitest.Transcript(a.Messages); !slices.Equal(got[5:7], []string{`call: demo_echo {"text":"ping"}`, "result: echo: ping"}) {
		t.Errorf("the journal has %q", got)
	}
	a.expectHeard(0, "initialize", "session/new", `"modeId":"rota-`, `"text":"first"`, "second", "third")
}

func TestOpenCodeFailures(t *testing.T) {
	const step = "stderr timestamp=1 level=INFO run=1 message=process session.id=s1 messageID=m"
	for says, c := range map[string]struct {
		kind     runners.FailureKind
		database string
		script   []string
	}{
		"opencode auth login": {runners.FailAuth, `"status":401`, []string{agrees, objects(-32603, "Internal error: nope")}},
		"token limit":         {runners.FailInvalid, `"finish":"length"`, []string{agrees, speaks("half"), endsTurn}},
		"current quota":       {runners.FailQuota, "", []string{agrees, "stderr " + openCodeRetry, "stderr " + openCodeRetry}},
		"model calls":         {runners.FailLimit, "", []string{agrees, step, step}},
		"approval mode":       {runners.FailPermission, "", []string{objects(-32602, "no such mode")}},
	} {
		t.Run(says, func(t *testing.T) {
			a := newFakeAgent(t, "opencode", Options{MaxTurns: 1}, append([]string{greets, creates}, c.script...))
			a.setDatabase(c.database)
			a.fails(c.kind, says)
		})
	}
}

func TestOpenCodeLeavesAFailedAttemptOutOfTheReply(t *testing.T) {
	for recorded, want := range map[string]string{`"whole"`: "whole", `null`: "broken whole", `"another"`: "broken whole"} {
		a := newFakeAgent(t, "opencode", Options{}, []string{greets, creates, agrees, speaks("broken "), speaks("whole"), endsTurn})
		a.setDatabase(`"retried":` + recorded)
		a.replies("task", want)
	}
}

func TestOpenCodeIsNotLeftToAskForEver(t *testing.T) {
	messages := func(ids string) (script []string) {
		for _, id := range ids {
			script = append(script, slices.Repeat([]string{updates("agent_message_chunk", `"messageId":"`+string(id)+`","content":{"text":"x"}`)}, 2)...)
		}
		return script
	}
	opens := []string{greets, creates, agrees}
	a := newFakeAgent(t, "opencode", Options{},
		slices.Concat(opens, messages("abcde"), []string{callsATool}, messages("fghij"), []string{endsTurn}),
		slices.Concat(opens, messages("abcdef"), []string{endsTurn}),
	)
	a.replies("task", "xx")
	a.fails(runners.FailOutage, "broke off each time")
}

func TestOpenCodeLeavesTheUsersConfigurationInPlace(t *testing.T) {
	opts := project(t, runners.Ask, nil)
	opts.Env = append(opts.Env, `OPENCODE_CONFIG_CONTENT={"model": "my/own", "shell": "zsh"}`)
	d, private := started(t, "opencode", opts)
	if got := d.env[len(d.env)-1]; !strings.Contains(got, `"my/own"`) || !strings.Contains(got, `"shell":"`+private) {
		t.Errorf("got %s", got)
	}
}

func TestOpenCodeShellRunsAnAllowedLineOnce(t *testing.T) {
	_, private := started(t, "opencode", project(t, runners.Ask, nil))
	shell := filepath.Join(private, "bash")
	if err := issueTicket(private, toolCall{Input: []byte(`{"command":"echo 'a  b'\n"}`)}); err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{{"echo other", ""}, {"echo 'a  b'\n", "a  b\n"}, {"echo 'a  b'\n", ""}} {
		c := exec.Command("/bin/sh", shell, "-c", step[0])
		c.Env = []string{"PATH=" + os.Getenv("PATH")}
		if got, err := c.Output(); string(got) != step[1] || (err == nil) != (step[1] != "") {
			t.Errorf("%q gave %q, %v", step[0], got, err)
		}
	}
}

func FuzzOpenCodeLog(f *testing.F) {
	f.Add(openCodeRetry)
	f.Add(` message="stream error" error="\`)
	f.Fuzz(func(t *testing.T, line string) {
		if cause, ok := openCodeStreamError(line); !ok && cause != "" {
			t.Errorf("a line without an error gave the cause %q", cause)
		}
	})
}

func TestOpenCodeWaitsForTheArgumentsOfACall(t *testing.T) {
	late := updates("tool_call_update", `"toolCallId":"c","status":"in_progress","rawInput":{"command":"ls","workdir":"sub"}`)
	request := asks(`"title":"ls","kind":"execute","rawInput":{"command":"ls"}`)
	a := newFakeAgent(t, "opencode", Options{}, []string{greets, creates, agrees, "both " + request + "\r" + late, "exit"})
	_, _ = a.run("task") // The agent's exit fails the turn.
	if asked := a.granter.asked; len(asked) != 1 || asked[0].Dir != filepath.Join(a.opts.Dir, "sub") {
		t.Errorf("the gate was asked %+v", asked)
	}
}
