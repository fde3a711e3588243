package app

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A machine is a folder for projects, and a bus with a coordinator.
type machine struct {
	*testing.T
	dir string

	mu       sync.Mutex
	warnings []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	m, server := &machine{T: t, dir: dir}, bustest.Start(t)
	m.check(err)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "ROTA_") || strings.HasPrefix(name, "GIT_") {
			t.Setenv(name, "")
			m.check(os.Unsetenv(name))
		}
	}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "ROTA_HOME"} {
		t.Setenv(name, m.path(name))
	}
	t.Setenv("ROTA_TRUST", "1")
	t.Setenv("OPENAI_API_KEY", testenv.Key)
	t.Setenv("ROTA_BUS_URL", "nats://"+bustest.Token+"@"+server.Addr())
	conn, done := server.Connect(), make(chan struct{})
	go func() {
		defer close(done)
		_ = threads.Coordinate(context.WithoutCancel(t.Context()), conn, threads.CoordinatorOptions{})
	}()
	t.Cleanup(func() {
		conn.Close()
		<-done
	})
	return m
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) write(name, text string) { testenv.WriteFile(m.T, m.path(name), text) }

// read returns "" for a file that is not there.
func (m *machine) read(name string) string {
	data, _ := os.ReadFile(m.path(name))
	return string(data)
}

// git runs in the project api.
func (m *machine) git(args ...string) {
	m.Helper()
	git := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	git.Dir = m.path("api")
	if out, err := git.CombinedOutput(); err != nil {
		m.Fatalf("git %v: %v: %s", args, err, out)
	}
}

// open makes the folder if need be.
func (m *machine) open(name string) *App {
	m.Helper()
	m.check(os.MkdirAll(m.path(name), 0o755))
	a, err := Open(Options{Root: m.path(name), Warn: func(message string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.warnings = append(m.warnings, message)
	}})
	m.check(err)
	m.check(a.Connect(m.Context()))
	m.Cleanup(a.Close)
	return a
}

func (m *machine) warned() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.warnings, "\n")
}

// link does what `rota link` does, and reports whether the link holds.
func (m *machine) link(a *App, target string) bool {
	m.Helper()
	link, err := a.Link(m.Context(), target)
	m.check(err)
	m.sync(a)
	return !link.Pending
}

func (m *machine) sync(a *App) SyncReport {
	m.Helper()
	report, err := a.Sync(m.Context(), SyncOptions{})
	m.check(err)
	return report
}

func (m *machine) start(a *App, subject string, to ...string) threads.Record {
	m.Helper()
	recipients, err := a.Recipients(m.Context(), to)
	m.check(err)
	head, err := a.Threads.Create(m.Context(), "coder", threads.Spec{Subject: subject, Text: "About " + subject, To: recipients})
	m.check(err)
	return head
}

// subjects lists a project's threads, the latest first.
func (m *machine) subjects(a *App) string {
	m.Helper()
	heads, err := a.Threads.List(m.Context())
	m.check(err)
	var all []string
	for _, head := range heads {
		all = append(all, head.State.Subject)
	}
	return strings.Join(all, " ")
}

func (m *machine) equal(what string, got, want any) {
	m.Helper()
	if got != want {
		m.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// has checks that text holds each part, and none that starts with "!".
func (m *machine) has(text string, parts ...string) {
	m.Helper()
	for _, part := range parts {
		if bare, absent := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == absent {
			m.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func (m *machine) refused(err error, parts ...string) {
	m.Helper()
	if err == nil {
		m.Fatalf("want an error with %q", parts)
	}
	m.has(advice.CommandLine(err), parts...)
}
