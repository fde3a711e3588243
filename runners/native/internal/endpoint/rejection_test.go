package endpoint

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// gemini is an error as Gemini's compatible API sends it.
func gemini(quota, delay string) string {
	return `[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota, please check your plan and billing details.",` +
		`"details":[{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"` + quota + `","quotaValue":"250"}]},` +
		`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"` + delay + `"}]}}]`
}

func coded(code, message string) string {
	return `{"error":{"code":"` + code + `","message":"` + message + `"}}`
}

func begin(t *testing.T, baseURL string) *Call {
	call, err := New(Options{BaseURL: baseURL, Key: "dummy"}).Begin(native.Request{Model: "m", Emit: func(runners.Event) {}})
	if err != nil {
		t.Fatal(err)
	}
	return call
}

// The test's clock stands at midnight UTC on 2000-01-01.
func TestProvidersErrorsGetTheirRemedy(t *testing.T) {
	const xai = `{"code":"Some resource has been exhausted","error":"Your team 1 has either used all available credits or reached its monthly spending limit."}`
	tests := []struct {
		status    int
		body      string
		kind      runners.FailureKind
		wait      time.Duration
		path, fix string
	}{
		{status: 429, body: gemini("GenerateRequestsPerMinutePerProjectPerModel", "45s"), kind: runners.FailRateLimit, wait: 45 * time.Second},
		{status: 429, body: gemini("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "45s"), kind: runners.FailQuota, wait: 8 * time.Hour},
		{status: 429, body: gemini("GenerateRequestsPerDayPerProjectPerModel", "7200s"), kind: runners.FailQuota, wait: 2 * time.Hour},
		{status: 429, body: coded("", `Quota exceeded, limit: 0.5\nPlease retry in 45.5s.`), kind: runners.FailRateLimit, wait: 45500 * time.Millisecond},
		{status: 429, body: coded("", `Quota exceeded, limit: 0, model: m\nPlease retry in 9s.`), kind: runners.FailQuota, fix: "use another model"},
		{status: 429, body: coded("", "Your project has exceeded its spending cap."), kind: runners.FailQuota},

		{status: 403, body: xai, kind: runners.FailQuota, fix: "add credit"},
		{status: 429, body: xai, kind: runners.FailQuota, fix: "add credit"},
		{status: 403, body: `{"error":"Content violates usage guidelines."}`, kind: runners.FailRefusal},

		{status: 429, body: coded("1113", "Insufficient balance"), path: "/api/paas/v4", kind: runners.FailQuota, fix: zaiCodingPlan},
		{status: 429, body: coded("1113", "Insufficient balance"), path: "/api/coding/paas/v4", kind: runners.FailQuota, fix: "raise the limit"},
		{status: 429, body: coded("1308", "Usage limit reached for 5 hour. Your limit will reset at 2000-01-01 11:00:00"), kind: runners.FailQuota, wait: 3 * time.Hour},
		{status: 429, body: coded("1302", "Rate limit reached for requests"), kind: runners.FailRateLimit},
		{status: 429, body: coded("1311", "Not in your plan"), kind: runners.FailInvalid, fix: "check model"},
		{status: 429, body: coded("1312", "High traffic"), kind: runners.FailOutage},
		{status: 400, body: coded("1301", "Unsafe content"), kind: runners.FailRefusal},

		{status: 429, body: coded("rate_limit_exceeded", "Rate limit reached on tokens per min (TPM): Limit 9, Used 8, Requested 3. Please try again in 1m9s."),
			kind: runners.FailRateLimit, wait: 69 * time.Second},
		{status: 429, body: coded("rate_limit_exceeded", "Rate limit reached on requests per day (RPD). Please try again in 7m12s."),
			kind: runners.FailQuota, wait: 432 * time.Second},
		{status: 429, body: `{"error":{"type":"usage_limit_reached","message":"m","resets_at":946688400}}`, kind: runners.FailQuota, wait: time.Hour},
		{status: 429, body: coded("429", "Please retry after 86400 seconds."), kind: runners.FailRateLimit, wait: 24 * time.Hour},
		{status: 400, body: coded("content_filter", "The response was filtered."), kind: runners.FailRefusal},
		{status: 400, body: coded("invalid_prompt", "Your prompt was flagged as potentially violating our usage policy."), kind: runners.FailRefusal},

		{status: 400, body: coded("", "You have reached your specified API usage limits. You will regain access on 2000-01-03 at 00:00 UTC."),
			kind: runners.FailQuota, wait: 48 * time.Hour},
		{status: 429, body: `{"error":{"message":"Rate limit exceeded: free-models-per-day","metadata":{"headers":{"X-RateLimit-Reset":"946771200000"}}}}`,
			kind: runners.FailQuota, wait: 24 * time.Hour},
		{status: 403, body: `{"error":{"message":"Input was flagged","metadata":{"reasons":["violence"]}}}`, kind: runners.FailRefusal},
		{status: 501, body: "Unsupported method", kind: runners.FailInvalid},
	}
	synctest.Test(t, func(t *testing.T) {
		for _, test := range tests {
			err := begin(t, "https://models.invalid"+test.path).unsuccessful(test.status, nil, []byte(test.body))
			failure, _ := errors.AsType[*runners.Failure](err)
			wait := time.Until(cmp.Or(failure.RetryAt, time.Now()))
			if failure.Kind != test.kind || wait != test.wait || !strings.Contains(failure.Message, test.fix) {
				t.Errorf("%s: got %s, a wait of %s and %q", test.body, failure.Kind, wait, failure.Message)
			}
		}
	})
}

func TestARequestBeyondAMinutesAllowanceIsAnOverflow(t *testing.T) {
	const inputQuota = "GenerateContentInputTokensPerModelPerMinute-FreeTier"
	tests := []struct {
		status, requestBytes int
		body                 string
		window               int
	}{
		{429, 0, coded("rate_limit_exceeded", "Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 30601."), 30000},
		{413, 0, coded("rate_limit_exceeded", "Request too large for model m on tokens per minute (TPM): Limit 6000, Requested 9000"), 6000},
		{429, 2000, gemini(inputQuota, "9s"), 250},
		{429, 800, gemini(inputQuota, "9s"), 0},
	}
	for _, test := range tests {
		call := begin(t, "https://models.invalid")
		call.requestBytes = test.requestBytes
		overflow, _ := errors.AsType[*native.Overflow](call.unsuccessful(test.status, nil, []byte(test.body)))
		if got := cmp.Or(overflow, &native.Overflow{}).Window; got != test.window {
			t.Errorf("%s: got a window of %d", test.body, got)
		}
	}
}
