package claude

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// limitedBy is a 429 with the headers in which Anthropic describes a subscription's limits.
func limitedBy(fields ...string) fakemodel.Reply {
	header := http.Header{}
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		header.Set("anthropic-ratelimit-unified-"+name, value)
	}
	return fakemodel.Reply{Fault: fakemodel.RateLimited, Header: header}
}

func TestRealFailuresOfASubscription(t *testing.T) {
	soon := time.Now().Add(2 * time.Hour).Truncate(time.Second)
	later := soon.Add(24 * time.Hour)
	unix := func(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) }
	for name, tc := range map[string]struct {
		reply fakemodel.Reply
		kind  runners.FailureKind
		says  string
		reset time.Time
	}{
		"five hours": {
			limitedBy("status=rejected", "representative-claim=five_hour", "reset="+unix(soon), "overage-status=rejected", "overage-reset="+unix(later)),
			runners.FailQuota, "limit", soon,
		},
		"out of usage credits": {
			limitedBy("representative-claim=overage", "overage-status=rejected", "overage-disabled-reason=out_of_credits", "overage-reset="+unix(later)),
			runners.FailQuota, "out of usage credits", later,
		},
		"a seat without credits": {
			limitedBy("representative-claim=overage", "overage-disabled-reason=seat_tier_level_disabled"),
			runners.FailQuota, "seat tier level disabled", time.Time{},
		},
		"throttled":       {limitedBy(), runners.FailRateLimit, "not your usage limit", time.Time{}},
		"overloaded":      {fakemodel.Reply{Fault: fakemodel.Overloaded}, runners.FailOutage, "529", time.Time{}},
		"a server error":  {fakemodel.Reply{Fault: fakemodel.ServerError}, runners.FailOutage, "500", time.Time{}},
		"a broken stream": {fakemodel.Reply{Text: "Half", Fault: fakemodel.CutStream}, runners.FailOutage, "", time.Time{}},
		"a refusal":       {fakemodel.Reply{Text: "Half", Fault: fakemodel.Filtered}, runners.FailRefusal, "safeguards", time.Time{}},
	} {
		t.Run(name, func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			put(t, b, map[string]string{loginFile: loginText})
			b.Env = append(b.Env, "CLAUDE_CODE_MAX_RETRIES=1")
			reply, err := b.Run(t.Context(), "Go.", clitest.Answer(tc.reply))
			clitest.ExpectFailure(t, reply, err, tc.kind, tc.says)
			if failure, ok := errors.AsType[*runners.Failure](err); ok && !failure.RetryAt.Equal(tc.reset) {
				t.Errorf("the reset is at %v, and not %v", failure.RetryAt, tc.reset)
			}
		})
	}
}

// serveWith puts another server in place of the bench's fake model.
func serveWith(t *testing.T, b *clitest.Bench, serve http.HandlerFunc) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Method == http.MethodPost {
			serve(w, r)
		}
	}))
	t.Cleanup(server.Close)
	b.Env = append(b.Env, "ANTHROPIC_BASE_URL="+server.URL)
}

func TestRealRetriesEndWithTheTurnsPatience(t *testing.T) {
	for name, serve := range map[string]http.HandlerFunc{
		"a dropped connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"an overload":          func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(529) },
	} {
		t.Run(name, func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			serveWith(t, b, serve)
			// With this, Claude Code itself goes on for hours.
			b.Env = append(b.Env, "CLAUDE_CODE_RETRY_WATCHDOG=1")
			b.RetryFor = time.Second
			reply, err := b.Run(t.Context(), "Go.")
			clitest.ExpectFailure(t, reply, err, runners.FailOutage, "still failing")
			if failure, ok := errors.AsType[*runners.Failure](err); ok && (failure.Retried < b.RetryFor || !failure.RetryAt.IsZero()) {
				t.Errorf("got %+v", *failure)
			}
		})
	}
}

func TestRealARateLimitsWaitIsPassedOn(t *testing.T) {
	const wait = 45 * time.Second
	b := clitest.NewBench(t, vendor)
	b.RetryFor = 10 * time.Second
	began := time.Now()
	reply, err := b.Run(t.Context(), "Go.", clitest.Answer(fakemodel.Reply{Fault: fakemodel.RateLimited, Header: http.Header{"Retry-After": {"45"}}}))
	clitest.ExpectFailure(t, reply, err, runners.FailRateLimit, "told to wait")
	// Claude Code adds up to a quarter.
	failure, ok := errors.AsType[*runners.Failure](err)
	if !ok || failure.RetryAt.Before(began.Add(wait)) || time.Until(failure.RetryAt) > wait*5/4 || len(b.Server.Requests()) != 1 {
		t.Errorf("got %+v after %d requests", failure, len(b.Server.Requests()))
	}
}

func sendEvent(w http.ResponseWriter, kind, fields string) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fields)
	_ = http.NewResponseController(w).Flush()
}

func TestRealHiddenReasoningIsNoSilence(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	// Claude Code passes on a ping every ten seconds.
	b.IdleTimeout = 14 * time.Second
	serveWith(t, b, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		sendEvent(w, "message_start", `,"message":{"id":"m","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`)
		sendEvent(w, "content_block_start", `,"index":0,"content_block":{"type":"thinking","thinking":""}`)
		for range 17 {
			time.Sleep(time.Second)
			sendEvent(w, "ping", "")
		}
		sendEvent(w, "content_block_stop", `,"index":0`)
		sendEvent(w, "content_block_start", `,"index":1,"content_block":{"type":"text","text":""}`)
		sendEvent(w, "content_block_delta", `,"index":1,"delta":{"type":"text_delta","text":"Done."}`)
		sendEvent(w, "content_block_stop", `,"index":1`)
		sendEvent(w, "message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}`)
		sendEvent(w, "message_stop", "")
	})
	if reply, err := b.Run(t.Context(), "Go."); reply != "Done." || err != nil {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestRealASlowCallAndCommandAreNoSilenceAndTheModelAndVersionAreNamed(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.IdleTimeout = 6 * time.Second
	var version string
	b.OnVersion = func(stated string) { version = stated }
	call := fakemodel.Call{Name: "Bash", Arguments: `{"command":"sleep 7; echo ` + strings.Repeat("x", 2000) + `"}`}
	b.Do("Go.", clitest.Answer(fakemodel.Reply{Calls: []fakemodel.Call{call}, Pace: 45 * time.Millisecond}))
	if model := clitest.Shown(b.Events, runners.EventModel); model != b.Last().Model || strings.Count(version, ".") != 2 {
		t.Errorf("the model is %q, and the version %q", model, version)
	}
}

func TestRealATurnThatIsCutOffReportsItsCost(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := b.Run(ctx, "Go.", clitest.Shell("true"), func(request fakemodel.Request) fakemodel.Reply {
		cancel()
		<-request.Done
		return fakemodel.Reply{}
	})
	if !errors.Is(err, context.Canceled) || b.Spent.CostUSD == nil || b.Spent.AwaitingCost != 0 || b.Spent.Tokens() != 110 {
		t.Errorf("got %v, and spent %+v", err, b.Spent)
	}

	if b.Do("Again."); b.Spent.Tokens() != 220 {
		t.Errorf("with the next turn, it has spent %+v", b.Spent)
	}
}
