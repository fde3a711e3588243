package checkpoint

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// A fixture is a repository, and the store of a folder in it.
type fixture struct {
	testing.TB
	*Store
}

const commit = "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm files"

func isolate(t testing.TB) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(t.TempDir()))
}

// newFixture runs a script in a new repository.
func newFixture(t testing.TB, setup string) fixture {
	t.Helper()
	isolate(t)
	f := fixture{t, &Store{root: t.TempDir()}}
	t.Cleanup(func() { f.sh("chmod -R u+rwX .") })
	f.sh("git init -q; git config gc.auto 0; git config maintenance.auto false\n" + setup)
	return f.in(".")
}

func (f fixture) in(dir string) fixture {
	f.Helper()
	store, err := Open(filepath.Join(f.root, dir))
	f.must(err)
	return fixture{f.TB, store}
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) fails(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got %v, want %v", err, want)
	}
}

func (f fixture) equal(got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Fatalf("-want +got:\n%s", diff)
	}
}

func (f fixture) sh(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022\n"+script)
	cmd.Dir = f.root
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return string(out)
}

func (f fixture) write(path, text string) { testenv.WriteFile(f, filepath.Join(f.root, path), text) }

func (f fixture) begin(label Label, paths ...string) *Step {
	f.Helper()
	step, err := f.Begin(f.Context(), label, paths)
	f.must(err)
	return step
}

func (f fixture) stepAs(label Label, script string, paths ...string) *Step {
	f.Helper()
	step := f.begin(label, paths...)
	f.sh(script)
	f.must(step.End(f.Context()))
	return step
}

func (f fixture) step(script string, paths ...string) *Step {
	f.Helper()
	return f.stepAs(Label{Session: "s", What: script}, script, paths...)
}

func (f fixture) plan(sel Selector) *Plan {
	f.Helper()
	plan, err := f.Plan(f.Context(), sel)
	f.must(err)
	return plan
}

func (f fixture) undo() {
	f.Helper()
	f.must(f.plan(Selector{}).Apply(f.Context(), false))
}

func (f fixture) refuses(sel Selector, want error) {
	f.Helper()
	_, err := f.Plan(f.Context(), sel)
	f.fails(err, want)
}

// tree describes all in the work tree.
func (f fixture) tree() map[string]string { return f.describe(f.root, ".git") }

// repository describes all that is the user's in git's directory.
func (f fixture) repository() map[string]string { return f.describe(f.gitDir, "rota-checkpoints") }

func (f fixture) describe(top, without string) map[string]string {
	f.Helper()
	found := map[string]string{}
	f.must(filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, top)
		if name == "/"+without && info.IsDir() {
			return filepath.SkipDir
		}
		if info == nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, _ = os.ReadFile(path) // some are unreadable on purpose
		}
		target, _ := os.Readlink(path)
		found[name] = fmt.Sprintf("%v %.20q %x %s", info.Mode(), content, sha256.Sum256(content), target)
		return nil
	}))
	return found
}

func (f fixture) status() string {
	return f.sh("git --no-optional-locks -c core.fsmonitor= status --porcelain -z -uall --ignored")
}

// TestMain lets the test binary stand in for another rota, which takes one step in its folder.
func TestMain(m *testing.M) {
	if os.Getenv("CHECKPOINT_TEST_SESSION") == "" {
		os.Exit(m.Run())
	}
	if err := otherProcess(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// otherProcess begins a step on the paths in its arguments, and ends it when its input ends.
func otherProcess() error {
	store, err := Open(".")
	if err != nil {
		return err
	}
	paths := append([]string(nil), os.Args[1:]...)
	step, err := store.Begin(context.Background(), Label{Session: os.Getenv("CHECKPOINT_TEST_SESSION")}, paths)
	if err != nil {
		return err
	}
	fmt.Println("begun")
	_, _ = bufio.NewReader(os.Stdin).ReadByte()
	return step.End(context.Background())
}

type process struct {
	*exec.Cmd
	begun func()
	end   func() error
}

func (f fixture) start(session string, paths ...string) process {
	f.Helper()
	self, err := os.Executable()
	f.must(err)
	cmd := exec.CommandContext(f.Context(), self, paths...)
	cmd.Dir, cmd.Stderr = f.root, os.Stderr
	cmd.Env = append(cmd.Environ(), "CHECKPOINT_TEST_SESSION="+session, "GORACE=atexit_sleep_ms=0")
	input, err := cmd.StdinPipe()
	f.must(err)
	output, err := cmd.StdoutPipe()
	f.must(err)
	f.must(cmd.Start())
	f.Cleanup(func() { _ = cmd.Wait() })
	return process{cmd, func() {
		_, err := bufio.NewReader(output).ReadString('\n')
		f.must(err)
	}, input.Close}
}
