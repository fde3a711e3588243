package openai

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// shown holds the text of the events of each kind.
type shown map[runners.EventKind]string

func (s shown) emit(e runners.Event) { s[e.Kind] += e.Text }

func (s shown) request(history ...runners.Message) native.Request {
	return native.Request{Model: "m", Messages: history, Tools: []runners.ToolSpec{{Name: "read"}}, Emit: s.emit, Alive: func() {}}
}

// serve answers with a stream, unless reject has something to say of the request's body.
func serve(t *testing.T, stream string, reject func(body string) string) (Options, <-chan string) {
	bodies := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		if why := reject(string(body)); why != "" {
			http.Error(w, why, http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, stream)
	}))
	t.Cleanup(server.Close)
	return Options{BaseURL: server.URL}, bodies
}

func accept(string) string { return "" }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// These servers cannot be run in a test. Each stream has something that no recording has, which its first line names.
func TestModelledStreams(t *testing.T) {
	plain := runners.Usage{InputTokens: 50, OutputTokens: 9}
	cached := runners.Usage{InputTokens: 50, OutputTokens: 9, CachedTokens: 40}
	tests := map[string]struct {
		usage    runners.Usage
		sentBack string
	}{
		"loose":    {runners.Usage{}, `"content":"Well."`},
		"deepseek": {cached, `"reasoning_content":"Read it."`},
		"gemini":   {plain, `"extra_content":{"google":{"thought_signature":"c2ln"}}},`},
		"openrouter": {
			runners.Usage{InputTokens: 50, OutputTokens: 9, CachedTokens: 40, CacheWriteTokens: 5, CostUSD: new(0.25)},
			`"reasoning_details":[{"format":"f","index":0,"signature":"c2ln","text":"Read it.","type":"reasoning.text"},` +
				`{"data":"ZQ==","id":"x","index":0,"type":"reasoning.encrypted"}]`,
		},
	}
	for server, test := range tests {
		t.Run(server, func(t *testing.T) {
			stream, err := os.ReadFile("testdata/modelled/" + server + ".sse")
			if err != nil {
				t.Fatal(err)
			}
			options, bodies := serve(t, string(stream), accept)
			events := shown{}
			response, err := New(options).Stream(t.Context(), events.request())
			equal(t, "error", err, nil)
			equal(t, "events", events, shown{runners.EventText: "Well.", runners.EventReasoning: "Read it."})
			equal(t, "usage", response.Usage, test.usage)
			said := response.Message.Text
			for _, call := range response.Message.Calls {
				said += " " + call.Name + call.Arguments
			}
			equal(t, "message", said, `Well. read{"path":"a"} read{"path":"b"}`)

			<-bodies
			_, _ = New(options).Stream(t.Context(), events.request(response.Message))
			if body := <-bodies; !strings.Contains(body, test.sentBack) {
				t.Errorf("%s lacks %s", body, test.sentBack)
			}
			checkEveryCutFails(t, string(stream))
		})
	}
}

func checkEveryCutFails(t *testing.T, stream string) {
	for end := range strings.Index(stream, `"finish_reason":"`) {
		if stream[end] != '\n' && end%50 != 0 {
			continue
		}
		options, _ := serve(t, stream[:end+1], accept)
		if _, err := New(options).Stream(t.Context(), shown{}.request()); err == nil {
			t.Errorf("this was a success:\n%s", stream[:end+1])
		}
	}
}

func TestThoughtTagsInPiecesOfEverySize(t *testing.T) {
	tests := []struct{ whole, thought, text string }{
		{" \n<think>a < b </t</think>\n\n c </think>", "a < b </t", "c </think>"},
		{"<thought></thought>é", "", "é"},
		{"Use <think>x</think>.", "", "Use <think>x</think>."},
		{"  <thin>x", "", "  <thin>x"},
		{"<thi", "", "<thi"},
	}
	for _, test := range tests {
		for size := 1; size <= len(test.whole); size++ {
			events := shown{}
			c := content{emit: events.emit}
			for start := 0; start < len(test.whole); start += size {
				c.add(test.whole[start:min(start+size, len(test.whole))])
			}
			text := c.end()
			equal(t, test.whole, []string{events[runners.EventReasoning], events[runners.EventText], text}, []string{test.thought, test.text, test.text})
		}
	}
}

// finished ends an answer in either protocol.
const finished = `data: {"type":"response.completed","choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"

func TestRejectedRequestsAreMended(t *testing.T) {
	chat := func(o Options) native.Driver { return New(o) }
	responses := func(o Options) native.Driver { return NewResponses(o) }
	call := []runners.ToolCall{{ID: "a", Name: "read", Arguments: "{}"}}
	history := []runners.Message{
		{Role: runners.RoleAssistant, Calls: call, Opaque: &runners.Opaque{Driver: name, Data: json.RawMessage(`{"reasoning_content":"old"}`)}},
		{Role: runners.RoleAssistant, Calls: call, Opaque: &runners.Opaque{Driver: responsesName, Data: json.RawMessage(`{"thoughts":[{"encrypted":"old"}]}`)}},
	}
	const having, lacking = true, false
	tests := []struct {
		driver          func(Options) native.Driver
		when            bool
		text, rejection string
		// requests is how many two calls take: 3 if the remedy is remembered.
		requests int
		notice   bool
	}{
		{chat, having, "stream_options", "Unrecognized request argument supplied: stream_options", 3, false},
		{chat, having, `"tools"`, "llama3:latest does not support tools", 3, true},
		{chat, lacking, `"reasoning_content":""`, "The `reasoning_content` in the thinking mode must be passed back", 3, false},
		{chat, lacking, "skip_thought_signature_validator", "Function call is missing a thought_signature", 3, false},
		{chat, having, "old", "property 'reasoning_content' is unsupported", 3, false},
		{chat, having, "old", "Invalid `signature` in `thinking` block", 4, true},
		{responses, having, `"summary":"auto"`, "Your organization must be verified to generate reasoning summaries.", 3, false},
		{responses, having, "encrypted_content", "Encrypted content is not supported with this model.", 3, false},
		{responses, having, "old", "The encrypted content could not be verified.", 4, true},
	}
	for _, test := range tests {
		options, bodies := serve(t, finished, func(body string) string {
			if strings.Contains(body, test.text) == test.when {
				return test.rejection
			}
			return ""
		})
		driver, events := test.driver(options), shown{}
		for range 2 {
			_, err := driver.Stream(t.Context(), events.request(history...))
			equal(t, test.rejection, err, nil)
		}
		equal(t, test.rejection, []any{len(bodies), events[runners.EventNotice] != ""}, []any{test.requests, test.notice})

		options, _ = serve(t, finished, func(string) string { return test.rejection })
		if _, err := test.driver(options).Stream(t.Context(), events.request(history...)); err == nil || !strings.Contains(err.Error(), test.rejection) {
			t.Errorf("a rejection that no remedy helps gave %v", err)
		}
	}
}

func TestResponsesAreStatelessAndKeepTheirOrder(t *testing.T) {
	options, bodies := serve(t, `data: {"type":"response.completed","response":{"output":[`+
		`{"type":"reasoning","id":"r1","summary":[{"text":"So."}],"encrypted_content":"one"},`+
		`{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"Well."}]},`+
		`{"type":"reasoning","id":"r2","summary":[]},{"type":"reasoning","id":"r3","summary":[],"encrypted_content":"two"},`+
		`{"type":"function_call","id":"fc","call_id":"a","name":"read","arguments":"{}"}]}}`+"\n\n", accept)
	driver := NewResponses(options)
	response, err := driver.Stream(t.Context(), shown{}.request())
	equal(t, "error", err, nil)
	<-bodies
	_, _ = driver.Stream(t.Context(), shown{}.request(response.Message))
	body := <-bodies
	for _, want := range []string{`"store":false`, `"strict":false`, `"include":["reasoning.encrypted_content"]`, `"input":[` +
		`{"id":"r1","summary":[{"text":"So.","type":"summary_text"}],"encrypted_content":"one","type":"reasoning"},` +
		`{"content":"Well.","role":"assistant","phase":"commentary"},` +
		`{"id":"r3","summary":[],"encrypted_content":"two","type":"reasoning"},` +
		`{"arguments":"{}","call_id":"a","name":"read","type":"function_call"}]`,
	} {
		if !strings.Contains(body, want) {
			t.Errorf("%s lacks %s", body, want)
		}
	}
}

func TestAServerThatWantsAlternatingRolesGetsAMessageAfterAResult(t *testing.T) {
	history := []runners.Message{
		{Role: runners.RoleAssistant, Calls: []runners.ToolCall{{ID: "a", Name: "read", Arguments: "{}"}}},
		{Role: runners.RoleTool, Result: &runners.ToolResult{ID: "a", Output: "read"}},
		{Role: runners.RoleUser, Text: "Use tabs.", Steer: 2},
	}
	for _, rejection := range []string{
		"Unexpected role 'user' after role 'tool'",
		"After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results.",
	} {
		options, bodies := serve(t, finished, func(body string) string {
			var request struct{ Messages []struct{ Role string } }
			_ = json.Unmarshal([]byte(body), &request)
			if n := len(request.Messages); request.Messages[n-2].Role == "tool" {
				return rejection
			}
			return ""
		})
		_, err := New(options).Stream(t.Context(), shown{}.request(history...))
		equal(t, rejection, []any{err, len(bodies)}, []any{nil, 2})
	}
}
