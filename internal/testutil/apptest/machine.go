// Package apptest gives tests whole projects on one bus, in the test's own process.
package apptest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// A Machine is a folder for projects, and a bus with a coordinator.
type Machine struct {
	*testing.T
	Dir string

	mu       sync.Mutex
	warnings []string
}

// A Project is open and connected. Client and Store reach the bus directly, to set a scene.
type Project struct {
	*app.App
	*app.Connection
	Client *threads.Client
	Store  *keeper.Store
}

// NewMachine starts the bus, and points the environment at it until the test ends.
func NewMachine(t *testing.T) *Machine {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	m := &Machine{T: t, Dir: dir}
	server := bustest.Start(t)
	m.Check(err)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "ROTA_") || strings.HasPrefix(name, "GIT_") {
			t.Setenv(name, "")
			m.Check(os.Unsetenv(name))
		}
	}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "ROTA_HOME"} {
		t.Setenv(name, m.Path(name))
	}
	t.Setenv("ROTA_TRUST", "1")
	t.Setenv("OPENAI_API_KEY", testenv.Key)
	t.Setenv("ROTA_BUS_URL", "nats://"+bustest.Token+"@"+server.Addr())
	conn := server.Connect()
	done := make(chan struct{})
	leading := make(chan struct{})
	go func() {
		defer close(done)
		_ = plans.Coordinate(context.WithoutCancel(t.Context()), conn, threads.CoordinatorOptions{Leading: sync.OnceFunc(func() { close(leading) })})
	}()
	t.Cleanup(func() {
		conn.Close()
		<-done
	})
	// A command would wait for the coordinator, but a question about its health does not.
	select {
	case <-leading:
	case <-done:
		t.Fatal("the coordinator has ended before it led")
	}
	return m
}

// Check fails the test at an error.
func (m *Machine) Check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// Path returns the full path of a file or folder.
func (m *Machine) Path(name string) string { return filepath.Join(m.Dir, name) }

// Write makes a file.
func (m *Machine) Write(name, text string) { testenv.WriteFile(m.T, m.Path(name), text) }

// Read returns "" for a file that is not there.
func (m *Machine) Read(name string) string {
	data, _ := os.ReadFile(m.Path(name))
	return string(data)
}

// Git runs in the project api.
func (m *Machine) Git(args ...string) {
	m.Helper()
	git := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	git.Dir = m.Path("api")
	if out, err := git.CombinedOutput(); err != nil {
		m.Fatalf("git %v: %v: %s", args, err, out)
	}
}

// Open makes the folder if need be.
func (m *Machine) Open(name string) *Project {
	m.Helper()
	m.Check(os.MkdirAll(m.Path(name), 0o755))
	a, err := app.Open(settings.Options{Root: m.Path(name), Warn: func(message string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.warnings = append(m.warnings, message)
	}})
	m.Check(err)
	conn, err := a.Connect(m.Context())
	m.Check(err)
	m.Cleanup(a.Close)
	project := conn.Threads.Project()
	return &Project{
		App: a, Connection: conn,
		Client: threads.NewClient(conn.Bus, project).Redacting(a.Redact).RedactingUser(a.RedactUser),
		Store:  keeper.NewStore(conn.Bus, project.ID).Redacting(a.Redact).RedactingUser(a.RedactUser),
	}
}

// Warned returns all warnings so far.
func (m *Machine) Warned() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.warnings, "\n")
}

// Link does what `rota link` does, and reports whether the link holds.
func (m *Machine) Link(a *Project, target string) bool {
	m.Helper()
	link, err := a.Links.Link(m.Context(), target)
	m.Check(err)
	m.Sync(a)
	return !link.Pending
}

// Sync does what `rota sync` does.
func (m *Machine) Sync(a *Project) linking.SyncReport {
	m.Helper()
	report, err := a.Links.Sync(m.Context(), linking.SyncOptions{})
	m.Check(err)
	return report
}

// Start makes a thread that anyone may post to.
func (m *Machine) Start(a *Project, subject string, to ...string) threads.Record {
	m.Helper()
	recipients, err := a.Links.Recipients(m.Context(), to)
	m.Check(err)
	head, err := a.Client.Create(m.Context(), "coder", threads.Spec{Subject: subject, Text: "About " + subject, To: recipients})
	m.Check(err)
	return head
}

// Subjects lists a project's threads, the latest first.
func (m *Machine) Subjects(a *Project) string {
	m.Helper()
	heads, err := a.Threads.List(m.Context())
	m.Check(err)
	var all []string
	for _, head := range heads {
		all = append(all, head.State.Subject)
	}
	return strings.Join(all, " ")
}

// Equal checks a value.
func (m *Machine) Equal(what string, got, want any) {
	m.Helper()
	if got != want {
		m.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// Has checks that text holds each part, and none that starts with "!".
func (m *Machine) Has(text string, parts ...string) {
	m.Helper()
	for _, part := range parts {
		if bare, absent := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == absent {
			m.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// Refused checks that there is an error, whose text for the command line is as [Machine.Has] wants.
func (m *Machine) Refused(err error, parts ...string) {
	m.Helper()
	if err == nil {
		m.Fatalf("want an error with %q", parts)
	}
	m.Has(advice.CommandLine(err), parts...)
}
