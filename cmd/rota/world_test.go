package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

// patience only turns a hang into a failure. No test depends on being fast.
const patience = 2 * time.Minute

var models sync.Map

func sandboxEnv(dir string) []string {
	return []string{
		"HOME=" + filepath.Join(dir, "home"), "ROTA_HOME=" + filepath.Join(dir, "state"), "ROTA_TRUST=1", "TZ=UTC",
		"GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.invalid", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}
}

func modelEnv(model *fakemodel.Server) []string {
	return append(testenv.Claude(model.URL()), "OPENAI_BASE_URL="+model.URL()+"/v1", "OPENAI_API_KEY="+testenv.Key)
}

func makeRepository(dir string, env []string) error {
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.MkdirAll(filepath.Join(dir, "..", "home"), 0o755)); err != nil {
		return err
	}
	git := exec.Command("sh", "-c", "git init -q && git add -A && git commit -q --allow-empty -m start")
	git.Dir, git.Env = dir, env
	if output, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// stopHub also fails if the hub logged a race or a panic.
func stopHub(home string) error {
	_, err := hub.Home(home).Stop(context.Background())
	if log, _ := os.ReadFile(hub.Home(home).Log()); bytes.Contains(log, []byte("DATA RACE")) || bytes.Contains(log, []byte("panic:")) {
		return fmt.Errorf("the hub's log: %s", log)
	}
	return err
}

func group(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// A world is a git repository and a home of its own, for tests that need more than a script.
type world struct {
	*testing.T
	dir, root string
	env       []string
}

func newWorld(t *testing.T, files map[string]string) *world {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	w := &world{T: t, dir: dir, root: filepath.Join(dir, "shop")}
	w.env = append(sandboxEnv(dir), "PATH="+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), "LANG=C.UTF-8", "TERM=xterm", "OUT="+dir)
	for name, text := range files {
		testenv.WriteFile(t, filepath.Join(w.root, name), text)
	}
	w.check(makeRepository(w.root, w.env))
	t.Cleanup(func() { w.check(stopHub(w.home())) })
	return w
}

func (w *world) home() string { return filepath.Join(w.dir, "state") }

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) serve(script fakemodel.Script) *fakemodel.Server {
	model := testenv.Model(w.T, script)
	w.env = append(w.env, modelEnv(model)...)
	return model
}

// output is what a process has written so far.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type process struct {
	*exec.Cmd
	w        *world
	out, err output
	wait     func() error
}

func (w *world) command(args ...string) *process { return w.commandWithin(patience, args...) }

func (w *world) commandWithin(limit time.Duration, args ...string) *process {
	ctx, cancel := context.WithTimeout(w.Context(), limit)
	w.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, "rota", args...), w: w}
	p.Dir, p.Env, p.Stdout, p.Stderr = w.root, w.env, &p.out, &p.err
	p.wait = sync.OnceValue(p.Wait)
	return p
}

func (p *process) start() *process {
	p.w.Helper()
	p.w.check(p.Start())
	p.w.Cleanup(func() { _ = p.wait() })
	return p
}

func (w *world) start(args ...string) *process { return w.command(args...).start() }

// exits waits for the process, checks its exit code, which is -1 after a signal, and returns its stdout.
func (p *process) exits(want int) string {
	p.w.Helper()
	_ = p.wait()
	if got := p.ProcessState.ExitCode(); got != want {
		p.w.Fatalf("%v exited with %d, want %d\nstdout: %.2000s\nstderr: %.4000s", p.Args, got, want, &p.out, &p.err)
	}
	return p.out.String()
}

func (w *world) rota(args ...string) string {
	w.Helper()
	return strings.TrimSpace(w.start(args...).exits(0))
}

func (w *world) thread(text string) (thread view.Thread) {
	w.Helper()
	w.check(json.Unmarshal([]byte(text), &thread))
	return thread
}

func (w *world) latest() view.Thread {
	w.Helper()
	return w.thread(w.rota("thread", "show", "--json", group(`"id":"(\w+)"`, w.rota("thread", "list", "--json"))))
}

func said(thread view.Thread) (turns []string) {
	for _, turn := range thread.Turns {
		turns = append(turns, turn.Agent+": "+turn.Text)
	}
	return turns
}

func (w *world) until(what string, ok func() bool) {
	w.Helper()
	for began := time.Now(); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			w.Fatal("gave up waiting until " + what)
		}
	}
}

func (w *world) untilShown(out *output, text string) {
	w.Helper()
	w.until("the output has "+text, func() bool { return strings.Contains(out.String(), text) })
}

// read returns a file beside the repository, or "" if it is not there.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(data)
}

// pid waits for a file to hold a process id.
func (w *world) pid(name string) (pid int) {
	w.Helper()
	w.until(name+" is written", func() bool {
		pid, _ = strconv.Atoi(group(`^(\d+)\n`, w.read(name)))
		return pid > 0
	})
	return pid
}

func gone(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
}

func (w *world) killHub() {
	w.Helper()
	pid := w.pid("state/hub.pid")
	w.check(syscall.Kill(pid, syscall.SIGKILL))
	w.until("the hub is gone", func() bool { return gone(pid) })
}

func (w *world) changedFiles() string {
	w.Helper()
	git := exec.Command("git", "status", "--porcelain")
	git.Dir, git.Env = w.root, w.env
	changed, err := git.Output()
	w.check(err)
	return string(changed)
}
