package acp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

func recordedQwen(t *testing.T, opts Options, prompts ...int) *fakeAgent {
	opts.Pool = runners.NewPool(1, time.Hour)
	script := slices.Concat(recordedAnswers(t, "qwen", toInitialize, toNewSession), []string{agrees}, recordedAnswers(t, "qwen", prompts...))
	return newFakeAgent(t, "qwen", opts, script)
}

func qwenRecord(t testing.TB) []string {
	text, err := os.ReadFile("testdata/qwen-record.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestQwenRecordedTools(t *testing.T) {
	// The team tool is what it does when it is told to go on after the refusal.
	a := recordedQwen(t, Options{}, toShell, toRefusedWrite, toTeamTool)
	checkRecordedTools(t, a, 2)
	if a.Spent.InputTokens != 500 || a.Spent.OutputTokens != 50 {
		t.Errorf("it was charged %+v", a.Spent)
	}
}

func TestQwenRecordedFailures(t *testing.T) {
	recordedQwen(t, Options{}, toUnauthorized).fails(runners.FailAuth, "/auth")
	recordedQwen(t, Options{MaxTurns: 1}, toShell).fails(runners.FailLimit, "limit of 1")
	recordedQwen(t, Options{}, slices.Repeat([]int{toRefusedWrite}, maxNudges+1)...).fails(runners.FailPermission, "Not today")
}

func TestQwenIsNotLeftToRetryForQuota(t *testing.T) {
	script := []string{greets, creates, agrees}
	for _, line := range slices.Repeat(qwenRecord(t), 2) {
		script = append(script, "append /home/user/.qwen/projects/p/chats/s1.jsonl "+line)
	}
	newFakeAgent(t, "qwen", Options{}, script).fails(runners.FailQuota, "current quota")
}

func TestQwenKeepsTheMachinesSettings(t *testing.T) {
	system, private := filepath.Join(t.TempDir(), "system.json"), t.TempDir()
	p := &headless.Program{Options: headless.Options{Approval: runners.Ask, Env: []string{"QWEN_CODE_SYSTEM_SETTINGS_PATH=" + system}}}
	testenv.WriteFile(t, system, "\ufeff"+`{"disableAllHooks": false, "proxy": "kept", "permissions": {"deny": ["web_search"]}}`)
	if _, err := qwenSettingsEnv(p, private); err != nil {
		t.Fatal(err)
	}
	var got struct {
		DisableAllHooks bool
		Proxy           string
		Permissions     struct{ Deny []string }
	}
	text, _ := os.ReadFile(filepath.Join(private, "settings.json"))
	if json.Unmarshal(text, &got) != nil || !got.DisableAllHooks || got.Proxy != "kept" ||
		!slices.Contains(got.Permissions.Deny, "web_search") || !slices.Contains(got.Permissions.Deny, "agent") {
		t.Errorf("got %s", text)
	}
	testenv.WriteFile(t, system, "{")
	if _, err := qwenSettingsEnv(p, private); err == nil || !strings.Contains(err.Error(), system) {
		t.Errorf("a broken file gave %v", err)
	}
}

func FuzzQwenRecord(f *testing.F) {
	for _, line := range qwenRecord(f) {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		quoted, _ := json.Marshal(map[string]string{"text": string(line)})
		if kind, _ := qwenModelError(quoted); kind != "" {
			t.Errorf("a model's text is taken for the failure %s", kind)
		}
		if kind, _ := qwenModelError(line); kind != "" && !json.Valid(line) {
			t.Errorf("a broken line is taken for the failure %s", kind)
		}
	})
}

func TestOnlyWorkBetweenTurnsEndsAProcess(t *testing.T) {
	for line, want := range map[string]bool{
		speaks("The command has finished."):             true,
		asks(`"kind":"edit"`):                           true,
		updates("available_commands_update", `"a":[]`):  false,
		`{"method":"qwen/notify/session/title-update"}`: false,
	} {
		if got := new(client).Stirs([]byte(line)); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
