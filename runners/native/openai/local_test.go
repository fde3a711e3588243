package openai

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

// A localServer answers each path with a text, and any other with 404.
type localServer struct {
	answers map[string]string
	// onceLoaded are the answers that differ after any POST.
	onceLoaded map[string]string

	mu     sync.Mutex
	posted []string
}

func (s *localServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer key" || r.Header.Get("X-Team") != "a" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	path, _ := strings.CutPrefix(r.URL.RequestURI(), "/behind/a/proxy")
	if r.Method == http.MethodPost {
		s.posted = append(s.posted, path)
	}
	answer, known := s.answers[path]
	if later, changes := s.onceLoaded[path]; changes && len(s.posted) > 0 {
		answer = later
	}
	if !known {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = io.WriteString(w, answer)
}

// The answers follow Ollama's server/routes.go, llama.cpp's server, vLLM's ModelCard and LM Studio's API v0.
func TestEachServerIsAskedForItsWindow(t *testing.T) {
	const (
		greeting = "Ollama is running"
		loaded   = `{"done":true,"done_reason":"load"}`
		shownAs  = `{"model_info":{"general.architecture":"gptoss","gptoss.context_length":131072,"gptoss.embedding_length":288000}}`
		unknown  = `{"error":"Unexpected endpoint or method. Returning 200 anyway"}`
	)
	studio := func(listing string) map[string]string {
		return map[string]string{
			"/": unknown, "/props?model=m": unknown, "/v1/models": `{"data":[{"id":"m"}]}`, "/v1/chat/completions": "{}", "/api/v0/models": listing,
		}
	}
	const studioLoaded = `{"data":[{"id":"m","state":"loaded","max_context_length":131072,"loaded_context_length":4096}]}`
	tests := []struct {
		name, model         string
		answers, onceLoaded map[string]string
		tokens              int
		fix, posted         string
	}{
		{
			name: "Ollama, while another client's window is loaded", model: "M", tokens: 32768, fix: "OLLAMA_CONTEXT_LENGTH", posted: "/api/chat",
			answers:    map[string]string{"/": greeting, "/api/chat": loaded, "/api/ps": `{"models":[{"name":"m:latest","context_length":65536}]}`},
			onceLoaded: map[string]string{"/api/ps": `{"models":[{"name":"embed:1b","context_length":512},{"name":"m:latest","context_length":32768}]}`},
		},
		{
			name: "Ollama, with the same weights under another name", model: "copy", tokens: 8192, fix: "OLLAMA_CONTEXT_LENGTH", posted: "/api/chat",
			answers:    map[string]string{"/": greeting, "/api/chat": loaded, "/api/ps": `{"models":[]}`},
			onceLoaded: map[string]string{"/api/ps": `{"models":[{"name":"a:1b","context_length":32768},{"name":"b:1b","context_length":8192}]}`},
		},
		{
			name: "Ollama's cloud", model: "gpt-oss:120b-cloud", tokens: 131072, fix: "a model with", posted: "/api/show",
			answers: map[string]string{"/": greeting, "/api/show": shownAs},
		},
		{
			name: "Ollama's cloud, under a name of the user's", model: "mine", tokens: 131072, fix: "a model with", posted: "/api/chat /api/show",
			answers: map[string]string{"/": greeting, "/api/show": shownAs, "/api/chat": `{"done":true,"remote_host":"https://cloud.example"}`},
		},
		{
			name: "llama.cpp", model: "a/b", tokens: 2048, fix: "--ctx-size",
			answers: map[string]string{"/": "<html>", "/props?model=a%2Fb": `{"default_generation_settings":{"n_ctx":2048},"total_slots":4}`},
		},
		{
			name: "vLLM", model: "m", tokens: 40960, fix: "--max-model-len",
			answers: map[string]string{"/v1/models": `{"data":[{"id":"adapter","max_model_len":null},{"id":"m","max_model_len":40960}]}`},
		},
		{name: "LM Studio", model: "m", tokens: 4096, fix: "LM Studio", answers: studio(studioLoaded)},
		{
			name: "LM Studio, before it has loaded the model", model: "m", tokens: 4096, fix: "LM Studio", posted: "/v1/chat/completions",
			answers:    studio(`{"data":[{"id":"m","state":"not-loaded","max_context_length":131072}]}`),
			onceLoaded: map[string]string{"/api/v0/models": studioLoaded},
		},
		{name: "a server that does not tell", model: "m", answers: map[string]string{"/v1/models": `{"data":"none"}`, "/props?model=m": "<html>"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			s := &localServer{answers: test.answers, onceLoaded: test.onceLoaded}
			server := httptest.NewServer(s)
			defer server.Close()
			driver := NewLocal(Options{BaseURL: server.URL + "/behind/a/proxy/v1/", APIKey: "key", Header: http.Header{"X-Team": {"a"}}})
			window, err := driver.Window(t.Context(), test.model)
			equal(t, "error", err, nil)
			equal(t, "tokens", window.Tokens, test.tokens)
			equal(t, "the fix in "+window.Fix, strings.Contains(window.Fix, test.fix), true)
			equal(t, "posted", strings.Join(s.posted, " "), test.posted)
		})
	}
}

// A tinyOllama has a token for every four bytes of a request, and refuses what its window cannot hold.
type tinyOllama struct {
	t      *testing.T
	window int
	// unready is how many more requests get 503.
	unready int
	// calls are the requests that it has answered. All but the last get a tool call.
	calls     []string
	toolCalls int
	mu        sync.Mutex
}

func (o *tinyOllama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	read, _ := io.ReadAll(r.Body)
	body := string(read)
	switch {
	case o.unready > 0:
		o.unready--
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/":
		fmt.Fprint(w, "Ollama is running")
	case r.URL.Path == "/api/ps":
		fmt.Fprintf(w, `{"models":[{"name":"m:latest","context_length":%d}]}`, o.window)
	case r.URL.Path != "/api/chat" || !strings.Contains(body, `"truncate":false,"shift":false`):
		o.t.Errorf("Ollama would be free to cut this request to %s: %s", r.URL.Path, body)
		w.WriteHeader(http.StatusBadRequest)
	case !strings.Contains(body, `"messages"`):
		fmt.Fprint(w, `{"done":true,"done_reason":"load"}`)
	case len(body)/4 > o.window:
		recorded(o.t, "ollama-overflow").write(w)
	default:
		o.calls = append(o.calls, body)
		message := `{"content":"Done."}`
		if len(o.calls) <= o.toolCalls {
			message = fmt.Sprintf(`{"tool_calls":[{"function":{"name":"read","arguments":{"path":"%d"}}}]}`, len(o.calls))
		}
		w.Header().Set("Content-Type", "application/x-ndjson")
		fmt.Fprintf(w, `{"message":%s,"done":true,"done_reason":"stop","prompt_eval_count":%d,"eval_count":9}`, message, len(body)/4)
	}
}

// fileReader has a tool that returns 4 KB.
type fileReader struct{ runners.Tools }

func (fileReader) List(context.Context) ([]runners.ToolSpec, error) {
	return []runners.ToolSpec{{Name: "read", ReadOnly: true}}, nil
}

func (fileReader) Call(context.Context, runners.ToolCall) (runners.ToolResult, error) {
	return runners.ToolResult{Output: strings.Repeat("text ", 800)}, nil
}

// run takes a turn with a system prompt of about the size of rota's own with its tools.
func (o *tinyOllama) run(host *runnertest.Host, options native.Options, prompt string) error {
	server := httptest.NewServer(o)
	defer server.Close()
	host.Tools = fileReader{}
	options.Driver = NewLocal(Options{BaseURL: server.URL})
	options.Model = "m"
	options.Compress = native.CompressAlgorithmic
	_, err := native.New(options).Run(o.t.Context(), host.Turn(strings.Repeat("rule ", 1840), prompt))
	return err
}

func TestOllamaNeverLosesTheTask(t *testing.T) {
	for name, options := range map[string]native.Options{
		"an assumed window": {ContextTokens: 32768, ContextAssumed: true},
		"a larger window":   {ContextTokens: 32768},
		"a low estimate":    {ContextTokens: 32768, TokenRatio: 0.3},
	} {
		o := &tinyOllama{t: t, window: 4096, toolCalls: 6}
		host := &runnertest.Host{}
		equal(t, name, o.run(host, options, "Mend the cart."), nil)
		equal(t, name, strings.Count(strings.Join(o.calls, ""), `{"role":"user","content":"Mend the cart."}`), 7)
		events := shown{}
		for _, e := range host.Events {
			events.emit(e)
		}
		notices := events[runners.EventNotice]
		equal(t, name+": "+notices, strings.Contains(notices, "as too long"), options.TokenRatio != 0)
		equal(t, name+": "+notices, strings.Contains(notices, "4096 tokens, not the 32768"), !options.ContextAssumed)
	}
}

func TestWhichWindowHolds(t *testing.T) {
	assumed := native.Options{ContextTokens: 4096, ContextAssumed: true}
	diff := strings.Repeat("+ a line", 2000)
	tests := []struct {
		name            string
		served, unready int
		options         native.Options
		prompt, failure string
	}{
		{"a larger one than assumed", 32768, 0, assumed, diff, ""},
		{"none while the server is not ready", 32768, 3, assumed, diff, ""},
		{"the user's smaller one", 32768, 0, native.Options{ContextTokens: 4096}, diff, "or raise `context_tokens`"},
		{"the server's", 4096, 0, native.Options{}, diff, "window of 4096: shorten the prompt, offer fewer tools, or start Ollama with"},
		{"the server's, once it is ready", 4096, 3, assumed, diff, "or start Ollama with"},
		{"too small for any prompt", 2048, 0, assumed, "Hi.", "tools alone (about 2313 tokens) do not fit in the 1392 tokens " +
			"that model m has for input in a window of 2048: start Ollama with a larger OLLAMA_CONTEXT_LENGTH"},
	}
	for _, test := range tests {
		o := &tinyOllama{t: t, window: test.served, unready: test.unready}
		err := o.run(&runnertest.Host{}, test.options, test.prompt)
		if (err == nil) != (test.failure == "") || !strings.Contains(fmt.Sprint(err), test.failure) {
			t.Errorf("%s: got the error %v, want %q", test.name, err, test.failure)
		}
	}
}
