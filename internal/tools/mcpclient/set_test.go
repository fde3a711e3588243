package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/tools/tool"
)

func TestStdioServer(t *testing.T) {
	t.Setenv("OURS", "leaked")
	r := connect(t, Options{}, fake("s", "chatty"))
	if len(r.Tools()) != 8 || len(r.warnings) > 0 {
		t.Errorf("got %d tools from four pages, and %q", len(r.Tools()), r.warnings)
	}
	if got, want := r.succeeds("env", ""), paths.Real("/", r.dir)+","+token+",C.UTF-8,"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if env, echo := r.tool("env"), r.tool("echo"); env.Effect != tool.Reads || !env.Spec.ReadOnly || echo.Effect != tool.Acts || echo.Spec.ReadOnly {
		t.Errorf("got %+v and %+v", env, echo)
	}
	wantParts(t, r.action("echo", `{"a":"<b>"}`).Preview, `server "s"`, `tool "echo"`, `"a": "<b>"`)
	r.succeeds("echo", `{"id": 9007199254740993}`, `{"id":9007199254740993}`)
	r.succeeds("echo", "null", "echo {}")
	r.succeeds("echo", fmt.Sprintf(`{%q: 7}`, claim("$filter", map[string]bool{})), `{"$filter":"7"}`)
	r.succeeds("echo", fmt.Sprintf(`{%q: "x"}`, claim("$filter", map[string]bool{})), `{"$filter":"x"}`)
	if got := r.succeeds("huge", ""); len(got) != 17<<20 {
		t.Errorf("got %d bytes", len(got))
	}
	var calls sync.WaitGroup
	for i := range 8 {
		action := r.action("echo", fmt.Sprintf(`{"n":%d}`, i))
		calls.Go(func() {
			output, err := action.Run(t.Context())
			wantParts(t, fmt.Sprint(output, err), fmt.Sprintf(`{"n":%d}`, i))
		})
	}
	calls.Wait()
}

func TestFailuresAreResults(t *testing.T) {
	r := connect(t, Options{}, fake("s", "plain"))
	for _, arguments := range []string{`{"a":`, `[1]`, `"a"`, `{} {}`} {
		_, err := r.tool("echo").Prepare(t.Context(), tool.Caller{}, arguments)
		wantMessage(t, fmt.Sprint(err), "not a JSON object", `"properties"`)
	}
	r.fails("fail", "", "reported an error: no access with [hidden]")
	r.fails("reject", "", "the city is missing")
	r.fails("die", "", "lost during the call", "exit status 7", "out of memory")
	r.succeeds("echo", "", "started again", "echo {}")
	if got := r.succeeds("echo", ""); got != "echo {}" {
		t.Errorf("got %q", got)
	}
}

func TestServerThatCannotStartAgain(t *testing.T) {
	r := connect(t, Options{}, fake("s", "once"))
	r.fails("die", "", "exit status 7")
	r.fails("echo", "", "the call was not made", "exit status 4")
	if err := os.Remove(r.dir + "/started"); err != nil {
		t.Fatal(err)
	}
	r.succeeds("echo", "", "echo {}")
}

func TestCallTimeout(t *testing.T) {
	o := Options{CallTimeout: 50 * time.Millisecond}
	connect(t, o, fake("s", "plain")).fails("hang", "", "timed out after 50ms")
	// This one blocks on a full pipe.
	connect(t, o, fake("s", "deaf")).fails("echo", fmt.Sprintf(`{"a": %q}`, strings.Repeat("x", 2<<20)), "timed out after 50ms")
}

// hang returns once the server is busy with a call, whose error comes later.
func (r *rig) hang(ctx context.Context) <-chan error {
	action, result := r.action("hang", ""), make(chan error)
	go func() {
		_, err := action.Run(ctx)
		result <- err
	}()
	awaitFile(r.dir + "/hanging")
	return result
}

func TestCancellationReachesTheServer(t *testing.T) {
	r := connect(t, Options{}, fake("s", "plain"))
	ctx, cancel := context.WithCancel(t.Context())
	result := r.hang(ctx)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	awaitFile(r.dir + "/cancelled")
	if got := r.succeeds("echo", ""); got != "echo {}" {
		t.Errorf("got %q", got)
	}
}

func TestCloseEndsCallsAndProcesses(t *testing.T) {
	r := connect(t, Options{}, fake("s", "plain"))
	pids := strings.Fields(r.succeeds("spawn", "", " "))
	result := r.hang(t.Context())
	r.Close()
	if err := <-result; !errors.Is(err, errClosed) {
		t.Errorf("got %v", err)
	}
	r.fails("echo", "", errClosed.Error())
	for _, text := range pids {
		if pid, err := strconv.Atoi(text); err != nil || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			t.Errorf("process %s is still there", text)
		}
	}
}

func TestServersStartTogether(t *testing.T) {
	// Each waits for the other to have started.
	if r := connect(t, Options{}, fake("a", "meet", "a"), fake("b", "meet", "b")); len(r.Tools()) != 2 {
		t.Errorf("got %q", r.warnings)
	}
}

func TestFailedServersAreSkipped(t *testing.T) {
	r := connect(t, Options{}, fake("a", "crash"), Server{Name: "b", Command: "no-such-program -y"}, Server{Name: "c"},
		Server{Name: "d", URL: "${BASE}/" + token}, fake("good", "plain"))
	r.succeeds("echo", "", "echo {}")
	if len(r.warnings) != 4 {
		t.Fatalf("got %q", r.warnings)
	}
	wantMessage(t, r.warnings[0], `skipped MCP server "a" (from test.json)`, "exit status 3", "bad token [hidden]")
	wantMessage(t, r.warnings[1], "no-such-program", `they go in "args"`)
	wantMessage(t, r.warnings[2], `either a "command" or a "url"`)
	wantMessage(t, r.warnings[3], "not an HTTP address")

	r = connect(t, Options{StartTimeout: 50 * time.Millisecond}, fake("s", "silent"))
	wantMessage(t, fmt.Sprint(r.warnings), "not ready within 50ms")
}

func TestNames(t *testing.T) {
	long := strings.Repeat("n", 90)
	offered := []string{"a.b", "a_b", "a/b", long + "1", long + "2", "read_file", "two__a_b", "名前"}
	one, two := fake("one.x", "plain", offered...), fake("two", "plain", offered...)
	one.Env["WHO"], two.Env["WHO"] = "1:", "2:"
	routes := func(servers ...Server) map[string]string {
		r := connect(t, Options{Taken: []string{"read_file"}}, servers...)
		routes := map[string]string{}
		for _, offered := range r.Tools() {
			if name := offered.Spec.Name; legalName.MatchString(name) && name != "read_file" {
				routes[strings.TrimSuffix(r.succeeds(name, ""), " {}")] = name
			}
		}
		return routes
	}
	first, swapped, alone := routes(one, two), routes(two, one), routes(two)
	for _, name := range offered {
		for _, target := range []string{"1:" + name, "2:" + name} {
			if first[target] == "" || first[target] != swapped[target] {
				t.Errorf("%s is reached as %q, and then as %q", target, first[target], swapped[target])
			}
		}
	}
	got := []string{first["1:a_b"], first["1:two__a_b"], first["2:read_file"], first["2:a.b"]}
	if want := []string{"a_b", "two__a_b", "two__read_file", alone["2:a.b"]}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
