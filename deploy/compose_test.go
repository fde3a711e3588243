package deploy_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestComposeReadsTheFileAsTheseTestsDo(t *testing.T) {
	testenv.RequireReal(t, "docker-compose")
	t.Parallel()
	config := func(without string) *process {
		_, env := testenv.Home(t)
		for name, value := range passwords {
			if name != without {
				env = append(env, name+"="+value)
			}
		}
		return start(t, "..", env, []string{"docker-compose", "--env-file", os.DevNull, "config", "--format", "json"})
	}
	for name := range passwords {
		if p := config(name); p.wait() == 0 || !strings.Contains(p.err.String(), name) {
			t.Errorf("%s has a default: %s", name, &p.err)
		}
	}

	p := config("")
	if p.wait() != 0 || p.err.String() != "" {
		t.Fatal(p.err.String())
	}
	var file struct {
		Services map[string]struct {
			service
			Ports []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	must(0, json.Unmarshal([]byte(p.out.String()), &file))
	got := map[string]service{}
	for name, s := range file.Services {
		got[name] = s.service
		for _, port := range s.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
	}
	want, _ := readCompose()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheImageIsNotRootAndBuildsWhatComposeRuns(t *testing.T) {
	dockerfile := readFile("../Dockerfile")
	if !regexp.MustCompile(`(?m)^USER [1-9]\d*$`).MatchString(dockerfile[strings.LastIndex(dockerfile, "FROM "):]) {
		t.Error("the image has no user of its own")
	}
	services, _ := readCompose()
	for name, s := range services {
		build := regexp.MustCompile(`go build .*-o /out/` + s.Command[0] + ` (\S+)`).FindStringSubmatch(dockerfile)
		if build == nil {
			t.Fatalf("the image lacks the program of %s", name)
		}
		list := exec.Command("go", "list", "-f", "{{.Name}}", build[1])
		list.Dir = ".."
		if output, err := list.CombinedOutput(); string(output) != "main\n" {
			t.Errorf("%s is no program: %v: %s", build[1], err, output)
		}
	}
}

func TestTheComposedCluster(t *testing.T) {
	t.Parallel()
	s := startStack(t)
	t.Run("is healthy and syncs three copies", s.expectHealth)
	t.Run("links two homes and runs a thread across them", s.expectTeamwork)
	t.Run("keeps strangers out", s.expectStrangersRefused)
	t.Run("serves no read from a leader that is cut off", s.expectNoStaleRead)
}

func (s *stack) expectHealth(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		command := s.services[name].Healthcheck.Test[1:]
		if _, err := exec.LookPath(command[0]); err != nil && os.Getenv("ROTA_TEST_REAL") == "" {
			continue
		}
		until(t, name+" is healthy", func() bool { return s.exec(name, command).wait() == 0 })
	}
	for _, name := range nodeNames {
		var report struct {
			Config struct {
				SyncAlways bool `json:"sync_always"`
			}
		}
		response, err := http.Get(s.local[name].Replace("http://" + name + ":8222/jsz"))
		if err != nil {
			t.Fatal(err)
		}
		if must(0, errors.Join(json.NewDecoder(response.Body).Decode(&report), response.Body.Close())); !report.Config.SyncAlways {
			t.Errorf("%s does not sync every write", name)
		}
	}
	newMachine(t, "first", "", s.env()...).exits(0, "thread", "new", "makes the streams")
	streams := s.jetStream(t, s.url()).ListStreams(t.Context())
	var found int
	for info := range streams.Info() {
		if found++; info.Config.Replicas != 3 || info.Config.AllowDirect || info.Config.Storage != jetstream.FileStorage {
			t.Errorf("%+v", info.Config)
		}
	}
	if found < 5 {
		t.Errorf("%d streams: %v", found, streams.Err())
	}
}

func (s *stack) jetStream(t *testing.T, url string) jetstream.JetStream {
	nc := must(nats.Connect(url, s.login()))
	t.Cleanup(nc.Close)
	return must(jetstream.New(nc))
}

func (s *stack) expectTeamwork(t *testing.T) {
	const says = "{runner: script, command: [sh, -c, 'echo from $(basename $PWD)']}"
	api, web := newMachine(t, "api", "agents: {coder: "+says+"}", s.env()...), newMachine(t, "web", "agents: {frontend: "+says+"}", s.env()...)
	api.exits(0, "link", "web")
	web.exits(0, "link", "api")
	web.start("up", "--expose", "--no-web").await(t, "Serving")

	run := api.start("run", "-a", "coder", "-a", "web/frontend", "--rounds", "2", "--json", "task")
	if code := run.wait(); code != 0 {
		t.Fatalf("exit %d: %s", code, &run.err)
	}
	var thread struct {
		ID    string
		Turns []struct{ Project, Agent, Text string }
	}
	must(0, json.Unmarshal([]byte(run.out.String()), &thread))
	must(0, json.Unmarshal([]byte(web.exits(0, "thread", "show", thread.ID, "--json")), &thread))
	var got []string
	for _, turn := range thread.Turns {
		got = append(got, turn.Project+"/"+turn.Agent+": "+turn.Text)
	}
	round := []string{"api/coder: from api", "web/frontend: from web"}
	if diff := cmp.Diff(slices.Concat([]string{"api/user: task"}, round, round), got); diff != "" {
		t.Error(diff)
	}
	if readFile(api.home().Log())+readFile(web.home().Log()) != "" {
		t.Error("a local hub was started")
	}
}

func (s *stack) expectStrangersRefused(t *testing.T) {
	m := newMachine(t, "stranger", "", "ROTA_BUS_URL="+s.url())
	m.says(1, "other credentials", "thread", "list")
	// The password between the nodes is no way in for a client.
	m.with("ROTA_BUS_USER=route", "ROTA_BUS_PASSWORD="+passwords["ROTA_ROUTE_PASSWORD"]).says(1, "other credentials", "keeper", "save", "a", "b")
}

func (s *stack) expectNoStaleRead(t *testing.T) {
	name := must(s.jetStream(t, s.url()).Stream(t.Context(), "ROTA_EVENTS")).CachedInfo().Cluster.Leader
	url := s.local[name].Replace(name + ":4222")
	raw := must(s.jetStream(t, url).Stream(t.Context(), "ROTA_EVENTS"))
	conn := must(bus.Connect(t.Context(), bus.Options{URL: url, User: "rota", Password: passwords["ROTA_BUS_PASSWORD"]}))
	defer conn.Close()
	must(conn.Last(t.Context(), bus.Threads()))
	for _, other := range nodeNames {
		if other != name {
			defer signalled{s.running[other].cmd.Process}.strike(syscall.SIGSTOP)()
			until(t, other+" is frozen", func() bool { return frozen(s.running[other].cmd.Process.Pid) })
		}
	}

	// For all this node knows, the others have gone on without it. NATS answers regardless.
	must(raw.GetLastMsgForSubject(t.Context(), "rota.log.thread.>"))
	for what, read := range map[string]func(context.Context) error{
		"a head":            func(ctx context.Context) error { _, err := conn.Last(ctx, bus.Threads()); return err },
		"a missing head":    func(ctx context.Context) error { _, err := conn.Last(ctx, bus.Family("none")); return err },
		"a missing record":  func(ctx context.Context) error { _, err := conn.Get(ctx, bus.Threads(), 1<<40); return err },
		"the end of a scan": func(ctx context.Context) error { _, err := conn.Next(ctx, bus.Threads(), 1<<40); return err },
		"the stream's end":  func(ctx context.Context) error { _, err := conn.End(ctx, bus.Threads()); return err },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
		if err := read(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("reading %s gave %v", what, err)
		}
		cancel()
	}
}
