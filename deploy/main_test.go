// Package deploy_test runs the deployments that the manual describes, as local processes.
package deploy_test

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rota-agents/rota/internal/cli"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rota": func() { os.Exit(cli.Main(os.Args[1:])) }, "nats-server": natsServer})
}

// natsServer saves the tests a build of the server's own command.
func natsServer() {
	options := must(server.ConfigureOptions(flag.NewFlagSet("nats-server", flag.ExitOnError), os.Args[1:], nil, nil, nil))
	node := must(server.NewServer(options))
	node.ConfigureLogger()
	node.Start()
	node.WaitForShutdown()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// patience only turns a hang into a failure.
const patience = 3 * time.Minute

func eventually(ok func() bool) bool {
	for began := time.Now(); !ok(); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > patience {
			return false
		}
	}
	return true
}

func until(t *testing.T, what string, ok func() bool) {
	t.Helper()
	if !eventually(ok) {
		t.Fatal("gave up waiting until " + what)
	}
}

// A machine is one project, with a home of its own.
type machine struct {
	*testing.T
	dir, root string
	env       []string
}

func newMachine(t *testing.T, name, settings string, env ...string) *machine {
	dir, base := testenv.Home(t)
	m := &machine{T: t, dir: dir, root: filepath.Join(dir, name)}
	m.env = slices.Concat(base, []string{"ROTA_HOME=" + string(m.home()), "ROTA_TRUST=1", "GORACE=atexit_sleep_ms=0"}, env)
	testenv.WriteFile(t, filepath.Join(m.root, ".rota", "config.yaml"), settings)
	t.Cleanup(func() {
		if _, err := m.home().Stop(context.Background()); err != nil {
			t.Error(err)
		}
		log, _ := os.ReadFile(m.home().Log())
		expectNoCrash(t, "the hub", string(log))
	})
	return m
}

func (m *machine) home() hub.Home { return hub.Home(filepath.Join(m.dir, "state")) }

func (m *machine) with(env ...string) *machine {
	other := *m
	other.env = slices.Concat(m.env, env)
	return &other
}

func (m *machine) start(args ...string) *process {
	return start(m.T, m.root, m.env, append([]string{"rota"}, args...))
}

// exits runs rota, checks its exit code, and returns all that it printed.
func (m *machine) exits(want int, args ...string) string {
	m.Helper()
	p := m.start(args...)
	if got := p.wait(); got != want {
		m.Fatalf("rota %q exited with %d, want %d\n%s%s", args, got, want, &p.out, &p.err)
	}
	return p.out.String() + p.err.String()
}

func (m *machine) says(want int, text string, args ...string) {
	m.Helper()
	if got := m.exits(want, args...); !strings.Contains(got, text) {
		m.Errorf("rota %q does not say %q:\n%s", args, text, got)
	}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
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

// A process ends with the test at the latest.
type process struct {
	cmd      *exec.Cmd
	out, err output
	done     chan struct{}
}

func start(t *testing.T, dir string, env, argv []string) *process {
	p := &process{cmd: exec.Command(argv[0], argv[1:]...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = dir, env, &p.out, &p.err, time.Second
	if err := p.cmd.Start(); err != nil {
		panic(err)
	}
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait()
	}()
	t.Cleanup(func() {
		p.kill()
		expectNoCrash(t, strings.Join(argv, " "), p.err.String())
	})
	return p
}

func expectNoCrash(t *testing.T, who, log string) {
	for _, sign := range []string{"DATA RACE", "panic:", "fatal error:"} {
		if at := strings.Index(log, sign); at >= 0 {
			t.Errorf("%s: %.4000s", who, log[at:])
		}
	}
}

// wait returns the exit code, which is -1 after a signal.
func (p *process) wait() int {
	select {
	case <-p.done:
	case <-time.After(patience):
		p.kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (p *process) await(t *testing.T, text string) {
	t.Helper()
	if eventually(func() bool { return !p.running() || strings.Contains(p.err.String(), text) }); !strings.Contains(p.err.String(), text) {
		t.Fatalf("%q does not say %q:\n%s", p.cmd.Args, text, &p.err)
	}
}
