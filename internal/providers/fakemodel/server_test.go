package fakemodel_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

const messages, chat, responses = "/v1/messages", "/v1/chat/completions", "/v1/responses"

// conversations holds one valid conversation in each protocol.
var conversations = map[string]string{
	messages: `{"model":"m","stream":true,"max_tokens":9,"system":"Rules.",
		"tools":[{"name":"ls","input_schema":{"type":"object"}},{"name":"cat","input_schema":{"type":"object"}}],"messages":[
		{"role":"user","content":"Go."},
		{"role":"assistant","content":[{"type":"text","text":"Well."},{"type":"tool_use","id":"c1","name":"ls","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"a.go"}]}]}]}`,
	chat: `{"model":"m","stream":true,
		"tools":[{"type":"function","function":{"name":"ls"}},{"type":"function","function":{"name":"cat"}}],"messages":[
		{"role":"system","content":"Rules."},{"role":"user","content":"Go."},
		{"role":"assistant","content":"Well.","tool_calls":[{"id":"c1","type":"function","function":{"name":"ls","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"c1","content":"a.go"}]}`,
	responses: `{"model":"m","stream":true,"instructions":"Rules.","input":[
		{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"name":"ls"},{"name":"cat"}]}]},
		{"role":"user","content":"Go."},{"role":"assistant","content":[{"type":"output_text","text":"Well."}]},
		{"type":"function_call","call_id":"c1","name":"ls","arguments":"{}"},
		{"type":"function_call_output","call_id":"c1","output":"a.go"}]}`,
}

func post(server *fakemodel.Server, path, key, body string) (status int, text string, err error) {
	request, err := http.NewRequest(http.MethodPost, server.URL()+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Anthropic-Version": {"2023-06-01"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	all, err := io.ReadAll(response.Body)
	return response.StatusCode, string(all), err
}

func always(reply fakemodel.Reply) fakemodel.Script {
	return func(fakemodel.Request) fakemodel.Reply { return reply }
}

func TestEveryProtocolGivesTheSameRequest(t *testing.T) {
	want := []fakemodel.Request{{Model: "m", Key: "k", Stream: true, System: "Rules.", Tools: []string{"ls", "cat"}, Messages: []fakemodel.Message{
		{Role: "user", Text: "Go."},
		{Role: "assistant", Text: "Well.", Calls: []fakemodel.Call{{ID: "c1", Name: "ls", Arguments: "{}"}}},
		{Role: "tool", CallID: "c1", Text: "a.go"},
	}}}
	for path, body := range conversations {
		server := start(t, always(fakemodel.Reply{Text: "Hello."}))
		if status, text, err := post(server, path, "k", body); status != http.StatusOK || !strings.Contains(text, "Hello.") {
			t.Fatalf("%s: %d %s %v", path, status, text, err)
		}
		got := server.Requests()
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(fakemodel.Request{}, "API", "Body", "Done")); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", path, diff)
		}
		if text := got[0].Text(); text != "Go.\nWell.\na.go\n" {
			t.Errorf("%s: the text is %q", path, text)
		}
	}
}

func TestRefusals(t *testing.T) {
	const all = ""
	// Each test spoils a valid conversation by replacing the first occurrence of a text.
	tests := []struct{ path, old, spoiled, why string }{
		{all, `{`, ``, "not the JSON"},
		{all, `"model":"m",`, ``, "model is required"},
		{all, `"cat"`, `"ls"`, "unique"},
		{all, `"cat"`, `"c.at"`, "must match"},
		{all, `"cat"`, `"` + strings.Repeat("c", 129) + `"`, "at most"},
		{all, `"c1"`, `"c2"`, "answers no open call"},
		{all, `"c1"`, `""`, "call id"},
		{all, `"role":"user"`, `"role":"robot"`, "unknown role"},
		{all, `,"content":"Go."`, ``, "content"},
		{messages, `"messages"`, `"other"`, "at least one message"},
		{messages, `"max_tokens":9,`, ``, "max_tokens"},
		{messages, `"Well."`, `" "`, "white space"},
		{messages, `"a.go"`, `""`, "white space"},
		{messages, `"Rules."`, `[{"type":"text","text":""}]`, "white space"},
		{messages, `"c1"`, `"c:1"`, "must match"},
		{messages, `"input":{}`, `"input":"x"`, "object"},
		{messages, `{"type":"object"}`, `{}`, "input_schema"},
		{messages, `"input":{}}`, `"input":{}},{"type":"tool_use","id":"c1","name":"ls","input":{}}`, "ids must be unique"},
		{messages, `{"type":"tool_result"`, `{"type":"text","text":"x"},{"type":"tool_result"`, "must come first"},
		{messages, `"type":"text","text":"Well."`, `"type":"thinking","thinking":"x","signature":"y"`, "signature"},
		{messages, `"a.go"}]}]}`, `"a.go"}]}]},{"role":"assistant","content":"So"}`, "end with a user"},
		{chat, `"c1"`, `"` + strings.Repeat("c", 41) + `"`, "1 to 40"},
		{chat, `"{}"`, `"{"`, "JSON object"},
		{chat, `"tools":`, `"tools":[],"other":`, "empty array"},
		{chat, `"tool_calls":`, `"tool_calls":[],"other":`, "empty array"},
		{chat, `{"role":"tool"`, `{"role":"user","content":"x"},{"role":"tool"`, "no result immediately"},
		{responses, `"input"`, `"other"`, "at least one message"},
		{responses, `"function_call_output"`, `"other"`, "no result"},
		{responses, `,"output":"a.go"`, ``, "output is required"},
	}
	for _, test := range tests {
		for path, body := range conversations {
			if test.path == all || test.path == path {
				checkRefused(t, path, "k", strings.Replace(body, test.old, test.spoiled, 1), http.StatusBadRequest, test.why)
			}
		}
	}
	for path, body := range conversations {
		checkRefused(t, path, "", body, http.StatusUnauthorized, "no API key")
		checkRefused(t, "/v1"+path, "k", body, http.StatusNotFound, "no such route")
	}
}

func checkRefused(t *testing.T, path, key, body string, wantStatus int, why string) {
	t.Helper()
	server := start(t, always(fakemodel.Reply{}))
	status, _, err := post(server, path, key, body)
	refused := server.Refused()
	if status != wantStatus || len(refused) != 1 || !strings.Contains(refused[0], why) || len(server.Requests()) > 0 {
		t.Errorf("%s: got status %d, refusals %q and error %v, want %q for\n%s", path, status, refused, err, why, body)
	}
}

func TestWithoutStreamingOnlyFaultsAreServed(t *testing.T) {
	body := strings.Replace(conversations[messages], `"stream":true,`, ``, 1)
	for fault, want := range map[fakemodel.Fault]int{"": http.StatusBadRequest, fakemodel.UnknownModel: http.StatusNotFound} {
		if status, text, err := post(start(t, always(fakemodel.Reply{Fault: fault})), messages, "k", body); status != want {
			t.Errorf("%q: got %d %s %v", fault, status, text, err)
		}
	}
}

func TestChatReportsUsageOnlyWhenAsked(t *testing.T) {
	server := start(t, always(fakemodel.Reply{Text: "Hi", InputTokens: 7}))
	for options, want := range map[string]bool{`{`: false, `{"stream_options":{"include_usage":true},`: true} {
		_, text, err := post(server, chat, "k", options+conversations[chat][1:])
		if err != nil || strings.Contains(text, `"prompt_tokens":7`) != want {
			t.Errorf("%s: got %v and %s", options, err, text)
		}
	}
}

func TestAWindowRefusesInEachProtocolsWords(t *testing.T) {
	words := map[string]string{messages: "prompt is too long", chat: "maximum context length", responses: "exceeds the context window"}
	for path, body := range conversations {
		size := (len(body) + 3) / 4
		server := start(t, fakemodel.WithWindow(size, always(fakemodel.Reply{})))
		if status, text, err := post(server, path, "k", body); status != http.StatusOK {
			t.Errorf("%s: a request that fits got %d %s %v", path, status, text, err)
		}
		if status, text, err := post(server, path, "k", body+"    "); status != http.StatusBadRequest || !strings.Contains(text, words[path]) {
			t.Errorf("%s: one token more got %d %s %v", path, status, text, err)
		}
	}
}

func TestResponsesEndAsTheFaultSays(t *testing.T) {
	for fault, want := range map[fakemodel.Fault]string{
		"":                    "response.completed",
		fakemodel.CutStream:   "response.output_item.done",
		fakemodel.StreamError: "response.failed",
		fakemodel.OutputLimit: "max_output_tokens",
		fakemodel.Filtered:    "content_filter",
	} {
		_, text, err := post(start(t, always(fakemodel.Reply{Text: "Hi", Fault: fault})), responses, "k", conversations[responses])
		if last := text[strings.LastIndex(text, "event: ")+1:]; err != nil || !strings.Contains(last, want) {
			t.Errorf("%q: got %v and %s", fault, err, last)
		}
	}
}

func TestCloseReleasesAndAwaitsTheScript(t *testing.T) {
	entered, hungUp, returned := make(chan struct{}), make(chan error), false
	server := start(t, func(r fakemodel.Request) fakemodel.Reply {
		close(entered)
		<-r.Done
		returned = true
		return fakemodel.Reply{Text: "Too late."}
	})
	go func() {
		_, _, err := post(server, chat, "k", conversations[chat])
		hungUp <- err
	}()
	<-entered
	server.Close()
	if !returned {
		t.Error("Close returned before the script")
	}
	if <-hungUp == nil {
		t.Error("the client got an answer")
	}
}
