package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

const agentArg = "fake-agent"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == agentArg {
		syscall.Exit(playAgent(os.Args[2], os.Args[3:])) // os.Exit sleeps for a second under the race detector.
	}
	clitest.Main(m)
}

// playAgent prints a script as an agent would. After a response it waits for the next
// request, whose id the next response gets. After a request of its own it waits for the response.
// "stderr TEXT", "append FILE TEXT", "hear" and "exit" do as they say. "both REQUEST\rLINE" prints LINE before it waits.
func playAgent(dir string, args []string) int {
	if len(args) > 0 && args[0] == "db" {
		text, _ := os.ReadFile(filepath.Join(dir, "db"))
		fmt.Print(string(text))
		return 0
	}
	starts, _ := filepath.Glob(filepath.Join(dir, "heard*"))
	script, _ := os.ReadFile(filepath.Join(dir, fmt.Sprint("script", len(starts))))
	heard, _ := os.Create(filepath.Join(dir, fmt.Sprint("heard", len(starts))))
	input := bufio.NewReader(os.Stdin)
	hear := func() (m message) {
		line, err := input.ReadBytes('\n')
		if err != nil {
			syscall.Exit(0)
		}
		_, _ = heard.Write(line)
		_ = json.Unmarshal(line, &m)
		return m
	}
	open := hear()
	for line := range strings.SplitSeq(string(script), "\n") {
		var m message
		_ = json.Unmarshal([]byte(line), &m)
		switch verb, rest, _ := strings.Cut(line, " "); {
		case verb == "exit":
			return 1
		case verb == "hear":
			hear()
		case verb == "both":
			fmt.Println(strings.ReplaceAll(rest, "\r", "\n"))
			hear()
		case verb == "stderr":
			fmt.Fprintln(os.Stderr, rest)
		case verb == "append":
			name, text, _ := strings.Cut(rest, " ")
			old, _ := os.ReadFile(name)
			_ = os.MkdirAll(filepath.Dir(name), 0o700)
			_ = os.WriteFile(name, fmt.Appendln(old, text), 0o600)
		case m.Method == "" && m.ID != nil:
			m.ID = open.ID
			_ = json.NewEncoder(os.Stdout).Encode(m)
			open = hear()
		default:
			if fmt.Println(line); m.ID != nil {
				hear()
			}
		}
	}
	for {
		if hear().Method == "session/cancel" {
			fmt.Printf(`{"id":%s,"result":{"stopReason":"cancelled"}}`+"\n", open.ID)
		}
	}
}

// A fakeAgent is a runner whose program plays the next script each time it is started.
type fakeAgent struct {
	runnertest.Host
	t       *testing.T
	runner  *Runner
	dir     string
	opts    Options
	granter recordingGate
}

func newFakeAgent(t *testing.T, preset string, opts Options, scripts ...[]string) *fakeAgent {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	a := &fakeAgent{t: t, dir: t.TempDir()}
	home, env := testenv.Home(t)
	opts.Command, opts.Dir, opts.Env = []string{self, agentArg, a.dir}, t.TempDir(), append(env, opts.Env...)
	if opts.Approval == "" {
		opts.Approval = runners.Ask
	}
	places := strings.NewReplacer("/workspace", opts.Dir, "/home/user", home)
	for n, script := range scripts {
		testenv.WriteFile(t, filepath.Join(a.dir, fmt.Sprint("script", n)), places.Replace(strings.Join(script, "\n")))
	}
	t.Cleanup(opts.Pool.Close)
	if a.runner, err = New(preset, opts); err != nil {
		t.Fatal(err)
	}
	a.granter.allowsRoutine = preset == "kimi"
	a.opts, a.Gate = opts, &a.granter
	return a
}

func (a *fakeAgent) run(prompt string) (string, error) {
	return a.runner.Run(a.t.Context(), a.Turn("THE-BRIEFING", prompt))
}

func (a *fakeAgent) replies(prompt, want string) {
	a.t.Helper()
	if reply, err := a.run(prompt); reply != want || err != nil {
		a.t.Fatalf("got %.100q, %v; want %.100q", reply, err, want)
	}
}

func (a *fakeAgent) fails(kind runners.FailureKind, says string) {
	a.t.Helper()
	reply, err := a.run("task")
	clitest.ExpectFailure(a.t, reply, err, kind, says)
}

// expectHeard checks that a start of the program was sent exactly these lines, each holding its part.
func (a *fakeAgent) expectHeard(start int, parts ...string) {
	a.t.Helper()
	text, _ := os.ReadFile(filepath.Join(a.dir, fmt.Sprint("heard", start)))
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if len(lines) != len(parts) {
		a.t.Fatalf("it heard %d lines, want %d:\n%s", len(lines), len(parts), text)
	}
	for i, part := range parts {
		if !strings.Contains(lines[i], part) {
			a.t.Errorf("it heard %s\nwant %s", lines[i], part)
		}
	}
}

type recordingGate struct {
	// allowsRoutine has routine reads allowed, and left out of asked.
	allowsRoutine bool
	allow         bool
	err           error
	mu            sync.Mutex
	asked         []runners.Permission
}

func (g *recordingGate) Permit(_ context.Context, p runners.Permission) (runners.Decision, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.allowsRoutine && p.Routine {
		return runners.Decision{Allow: true}, nil
	}
	g.asked = append(g.asked, p)
	return runners.Decision{Allow: g.allow, Reason: "Not today."}, g.err
}

// Lines for scripts.
var (
	greets   = responds(`{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`)
	creates  = responds(`{"sessionId":"s1"}`)
	agrees   = responds(`{}`)
	endsTurn = responds(`{"stopReason":"end_turn"}`)

	callsATool = updates("tool_call", `"toolCallId":"t","title":"read","status":"completed"`)
)

func responds(result string) string { return `{"jsonrpc":"2.0","id":0,"result":` + result + `}` }

func objects(code int, text string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":0,"error":{"code":%d,"message":%q}}`, code, text)
}

func requests(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":"r","method":%q,"params":%s}`, method, params)
}

func updates(kind, fields string) string {
	return fmt.Sprintf(`{"method":"session/update","params":{"sessionId":"s1","update":{"sessionUpdate":%q,%s}}}`, kind, fields)
}

func speaks(text string) string {
	return updates("agent_message_chunk", fmt.Sprintf(`"content":{"type":"text","text":%q}`, text))
}

func asks(fields string) string {
	return requests("session/request_permission", `{"toolCall":{"toolCallId":"c",`+fields+`},"options":[`+
		`{"optionId":"always","kind":"allow_always"},{"optionId":"once","kind":"allow_once"},`+
		`{"optionId":"never","kind":"reject_always"},{"optionId":"no","kind":"reject_once"}]}`)
}
