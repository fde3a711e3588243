package acp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// kimiRecords returns the lines that add one of the recorded turns to a session's record.
// The first two succeed with the reply "hi", and the next fail with 429, 400 and 401.
func kimiRecords(t testing.TB, session string, turn int) (script []string) {
	for _, line := range recordedLines(t, "kimi-wire.jsonl") {
		if turn == 0 {
			script = append(script, "append /home/user/.kimi-code/sessions/w/"+session+"/agents/main/wire.jsonl "+line)
		}
		if strings.Contains(line, `"type":"turn.ended"`) {
			turn--
		}
	}
	return script
}

func TestKimiOutcomeComesFromItsRecord(t *testing.T) {
	opens := []string{greets, creates, agrees}
	turn := func(n int) []string {
		return slices.Concat(opens, []string{speaks("Compacting"), speaks("hi")}, kimiRecords(t, "s1", n), []string{endsTurn})
	}
	a := newFakeAgent(t, "kimi", Options{}, turn(0), turn(2), turn(3), turn(1))
	a.replies("task", "hi")
	a.fails(runners.FailQuota, "current quota")
	a.fails(runners.FailInvalid, "400 nope")
	a.replies("task", "hi")
	if want := (runners.Usage{InputTokens: 400, OutputTokens: 40, CachedTokens: 120}); a.Spent != want {
		t.Errorf("it is charged %+v", a.Spent)
	}
	a.expectHeard(1, `"writeTextFile":true`, "session/load", `"modeId":"default"`, "session/prompt")
}

func TestKimiAfterAnAnswerThatIsCutOrEmpty(t *testing.T) {
	opens := []string{greets, creates, agrees, speaks("hi")}
	changed := func(from, to string) []string {
		return strings.Split(strings.ReplaceAll(strings.Join(kimiRecords(t, "s1", 0), "\n"), from, to)+"\n"+endsTurn, "\n")
	}
	empty := changed(`"reason":"completed"`, `"reason":"failed","error":{"name":"APIEmptyResponseError","message":"empty","details":{"finishReason":"completed"}}`)
	a := newFakeAgent(t, "kimi", Options{},
		slices.Concat(opens, changed(`"finishReason":"completed"`, `"finishReason":null`)),
		slices.Concat(opens, empty),
		slices.Concat(opens, []string{callsATool}, empty),
	)
	a.fails(runners.FailOutage, "broke off")
	a.fails(runners.FailCrash, "empty")
	a.replies("task", "hi")
}

func TestKimiAtTheOutputLimitBeforeAnyText(t *testing.T) {
	record := strings.Join(kimiRecords(t, "s1", 0), "\n")
	record = strings.ReplaceAll(record, `"reason":"completed"`,
		`"reason":"failed","error":{"name":"APIEmptyResponseError","message":"empty","details":{"finishReason":"truncated"}}`)
	a := newFakeAgent(t, "kimi", Options{}, []string{greets, creates, agrees, callsATool, record, endsTurn})
	a.fails(runners.FailInvalid, "token limit")
}

func TestKimiWithoutARecordHasNotSucceeded(t *testing.T) {
	var log kimiLog
	log.take([]byte(`{"type":"turn.ended","reason":"completed"}`), true)
	log.take([]byte(`{"type":"turn.prompt"}`), true)
	log.take([]byte(`{"type":"turn.ended","reason":"completed"}`), false)
	if kind, cause := log.failure(); kind != runners.FailInvalid || !strings.Contains(cause, "no record") {
		t.Errorf("an earlier turn's end and a subagent's gave %q %q", kind, cause)
	}
}

func TestKimiRecordedAfterALoad(t *testing.T) {
	const session = "session_ec442975-dbbf-44e8-88a9-52d4d6a384cd"
	recorded := recordedLines(t, "kimi-acp-load.stdout.ndjson")
	a := newFakeAgent(t, "kimi", Options{}, insertAfter(recorded, `"id":2,`, append([]string{agrees}, kimiRecords(t, session, 0)...)...))
	a.Session.ID = session
	a.replies("task", "hi")
	if got := clitest.Transcript(a.Messages); !slices.Equal(got, []string{"user: task", "assistant: Hello from the fake model."}) {
		t.Errorf("the journal has %q", got)
	}
}

func TestKimiIsAskedAboutWholeArguments(t *testing.T) {
	a := newFakeAgent(t, "kimi", Options{}, slices.Concat([]string{
		greets, creates, agrees,
		updates("tool_call", `"toolCallId":"c","title":"Bash","kind":"execute","status":"pending","content":[{"content":{"text":"{\"comm"}}]`),
		updates("tool_call_update", `"toolCallId":"c","status":"in_progress","content":[{"content":{"text":"{\"command\":\"l"}}]`),
		updates("tool_call_update", `"toolCallId":"c","status":"in_progress","content":[{"content":{"text":"{\"command\":\"ls\"}"}}]`),
		asks(`"title":"Bash","content":[{"content":{"text":"Requesting approval"}}]`), speaks("hi"),
	}, kimiRecords(t, "s1", 0), []string{endsTurn}))
	a.replies("task", "hi")
	if got := clitest.Transcript(a.Messages); len(a.granter.asked) != 1 || a.granter.asked[0].Command != "ls" || got[1] != `call: Bash {"command":"ls"}` {
		t.Errorf("the gate was asked %+v, and the journal has %q", a.granter.asked, got)
	}
}

func TestKimiFilesGoThroughTheGate(t *testing.T) {
	read := func(fields string) string { return requests("fs/read_text_file", `{"path":"/workspace/`+fields+`}`) }
	write := requests("fs/write_text_file", `{"path":"/workspace/a","content":"new"}`)
	script := slices.Concat([]string{
		greets, creates, agrees, read(`a","line":2,"limit":1`), read(`absent"`), read(`latin"`), read(`"`),
		asks(`"title":"Write","kind":"edit","rawInput":{"path":"a"}`), write, write, speaks("hi"),
	}, kimiRecords(t, "s1", 0), []string{endsTurn})
	for allow, want := range map[bool]struct {
		text, answer string
		asked        int
	}{true: {"new", `"result"`, 2}, false: {"1\n2\n3\n", "Not today", 3}} {
		a := newFakeAgent(t, "kimi", Options{}, script)
		a.granter.allow = allow
		testenv.WriteFile(t, filepath.Join(a.opts.Dir, "a"), "1\n2\n3\n")
		testenv.WriteFile(t, filepath.Join(a.opts.Dir, "latin"), "caf\xe9")
		a.replies("task", "hi")
		a.expectHeard(0, "", "", "", "", `"content":"2\n"`, "-32002", "not UTF-8", "is a directory", "optionId", want.answer, want.answer)
		if text, _ := os.ReadFile(filepath.Join(a.opts.Dir, "a")); string(text) != want.text || len(a.granter.asked) != want.asked {
			t.Errorf("the file has %q after the gate was asked %+v", text, a.granter.asked)
		}
	}
}

func FuzzKimiRecord(f *testing.F) {
	for _, line := range recordedLines(f, "kimi-wire.jsonl") {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		log := kimiLog{prompted: true}
		used := log.take([]byte(line), true)
		if kind, _ := log.failure(); used.InputTokens < 0 || used.OutputTokens < 0 || kind == "" && log.ending.Reason != "completed" {
			t.Errorf("got %+v and %q", used, kind)
		}
	})
}
