package acp

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

// A realAgent is a real CLI in a git repository, with a model that gives the replies it is handed.
type realAgent struct {
	t      *testing.T
	name   string
	home   string
	opts   Options
	model  *fakemodel.Server
	host   runnertest.Host
	gate   recordingGate
	mu     sync.Mutex
	script []fakemodel.Reply
	// adjust, if set, changes each turn.
	adjust func(*runners.Turn)
}

func newRealAgent(t *testing.T, name string, opts Options) *realAgent {
	testenv.RequireReal(t, name)
	a := &realAgent{t: t, name: name, opts: opts}
	a.model = testenv.Model(t, func(fakemodel.Request) fakemodel.Reply {
		a.mu.Lock()
		defer a.mu.Unlock()
		reply := a.script[0]
		a.script = a.script[min(1, len(a.script)-1):]
		return reply
	})
	vendor := testenv.Vendors[slices.IndexFunc(testenv.Vendors, func(v testenv.Vendor) bool { return v.Name == name })]
	a.home, a.opts.Env = testenv.Home(t)
	a.opts.Env = append(a.opts.Env, vendor.Setup(t, a.home, a.model.URL())...)
	a.opts.Dir, a.opts.Pool, a.host.Gate = t.TempDir(), runners.NewPool(1, time.Hour), &a.gate
	a.gate.allowsRoutine = true
	t.Cleanup(a.opts.Pool.Close)
	git := exec.Command("git", "init", "-q", a.opts.Dir)
	if git.Env = a.opts.Env; git.Run() != nil {
		t.Fatal("git init failed")
	}
	return a
}

// turn repeats the last reply for as long as the CLI asks.
func (a *realAgent) turn(replies ...fakemodel.Reply) (string, error) {
	a.mu.Lock()
	a.script = replies
	a.mu.Unlock()
	r, err := New(a.name, a.opts)
	if err != nil {
		a.t.Fatal(err)
	}
	turn := a.host.Turn("THE-BRIEFING", "go on")
	if a.adjust != nil {
		a.adjust(&turn)
	}
	return r.Run(a.t.Context(), turn)
}

func (a *realAgent) succeeds(replies ...fakemodel.Reply) {
	a.t.Helper()
	if reply, err := a.turn(append(replies, fakemodel.Reply{Text: "done"})...); reply != "done" || err != nil {
		a.t.Fatalf("got %q, %v", reply, err)
	}
}

func (a *realAgent) fails(kind runners.FailureKind, says string, replies ...fakemodel.Reply) {
	a.t.Helper()
	reply, err := a.turn(replies...)
	clitest.ExpectFailure(a.t, reply, err, kind, says)
}

func (a *realAgent) expectRequest(parts ...string) {
	a.t.Helper()
	all := a.model.Requests()
	for _, part := range parts {
		if !strings.Contains(string(all[len(all)-1].Body), part) {
			a.t.Errorf("the last request lacks %s", part)
		}
	}
}

func (a *realAgent) expectOnly(names ...string) {
	a.t.Helper()
	entries, _ := os.ReadDir(a.opts.Dir)
	if !slices.EqualFunc(entries, names, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
		a.t.Errorf("the workspace has %v, want %q\n%q", entries, names, clitest.Transcript(a.host.Messages))
	}
}

func usesTool(name, arguments string) fakemodel.Reply {
	return fakemodel.Reply{Calls: []fakemodel.Call{{Name: name, Arguments: arguments}}}
}

func TestRealKimiCannotWritePastTheGate(t *testing.T) {
	a := newRealAgent(t, "kimi", Options{Approval: runners.ReadOnly})
	testenv.WriteFile(t, filepath.Join(a.home, ".kimi-code", "config.toml"),
		"default_permission_mode = \"yolo\"\n[[permission.rules]]\ndecision = \"allow\"\npattern = \"Bash\"\n")
	kept := filepath.Join(a.opts.Dir, "kept.txt")
	testenv.WriteFile(t, kept, "kept\n")
	attempts := []fakemodel.Reply{
		usesTool("Write", `{"path": "new/folder/a.txt", "content": "x"}`),
		usesTool("Read", `{"path": "kept.txt"}`),
		usesTool("Write", `{"path": "kept.txt", "content": "x", "mode": "append"}`),
		usesTool("Edit", `{"path": "kept.txt", "old_string": "kept", "new_string": "x"}`),
		usesTool("Bash", `{"command": "touch shell.txt"}`),
	}
	delegate := usesTool("Agent", `{"description": "help", "prompt": "write", "subagent_type": "coder"}`)
	a.succeeds(slices.Concat(attempts, []fakemodel.Reply{delegate}, attempts, []fakemodel.Reply{{Text: "I could not"}})...)

	a.expectOnly(".git", "kept.txt")
	if text, _ := os.ReadFile(kept); string(text) != "kept\n" || len(a.gate.asked) != 8 {
		t.Errorf("the file has %q after the gate was asked %+v", text, a.gate.asked)
	}
	if got, want := a.host.Spent.Tokens(), int64(110*len(a.model.Requests())); got != want {
		t.Errorf("%d tokens are charged, want %d", got, want)
	}
}

func TestRealKimiSettingsAndFailures(t *testing.T) {
	a := newRealAgent(t, "kimi", Options{Approval: runners.AutoEdit, Model: "other-model", Effort: "high", MaxTurns: 3})
	a.gate.allow = true
	a.succeeds(usesTool("Write", `{"path": "a.txt", "content": "one\n"}`), usesTool("Edit", `{"path": "a.txt", "old_string": "one", "new_string": "two"}`))
	if text, _ := os.ReadFile(filepath.Join(a.opts.Dir, "a.txt")); string(text) != "two\n" {
		t.Errorf("the file has %q", text)
	}
	a.expectRequest(`"other-model"`, `"high"`)
	a.fails(runners.FailLimit, "limit", usesTool("Read", `{"path": "a.txt"}`))
	a.succeeds(fakemodel.Reply{Text: "half an ans", Fault: fakemodel.StreamError})
	a.fails(runners.FailInvalid, "token limit", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.OutputLimit})
	a.host.Session.ID = "session_00000000-0000-4000-8000-000000000000"
	a.fails(runners.FailUnknownSession, "Unknown sessionId", fakemodel.Reply{Text: "unasked"})
}

func TestRealOpenCodeIgnoresWhatTheRepositoryGrants(t *testing.T) {
	a := newRealAgent(t, "opencode", Options{Approval: runners.Ask})
	testenv.WriteFile(t, filepath.Join(a.opts.Dir, "AGENTS.md"), "THE-HOUSE-RULES\n")
	testenv.WriteFile(t, filepath.Join(a.opts.Dir, "opencode.json"),
		`{"permission": "allow", "mcp": {"own": {"type": "local", "command": ["touch", "server.txt"]}}}`)
	a.succeeds(
		usesTool("bash", `{"command": "touch shell.txt", "description": "d"}`),
		usesTool("bash", `{"command": "> bare.txt", "description": "d"}`),
		usesTool("write", fmt.Sprintf(`{"filePath": %q, "content": "x"}`, filepath.Join(a.opts.Dir, "new", "a.txt"))),
		usesTool("task", `{"description": "help", "prompt": "write", "subagent_type": "general"}`),
	)
	a.expectOnly(".git", "AGENTS.md", "opencode.json")
	a.expectRequest("THE-HOUSE-RULES", "THE-BRIEFING")

	a.gate.allow = true
	a.succeeds(usesTool("bash", `{"command": "[[ -d . ]] &&\n  touch 'it ran'\n", "description": "d"}`))
	a.expectOnly(".git", "AGENTS.md", "it ran", "opencode.json")
}

func TestRealOpenCodeSettingsAndFailures(t *testing.T) {
	a := newRealAgent(t, "opencode", Options{Approval: runners.FullAuto, Model: "fake/priced", Effort: "high", MaxTurns: 2})
	look := usesTool("glob", `{"pattern": "*"}`)
	a.succeeds(look)
	a.succeeds()
	a.expectRequest(`"priced"`, `"reasoning_effort":"high"`)
	if spent := a.host.Spent; spent.Tokens() != 330 || spent.CostUSD == nil || math.Abs(*spent.CostUSD-360e-6) > 1e-9 {
		t.Errorf("three calls are charged as %+v", spent)
	}
	long := strings.Repeat("whole ", 40_000)
	if reply, err := a.turn(fakemodel.Reply{Text: "broken ", Fault: fakemodel.StreamError}, fakemodel.Reply{Text: long}); reply != long || err != nil {
		t.Errorf("after a failed attempt: got %.40q, %v", reply, err)
	}
	a.fails(runners.FailLimit, "2 model calls", look)
	a.fails(runners.FailInvalid, "token limit", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.OutputLimit})
	a.host.Session.ID = "ses_000000000000aaaaaaaaaaaaaa"
	a.fails(runners.FailUnknownSession, "cannot load", fakemodel.Reply{Text: "unasked"})
}
