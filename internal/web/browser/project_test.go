package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rota-agents/rota/internal/cli"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	defer func() { stopChromium() }()
	defer goals.Print(os.Stdout)
	code := s.M.Run()
	if code == 0 && !everyPageWasAudited() {
		return 1
	}
	return code
}

func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"rota": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// patience only turns a hang into a failure.
const patience = 60 * time.Second

// A project is a git repository with a home of its own.
type project struct {
	testing.TB
	root, home string
	env        []string
	onTerminal bool
}

const settings = `
model: gpt-4o
agents:
  coder: {approval: ask}
  reviewer: {}
teams:
  review: {agents: [coder, reviewer], rounds: 1}
  elsewhere: {agents: [claude]}
`

func newProject(t testing.TB, script fakemodel.Script, files map[string]string) *project {
	t.Helper()
	testenv.RequireReal(t, "chromium")
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	dir, env := testenv.Home(t)
	p := &project{TB: t, home: filepath.Join(dir, "state"), env: env}
	p.env = append(p.env, "ROTA_HOME="+p.home, "ROTA_TRUST=1", "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0")
	if script != nil {
		p.env = append(p.env, "OPENAI_BASE_URL="+testenv.Model(t, script).URL()+"/v1", "OPENAI_API_KEY="+testenv.Key)
	}
	t.Cleanup(func() {
		_, err := hub.Home(p.home).Stop(context.Background())
		p.must(err)
	})
	return p.sibling("shop", files)
}

// sibling is another repository with the same home.
func (p *project) sibling(name string, files map[string]string) *project {
	other := *p
	other.root = filepath.Join(filepath.Dir(p.home), name)
	p.must(os.MkdirAll(other.root, 0o755))
	for name, text := range files {
		testenv.WriteFile(p, filepath.Join(other.root, name), text)
	}
	git := exec.Command("sh", "-c", "git init -q && git add -A && git -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m start")
	git.Dir, git.Env = other.root, p.env
	p.must(git.Run())
	return &other
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command("rota", args...)
	cmd.Dir, cmd.Env = p.root, p.env
	return cmd
}

func (p *project) rota(args ...string) string {
	p.Helper()
	var stderr strings.Builder
	cmd := p.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		p.Fatalf("rota %q: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) thread(id string) (thread view.Thread) {
	p.Helper()
	p.must(json.Unmarshal([]byte(p.rota("thread", "show", "--json", id)), &thread))
	return thread
}

func (p *project) file(name string) string {
	p.Helper()
	data, err := os.ReadFile(filepath.Join(p.root, name))
	p.must(err)
	return string(data)
}

// A server is a command that serves the console.
type server struct {
	*exec.Cmd
	address string
	// wait returns its exit code and all that it wrote.
	wait func() (int, string)
}

func (p *project) serve(args ...string) *server {
	p.Helper()
	s := &server{Cmd: p.command(args...)}
	open := os.Pipe
	if p.onTerminal {
		open = pty.Open
	}
	pipe, far, err := open()
	p.must(err)
	s.Stdout, s.Stderr = far, far
	// A session of its own keeps it from the keyboard of whoever runs the tests.
	s.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.must(errors.Join(s.Start(), far.Close()))
	var output strings.Builder
	addresses, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		defer pipe.Close()
		defer close(addresses)
		for lines, sent := bufio.NewReader(pipe), false; ; {
			line, err := lines.ReadString('\n')
			if output.WriteString(line); err != nil {
				return
			}
			if at := strings.Index(line, "http://127.0.0.1:"); at >= 0 && !sent {
				addresses <- strings.TrimSpace(line[at:])
				sent = true
			}
		}
	}()
	s.wait = sync.OnceValues(func() (int, string) {
		defer time.AfterFunc(patience, func() { _ = s.Process.Kill() }).Stop()
		<-ended
		_ = s.Wait()
		return s.ProcessState.ExitCode(), output.String()
	})
	p.Cleanup(func() {
		_ = s.Process.Signal(syscall.SIGTERM)
		if _, said := s.wait(); strings.Contains(said, "DATA RACE") || strings.Contains(said, "panic") {
			p.Errorf("rota %q said: %s", args, said)
		} else if p.Failed() {
			p.Logf("rota %q said: %s", args, said)
		}
	})
	if s.address = <-addresses; s.address == "" {
		p.Fatalf("rota %q printed no address", args)
	}
	return s
}

// lines is a model that gives each agent its replies in order, and then passes.
func lines(byAgent map[string][]fakemodel.Reply) fakemodel.Script {
	return func(request fakemodel.Request) fakemodel.Reply {
		for agent, replies := range byAgent {
			for _, m := range request.Messages {
				if m.Role == "assistant" && len(replies) > 0 {
					replies = replies[1:]
				}
			}
			if strings.HasPrefix(request.System, "You are "+agent) && len(replies) > 0 {
				return replies[0]
			}
		}
		return fakemodel.Reply{Text: "PASS"}
	}
}

func call(said, tool string, pairs ...string) fakemodel.Reply {
	arguments := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	return fakemodel.Reply{Text: said, Calls: []fakemodel.Call{{Name: tool, Arguments: js(arguments)}}}
}

func js(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (p *project) holds(text, want string) {
	p.Helper()
	if !strings.Contains(text, want) {
		p.Errorf("%q is not in %.2000q", want, text)
	}
}
