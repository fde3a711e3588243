package native_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

func bareRequest() native.Request {
	return native.Request{
		Model: "m", Messages: []runners.Message{{Role: runners.RoleUser, Text: "Go."}},
		Emit: func(runners.Event) {}, Alive: func() {},
	}
}

const noOverflow = -1

func windowOf(err error) int {
	if overflow, ok := errors.AsType[*native.Overflow](err); ok {
		return overflow.Window
	}
	return noOverflow
}

func TestDriversReportOverflowAndCacheUse(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		server := serve(t, fakemodel.Reply{Fault: fakemodel.TooLong, Window: 500}, fakemodel.Reply{CachedTokens: 60, CacheWriteTokens: 30})
		driver := p.new(server.URL(), testKey)
		_, err := driver.Stream(t.Context(), bareRequest())
		equal(t, "window", windowOf(err), map[fakemodel.API]int{fakemodel.Anthropic: 500, fakemodel.Chat: 500}[p.api])
		response, err := driver.Stream(t.Context(), bareRequest())
		equal(t, "error", err, nil)
		equal(t, "usage", response.Usage, runners.Usage{InputTokens: 100, OutputTokens: 10, CachedTokens: 60, CacheWriteTokens: 30})
	})
}

func TestOverflowInEachServersWords(t *testing.T) {
	tests := []struct {
		status int
		body   string
		window int
	}{
		{400, "input length and `max_tokens` exceed context limit: 197000 + 21333 > 200000, decrease input length", 200000},
		{400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", 1048575},
		{400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens.", 131072},
		{400, "This endpoint's maximum context length is 32,768 tokens. However, you requested about 40000", 32768},
		{400, "Range of input length should be [1, 129024]", 129024},
		{400, "the model is loaded with context length of only 4096 tokens", 4096},
		{400, "the prompt is longer than the context length currently available to the model", 0},
		{500, "input length (9000 tokens) exceeds the model's maximum context length (8192 tokens)", 8192},
		{500, `{"error":{"code":500,"message":"no room","type":"exceed_context_size_error","n_prompt_tokens":1407,"n_ctx":256}}`, 256},
		{200, `{"error":{"code":400,"message":"the request exceeds the available context size","n_ctx":256}}`, 256},
		{200, `error: {"message":"the request exceeds the available context size"}` + "\n\n" + chunks("[DONE]"), 0},
		{200, chunks(`{"error":{"code":"context_length_exceeded","message":"no"}}`), 0},
		{200, chunks(finish("model_context_window_exceeded")), 0},
		{200, chunks(delta(`"content":"Hi"`), finish("model_context_window_exceeded")), noOverflow},
		{429, "prompt is too long for this rate limit", noOverflow},
		{400, "unknown field", noOverflow},
	}
	for _, test := range tests {
		url, _ := serveRaw(t, test.status, nil, test.body)
		_, err := chatAPI.new(url, testKey).Stream(t.Context(), bareRequest())
		equal(t, test.body, []any{err != nil, windowOf(err)}, []any{true, test.window})
	}
}

func TestAnthropicCacheBreakpoints(t *testing.T) {
	request := bareRequest()
	request.System, request.Tools = "Rules.", []runners.ToolSpec{{Name: "read"}, {Name: "write"}}
	for _, id := range []string{"a", "b", "c"} {
		request.Messages = append(request.Messages,
			runners.Message{Role: runners.RoleAssistant, Calls: []runners.ToolCall{read(id)}},
			runners.Message{Role: runners.RoleTool, Result: &runners.ToolResult{ID: id}})
	}
	request.Messages = append(request.Messages, runners.Message{Role: runners.RoleUser, Text: "More."})
	server := serve(t, done)
	_, err := anthropicAPI.new(server.URL(), testKey).Stream(t.Context(), request)
	equal(t, "error", err, nil)

	type block struct {
		Name, Text string
		Result     string                `json:"tool_use_id"`
		Cache      struct{ Type string } `json:"cache_control"`
	}
	var sent struct {
		Tools, System []block
		Messages      []struct{ Content []block }
	}
	equal(t, "decoding", json.Unmarshal(server.Requests()[0].Body, &sent), nil)
	blocks := slices.Concat(sent.Tools, sent.System)
	for _, m := range sent.Messages {
		blocks = append(blocks, m.Content...)
	}
	var marked []string
	for _, b := range blocks {
		if b.Cache.Type == "ephemeral" {
			marked = append(marked, b.Name+b.Text+b.Result)
		}
	}
	equal(t, "breakpoints", marked, []string{"write", "Rules.", "b", "More."})
}

func TestAnthropicOutputIsBoundedByTheWindowAndTheModel(t *testing.T) {
	answer := events(t, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)
	asked := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		tokens := string(regexp.MustCompile(`"max_tokens":(\d+)`).FindSubmatch(body)[1])
		if asked <- tokens; len(tokens) > 4 {
			http.Error(w, "max_tokens: "+tokens+" > 4096, which is the maximum allowed number of output tokens for m", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	driver, request := anthropicAPI.new(server.URL, testKey), bareRequest()
	for _, request.MaxOutput = range []int{900_000, 0, 700} {
		_, err := driver.Stream(t.Context(), request)
		equal(t, "error", err, nil)
	}
	var got []string
	for len(asked) > 0 {
		got = append(got, <-asked)
	}
	equal(t, "max_tokens", strings.Join(got, " "), "32000 4096 4096 700")
}
