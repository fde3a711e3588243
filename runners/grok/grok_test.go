package grok

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func play(t *testing.T, host *runnertest.Host, opts Options, plays ...clitest.Play) (clitest.Fake, string, error) {
	t.Helper()
	fake := clitest.NewFake(t, plays...)
	_, opts.Env = testenv.Home(t)
	opts.Command, opts.Dir = fake.Command, t.TempDir()
	runner, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := runner.Run(t.Context(), host.Turn("The briefing.", "The prompt."))
	return fake, reply, err
}

var full = Options{Approval: runners.FullAuto}

func TestRecordedTurns(t *testing.T) {
	const hello = "Hello from the fake model."
	for name, want := range map[string]struct {
		reply, result string
		messages      int
		tokens        int64
	}{
		"text":         {hello, "", 2, 110},
		"text-partial": {hello, "", 2, 110},
		"tool":         {"Tool said: exit: 0\nhello from a file\n", "result: exit: 0\nhello from a file\n", 4, 220},
		"mcp":          {"Tool said: echo: ping", "result: echo: ping", 6, 330},
	} {
		var host runnertest.Host
		_, reply, err := play(t, &host, full, clitest.Recording(t, name, 0))
		lines := clitest.Transcript(host.Messages)
		if reply != want.reply || err != nil || clitest.Shown(host.Events, runners.EventText) != reply || host.Session.ID == "" {
			t.Errorf("%s: got %q, %v, and showed %+v", name, reply, err, host.Events)
		}
		if len(lines) != want.messages || want.result != "" && !slices.Contains(lines, want.result) {
			t.Errorf("%s: journalled %q", name, lines)
		}
		if host.Spent.Tokens() != want.tokens || host.Spent.CostUSD != nil {
			t.Errorf("%s: spent %+v", name, host.Spent)
		}
	}
}

func TestAKnownCostIsCharged(t *testing.T) {
	var host runnertest.Host
	_, _, err := play(t, &host, full, clitest.Recording(t, "tool", 0).Replace(`"total_cost_usd":0.0`, `"total_cost_usd":0.25`))
	if cost := host.Spent.CostUSD; err != nil || cost == nil || *cost != 0.25 || host.Spent.Tokens() != 220 {
		t.Errorf("got %v, and spent %+v", err, host.Spent)
	}
}

const emptyAnswer = `Internal error: {"message": "empty response from model (no_visible_content)"}`

// endsInError replaces a recording's result.
func endsInError(p clitest.Play, stopReason, cause string) clitest.Play {
	p.Stdout, _, _ = strings.Cut(p.Stdout, `{"type":"result"`)
	p.Stdout += fmt.Sprintf(`{"type":"result","subtype":"error_during_execution","is_error":true,"stop_reason":%q,"errors":[%q]}`+"\n", stopReason, cause)
	return p
}

func TestAnAnswerBeforeALastCallIsTheReply(t *testing.T) {
	const call = `{"type":"tool_use"`
	answered := clitest.Recording(t, "tool", 1).Replace(call, `{"type":"text","text":"The answer."},`+call)
	fake, reply, err := play(t, new(runnertest.Host), full, endsInError(answered, "", emptyAnswer))
	if reply != "The answer." || err != nil {
		t.Errorf("got %q, %v", reply, err)
	}
	if !slices.Contains(fake.Starts()[0].Env, "GROK_MAX_RETRIES=3") {
		t.Error("it is left to ask again for minutes")
	}
}

func TestRecordedFailures(t *testing.T) {
	lost := clitest.Recording(t, "resume-unknown", 1)
	lost.Hang = true
	for _, c := range []struct {
		play    clitest.Play
		session string
		kind    runners.FailureKind
		says    string
	}{
		{clitest.Recording(t, "auth-401", 1), "", runners.FailAuth, "grok login"},
		{clitest.Recording(t, "no-credentials", 1), "", runners.FailAuth, "Not signed in"},
		{clitest.Recording(t, "quota", 1), "", runners.FailQuota, "quota"},
		{clitest.Recording(t, "rate-429", 1), "", runners.FailRateLimit, "Rate limit"},
		{endsInError(clitest.Recording(t, "text", 1), "", `Internal error: {"message": "No.", "http_status": 529}`), "", runners.FailOutage, "No."},
		{clitest.Recording(t, "max-turns", 1), "", runners.FailLimit, "max_turns"},
		{clitest.Recording(t, "permission-denied", 0), "", runners.FailPermission, "approval"},
		{clitest.Recording(t, "text", 0).Replace("end_turn", "max_tokens"), "", runners.FailInvalid, "cut short"},
		{endsInError(clitest.Recording(t, "text", 0), "refusal", "The model refused to continue"), "", runners.FailRefusal, "cut short"},
		{endsInError(clitest.Recording(t, "text", 1), "", emptyAnswer), "", runners.FailCrash, "empty response"},
		{clitest.Recording(t, "resume", 0), "another", runners.FailUnknownSession, "another"},
		{lost, "gone", runners.FailUnknownSession, "gone"},
		{clitest.Play{Stdout: "noise\n{\"type\":\"new\"}\n", Stderr: "last words"}, "", runners.FailCrash, "last words"},
	} {
		host := runnertest.Host{Session: runners.Session{ID: c.session}}
		_, reply, err := play(t, &host, full, c.play)
		clitest.ExpectFailure(t, reply, err, c.kind, c.says)
	}
}

func TestTextsAndSecretsGoByFile(t *testing.T) {
	const session = "01a2ac5f-ebd9-7b83-8a73-01c564e0b02c"
	host := runnertest.Host{Session: runners.Session{ID: session}, MCP: &runners.MCPServer{Command: []string{"rota"}, Env: []string{"KEY=s3cret"}}}
	fake, _, err := play(t, &host, Options{Approval: runners.FullAuto, Model: "m", Effort: "High", MaxTurns: 7}, clitest.Recording(t, "resume", 0))
	if err != nil {
		t.Fatal(err)
	}
	start := fake.Starts()[0]
	for _, arg := range []string{"--model=m", "--effort=high", "--max-turns=7", "--resume=" + session, "--verbatim"} {
		if !slices.Contains(start.Args, arg) {
			t.Errorf("%s is not in %q", arg, start.Args)
		}
	}
	for text, flag := range map[string]string{"The prompt.": "--prompt-file", "The briefing.": "--agent", "s3cret": "--agent"} {
		if !strings.Contains(start.Files[flag], text) || strings.Contains(strings.Join(start.Args, " "), text) {
			t.Errorf("%q did not go by file: %+v", text, start)
		}
	}
}

func TestItDoesNotRunWithoutItsHook(t *testing.T) {
	forbidden := clitest.Play{Stdout: `{"permissions": {"enforced": [{"setting": "nonManagedHooks", "enabled": false, "source": "policy.toml"}]}}`}
	for says, plays := range map[string][]clitest.Play{
		"policy.toml":  {forbidden},
		"does not say": {{Stdout: "what?"}},
		"turned off":   {{Stdout: "{}"}, clitest.Recording(t, "text-partial", 0)},
	} {
		_, reply, err := play(t, new(runnertest.Host), Options{Approval: runners.AutoEdit}, plays...)
		clitest.ExpectFailure(t, reply, err, runners.FailPermission, says)
	}
}

func TestOnlyMentionsOfFilesAreMasked(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "sec"), "")
	want := strings.ReplaceAll("@^sec @^\n sec:1-2 @^ ../up @types/node a@b.example @", "^", wordJoiner)
	if got := maskMentions(strings.ReplaceAll(want, wordJoiner, ""), dir); got != want {
		t.Errorf("got %+q", got)
	}
}

func FuzzParser(f *testing.F) {
	recordings, _ := filepath.Glob("testdata/*.ndjson")
	for _, path := range recordings {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, stdout string) {
		_, reply, err := play(t, new(runnertest.Host), full, clitest.Play{Stdout: stdout})
		if err != nil && reply != "" || err == nil && !strings.Contains(stdout, "success") && !strings.Contains(stdout, `\u`) {
			t.Errorf("got %q, %v", reply, err)
		}
	})
}
