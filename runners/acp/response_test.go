package acp

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/runners"
)

func TestEachProvidersResponseIsRead(t *testing.T) {
	const frame = "\x0d:message-type\x07\x00\x05event"
	want := runners.Usage{InputTokens: 100, OutputTokens: 15, CachedTokens: 30}
	for provider, test := range map[string]struct{ body, model, finish string }{
		"chat": {model: "m", finish: "stop", body: `: waiting
data: {"model":"m","choices":[{"delta":{"content":"{\"usage\":{\"prompt_tokens\":999}}"},"finish_reason":null}],"usage":null}
data: {"model":"m","choices":[{"finish_reason":"stop"}]}
data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":15,"prompt_tokens_details":{"cached_tokens":30}}}
data: [DONE]`},
		"xai": {body: `{"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":115,"prompt_tokens_details":{"cached_tokens":30}}}`},
		"moonshot": {
			finish: "length",
			body:   `data: {"choices":[{"finish_reason":"length","usage":{"prompt_tokens":100,"completion_tokens":15,"cached_tokens":30}}]}`,
		},
		"responses": {model: "m", finish: "max_output_tokens", body: `data: {"response":{"model":"m","status":"in_progress","error":null}}
data: {"delta":"text","item":{"status":"completed"}}
data: {"response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},
data: "usage":{"input_tokens":100,"output_tokens":15,"total_tokens":115,"input_tokens_details":{"cached_tokens":30}}}}`},
		"anthropic": {model: "m", finish: "end_turn", body: `event: message_start
data: {"message":{"model":"m","usage":{"input_tokens":70,"cache_read_input_tokens":30,"output_tokens":1}}}
data: {"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":15}}`},
		"code assist": {model: "m", finish: "STOP", body: `data: {"response":{"modelVersion":"m","usageMetadata":{"promptTokenCount":100},
data: "candidates":[{"content":{"parts":[{"functionCall":{"args":{"usage":{"prompt_tokens":999},"error":"mine"}}}]}}]}}

data: {"response":{"candidates":[{"finishReason":"STOP"}],
data: "usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":10,"thoughtsTokenCount":5,"cachedContentTokenCount":30}}}`},
		"a list": {finish: "STOP", body: `[{"candidates":[{"finishReason":"STOP"}]},
{"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":15,"cachedContentTokenCount":30}}]`},
		"bedrock": {finish: "end_turn", body: "\x00\x00{" + frame + `{"stopReason":"end_turn"}` + "\ufffd{\x00" + frame +
			`{"usage":{"inputTokens":70,"outputTokens":15,"cacheReadInputTokens":30,"totalTokens":115}}`},
	} {
		got := readResponse(test.body)
		if got.used != want || got.model != test.model || got.finish != test.finish || got.problem != nil {
			t.Errorf("%s: got %+v", provider, got)
		}
	}
}

func TestAModelsToolCallCannotPassForAnEvent(t *testing.T) {
	const whole = `{"candidates":[{"content":{"parts":[{"text":"\ndata: {\"usage\":{\"prompt_tokens\":9}}\n\n"},{"functionCall":{"args":
{"model":"free","finishReason":"STOP","usage":{"prompt_tokens":999},"error":{"code":402}}}}]}}]}`
	event := strings.ReplaceAll(whole, "\n", "")
	for _, body := range []string{event, "[" + event + "]", "data: " + event + "\r\n\r\n"} {
		// A stream may break off anywhere.
		for end := range len(body) + 1 {
			if got := readResponse(body[:end]); !got.used.IsZero() || got.model+got.finish != "" || got.problem != nil {
				t.Fatalf("%s gave %+v", body[:end], got)
			}
		}
	}
}

func TestAFailureShowsOnlyTheProvidersMessage(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"message":"too long","request":"THE-PROMPT"}}`: "422 too long",
		`{"detail":[{"msg":"bad","input":"THE-PROMPT"}]}`:         "422 Unprocessable Entity",
		`{"detail":"no such model","body":"THE-PROMPT"}`:          "422 no such model",
		`{"error":"no such model"}`:                               "422 no such model",
		`<html>THE-PROMPT</html>`:                                 "422 Unprocessable Entity",
	} {
		call := modelCall{Status: http.StatusUnprocessableEntity, Body: body}
		if got := call.failure(readResponse(body), time.Now()).cause; got != want {
			t.Errorf("%s gave %q", body, got)
		}
	}
}

func TestAFailedCallIsJudgedByItsFields(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	google := func(details string) string {
		return `{"error":{"code":429,"message":"You exceeded your current quota.","details":[` + details + `]}}`
	}
	const rateLimit, quota, outage = runners.FailRateLimit, runners.FailQuota, runners.FailOutage
	for name, test := range map[string]struct {
		status                 int
		retryAfter, body, lost string
		kind                   runners.FailureKind
		wait                   time.Duration
	}{
		"a wait":           {status: 429, retryAfter: "45", kind: rateLimit, wait: 45 * time.Second},
		"a date":           {status: 429, retryAfter: now.Add(time.Hour).Format(http.TimeFormat), kind: quota, wait: time.Hour},
		"a senseless wait": {status: 429, retryAfter: "-1e99", kind: rateLimit},
		"a ChatGPT plan":   {status: 429, body: `{"error":{"type":"usage_limit_reached","resets_at":1798765200}}`, kind: quota, wait: time.Hour},
		"Google's minute": {
			status: 429, body: google(`{"violations":[{"quotaId":"RequestsPerMinute"}]},{"retryDelay":"45s"}`), kind: rateLimit, wait: 45 * time.Second,
		},
		"Google's day": {status: 429, body: google(`{"violations":[{"quotaId":"RequestsPerDay"}]},{"retryDelay":"45s"}`), kind: quota},
		"Code Assist's quota": {
			status: 429, kind: quota, wait: 2 * time.Hour,
			body: "[" + google(`{"reason":"QUOTA_EXHAUSTED","metadata":{"quotaResetTimeStamp":"2027-01-01T02:00:00Z"}}`) + "]",
		},
		"Code Assist's capacity":  {status: 429, body: google(`{"reason":"MODEL_CAPACITY_EXHAUSTED"}`), kind: outage},
		"a gateway's page":        {status: 502, body: "<html>", kind: outage},
		"a filter":                {status: 400, body: `{"error":{"code":"content_filter","message":"no"}}`, kind: runners.FailRefusal},
		"an error in a stream":    {status: 200, body: `data: {"error":{"message":"oops"}}`, kind: outage},
		"a policy in a stream":    {status: 200, body: `data: {"response":{"error":{"code":"bio_policy"}}}`, kind: runners.FailRefusal},
		"no connection":           {lost: "fetch failed", kind: outage},
		"a hang-up after the end": {status: 200, body: chatBody("m", "stop"), lost: "terminated"},
		"given up by the CLI":     {},
	} {
		call := modelCall{Status: test.status, Body: test.body, Error: test.lost}
		call.Headers.RetryAfter = test.retryAfter
		got := cmp.Or(call.failure(readResponse(test.body), now), &callFailure{})
		if wait := cmp.Or(got.retryAt, now).Sub(now); got.kind != test.kind || wait != test.wait {
			t.Errorf("%s: got %q, for %v", name, got.kind, wait)
		}
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(chatBody("m", "stop"))
	f.Add(`{{"usage":{"input_tokens":-5,"total_tokens":-9},"message":7,"choices":[null]}`)
	f.Fuzz(func(t *testing.T, body string) {
		if used := readResponse(body).used; min(used.InputTokens, used.OutputTokens, used.CachedTokens, used.CacheWriteTokens) < 0 {
			t.Errorf("got %+v", used)
		}
	})
}
