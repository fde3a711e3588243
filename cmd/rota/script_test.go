package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

func TestMain(m *testing.M) {
	// Without real vendor CLIs, these tests spend half of their time waiting. A -parallel flag still wins.
	if os.Getenv("ROTA_TEST_REAL") != "1" {
		_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	}
	testscript.Main(m, map[string]func(){"rota": main})
}

// TestScripts runs each file of testdata in the folder $WORK/shop, which is a trusted git repository.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireUniqueNames: true, Setup: setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "model": serveModel, "requests": printRequests, "eventually": eventually,
		},
		Condition: func(name string) (bool, error) {
			if name != "mounts" {
				return false, fmt.Errorf("there is no condition %q", name)
			}
			return sandbox.Status().Enforced && proc.OverlayProblem() == nil, nil
		},
	})
}

func setUpScript(env *testscript.Env) error {
	env.Cd = filepath.Join(env.WorkDir, "shop")
	for _, pair := range sandboxEnv(env.WorkDir) {
		name, value, _ := strings.Cut(pair, "=")
		env.Setenv(name, value)
	}
	env.Defer(func() {
		if err := stopHub(filepath.Join(env.WorkDir, "state")); err != nil {
			env.T().Fatal(err)
		}
	})
	scripts, _ := filepath.Glob(filepath.Join(env.Cd, "*.sh"))
	for _, script := range scripts {
		if err := os.Chmod(script, 0o755); err != nil {
			return err
		}
	}
	return makeRepository(env.Cd, env.Vars)
}

// exits CODE PROGRAM ARGS... runs a program and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

// capture NAME [REGEXP] stores the last stdout, or the regexp's group within it, in a variable.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		if value = group(args[1], value); value == "" {
			ts.Fatalf("stdout does not match %s", args[1])
		}
	}
	ts.Setenv(args[0], value)
}

// eventually REGEXP PROGRAM ARGS... repeats a program until its stdout matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(20 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && group("("+args[0]+")", ts.ReadFile("stdout")) != "" {
			return
		}
	}
	ts.Fatalf("stdout never matched %s", args[0])
}

// model FILE [REFUSAL] serves the lines of a file, as scripted reads them, to both providers' addresses.
// The script fails if the model refuses a request, unless it expects that refusal.
func serveModel(ts *testscript.TestScript, _ bool, args []string) {
	server, err := fakemodel.Start(scripted(ts.ReadFile(args[0])))
	ts.Check(err)
	ts.Defer(func() {
		server.Close()
		refused := slices.DeleteFunc(slices.Clone(server.Refused()), func(why string) bool { return slices.Contains(args[1:], why) })
		if len(refused) > 0 {
			ts.Fatalf("the model refused requests: %q", refused)
		}
	})
	models.Store(ts, server)
	for _, pair := range modelEnv(server) {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
}

// requests [N] prints how many requests the model has had, and all the text of the last or the Nth.
func printRequests(ts *testscript.TestScript, _ bool, args []string) {
	server, _ := models.Load(ts)
	all := server.(*fakemodel.Server).Requests()
	fmt.Fprintf(ts.Stdout(), "%d requests\n", len(all))
	n := len(all)
	if len(args) > 0 {
		n, _ = strconv.Atoi(args[0])
	}
	if n > 0 {
		r := all[n-1]
		fmt.Fprintf(ts.Stdout(), "%s %s key %s\ntools: %s\n%s\n%s\n", r.API, r.Model, r.Key, strings.Join(r.Tools, " "), r.System, r.Text())
	}
}

// scripted plays lines of the form "AGENT VERB REST", one for each of that agent's model calls:
// "say TEXT", "call TOOL JSON", "fault NAME", "echo" to repeat the last message, "hang",
// or "mute TEXT" to say nothing after a tool's result, and TEXT after anything else.
// An AGENT of * is anyone. After its lines an agent passes.
func scripted(text string) fakemodel.Script {
	return func(r fakemodel.Request) fakemodel.Reply {
		answered := 0
		for _, m := range r.Messages {
			if m.Role == "assistant" {
				answered++
			}
		}
		for line := range strings.Lines(text) {
			agent, line, _ := strings.Cut(strings.TrimSpace(line), " ")
			if agent != "*" && !strings.Contains(r.System, "You are "+agent+",") {
				continue
			}
			if answered--; answered < 0 {
				return play(line, r)
			}
		}
		return fakemodel.Reply{Text: "PASS"}
	}
}

func play(line string, r fakemodel.Request) fakemodel.Reply {
	switch verb, rest, _ := strings.Cut(line, " "); verb {
	case "call":
		name, arguments, _ := strings.Cut(rest, " ")
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: name, Arguments: arguments}}}
	case "fault":
		return fakemodel.Reply{Fault: fakemodel.Fault(rest), Header: http.Header{"Retry-After": {"0"}}}
	case "echo":
		return fakemodel.Reply{Text: "Got: " + r.Last().Text}
	case "mute":
		if r.Last().Role == "tool" {
			return fakemodel.Reply{}
		}
		return fakemodel.Reply{Text: rest}
	case "hang":
		<-r.Done
		return fakemodel.Reply{Fault: fakemodel.ServerError}
	default:
		return fakemodel.Reply{Text: rest}
	}
}
