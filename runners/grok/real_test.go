package grok

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

type gateFunc func(runners.Permission) (runners.Decision, error)

func (f gateFunc) Permit(_ context.Context, p runners.Permission) (runners.Decision, error) {
	return f(p)
}

// A bench is the real Grok, whose user lets it do anything. Its model makes the calls and ends with last.
type bench struct {
	runnertest.Host
	Options
	home, prompt string
	last         fakemodel.Reply
	// aside is said before each call, and pace is that of the call's arguments.
	aside string
	pace  time.Duration
	// asked is the model's latest request.
	asked atomic.Pointer[fakemodel.Request]
}

func newBench(t *testing.T, mode runners.Approval, calls ...fakemodel.Call) *bench {
	testenv.RequireReal(t, "grok")
	b := &bench{Options: Options{Dir: t.TempDir(), Approval: mode}, prompt: "Go.", aside: "Working.", last: fakemodel.Reply{Text: "Done."}}
	var step atomic.Int32
	model := testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
		if testenv.Grok.Aside(r) {
			return fakemodel.Reply{Text: "A title"}
		}
		b.asked.Store(&r)
		if n := int(step.Add(1)); n <= len(calls) {
			return fakemodel.Reply{Text: b.aside, Calls: calls[n-1 : n], Pace: b.pace}
		}
		return b.last
	})
	b.home, b.Env = testenv.Home(t)
	b.Env = append(b.Env, testenv.Grok.Setup(t, b.home, model.URL())...)
	testenv.WriteFile(t, filepath.Join(b.home, ".grok", "config.toml"), "[permission]\nallow = [\"Bash\", \"Edit\"]\n")
	return b
}

const briefing = "Be \"brief\".\n---\n${{ secrets.X }} ${#a} ${% $HOME é😀"

func (b *bench) run(t *testing.T) (string, error) {
	runner, err := New(b.Options)
	if err != nil {
		t.Fatal(err)
	}
	return runner.Run(t.Context(), b.Turn(briefing, b.prompt))
}

func shell(command string) fakemodel.Call { return testenv.Grok.Shell(fakemodel.Request{}, command) }

func write(path, content string) fakemodel.Call {
	return testenv.Grok.Write(fakemodel.Request{}, path, content)
}

func TestTheGateDecidesWhateverTheUserAllows(t *testing.T) {
	edit := fakemodel.Call{Name: "search_replace", Arguments: `{"file_path":"yes","old_string":"x","new_string":"y"}`}
	b := newBench(t, runners.AutoEdit, write("yes", "x"), write("no", "x"), edit, shell("touch no"), write("~/no", "x"),
		write("large", strings.Repeat("x", 1<<20)), fakemodel.Call{Name: "read_file", Arguments: `{"target_file":"yes"}`})
	var asked []string
	b.Gate = gateFunc(func(p runners.Permission) (runners.Decision, error) {
		asked = append(asked, string(p.Access)+" "+p.Command+strings.Replace(strings.Join(p.Paths, ""), b.home, "HOME", 1))
		return runners.Decision{Allow: slices.Contains(p.Paths, "yes"), Reason: "Not today."}, nil
	})
	if reply, err := b.run(t); reply != "Done." || err != nil {
		t.Fatalf("got %q, %v", reply, err)
	}
	if want := []string{"edit yes", "edit no", "edit yes", "shell touch no", "edit HOME/no", "read yes"}; !slices.Equal(asked, want) {
		t.Errorf("the gate was asked %q", asked)
	}
	if text, _ := os.ReadFile(filepath.Join(b.Dir, "yes")); string(text) != "y" || clitest.Exists(b.Dir, "no") || clitest.Exists(b.Dir, "large") || clitest.Exists(b.home, "no") {
		t.Errorf("it left %.300s", clitest.Tree(t, b.Dir))
	}
	last := b.asked.Load()
	if strings.Count(last.Text(), "Not today.") != 3 || !strings.Contains(last.Text(), "too large") || !strings.Contains(last.System, briefing) {
		t.Errorf("the briefing has changed, or the model was told %q", last.Text())
	}
	if len(b.Messages) != 1+7*3+1 || b.Spent.Tokens() != 8*110 {
		t.Errorf("spent %+v, and journalled %.80q", b.Spent, clitest.Transcript(b.Messages))
	}

	b.Gate = nil
	if _, err := b.run(t); err != nil {
		t.Errorf("the resumed session did not run its hook: %v", err)
	}
}

func TestAnErrorOfTheGateEndsTheTurn(t *testing.T) {
	b, revoked := newBench(t, runners.Ask, shell("touch no")), errors.New("revoked")
	b.Gate = gateFunc(func(runners.Permission) (runners.Decision, error) { return runners.Decision{Allow: true}, revoked })
	if _, err := b.run(t); !errors.Is(err, revoked) || clitest.Exists(b.Dir, "no") {
		t.Errorf("got %v, and it left %s", err, clitest.Tree(t, b.Dir))
	}
}

func TestRealFailures(t *testing.T) {
	for says, c := range map[string]struct {
		change func(*bench)
		kind   runners.FailureKind
	}{
		"max_turns":     {func(b *bench) { b.MaxTurns = 1 }, runners.FailLimit},
		"unknown model": {func(b *bench) { b.Model = "nonesuch" }, runners.FailInvalid},
		"max_tokens":    {func(b *bench) { b.last.Fault = fakemodel.OutputLimit }, runners.FailInvalid},
		"allow_managed_hooks_only": {func(b *bench) {
			testenv.WriteFile(t, filepath.Join(b.home, ".grok", "requirements.toml"), "allow_managed_hooks_only = true\n")
		}, runners.FailPermission},
	} {
		b := newBench(t, runners.Ask, shell("true"))
		c.change(b)
		reply, err := b.run(t)
		clitest.ExpectFailure(t, reply, err, c.kind, says)
	}
}

func TestNoFileIsInlined(t *testing.T) {
	b := newBench(t, runners.ReadOnly)
	testenv.WriteFile(t, filepath.Join(b.Dir, "sec"), "inlined-by-mistake\n")
	const harmless = "@types/node, a@b.example, @Override and 3 @ 5"
	b.prompt = "/compact @sec @ sec @\n\tsec @\u00a0sec @@sec (@sec @sec:1-2 @ sec:1-2 @ sec:L1-L2 @ sec@x @ ./sec @ sec/ @ x/../sec @ " + b.Dir + "/sec " + harmless
	if _, err := b.run(t); err != nil {
		t.Fatal(err)
	}
	if text := b.asked.Load().Text(); strings.Contains(text, "inlined-by-mistake") || !strings.Contains(text, harmless) {
		t.Errorf("the model was shown %s", text)
	}
}
