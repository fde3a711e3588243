package grok

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// serve answers every model call alike. With no status it drops the connection.
func (b *bench) serve(t *testing.T, status int, body string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodPost:
			http.NotFound(w, r)
		case status == 0:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body))
		}
	}))
	t.Cleanup(server.Close)
	b.Env = append(b.Env, "GROK_XAI_API_BASE_URL="+server.URL+"/v1")
}

// The bodies have the flat form of xAI's API.
func TestRealProviderFailures(t *testing.T) {
	for name, tc := range map[string]struct {
		status int
		body   string
		kind   runners.FailureKind
		says   string
	}{
		"no credits": {
			403, `{"code":"The caller does not have permission","error":"Your team has either used all available credits or reached its monthly spending limit."}`,
			runners.FailQuota, "available credits",
		},
		"no balance":        {402, `{"error":"No."}`, runners.FailQuota, "No."},
		"the free plan":     {429, `{"code":"subscription:free-usage-exhausted","error":"No."}`, runners.FailQuota, "free"},
		"throttled":         {429, `{"code":"Some resource has been exhausted","error":"Slow down."}`, runners.FailRateLimit, "Slow down."},
		"a filter":          {403, `{"error":"Content violates usage guidelines."}`, runners.FailRefusal, "guidelines"},
		"a server error":    {500, `{"error":"No."}`, runners.FailOutage, "still failing"},
		"a lost connection": {0, "", runners.FailOutage, "still failing"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, runners.FullAuto)
			b.serve(t, tc.status, tc.body)
			b.RetryFor = time.Second
			reply, err := b.run(t)
			clitest.ExpectFailure(t, reply, err, tc.kind, tc.says)
		})
	}
}

func TestRealARateLimitThatIsNotRetriedIsKnownFromTheRecord(t *testing.T) {
	b := newBench(t, runners.FullAuto)
	b.serve(t, http.StatusTooManyRequests, `{"error":"No."}`)
	b.Env = append(b.Env, "GROK_MAX_RETRIES=0")
	reply, err := b.run(t)
	clitest.ExpectFailure(t, reply, err, runners.FailRateLimit, "No.")
}

func TestRealAnEarlierTurnsRetriesAreNotRepeated(t *testing.T) {
	b := newBench(t, runners.FullAuto)
	b.last = fakemodel.Reply{Fault: fakemodel.RateLimited}
	reply, err := b.run(t)
	clitest.ExpectFailure(t, reply, err, runners.FailRateLimit, "Rate limit")
	if !strings.Contains(clitest.Shown(b.Events, runners.EventNotice), "retrying") {
		t.Error("its retry was not shown")
	}

	b.Events = nil
	b.last = fakemodel.Reply{Text: "Done at last.", Pace: 2 * logInterval}
	if _, err := b.run(t); err != nil || clitest.Shown(b.Events, runners.EventNotice) != "" {
		t.Errorf("got %v, after %q", err, clitest.Shown(b.Events, runners.EventNotice))
	}
}

func TestRealSlowCallsCommandsAndThoughtsAreNoSilenceAndTheModelAndVersionAreNamed(t *testing.T) {
	b := newBench(t, runners.FullAuto, shell("sleep 7; echo "+strings.Repeat("x", 2000)))
	b.aside = ""
	b.pace = 45 * time.Millisecond
	b.last = fakemodel.Reply{Reasoning: strings.Repeat("x", 1000), Text: "Done.", Pace: b.pace}
	b.IdleTimeout = 6 * time.Second
	var version string
	b.OnVersion = func(stated string) { version = stated }
	if reply, err := b.run(t); reply != "Done." || err != nil {
		t.Fatalf("got %q, %v", reply, err)
	}
	if model := clitest.Shown(b.Events, runners.EventModel); model != b.asked.Load().Model || strings.Count(version, ".") != 2 {
		t.Errorf("the model is %q, and the version %q", model, version)
	}
}
