package realmodel

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/openai"
)

// TestStreams makes the calls whose answers the tests of package openai replay, and records them if asked to.
func TestStreams(t *testing.T) {
	const window = 256
	llamaProxy := newProxy(t, llama.start(t, window))
	ollamaProxy := newProxy(t, ollama.start(t, window))
	createModel(t, ollamaProxy.serverURL, "thinker", "testdata/thinker.gotmpl")
	llamaChat := openai.New(openai.Options{BaseURL: llamaProxy.url})
	ollamaChat := openai.New(openai.Options{BaseURL: ollamaProxy.url})
	ollamaOwn := openai.NewLocal(openai.Options{BaseURL: ollamaProxy.url})

	thought := func(b body) {
		delete(b, "tools")
		b.set("grammar", `root ::= "<think>Read it.</think>Well."`)
	}
	withoutUsage := func(b body) {
		oneSentence(b)
		delete(b, "stream_options")
	}
	thinker := func(b body) {
		oneSentence(b)
		b.set("model", "thinker")
		delete(b, "tools")
	}
	withoutTools := func(b body) { b.set("model", "thinker") }
	nearlyFull := digits(window - 26)

	tests := []struct {
		name   string
		proxy  *proxy
		driver native.Driver
		steer  steering
		prompt string
		fails  bool
	}{
		{"llamacpp-thought", llamaProxy, llamaChat, thought, question, false},
		{"llamacpp-timings", llamaProxy, llamaChat, withoutUsage, question, false},
		{"llamacpp-call", llamaProxy, llamaChat, llama.call("read", "a"), question, false},
		{"llamacpp-full", llamaProxy, llamaChat, llama.endless, nearlyFull, true},
		{"llamacpp-overflow", llamaProxy, llamaChat, oneSentence, digits(2 * window), true},
		{"ollama-text", ollamaProxy, ollamaOwn, oneSentence, question, false},
		{"ollama-call", ollamaProxy, ollamaOwn, ollama.call("read", "a"), question, false},
		{"ollama-full", ollamaProxy, ollamaOwn, ollama.endless, nearlyFull, true},
		{"ollama-overflow", ollamaProxy, ollamaOwn, oneSentence, digits(2 * window), true},
		{"ollama-v1-call", ollamaProxy, ollamaChat, ollama.call("read", "a"), question, false},
		{"ollama-v1-thought", ollamaProxy, ollamaChat, thinker, question, false},
		{"ollama-thought", ollamaProxy, ollamaOwn, thinker, question, false},
		// The driver asks again without tools, and remembers that. So this comes last.
		{"ollama-no-tools", ollamaProxy, ollamaOwn, withoutTools, question, false},
	}
	for _, test := range tests {
		test.proxy.steer(test.steer)
		before := len(test.proxy.calls())
		_, err := test.driver.Stream(t.Context(), native.Request{
			Model: model, Messages: []runners.Message{{Role: runners.RoleUser, Text: test.prompt}},
			Tools: []runners.ToolSpec{{Name: "read"}}, Emit: func(runners.Event) {}, Alive: func() {},
		})
		if (err != nil) != test.fails {
			t.Fatalf("%s gave the error %v", test.name, err)
		}
		if dir := os.Getenv("ROTA_TEST_RECORDINGS"); dir != "" {
			e := test.proxy.calls()[before]
			testenv.WriteFile(t, filepath.Join(dir, test.name+".http"),
				fmt.Sprintf("HTTP/1.1 %d %s\nContent-Type: %s\n\n%s", e.status, http.StatusText(e.status), e.contentType, e.answer))
		}
	}
}
