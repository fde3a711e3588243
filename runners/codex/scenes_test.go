package codex

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

var update = flag.Bool("update", false, "have TestRealScenes write the recordings in testdata")

// A scene is one turn, which is played both with the real Codex and from its recording.
type scene struct {
	// The model takes steps, unless there is a server to answer in its place.
	steps   []fakemodel.Script
	server  http.HandlerFunc
	session string

	// A turn that succeeds has a transcript, in which calls are left without their arguments.
	transcript []string
	kind       runners.FailureKind
	says       string
	// retryAt, if set, checks the time at which to try again.
	retryAt func(time.Time) bool
	tokens  int64
	// unsettled is true if a model has worked and Codex does not say how much.
	unsettled bool
}

func replies(replies ...fakemodel.Reply) (steps []fakemodel.Script) {
	for _, reply := range replies {
		steps = append(steps, clitest.Answer(reply))
	}
	return steps
}

func fault(f fakemodel.Fault) []fakemodel.Script { return replies(fakemodel.Reply{Fault: f}) }

// tooMany answers as the backend of ChatGPT's plans does.
func tooMany(errorType string, headers map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprintf(w, `{"error":{"type":%q,"plan_type":"plus"}}`, errorType)
	}
}

func failsInStream(code, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"type\":\"response.failed\",\"response\":{\"id\":\"r\",\"error\":{\"code\":%q,\"message\":%q}}}\n\n", code, message)
	}
}

const weekEnds = 4102444800

var scenes = map[string]scene{
	"text": {
		steps:      replies(fakemodel.Reply{Reasoning: "Let me think about it.", Text: hello, CachedTokens: 20, CacheWriteTokens: 30}),
		transcript: []string{"user: Go.", "assistant: " + hello}, tokens: 110,
	},
	"tool": {
		steps:      append([]fakemodel.Script{clitest.Shell("echo hello")}, replies(fakemodel.Reply{Text: hello})...),
		transcript: []string{"user: Go.", "call: shell", "result: hello\n", "assistant: " + hello}, tokens: 220,
	},
	"cut-stream": {
		steps:      replies(fakemodel.Reply{Text: "Half", Fault: fakemodel.CutStream}, fakemodel.Reply{Text: hello}),
		transcript: []string{"user: Go.", "assistant: Half", "assistant: " + hello}, tokens: 110,
	},
	"bad-key":       {steps: fault(fakemodel.Unauthorized), kind: runners.FailAuth, says: "codex login"},
	"no-credit":     {steps: fault(fakemodel.NoQuota), kind: runners.FailQuota, says: "Quota exceeded", retryAt: time.Time.IsZero},
	"not-in-plan":   {server: tooMany("usage_not_included", nil), kind: runners.FailQuota, says: "upgrade", retryAt: time.Time.IsZero},
	"rate-limit":    {steps: fault(fakemodel.RateLimited), kind: runners.FailRateLimit, says: "429"},
	"overloaded":    {steps: fault(fakemodel.Overloaded), kind: runners.FailOutage, says: "capacity"},
	"server-error":  {steps: fault(fakemodel.ServerError), kind: runners.FailOutage, says: "high demand"},
	"unknown-model": {steps: fault(fakemodel.UnknownModel), kind: runners.FailInvalid, says: "does not exist"},
	"overflow":      {steps: fault(fakemodel.TooLong), kind: runners.FailInvalid, says: "context window"},
	"policy":        {server: failsInStream("bio_policy", "This was flagged."), kind: runners.FailRefusal, says: "flagged"},
	"filtered": {
		steps: replies(fakemodel.Reply{Text: "Half", Fault: fakemodel.Filtered}),
		kind:  runners.FailRefusal, says: "content_filter", unsettled: true,
	},
	"output-limit": {
		steps: replies(fakemodel.Reply{Text: "Half", Fault: fakemodel.OutputLimit}),
		kind:  runners.FailInvalid, says: "max_output_tokens", tokens: 110,
	},
	"lost-session": {
		steps: replies(fakemodel.Reply{Text: hello}), session: "11111111-2222-4333-8444-555555555555",
		kind: runners.FailUnknownSession, says: "no rollout",
	},
	"usage-limit": {
		server: tooMany("usage_limit_reached", map[string]string{
			"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": fmt.Sprint(weekEnds - 3600),
			"x-codex-secondary-used-percent": "100", "x-codex-secondary-reset-at": fmt.Sprint(weekEnds),
		}),
		kind: runners.FailQuota, says: "usage limit", retryAt: func(at time.Time) bool { return at.Unix() == weekEnds },
	},
	"rate-limit-wait": {
		server: failsInStream("rate_limit_exceeded", "Rate limit reached. Please try again in 1.5s."),
		kind:   runners.FailRateLimit, says: "1.5s", retryAt: func(at time.Time) bool { return time.Until(at).Abs() < 20*time.Second },
	},
}

func (s scene) check(t *testing.T, host *runnertest.Host, reply string, err error) {
	t.Helper()
	if host.Spent.Tokens() != s.tokens || host.Unsettled != s.unsettled {
		t.Errorf("spent %+v, unsettled %v", host.Spent, host.Unsettled)
	}
	if s.kind != "" {
		clitest.ExpectFailure(t, reply, err, s.kind, s.says)
		if strings.Contains(fmt.Sprint(err), "Reconnecting") {
			t.Errorf("the turn is over, but it says %v", err)
		}
		if failure, ok := errors.AsType[*runners.Failure](err); ok && s.retryAt != nil && !s.retryAt(failure.RetryAt) {
			t.Errorf("it is to be tried again at %v", failure.RetryAt)
		}
		return
	}
	transcript := clitest.Transcript(host.Messages)
	for i, line := range transcript {
		transcript[i], _, _ = strings.Cut(line, " {")
	}
	if reply != hello || err != nil || !slices.Equal(transcript, s.transcript) {
		t.Errorf("got %q, %v, after %q", reply, err, transcript)
	}
}

func TestRecordedScenes(t *testing.T) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			host := runnertest.Host{Session: runners.Session{ID: s.session}}
			r, _ := fakeCodex(t, Options{}, recording(t, name))
			reply, err := r.Run(t.Context(), host.Turn("", "Go."))
			s.check(t, &host, reply, err)
		})
	}
}

func TestRealScenes(t *testing.T) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			url := b.Server.URL()
			if s.server != nil {
				server := httptest.NewServer(s.server)
				defer server.Close()
				url = server.URL
			}
			testenv.Codex(t, b.Home, url)
			configureProvider(t, b, "request_max_retries = 0, stream_max_retries = 1")
			printed := filepath.Join(b.Home, "printed")
			if *update {
				b.Command = []string{"bash", "-c", `exec codex "$@" > >(trap '' TERM; tee "$0")`, printed}
			}
			b.Session.ID = s.session
			reply, err := b.Run(t.Context(), "Go.", s.steps...)
			s.check(t, &b.Host, reply, err)
			if *update {
				record(t, b, printed, name)
			}
		})
	}
}

// configureProvider adds settings to the fake model's provider.
func configureProvider(t *testing.T, b *clitest.Bench, more string) {
	t.Helper()
	path := configure(t, b, "")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, path, strings.Replace(string(text), "wire_api", more+", wire_api", 1))
}

// record leaves out the test's folders, the lines that are of no concern to rota, and most of the long list of settings.
func record(t *testing.T, b *clitest.Bench, printed, name string) {
	t.Helper()
	text, err := os.ReadFile(printed)
	if err != nil {
		t.Fatal(err)
	}
	kept := strings.NewReplacer(b.Dir, "/workspace", b.Home, "/home/user").Replace(string(text))
	kept = regexp.MustCompile(`(?m)^\{"method":"(remoteControl/|hook/|thread/(status|started|readState)).*\n`).ReplaceAllString(kept, "")
	kept = regexp.MustCompile(`(?m)^(\{"id":"config/read \d+","result":\{"config":\{).*?("model_provider":"\w+").*$`).ReplaceAllString(kept, "$1$2}}}")
	testenv.WriteFile(t, filepath.Join("testdata", name+".stdout.ndjson"), kept)
}
