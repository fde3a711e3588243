package shell

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

// A fixture is a workspace with a few folders, and links that lead out of it and into .git.
type fixture struct {
	Options
	env []string
}

func newFixture(t testing.TB) fixture {
	t.Helper()
	home, env := testenv.Home(t)
	root := filepath.Join(paths.Real("/", t.TempDir()), "work")
	for _, file := range []string{"main.go", "pkg/a.go", "build/out", ".git/config", ".rota/config.yaml"} {
		testenv.WriteFile(t, filepath.Join(root, file), "")
	}
	for link, target := range map[string]string{"out": home, "hook": ".git/hooks/pre-commit"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	return fixture{Options{Root: root, Protected: func(rel string) string {
		if strings.HasPrefix(rel+"/", ".git/") || oneOf(rel, ".rota/config.yaml .claude/settings.json") {
			return "it is protected"
		}
		return ""
	}}, env}
}

func (f fixture) prepare(args arguments) (tool.Action, error) {
	text, _ := json.Marshal(args)
	return Tool(f.Options).Prepare(context.Background(), tool.Caller{Env: f.env}, string(text))
}

func (f fixture) run(t *testing.T, args arguments) (string, error) {
	t.Helper()
	action, err := f.prepare(args)
	if err != nil {
		t.Fatal(err)
	}
	return action.Run(t.Context())
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestRunsARealShell(t *testing.T) {
	t.Setenv("OURS", "leaked")
	f := newFixture(t)
	f.env = append(f.env, "THEIRS=given")
	for command, want := range map[string]string{
		"echo a; echo b >&2; echo c | tr c d": "a\nb\nd\n",
		"echo $THEIRS$OURS":                   "given\n",
		"cat":                                 "(no output)",
		"pwd":                                 f.Root + "/pkg\n",
		`printf 'a\377b'`:                     "a?b",
		"-x 2>/dev/null; echo ran":            "ran\n",
	} {
		if got, err := f.run(t, arguments{Command: command, Cwd: "pkg"}); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
	}
}

func TestFallsBackToSh(t *testing.T) {
	f := newFixture(t)
	f.env = append(f.env, "PATH="+t.TempDir())
	if got, err := f.run(t, arguments{Command: "echo $0"}); got != "/bin/sh\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	// To bash this is one command, and to sh it is two.
	if action, err := f.prepare(arguments{Command: "go test &>/dev/null touch x"}); err == nil && len(action.Subjects) < 2 {
		t.Errorf("got the subjects %q", action.Subjects)
	}
}

func TestFailureKeepsBothEndsOfTheOutput(t *testing.T) {
	got, err := newFixture(t).run(t, arguments{Command: "echo first; seq 100000; echo last; exit 3"})
	wantError(t, err, "exit status 3")
	if !strings.HasPrefix(got, "first\n") || !strings.HasSuffix(got, "last\n") || len(got)+len(sandbox.Advice) > clip.ToolOutput {
		t.Errorf("got %d bytes: %s", len(got), clip.Middle(got, 100))
	}
}

const lingers = "echo partial; (sleep 3600 & echo $! > pid.new; mv pid.new pid); sleep 3600"

func wantGone(t *testing.T, pidText []byte) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(string(pidText)))
	if err != nil || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		t.Errorf("the background process %q is still there", pidText)
	}
}

func TestTimeoutKeepsOutputAndEndsEverything(t *testing.T) {
	f := newFixture(t)
	// On a busy machine the time can run out before the command gets going.
	for seconds := 0.25; ; seconds *= 2 {
		got, err := f.run(t, arguments{Command: lingers, Timeout: seconds})
		wantError(t, err, "timed out", "longer timeout")
		if pid, err := os.ReadFile(f.Root + "/pid"); err == nil || t.Failed() {
			if !strings.HasPrefix(got, "partial\n") {
				t.Errorf("got %q", got)
			}
			wantGone(t, pid)
			return
		}
	}
}

func TestCancellationIsNotATimeout(t *testing.T) {
	f := newFixture(t)
	action, err := f.prepare(arguments{Command: lingers, Timeout: 1e18})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	pid := make(chan []byte, 1)
	go func() {
		defer close(pid)
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if text, err := os.ReadFile(f.Root + "/pid"); err == nil {
				pid <- text
				cancel()
			}
		}
	}()
	got, err := action.Run(ctx)
	cancel()
	if !errors.Is(err, context.Canceled) || !strings.HasPrefix(got, "partial\n") {
		t.Errorf("got %q, %v", got, err)
	}
	wantGone(t, <-pid)
}

func TestOnlyAConfinedCommandLeavesProcessesRunning(t *testing.T) {
	f := newFixture(t)
	caller := tool.Caller{Env: f.env, Background: proc.NewBackground(t.Context())}
	defer caller.Background.Close()
	run := func(line string) string {
		action, err := Tool(f.Options).Prepare(t.Context(), caller, Arguments(line, ""))
		if err != nil {
			t.Fatal(err)
		}
		output, err := action.Run(t.Context())
		if err != nil {
			t.Fatalf("%s: %q, %v", line, output, err)
		}
		return output
	}
	pid, note, _ := strings.Cut(run("echo approved >> .git/config; sleep 3600 & echo $!"), "\n")
	wantGone(t, []byte(pid))
	if note != endedNote || caller.Background.Running() {
		t.Errorf("got %q", note)
	}
	pid = run("sleep 3600 & echo $!")
	run("kill -0 " + pid)
	caller.Background.Close()
	wantGone(t, []byte(pid))
}

func TestBadArguments(t *testing.T) {
	f := newFixture(t)
	for args, want := range map[arguments]string{
		{Command: " "}:                           "command is empty",
		{Command: "ls", Timeout: -1}:             "negative",
		{Command: "ls", Cwd: ".."}:               "outside the workspace",
		{Command: "ls", Cwd: "/"}:                "outside the workspace",
		{Command: "ls", Cwd: "out"}:              "outside the workspace",
		{Command: "ls", Cwd: "out/.."}:           "outside the workspace",
		{Command: "ls", Cwd: "main.go"}:          "not a folder",
		{Command: "ls", Cwd: "missing"}:          "not a folder",
		{Command: "echo 'a"}:                     "syntax is wrong at 1:6",
		{Command: "ls \\\r\ntouch x"}:            "carriage return",
		{Command: "ls # a \\\ntouch x"}:          "ends in a backslash",
		{Command: strings.Repeat("ls;", 50_000)}: "longer than",
	} {
		_, err := f.prepare(args)
		wantError(t, err, want)
	}
}

func TestCwdSwappedWhileWaiting(t *testing.T) {
	f := newFixture(t)
	action, err := f.prepare(arguments{Command: "pwd", Cwd: f.Root + "/pkg"})
	if err != nil || action.Preview != "# in \"pkg\"\npwd" {
		t.Fatalf("got %q, %v", action.Preview, err)
	}
	if err := errors.Join(os.RemoveAll(f.Root+"/pkg"), os.Symlink(t.TempDir(), f.Root+"/pkg")); err != nil {
		t.Fatal(err)
	}
	_, err = action.Run(t.Context())
	wantError(t, err, "replaced by a link")
}

func TestSandboxIsExplained(t *testing.T) {
	if !sandbox.Status().Enforced {
		t.Skip(sandbox.Status().Summary)
	}
	f := newFixture(t)
	f.Sandbox = sandbox.New(sandbox.Options{Root: f.Root, Env: f.env, Temp: []string{}})
	got, err := f.run(t, arguments{Command: "echo a > inside && echo b > ~/outside"})
	wantError(t, err, "exit status 1", "sandbox.writable")
	home, _ := proc.LookupEnv(f.env, "HOME")
	if _, err := os.Stat(home + "/outside"); err == nil || !strings.Contains(got, "outside: Permission denied") {
		t.Errorf("the write was not refused: %q", got)
	}
	if _, err := f.run(t, arguments{Command: "cat inside; exit 2"}); err == nil || err.Error() != "exit status 2" {
		t.Errorf("another failure gave %v", err)
	}
	f.Sandbox = nil
	if _, err := f.run(t, arguments{Command: "./main.go"}); err == nil || err.Error() != "exit status 126" {
		t.Errorf("a permission error without the sandbox gave %v", err)
	}
}

func TestOnlyWhatAPersonApprovesCanChangeGitsSettings(t *testing.T) {
	f := newFixture(t)
	f.Sandbox = sandbox.New(sandbox.Options{Root: f.Root, GitDir: ".git", Env: f.env})
	if !f.Sandbox.Status().Protects {
		t.Skip("this system cannot mount files read-only")
	}
	testenv.WriteFile(t, f.Root+"/sneak.sh", "echo sneaked >> .git/config")
	_, err := f.run(t, arguments{Command: "sh sneak.sh"})
	wantError(t, err, "git's settings", "sandbox.readable")

	if output, err := f.run(t, arguments{Command: "echo approved >> .git/config; cat .git/config"}); err != nil || output != "approved\n" {
		t.Errorf("%q, %v", output, err)
	}
	if action, err := f.prepare(arguments{Command: "git remote add origin ../other"}); err != nil || action.NeedsPerson == "" {
		t.Errorf("nobody is asked about a command that cannot work otherwise: %v", err)
	}
}

func TestAStashThatWouldStopHalfWayIsRefused(t *testing.T) {
	if !sandbox.Status().Enforced {
		t.Skip(sandbox.Status().Summary)
	}
	f := newFixture(t)
	if _, err := f.run(t, arguments{Command: "git init -q"}); err != nil {
		t.Fatal(err)
	}
	f.Root += "/pkg"
	f.Sandbox = sandbox.New(sandbox.Options{Root: f.Root, Env: f.env, Temp: []string{}})
	_, err := f.prepare(arguments{Command: "git stash -u"})
	wantError(t, err, "git stash push -- .")
	if _, err := f.prepare(arguments{Command: "git stash push -- . && git stash pop"}); err != nil {
		t.Error(err)
	}
}
