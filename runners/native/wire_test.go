package native_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

// These tests hold the drivers to streams that the scripted model never sends.

var eventStream = http.Header{"Content-Type": {"text/event-stream; charset=utf-8"}}

func (p provider) decode(t *testing.T, header http.Header, stream string) (native.Response, error) {
	url, _ := serveRaw(t, http.StatusOK, header, stream)
	return p.new(url, testKey).Stream(t.Context(), native.Request{Model: "m", Emit: func(runners.Event) {}, Alive: func() {}})
}

func chunks(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

func completed(items string) string {
	return `{"type":"response.completed","response":{"status":"completed","error":null,"output":[` + items + `]}}`
}

// events names each event after its type.
func events(t *testing.T, data ...string) string {
	var stream string
	for _, d := range data {
		var event struct{ Type string }
		if err := json.Unmarshal([]byte(d), &event); err != nil {
			t.Fatal(err)
		}
		stream += "event: " + event.Type + "\n" + chunks(d)
	}
	return stream
}

func TestChatCallsAreToldApart(t *testing.T) {
	tests := map[string][]string{
		"interleaved": {
			`{"index":0,"function":{"name":"a","arguments":"{\"n\""}}`, `{"index":1,"function":{"name":"b","arguments":"{\"n\""}}`,
			`{"index":0,"function":{"arguments":":1}"}}`, `{"index":1,"function":{"arguments":":2}"}}`,
		},
		"without an index": {
			`{"id":"x","function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"id":"y","function":{"name":"b"}}`, `{"function":{"arguments":"{\"n\":2}"}}`,
		},
		"without an index or an id": {
			`{"function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"function":{"name":"b","arguments":"{\"n\":2}"}}`,
		},
		"with names and ids repeated": {
			`{"index":0,"id":"x","function":{"name":"a","arguments":"{\"n\""}}`, `{"index":0,"id":"x","function":{"name":"a","arguments":":1}"}}`,
			`{"index":1,"id":"y","function":{"name":"b","arguments":"{\"n\":2}"}}`,
		},
	}
	for name, calls := range tests {
		var data, got []string
		for _, call := range calls {
			data = append(data, delta(`"tool_calls":[`+call+`]`))
		}
		response, err := chatAPI.decode(t, eventStream, chunks(append(data, finish("stop"), "[DONE]")...))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, call := range response.Message.Calls {
			got = append(got, call.Name+call.Arguments)
		}
		equal(t, name, got, []string{`a{"n":1}`, `b{"n":2}`})
	}
}

func TestChatTakesNullsAndAnUnlabelledStream(t *testing.T) {
	response, err := chatAPI.decode(t, http.Header{"Content-Type": {"application/json"}}, chunks(
		`{"error":null,"usage":null,"choices":[{"delta":{"content":"Hi","reasoning_content":null,"tool_calls":null},"finish_reason":null}]}`,
		finish("STOP"),
		`{"choices":[],"usage":{"prompt_tokens":50,"completion_tokens":2,"total_tokens":59,"prompt_tokens_details":{"cached_tokens":40}}}`,
	))
	equal(t, "error", err, nil)
	equal(t, "response", response, native.Response{
		Message: runners.Message{Role: runners.RoleAssistant, Text: "Hi"},
		Usage:   runners.Usage{InputTokens: 50, CachedTokens: 40, OutputTokens: 9},
		Began:   true,
	})
}

func TestUnfinishedStreamsFail(t *testing.T) {
	hi, start, stop := delta(`"content":"Hi"`), `{"type":"message_start","message":{}}`, `{"type":"message_stop"}`
	const declined = `{"type":"message_delta","delta":{"stop_reason":"refusal",` +
		`"stop_details":{"type":"refusal","category":"cyber","explanation":"Looks like malware."}}}`
	reason := func(why string) string { return `{"type":"message_delta","delta":{"stop_reason":"` + why + `"}}` }
	tests := []struct {
		provider
		stream string
		kind   runners.FailureKind
		phrase string
	}{
		{chatAPI, chunks(hi, "[DONE]"), runners.FailOutage, "before the model had finished"},
		{chatAPI, chunks(hi, `{"choices":[`), runners.FailOutage, "broke off"},
		{chatAPI, chunks(hi, finish("tool_calls")), runners.FailCrash, `"tool_calls"`},
		{chatAPI, chunks(hi, finish("insufficient_system_resource")), runners.FailOutage, "insufficient_system_resource"},
		{chatAPI, chunks(hi, finish("stop"), finish("content_filter")), runners.FailRefusal, "refused"},
		{chatAPI, chunks(hi, finish("length"), finish("stop")), runners.FailInvalid, "output limit"},
		{chatAPI, chunks(delta(`"refusal":"I cannot."`), finish("stop")), runners.FailRefusal, "I cannot."},
		{chatAPI, chunks(hi, `{"error":{"code":402,"message":"no funds"}}`, finish("stop")), runners.FailQuota, "no funds"},
		{chatAPI, chunks(hi, finish("function_call_filter: MALFORMED_FUNCTION_CALL")), runners.FailCrash, "malformed"},
		{chatAPI, chunks(hi, finish("sensitive")), runners.FailRefusal, "refused"},
		{chatAPI, chunks(hi, finish("model_length")), runners.FailInvalid, "output limit"},
		{chatAPI, chunks(delta(`"content":"<think>So"`), finish("stop")), runners.FailCrash, "within its reasoning"},
		{chatAPI, chunks(hi, `{"choices":[{"error":{"code":502,"message":"gone"},"finish_reason":"stop"}]}`), runners.FailOutage, "gone"},
		{chatAPI, chunks(hi, `{"object":"error","message":"engine died"}`, finish("stop")), runners.FailOutage, "engine died"},
		{responsesAPI, events(t, `{"type":"error","code":"rate_limit_exceeded","message":"Slow"}`), runners.FailRateLimit, "Slow"},
		{responsesAPI, events(t, `{"type":"response.failed","response":{}}`), runners.FailOutage, `"failed"`},
		{responsesAPI, events(t, `{"type":"response.completed","response":{"status":"cancelled"}}`), runners.FailCrash, "cancelled"},
		{responsesAPI, events(t, `{"type":"response.output_item.added","item":{"type":"function_call"}}`, completed("")), runners.FailOutage, "before"},
		{responsesAPI, events(t, completed(`{"type":"function_call","status":"incomplete"}`)), runners.FailOutage, "before"},
		{responsesAPI, events(t, completed(`{"type":"message","content":[{"type":"refusal","refusal":"No."}]}`)), runners.FailRefusal, "No."},
		{anthropicAPI, "", runners.FailOutage, "before the model had finished"},
		{anthropicAPI, events(t, start, reason("end_turn")), runners.FailOutage, "before the model had finished"},
		{anthropicAPI, events(t, start, stop), runners.FailCrash, "without a complete answer"},
		{anthropicAPI, events(t, start, reason("tool_use"), stop), runners.FailCrash, `"tool_use"`},
		{anthropicAPI, events(t, start, reason("pause_turn"), stop), runners.FailCrash, "pause_turn"},
		{anthropicAPI, events(t, start, reason("model_context_window_exceeded"), stop), runners.FailInvalid, "context window"},
		{anthropicAPI, events(t, `{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}`), runners.FailOutage, "Busy"},
		{anthropicAPI, events(t, start, declined, stop), runners.FailRefusal, "Looks like malware. (category cyber)"},
	}
	for _, test := range tests {
		_, err := test.decode(t, eventStream, test.stream)
		if err == nil || runners.KindOf(err) != test.kind || !strings.Contains(err.Error(), test.phrase) {
			t.Errorf("%s: got %v (%s), want %s with %q", test.stream, err, runners.KindOf(err), test.kind, test.phrase)
		}
	}
}

func TestThinkingKeepsItsPlaceUntilItIsRejected(t *testing.T) {
	response, err := anthropicAPI.decode(t, eventStream, events(t,
		`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_creation_input_tokens":20,"cache_read_input_tokens":300}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"hidden"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"Hi"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"signature_delta","signature":"stale"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"read","input":{"n":1}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":7}}`,
		`{"type":"message_stop"}`,
	))
	equal(t, "error", err, nil)
	equal(t, "usage", response.Usage, runners.Usage{InputTokens: 325, CachedTokens: 300, CacheWriteTokens: 20, OutputTokens: 7})

	history := []runners.Message{{Role: runners.RoleUser, Text: "Go."}, response.Message}
	url, requests := serveRaw(t, http.StatusUnauthorized, nil, "")
	mustFail(t, anthropicAPI.runner(url), (&runnertest.Host{Messages: history}).Turn("", ""), runners.FailAuth)
	var sent struct {
		Messages []struct{ Content []json.RawMessage }
	}
	if err := json.NewDecoder((<-requests).Body).Decode(&sent); err != nil {
		t.Fatal(err)
	}
	var blocks []string
	for _, block := range sent.Messages[1].Content {
		blocks = append(blocks, string(block))
	}
	equal(t, "blocks", blocks, []string{
		`{"data":"hidden","type":"redacted_thinking"}`,
		`{"text":"Hi","type":"text"}`,
		`{"signature":"stale","thinking":"","type":"thinking"}`,
		`{"id":"a","input":{"n":1},"name":"read","type":"tool_use"}`,
	})

	server, host := serve(t, done), &runnertest.Host{Messages: history}
	equal(t, "reply", mustRun(t, anthropicAPI.runner(server.URL()), host.Turn("", "")), "Done.")
	equal(t, "refusals", server.Refused(), []string{"messages.1: invalid signature in thinking block"})
	equal(t, "notices", len(textsOf(runners.EventNotice, host.Events)), 1)
}
