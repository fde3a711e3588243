package native_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/openai"
)

// fieldsOf returns the JSON of some top-level fields of a request, with "-" for one that is absent.
func fieldsOf(t *testing.T, r fakemodel.Request, names ...string) string {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(r.Body, &fields); err != nil {
		t.Fatal(err)
	}
	var values []string
	for _, name := range names {
		value, present := fields[name]
		if !present {
			value = []byte("-")
		}
		values = append(values, string(value))
	}
	return strings.Join(values, " ")
}

func rejectWith(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, message, status) }
}

func TestEachClaudeGetsItsOutputLimitAndThinking(t *testing.T) {
	const adaptive = `128000 {"display":"summarized","type":"adaptive"}`
	tests := []struct {
		model, effort string
		limit         int
		want          string
	}{
		{"claude-sonnet-5-5", "", 0, adaptive + " -"},
		{"claude-haiku-5-5", "", 0, adaptive + " -"},
		{"claude-fable-7", "", 0, adaptive + " -"},
		{"claude-opus-4-8", "max", 0, adaptive + ` {"effort":"max"}`},
		{"anthropic.claude-opus-4-7", "", 0, adaptive + " -"},
		{"anthropic/claude-sonnet-4.6", "", 0, adaptive + " -"},
		{"claude-opus-4-5@20251101", "high", 0, `64000 {"budget_tokens":16000,"type":"enabled"} {"effort":"high"}`},
		{"claude-haiku-4-5-20251001", "", 0, "64000 - -"},
		{"claude-haiku-4-5", "max", 5000, `5000 {"budget_tokens":2500,"type":"enabled"} -`},
		{"claude-haiku-4-5", "low", 1500, "1500 - -"},
		{"claude-opus-4-20250514", "", 0, "32000 - -"},
		{"glm-5.3", "", 0, "32000 - -"},
		{"glm-5.3", "", 90000, "90000 - -"},
	}
	server := serve(t, done)
	for i, test := range tests {
		driver := anthropicAPI.new(server.URL(), testKey)
		mustRun(t, native.New(native.Options{Driver: driver, Model: test.model, Effort: test.effort, MaxOutputTokens: test.limit}), newTurn())
		equal(t, test.model, fieldsOf(t, server.Requests()[i], "max_tokens", "thinking", "output_config"), test.want)
	}
}

func TestThinkingIsLeftOutWhereItIsRejected(t *testing.T) {
	for rejection, thinksLater := range map[string]bool{
		"thinking.adaptive.display: Extra inputs are not permitted":                                false,
		"When `thinking` is enabled, a final `assistant` message must start with a thinking block": true,
	} {
		server := serve(t, done)
		driver := anthropicAPI.new(failOnceBefore(t, server, rejectWith(http.StatusBadRequest, rejection)), testKey)
		runner := native.New(native.Options{Driver: driver, Model: "claude-opus-4-8"})
		for i, want := range []bool{false, thinksLater} {
			mustRun(t, runner, newTurn())
			equal(t, rejection, fieldsOf(t, server.Requests()[i], "thinking") != "-", want)
		}
	}
}

func TestTheOutputLimitReachesOpenAIUnderTheNameThatItWants(t *testing.T) {
	const renamed = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
	server := serve(t, done)
	tests := []struct {
		driver native.Driver
		limit  int
		want   string
	}{
		{chatAPI.new(server.URL(), testKey), 0, "- - -"},
		{responsesAPI.new(server.URL(), testKey), 0, "- - -"},
		{chatAPI.new(server.URL(), testKey), 900, "900 - -"},
		{chatAPI.new(failOnceBefore(t, server, rejectWith(http.StatusBadRequest, renamed)), testKey), 900, "- 900 -"},
		{responsesAPI.new(server.URL(), testKey), 900, "- - 900"},
	}
	for i, test := range tests {
		mustRun(t, native.New(native.Options{Driver: test.driver, Model: "m", MaxOutputTokens: test.limit, ContextTokens: 8000}), newTurn())
		equal(t, "limits", fieldsOf(t, server.Requests()[i], "max_tokens", "max_completion_tokens", "max_output_tokens"), test.want)
	}
}

func TestCachingIsGivenUpWithANotice(t *testing.T) {
	server, host := serve(t, done), &runnertest.Host{}
	address := failOnceBefore(t, server, rejectWith(http.StatusNotFound, "No endpoints found that support cache control"))
	mustRun(t, newRunner(openai.New(openai.Options{BaseURL: address, APIKey: testKey, AskForCaching: true})), briefly(host))
	equal(t, "cache_control", fieldsOf(t, server.Requests()[0], "cache_control"), "-")
	mentions(t, "notices", strings.Join(textsOf(runners.EventNotice, host.Events), "\n"), "pays for the whole context", true)
}

func TestAFlaggedRequestIsNotSentAgain(t *testing.T) {
	for _, code := range []string{"bio_policy", "cyber_policy", "misalignment_policy_violation"} {
		address := failOnce(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, events(t, `{"type":"response.failed","response":{"status":"failed","error":{"code":"`+code+`","message":"Flagged."}}}`))
		})
		mustFail(t, responsesAPI.runner(address), newTurn(), runners.FailRefusal, "Flagged.", "reword the task")
	}
}

func TestARequestBeyondAMinutesAllowanceIsCompacted(t *testing.T) {
	const tooLarge = `{"error":{"type":"tokens","code":"rate_limit_exceeded",` +
		`"message":"Request too large for m in organization o on tokens per min (TPM): Limit 3000, Requested 10000."}}`
	host := &runnertest.Host{}
	for range 20 {
		host.Messages = append(host.Messages,
			runners.Message{Role: runners.RoleUser, Text: "More."}, runners.Message{Role: runners.RoleAssistant, Text: strings.Repeat("word ", 400)})
	}
	server := serve(t, done)
	driver := chatAPI.new(failOnceBefore(t, server, rejectWith(http.StatusTooManyRequests, tooLarge)), testKey)
	mustRun(t, native.New(native.Options{Driver: driver, Model: "m", ContextTokens: 100_000, Compress: native.CompressAlgorithmic}), briefly(host))
	if tokens := server.Requests()[0].Tokens(); tokens > 3000 {
		t.Errorf("the next request had %d tokens", tokens)
	}
	mentions(t, "notices", strings.Join(textsOf(runners.EventNotice, host.Events), "\n"), "3000 tokens a minute", true)
}
