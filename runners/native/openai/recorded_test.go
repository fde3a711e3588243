package openai

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// A recording is one response of a real server.
type recording struct {
	status            int
	contentType, body string
}

func recorded(t *testing.T, name string) recording {
	text, err := os.ReadFile("testdata/recorded/" + name + ".http")
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(text)), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return recording{status: response.StatusCode, contentType: response.Header.Get("Content-Type"), body: string(body)}
}

func (r recording) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", r.contentType)
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, r.body)
}

// replayed returns a driver whose calls get the recordings in turn, and then the last one again.
func replayed(t *testing.T, recordings ...recording) (native.Driver, <-chan string) {
	bodies := make(chan string, 16)
	next := make(chan recording, len(recordings))
	for _, r := range recordings {
		next <- r
	}
	last := recordings[len(recordings)-1]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			if !strings.Contains(last.contentType, "event-stream") && !strings.Contains(last.body, "n_ctx") {
				_, _ = io.WriteString(w, "Ollama is running")
			}
			return
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		select {
		case recording := <-next:
			recording.write(w)
		default:
			last.write(w)
		}
	}))
	t.Cleanup(server.Close)
	return NewLocal(Options{BaseURL: server.URL}), bodies
}

func TestRecordedAnswers(t *testing.T) {
	const sentence, call = "The capital of France is Paris", `read{"path":"a"}`
	tests := map[string]struct {
		thought, text, call   string
		input, cached, output int64
		sentBack              string
	}{
		"llamacpp-thought":  {"Read it.", "Well.", "", 16, 0, 20, `"reasoning_content":"Read it."`},
		"llamacpp-timings":  {"", sentence, "", 24, 1, 7, `"content":"` + sentence},
		"llamacpp-call":     {"", "", call, 24, 23, 22, `"name":"read"},"type":"function"`},
		"ollama-text":       {"", sentence, "", 24, 0, 7, `"content":"` + sentence},
		"ollama-thought":    {sentence, "", "", 20, 0, 7, `"thinking":"` + sentence},
		"ollama-call":       {"", "", call, 24, 0, 23, `"function":{"name":"read","arguments":{"path":"a"}}`},
		"ollama-v1-thought": {sentence, "", "", 20, 0, 7, `"reasoning":"` + sentence},
		"ollama-v1-call":    {"", "", call, 24, 0, 23, `"arguments":"{\"path\":\"a\"}"`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			whole := recorded(t, name)
			driver, bodies := replayed(t, whole)
			events := shown{}
			response, err := driver.Stream(t.Context(), events.request())
			equal(t, "error", err, nil)
			equal(t, "shown", []string{events[runners.EventReasoning], events[runners.EventText]}, []string{test.thought, test.text})
			equal(t, "text", response.Message.Text, test.text)
			equal(t, "usage", response.Usage, runners.Usage{InputTokens: test.input, CachedTokens: test.cached, OutputTokens: test.output})
			equal(t, "began", response.Began, true)
			calls := ""
			for _, c := range response.Message.Calls {
				calls += c.Name + strings.Join(strings.Fields(c.Arguments), "")
			}
			equal(t, "calls", calls, test.call)

			<-bodies
			response.Message.Text += "."
			_, _ = driver.Stream(t.Context(), events.request(response.Message))
			if body := <-bodies; !strings.Contains(body, test.sentBack) {
				t.Errorf("%s lacks %s", body, test.sentBack)
			}
			checkCutsAreOutages(t, whole)
		})
	}
}

// checkCutsAreOutages ends a recording at each line before the model has finished, and in the middle of each.
func checkCutsAreOutages(t *testing.T, whole recording) {
	finish := max(strings.Index(whole.body, `"finish_reason":"`), strings.Index(whole.body, `"done":true`))
	for end := range finish {
		if whole.body[end] != '\n' && end%150 != 0 {
			continue
		}
		cut := whole
		cut.body = whole.body[:end+1]
		driver, _ := replayed(t, cut)
		if _, err := driver.Stream(t.Context(), shown{}.request()); err == nil || runners.KindOf(err) != runners.FailOutage {
			t.Errorf("this gave %v:\n%s", err, cut.body)
		}
	}
}

func TestRecordedOverflows(t *testing.T) {
	for name, window := range map[string]int{"llamacpp-overflow": 256, "ollama-overflow": 0} {
		driver, _ := replayed(t, recorded(t, name))
		response, err := driver.Stream(t.Context(), shown{}.request())
		if overflow, ok := errors.AsType[*native.Overflow](err); !ok || overflow.Window != window || response.Began {
			t.Errorf("%s gave %#v", name, err)
		}
	}
}

func TestRecordedAnswersThatFillTheWindowFailAndArePaidFor(t *testing.T) {
	for name, tokens := range map[string]int64{"llamacpp-full": 256, "ollama-full": 257} {
		driver, _ := replayed(t, recorded(t, name))
		response, err := driver.Stream(t.Context(), shown{}.request())
		equal(t, name, []any{runners.KindOf(err), response.Usage.Tokens()}, []any{runners.FailInvalid, tokens})
	}
}

func TestAnOllamaModelWithoutToolsIsAskedWithoutThem(t *testing.T) {
	driver, bodies := replayed(t, recorded(t, "ollama-no-tools"), recorded(t, "ollama-text"))
	events := shown{}
	_, err := driver.Stream(t.Context(), events.request())
	equal(t, "error", err, nil)
	equal(t, "tools offered", []bool{strings.Contains(<-bodies, `"tools"`), strings.Contains(<-bodies, `"tools"`)}, []bool{true, false})
	equal(t, "notice", events[runners.EventNotice], "this model cannot use tools, so it answers without them")
}

func TestOllamasRequest(t *testing.T) {
	driver, bodies := replayed(t, recorded(t, "ollama-text"))
	request := shown{}.request(
		runners.Message{Role: runners.RoleUser, Text: "Go."},
		runners.Message{Role: runners.RoleAssistant, Calls: []runners.ToolCall{{ID: "x", Name: "read", Arguments: "{broken"}}},
		runners.Message{Role: runners.RoleTool, Result: &runners.ToolResult{ID: "x", Output: "No.", IsError: true}},
	)
	request.System = "Be brief."
	request.Effort = "none"
	request.OutputLimit = 99
	_, err := driver.Stream(t.Context(), request)
	equal(t, "error", err, nil)
	equal(t, "body", <-bodies, `{"model":"m","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Go."},`+
		`{"role":"assistant","content":"","tool_calls":[{"id":"x","function":{"name":"read","arguments":{"invalid_json":"{broken"}}}]},`+
		`{"role":"tool","content":"Error: No.","tool_name":"read","tool_call_id":"x"}],`+
		`"tools":[{"type":"function","function":{"name":"read","parameters":{"type":"object","properties":{}}}}],`+
		`"options":{"num_predict":99},"think":false,"truncate":false,"shift":false}`+"\n")
}

func TestOllamasErrors(t *testing.T) {
	broken := recorded(t, "ollama-text")
	first, _, _ := strings.Cut(broken.body, "\n")
	broken.body = first + "\n" + `{"error":"model runner has unexpectedly stopped"}` + "\n"
	driver, _ := replayed(t, broken)
	_, err := driver.Stream(t.Context(), shown{}.request())
	if runners.KindOf(err) != runners.FailOutage || !strings.Contains(err.Error(), "unexpectedly stopped") {
		t.Errorf("an error in mid-answer gave %v", err)
	}

	// The wording is the cloud's, as its clients report it.
	tooLong := recording{status: http.StatusBadRequest, body: `{"error":"prompt too long; exceeded max context length by 512 tokens"}`}
	driver, _ = replayed(t, tooLong)
	_, err = driver.Stream(t.Context(), shown{}.request())
	if overflow, ok := errors.AsType[*native.Overflow](err); !ok || overflow.Window != 0 {
		t.Errorf("the cloud's refusal gave %#v", err)
	}
}
