package acp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// forEachPreset runs a check with each real CLI, whose gate allows everything.
func forEachPreset(t *testing.T, check func(*testing.T, *realAgent, testenv.Vendor)) {
	for _, vendor := range testenv.Vendors {
		if _, ok := presets[vendor.Name]; !ok {
			continue
		}
		t.Run(vendor.Name, func(t *testing.T) {
			a := newRealAgent(t, vendor.Name, Options{Approval: runners.FullAuto, Model: vendor.Model})
			a.gate.allow = true
			check(t, a, vendor)
		})
	}
}

func (a *realAgent) expectAllCallsCharged() {
	a.t.Helper()
	if got, want := a.host.Spent.Tokens(), int64(110*len(a.model.Requests())); got != want {
		a.t.Errorf("%d tokens are charged, want %d", got, want)
	}
}

var errOverLimit = errors.New("over the limit")

// A limitedMeter admits nothing once the host's charges and the open estimates have reached its limit.
type limitedMeter struct {
	runners.Meter
	spent            *runners.Usage
	limit, estimated int64
}

func (m *limitedMeter) Admit(ctx context.Context, estimate int64) (runners.Bill, error) {
	if m.spent.Tokens()+m.estimated >= m.limit {
		return nil, errOverLimit
	}
	m.estimated += estimate
	bill, err := m.Meter.Admit(ctx, estimate)
	return func(ctx context.Context, used runners.Usage) error {
		m.estimated -= estimate
		estimate = 0
		return bill(ctx, used)
	}, err
}

// expectStopAtLimit has the model call tools that do not exist. No CLI asks about those, so only the probe holds it back.
func (a *realAgent) expectStopAtLimit() {
	a.t.Helper()
	a.adjust = func(turn *runners.Turn) {
		turn.Meter = &limitedMeter{Meter: turn.Meter, spent: &a.host.Spent, limit: 200}
	}
	_, err := a.turn(usesTool("first_unknown", `{}`), usesTool("second_unknown", `{}`), usesTool("third_unknown", `{}`))
	if made := len(a.model.Requests()); !errors.Is(err, errOverLimit) || made != 2 {
		a.t.Errorf("got %v after %d calls", err, made)
	}
	a.adjust = nil
}

func TestRealCLIsMakeNoCallPastALimit(t *testing.T) {
	forEachPreset(t, func(t *testing.T, a *realAgent, vendor testenv.Vendor) {
		a.expectStopAtLimit()
		a.succeeds()
		a.expectAllCallsCharged()
		want := map[string]string{"kimi": "fake-model", "opencode": "fake/fake-model"}[vendor.Name] + vendor.Model
		if got := clitest.Shown(a.host.Events, runners.EventModel); got != want+want {
			t.Errorf("the two turns named the models %q, want %q", got, want)
		}
	})
}

func TestRealCLIsAreSilentOnlyWhenTheirModelIs(t *testing.T) {
	const patience = 3 * time.Second
	forEachPreset(t, func(t *testing.T, a *realAgent, vendor testenv.Vendor) {
		// The first turn starts the process, which may take longer than the others' patience.
		a.succeeds()
		a.opts.IdleTimeout = patience
		path := filepath.Join(a.opts.Dir, "large.txt")
		slow := fakemodel.Reply{Calls: []fakemodel.Call{vendor.Write(fakemodel.Request{}, path, strings.Repeat("line\n", 2000))}, Pace: patience / 100}
		if vendor.Name == "gemini" {
			// Google sends a tool call whole. Gemini CLI shows no piece of an answer that lacks text and thoughts.
			slow.Pace = 0
			slow.HiddenFor = 2 * patience
		}
		a.succeeds(slow)
		if len(regularFileText(path)) != 10_000 {
			t.Errorf("the file was not written: %.200q", clitest.Transcript(a.host.Messages))
		}
		a.succeeds(fakemodel.Reply{Text: "done", HiddenFor: 2 * patience})
		a.fails(runners.FailCrash, "no sign of life", fakemodel.Reply{Text: "a slow answer", Pace: time.Hour})
	})
}

func TestRealCLIsPassOnTheProvidersFailure(t *testing.T) {
	forEachPreset(t, func(t *testing.T, a *realAgent, _ testenv.Vendor) {
		a.adjust = func(turn *runners.Turn) { turn.RetryFor = time.Millisecond }
		for _, test := range []struct {
			fault fakemodel.Fault
			wait  time.Duration
			kind  runners.FailureKind
		}{
			{fakemodel.RateLimited, 45 * time.Second, runners.FailRateLimit},
			{fakemodel.RateLimited, 3 * time.Hour, runners.FailQuota},
			{fakemodel.Overloaded, 0, runners.FailOutage},
		} {
			reply := fakemodel.Reply{Fault: test.fault}
			if test.wait > 0 {
				reply.Header = http.Header{"Retry-After": {fmt.Sprint(test.wait.Seconds())}}
			}
			began := time.Now()
			_, err := a.turn(reply)
			failure, ok := errors.AsType[*runners.Failure](err)
			if !ok || failure.Kind != test.kind {
				t.Fatalf("%+v: got the %s failure %v", test, runners.KindOf(err), err)
			}
			if failed := failure.RetryAt.Add(-test.wait); test.wait > 0 && (failed.Before(began) || failed.After(time.Now())) {
				t.Errorf("%+v: it may be tried again at %v", test, failure.RetryAt)
			}
		}
	})
}

// expectOwnVariables has the agent run a command, which must get the user's variables and none of the probe's.
func (a *realAgent) expectOwnVariables(vendor testenv.Vendor) {
	a.t.Helper()
	a.opts.Env = append(a.opts.Env, "NODE_OPTIONS=--no-deprecation")
	a.succeeds(fakemodel.Reply{Calls: []fakemodel.Call{vendor.Shell(fakemodel.Request{}, "env > env.txt")}})
	env := strings.Split(regularFileText(filepath.Join(a.opts.Dir, "env.txt")), "\n")
	leaked := slices.ContainsFunc(env, func(pair string) bool {
		return strings.Contains(pair, "probe.cjs") || strings.Contains(pair, "ROTA_PROBE")
	})
	if leaked || !slices.Contains(env, "NODE_OPTIONS=--no-deprecation") {
		a.t.Errorf("the command had %q", env)
	}
}

func TestRealCLIsKeepTheProbeFromTheirCommands(t *testing.T) {
	forEachPreset(t, func(t *testing.T, a *realAgent, vendor testenv.Vendor) {
		a.opts.PrivateDir = filepath.Join(a.home, `a "b`)
		a.expectOwnVariables(vendor)

		// The model says, and a command prints, what looks like the probe's news and a provider's event.
		lookalike := "\n" + streams(99, "length") + "\n\n" + chatBody("free", "length") + "\n\n"
		testenv.WriteFile(t, filepath.Join(a.opts.Dir, "lookalike.txt"), lookalike)
		a.succeeds(fakemodel.Reply{Text: lookalike, Calls: []fakemodel.Call{vendor.Shell(fakemodel.Request{}, "cat lookalike.txt")}})
		a.expectRequest("call_ended")
		a.expectAllCallsCharged()
		if notices := clitest.Shown(a.host.Events, runners.EventNotice); strings.Contains(notices, unwatched) {
			t.Errorf("the notices are %q", notices)
		}
	})
}

func TestRealCLIsAreHeldToALimitWithoutTheProbe(t *testing.T) {
	forEachPreset(t, func(t *testing.T, a *realAgent, vendor testenv.Vendor) {
		a.opts.Command = []string{"env", "-u", "NODE_OPTIONS", "-u", "BUN_INSPECT_PRELOAD", vendor.Name}
		a.expectOwnVariables(vendor)
		if notices := clitest.Shown(a.host.Events, runners.EventNotice); strings.Count(notices, unwatched) != 1 {
			t.Errorf("the notices are %q", notices)
		}
		a.expectAllCallsCharged()

		// The third call of this turn crosses the limit.
		before := len(a.model.Requests())
		a.adjust = func(turn *runners.Turn) {
			turn.Meter = &limitedMeter{Meter: turn.Meter, spent: &a.host.Spent, limit: 25_000}
		}
		var replies []fakemodel.Reply
		for i := range 10 {
			call := vendor.Shell(fakemodel.Request{}, fmt.Sprint("echo ", i))
			replies = append(replies, fakemodel.Reply{Calls: []fakemodel.Call{call}, InputTokens: 10_000})
		}
		_, err := a.turn(append(replies, fakemodel.Reply{Text: "done"})...)
		over := len(a.model.Requests()) - before - 3
		t.Logf("calls after the one that crossed the limit: %d", over)
		if !errors.Is(err, errOverLimit) || over > 2 {
			t.Errorf("got %v", err)
		}
	})
}

// Node's own errors quote an address or a header that it rejects.
func TestRealProbeTellsNothingOfARequest(t *testing.T) {
	testenv.RequireReal(t, "node")
	const secret = "THE-SECRET"
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", secret)
		fmt.Fprint(w, "THE-ANSWER")
	}))
	t.Cleanup(provider.Close)
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "probe.cjs"), probeScript)
	testenv.WriteFile(t, filepath.Join(dir, "admitted"), "3")
	node := exec.CommandContext(t.Context(), "node", "--require", filepath.Join(dir, "probe.cjs"), "-e", `
		const [base, secret] = process.argv.slice(1);
		const post = (url, key) => fetch(url + "/v1/messages?key=" + secret, {method: "POST", body: secret, headers: {key}}).catch(() => {});
		post(base, secret);
		post(base, secret + "\nmore");
		post(base.replace("//", "//user:" + secret + "@"), secret);`, provider.URL, secret)
	output, err := node.Output()
	told := string(output)
	if err != nil || strings.Count(told, methodCallEnded) != 3 || !strings.Contains(told, "THE-ANSWER") || strings.Contains(told, secret) {
		t.Errorf("got %v, after it told\n%s", err, told)
	}
}
