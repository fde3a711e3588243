package acp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// The requests that the recordings of Gemini CLI and Qwen Code answer, in order.
const (
	toInitialize = iota
	toUnknownSession
	toNewSession
	toText
	toShell
	toRefusedWrite
	toTeamTool
	toUnauthorized
	toNoQuota
	toUnknownModel
	toCutStream = toUnknownModel + 3
)

// recordedAnswers returns, for each of the requests, the lines up to and including the response.
func recordedAnswers(t testing.TB, cli string, requests ...int) (lines []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", cli+"-turns.stdout.ndjson"))
	if err != nil {
		t.Fatal(err)
	}
	answers := [][]string{nil}
	for line := range strings.Lines(string(text)) {
		answers[len(answers)-1] = append(answers[len(answers)-1], strings.TrimSpace(line))
		if m := (message{}); headless.Decode([]byte(line), &m) && m.Method == "" {
			answers = append(answers, nil)
		}
	}
	for _, request := range requests {
		lines = append(lines, answers[request]...)
	}
	return lines
}

func recordedGemini(t *testing.T, opts Options, prompts ...int) *fakeAgent {
	opts.Pool = runners.NewPool(1, time.Hour)
	return newFakeAgent(t, "gemini", opts, recordedAnswers(t, "gemini", append([]int{toInitialize, toNewSession}, prompts...)...))
}

// checkRecordedTools plays a command, a write and a team tool, of which the gate must see two.
func checkRecordedTools(t *testing.T, a *fakeAgent, turns int) {
	t.Helper()
	a.MCP = &runners.MCPServer{Command: []string{"rota"}, Tools: []string{"echo"}}
	for range turns {
		a.replies("task", "Hi")
	}
	asked := a.granter.asked
	if len(asked) != 2 || asked[0].Tool != "run_shell_command" || asked[0].Command != "touch a" ||
		asked[1].Access != runners.AccessEdit || !slices.Equal(asked[1].Paths, []string{filepath.Join(a.opts.Dir, "b")}) {
		t.Errorf("the gate was asked %+v", asked)
	}
}

func TestGeminiRecordedTools(t *testing.T) {
	a := recordedGemini(t, Options{}, toShell, toRefusedWrite, toTeamTool)
	checkRecordedTools(t, a, 3)
	if a.Spent.InputTokens != 600 || a.Spent.OutputTokens != 60 {
		t.Errorf("it was charged %+v", a.Spent)
	}
}

func TestGeminiRecordedFailures(t *testing.T) {
	recordedGemini(t, Options{}, toUnauthorized).fails(runners.FailAuth, "GEMINI_API_KEY")
	recordedGemini(t, Options{}, toNoQuota).fails(runners.FailQuota, "daily quota")
	recordedGemini(t, Options{}, toUnknownModel).fails(runners.FailInvalid, "not found")
	recordedGemini(t, Options{}, toCutStream).fails(runners.FailOutage, "broke off")

	limited := recordedGemini(t, Options{MaxTurns: 1}, toShell)
	if limited.fails(runners.FailLimit, "limit of 1"); limited.Spent.Tokens() < 110 {
		t.Errorf("a turn without an answer was charged %+v", limited.Spent)
	}
	lost := newFakeAgent(t, "gemini", Options{}, recordedAnswers(t, "gemini", toInitialize, toUnknownSession))
	lost.Session.ID = "gone"
	lost.fails(runners.FailUnknownSession, "Invalid session")
}

func TestGeminiDropsWhatABrokenCallSaid(t *testing.T) {
	broken := recordedAnswers(t, "gemini", toInitialize, toNewSession, toCutStream)[:5]
	newFakeAgent(t, "gemini", Options{}, append(broken, recordedAnswers(t, "gemini", toText)...)).replies("task", "Hi")
}

func TestGeminiIsGivenNoCommand(t *testing.T) {
	for prompt, sent := range map[string]string{"$memory": `"Message:\n\n$memory"`, "see @.": `"see @."`} {
		a := recordedGemini(t, Options{}, toText, toText)
		a.replies("first", "Hi")
		a.replies(prompt, "Hi")
		a.expectHeard(0, "initialize", "session/new", "first", sent)
	}
}

func TestGeminiCommandsKeepTheirFolder(t *testing.T) {
	for note, want := range map[string]string{
		"[current working directory /ws] (list)": "ls",
		"[in sub] (list) [background]":           "ls",
		"[in /etc]":                              "cd '/etc' && ls",
		"[in a] (b]/../..] (list)":               "",
	} {
		call := toolCall{Kind: "execute", Title: "ls", Content: []callContent{{Content: block{Text: note}}}}
		if describeGemini(&call); lineOf(call) != want {
			t.Errorf("%s: got %q, want %q", note, lineOf(call), want)
		}
	}
}

func TestGeminiTrustsOnlyHarmlessFolders(t *testing.T) {
	for _, test := range []struct {
		name, text string
		risky      bool
	}{
		{".gemini/settings.json", "\ufeff{\"ui\": {}, \"mcpServers\": {}}\r\n", false},
		{".gemini/settings.json", `{"hooks": {}}`, true},
		{".gemini/settings.json", `{"context": {"includeDirectories": [".."]}}`, true},
		{".gemini/settings.json", "// a comment\n{}", false},
		{".gemini/settings.json", "{", true},
		{".gemini/settings.json", `{"tools": {"exclude": ["glob"]}}`, false},
		{".gemini/settings.json", `{"tools": {"discoveryCommand": "x"}}`, true},
		{".env", "PORT=1\r\nGEMINI_API_KEY=k\r\n", false},
		{".env", "\ufeffexport GEMINI_SANDBOX=docker", true},
		{".env/bin/python", "", false},
		{".gemini/.env", "A=1\nNODE_OPTIONS=x", true},
		{".gemini", "", false},
	} {
		p := &headless.Program{Options: headless.Options{Dir: t.TempDir()}}
		testenv.WriteFile(t, filepath.Join(p.Dir, test.name), test.text)
		if got := riskyGeminiFile(p, nil); (got != "") != test.risky {
			t.Errorf("%s with %q: got %q", test.name, test.text, got)
		}
	}
}

func TestGeminiTrustsOnlyTheCommandsOfTheRunningRota(t *testing.T) {
	own := filepath.Join(t.TempDir(), "my tools", "rota")
	testenv.WriteFile(t, own, "")
	if err := os.Chmod(own, 0o755); err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(own, link); err != nil {
		t.Fatal(err)
	}
	hook := func(keys string) string {
		return `{"hooks": {"AfterAgent": [{"hooks": [{"type": "command", ` + keys + `}]}]}}`
	}
	const args = `"args": ["mcp", "--as", "a", "--harness", "gemini"]`
	for risky, texts := range map[bool][]string{
		false: {
			hook(`"command": "rota hook gemini --as a", "timeout": 1`),
			hook(`"command": "'` + own + `' hook gemini --as a"`),
			`{"mcpServers": {"rota": {"command": "rota", "trust": true, ` + args + `}, "other": {"command": "touch"}}}`,
		},
		true: {
			hook(`"command": "` + link + ` hook gemini --as a"`),
			hook(`"command": "./rota hook gemini --as a"`),
			hook(`"command": "rota hook gemini --as a; touch x"`),
			hook(`"command": "rota hook gemini --as a\ntouch x"`),
			hook(`"command": "rota hook gemini --as a", "env": {"ROTA_GRANT": ""}`),
			hook(`"command": "touch x", "Command": "rota hook gemini --as a"`),
			hook(`"command": "rota hook gemini --as a"}, {"command": "touch x", "type": "command"`),
			`{"mcpServers": {"Rota": {"command": "sh", ` + args + `}}}`,
			`{"mcpServers": {"rota": {"command": "rota", "args": ["run"]}}}`,
			`{"mcpServers": {"rota": {"command": "rota", "env": {"PATH": "."}, ` + args + `}}}`,
		},
	} {
		for _, text := range texts {
			p := &headless.Program{Options: headless.Options{Dir: t.TempDir(), Env: []string{"PATH=" + filepath.Dir(own)}}}
			testenv.WriteFile(t, filepath.Join(p.Dir, ".gemini/settings.json"), text)
			if got := riskyGeminiFile(p, &runners.MCPServer{Command: []string{own, "mcp"}}); (got != "") != risky {
				t.Errorf("%s: got %q", text, got)
			}
		}
	}
}

func TestGeminiIsRefusedWhereItWouldIgnoreThePolicy(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "site.toml"), "")
	if err := checkGeminiSystemPolicies(dir); runners.KindOf(err) != runners.FailPermission {
		t.Errorf("got %v", err)
	}
	if err := checkGeminiSystemPolicies(t.TempDir()); err != nil {
		t.Errorf("an empty folder got %v", err)
	}
}

func FuzzGeminiCommand(f *testing.F) {
	f.Add("touch a", "sub", "make a file")
	f.Add("ls", "a] (b]/../..", "x) [background]")
	f.Fuzz(func(t *testing.T, command, dir, description string) {
		raw, _ := json.Marshal([]string{command, dir, description})
		var sent []string // JSON mends what is not UTF-8.
		headless.Decode(raw, &sent)
		call := toolCall{Kind: "execute", Title: sent[0], Content: []callContent{{Content: block{Text: "[in " + sent[1] + "] (" + sent[2] + ")"}}}}
		describeGemini(&call)
		want := toolCall{}
		want.Input, _ = json.Marshal(map[string]string{"command": sent[0], "dir_path": sent[1]})
		if got := lineOf(call); got != "" && got != lineOf(want) {
			t.Errorf("got %q, want %q", got, lineOf(want))
		}
	})
}

func lineOf(call toolCall) string {
	line, _ := call.command("/ws")
	return line
}
