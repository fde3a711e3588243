package providers

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	system "github.com/zalando/go-keyring"

	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/providers/prices"
)

func TestMain(m *testing.M) {
	system.MockInit()
	os.Exit(m.Run())
}

// environment makes NAME=value pairs. A bare name is its own value.
func environment(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if n, value, found := strings.Cut(pair, "="); n == name && found {
				return value
			} else if n == name {
				return name
			}
		}
		return ""
	}
}

const (
	own    = "http://127.0.0.1:9/v1"
	router = "https://openrouter.ai/api/v1"
)

func TestResolveNamesTheProviderAndModel(t *testing.T) {
	tests := []struct {
		Choice
		fallback, env, want string
	}{
		{Choice{}, "", "", "anthropic claude-sonnet-5-6"},
		{Choice{}, "", "OPENAI_API_KEY", "openai-responses gpt-5.5"},
		{Choice{}, "Google", "OPENAI_API_KEY", "gemini gemini-3.8-flash"},
		{Choice{Provider: "Claude", Model: "opus"}, "", "", "anthropic claude-opus-5-6"},
		{Choice{Provider: "local"}, "", "", "ollama qwen3"},
		{Choice{Provider: "LM_Studio"}, "", "", "lmstudio openai/gpt-oss-20b"},
		{Choice{Provider: "z.ai"}, "", "", "zai glm-4.7"},
		{Choice{Provider: "box"}, "", "", "box mine"},
		{Choice{Provider: "openai", BaseURL: own}, "", "", "openai gpt-5.5"},
		{Choice{Provider: "openai-responses", Model: "openai/gpt-4o"}, "", "", "openai-responses gpt-4o"},
		{Choice{Model: "gpt-4o"}, "claude", "", "openai gpt-4o"},
		{Choice{Model: "o3-mini"}, "", "", "openai o3-mini"},
		{Choice{Model: "o3-pro"}, "", "", "openai-responses o3-pro"},
		{Choice{Model: "gpt-5.1-codex", BaseURL: own}, "", "", "openai-responses gpt-5.1-codex"},
		{Choice{Model: "llama3"}, "claude", "", "ollama llama3"},
		{Choice{Model: "llama3"}, "vllm", "", "vllm llama3"},
		{Choice{Model: "llama3"}, "", "OPENAI_BASE_URL=" + own, "openai llama3"},
		{Choice{Model: "other"}, "xai", "", "xai other"},
		{Choice{Model: "other", BaseURL: "https://api.x.ai/v1"}, "", "", "xai other"},
		{Choice{Model: "box/gpt-6-sol"}, "", "", "box gpt-6-sol"},
		{Choice{Model: "deepseek/deepseek-v4-flash", BaseURL: own}, "", "", "deepseek deepseek-v4-flash"},
		{Choice{Model: "Qwen/Qwen3-Coder", BaseURL: own}, "claude", "", "openai Qwen/Qwen3-Coder"},
		{Choice{Model: "openai/gpt-oss-20b", BaseURL: own}, "", "", "openai openai/gpt-oss-20b"},
		{Choice{Model: "gpt-oss-20b", BaseURL: own}, "", "", "openai gpt-oss-20b"},
		{Choice{Provider: "qwen", Model: "qwen3-32b"}, "", "", "qwen qwen3-32b"},
		{Choice{Provider: "openrouter", Model: "anthropic/claude-x"}, "", "", "openrouter anthropic/claude-x"},
		{Choice{Model: "anthropic/claude-x", BaseURL: router}, "", "", "openrouter anthropic/claude-x"},
		{Choice{Model: "openrouter/auto"}, "", "", "openrouter openrouter/auto"},
	}
	for _, test := range tests {
		c := Catalog{Getenv: environment(test.env), Default: test.fallback, Providers: map[string]Settings{
			"Z.ai": {Model: "glm-4.7"}, "box": {BaseURL: own, Model: "mine"},
		}}
		r, err := c.Resolve(test.Choice)
		if got := r.Provider + " " + r.Model; got != test.want || err != nil && !errors.Is(err, ErrNoKey) {
			t.Errorf("%+v: got %q and %v", test, got, err)
		}
		again, _ := c.Resolve(Choice{Model: r.Name(), BaseURL: test.BaseURL})
		if again.Provider != r.Provider || again.Model != r.Model || again.BaseURL != r.BaseURL {
			t.Errorf("%s resolves to %s at %s", r, again, again.BaseURL)
		}
	}
}

func TestInfer(t *testing.T) {
	for model, want := range map[string]string{
		"Claude-3-haiku": "anthropic", "sonnet": "anthropic", "o1": "openai", "ft:gpt-4o:x": "openai", "google/gemini-2.5-pro": "gemini",
		"grok-4": "xai", "deepseek-chat": "deepseek", "qwen3-coder-plus": "qwen", "glm-4.6": "zai", "openrouter/a/b": "openrouter",
		"qwen": "ollama", "mistral": "ollama", "gpt-oss:20b": "ollama", "deepseek-r1": "ollama", "glm-4.6:cloud": "ollama",
		"Qwen/Qwen3-Coder": "", "meta-llama/Llama-3": "", "o1x": "", "": "",
	} {
		if got := Infer(model); got != want {
			t.Errorf("%q: got %q, want %q", model, got, want)
		}
	}
}

func TestBadChoicesSayWhatToDo(t *testing.T) {
	c := Catalog{Providers: map[string]Settings{"box": {BaseURL: own}, "half": {Model: "m"}}}
	for choice, want := range map[Choice]string{
		{Provider: "antropic"}: "anthropic", {Model: "mystery"}: "base_url",
		{Provider: "box"}: "providers.box.model", {Provider: "half"}: "providers.half.base_url",
	} {
		if _, err := c.Resolve(choice); err == nil || errors.Is(err, ErrNoKey) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", choice, err)
		}
	}
}

func TestEachKeyGoesOnlyWhereItBelongs(t *testing.T) {
	const missing = "missing"
	tests := []struct {
		Choice
		env  []string
		want string
	}{
		{Choice{Model: "gemini-2.0-flash"}, []string{"GOOGLE_API_KEY= padded\n"}, "padded"},
		{Choice{Model: "gemini-2.0-flash"}, []string{"OPENAI_API_KEY"}, missing},
		{Choice{Model: "llama3"}, []string{"OPENAI_API_KEY"}, ""},
		{Choice{Provider: "box"}, []string{"OPENAI_API_KEY"}, ""},
		{Choice{Model: "other", BaseURL: own}, nil, ""},
		{Choice{Model: "other"}, []string{"OPENAI_BASE_URL=" + own}, ""},
		{Choice{Model: "other", BaseURL: own, KeyVariable: "MINE"}, []string{"OPENAI_API_KEY"}, missing},
		{Choice{Model: "other", BaseURL: own, KeyVariable: "OPENAI_API_KEY"}, []string{"OPENAI_API_KEY"}, "OPENAI_API_KEY"},
		{Choice{Provider: "openai", Model: "gpt-4o", BaseURL: own}, nil, missing},
		{Choice{Provider: "openai", Model: "gpt-6-sol", BaseURL: own}, []string{"OPENAI_API_KEY"}, "OPENAI_API_KEY"},
		{Choice{Model: "gpt-4o", BaseURL: own + "/"}, []string{"OPENAI_BASE_URL=" + own, "OPENAI_API_KEY"}, "OPENAI_API_KEY"},
		{Choice{Model: "gpt-4o", BaseURL: own}, []string{"OPENAI_BASE_URL=http://127.0.0.1:9/other/v1", "OPENAI_API_KEY"}, ""},
		{Choice{Model: "sonnet", BaseURL: own}, []string{"OPENAI_BASE_URL=" + own, "OPENAI_API_KEY", "ANTHROPIC_API_KEY"}, ""},
		{Choice{Model: "gpt-4o", BaseURL: "https://api.openai.com"}, []string{"OPENAI_API_KEY"}, "OPENAI_API_KEY"},
		{Choice{Model: "gpt-4o", BaseURL: "http://api.openai.com/v1"}, []string{"OPENAI_API_KEY"}, ""},
		{Choice{Provider: "openai", BaseURL: router}, []string{"OPENAI_API_KEY"}, missing},
		{Choice{Provider: "xai", BaseURL: router}, []string{"WORK"}, missing},
		{Choice{Provider: "xai"}, []string{"XAI_API_KEY", "WORK"}, "WORK"},
		{Choice{Provider: "anthropic", BaseURL: "https://api.deepseek.com/anthropic"}, []string{"ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY"}, "DEEPSEEK_API_KEY"},
		{Choice{Model: "a/b"}, []string{"OPENAI_BASE_URL=" + router, "OPENAI_API_KEY"}, "OPENAI_API_KEY"},
	}
	for _, test := range tests {
		c := Catalog{Getenv: environment(test.env...), Providers: map[string]Settings{"box": {BaseURL: own, Model: "m"}, "grok": {KeyVariable: "WORK"}}}
		r, err := c.Resolve(test.Choice)
		got := r.Key()
		if errors.Is(err, ErrNoKey) && strings.Contains(err.Error(), r.KeyVariable+" is not set") {
			got += missing
		}
		if got != test.want || r.Model == "" || got != "" && strings.Contains(fmt.Sprintf("%+v", r), got) {
			t.Errorf("%+v: got %q and %v", test, got, err)
		}
	}
}

func TestABaseURLWithoutAProviderGetsNoKey(t *testing.T) {
	c := Catalog{
		Getenv:    environment(append(KeyVariables(), "WORK", stock(t, "openai", "anthropic", "box"))...),
		Providers: map[string]Settings{"box": {BaseURL: "http://127.0.0.1:8/v1", Model: "m", KeyVariable: "WORK"}, "xai": {KeyVariable: "WORK"}},
	}
	choices := []Choice{{}, {Model: "other"}, {Model: "gpt-6-sol"}, {Model: "box/m"}, {Provider: "OpenAI_Compatible"}, {Provider: "compatible", Model: "gpt-6-sol"}}
	for _, p := range presets {
		choices = append(choices, Choice{Model: p.defaultModel}, Choice{Model: p.name + "/a/b"}, Choice{Provider: p.name, ProviderImplied: true})
	}
	for _, c.Default = range append(c.names(), "") {
		for _, choice := range choices {
			choice.BaseURL = own
			if r, err := c.Resolve(choice); r.Key() != "" || !r.KeyWithheld || err != nil {
				t.Errorf("%+v with the default %q: got the key %q and %v", choice, c.Default, r.Key(), err)
			}
		}
	}
}

func TestWindowsAndPrices(t *testing.T) {
	c := Catalog{Providers: map[string]Settings{"box": {BaseURL: "https://box.example/v1"}}, Models: map[string]prices.Model{
		"o3": {ContextWindow: 9000}, "Mine": {Input: new(0.0), Output: new(0.0), ContextWindow: 1}, "vllm/mine": {ContextWindow: 5000},
	}}
	for choice, want := range map[Choice]string{
		{Model: "gpt-4o"}:                                 "128000 true",
		{Model: "gpt-4.1", BaseURL: own}:                  "1000000 true",
		{Model: "o3-2025-04-16"}:                          "9000 true",
		{Model: "vllm/mine"}:                              "5000 true",
		{Model: "vllm/gpt-4.1"}:                           "32768 false",
		{Model: "box/gpt-4.1"}:                            "128000 false",
		{Model: "other", BaseURL: own}:                    "32768 false",
		{Model: "claude-x", BaseURL: own}:                 "128000 false",
		{Model: "llama3"}:                                 "4096 false",
		{Model: "openrouter/anthropic/claude-sonnet-4.5"}: "200000 true",
	} {
		if r, _ := c.Resolve(choice); fmt.Sprint(r.ContextTokens, r.Priced) != want {
			t.Errorf("%+v: got %d %t, want %s", choice, r.ContextTokens, r.Priced, want)
		}
	}
	c.Getenv = environment(cloudAccounts...)
	for _, p := range presets {
		if r, _ := c.Resolve(Choice{Provider: p.name}); r.Priced == p.local || p.serves != nil && Infer(r.Model) != p.name {
			t.Errorf("the default %s has priced = %t, and is inferred as %q", r, r.Priced, Infer(r.Model))
		}
	}
}

func TestOllamaHost(t *testing.T) {
	for host, want := range map[string]string{"box": "http://box:11434/v1", ":7": "http://127.0.0.1:7/v1", "https://box/": "https://box/"} {
		c := Catalog{Getenv: environment("OLLAMA_HOST=" + host)}
		if r, err := c.Resolve(Choice{Model: "llama3"}); r.BaseURL != want {
			t.Errorf("%s: got %s and %v", host, r.BaseURL, err)
		}
	}
}

func TestAvailable(t *testing.T) {
	c := Catalog{
		Getenv:    environment("XAI_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY", "BOX"),
		Providers: map[string]Settings{"openai": {Model: "gpt-4o"}, "box": {BaseURL: own, Model: "m", KeyVariable: "BOX"}},
	}
	if got := c.Available(); !slices.Equal(got, []string{"anthropic/claude-sonnet-5-6", "openai/gpt-4o", "xai/grok-4.7", "box/m"}) {
		t.Errorf("got %q", got)
	}
}

func TestEveryKeyVariableIsKnownToTheRedactor(t *testing.T) {
	for _, name := range KeyVariables() {
		if got := redact.New().String(name + "=3f9a1c77b2e04d58"); got != name+"="+redact.Marker {
			t.Errorf("the key shows in %s", got)
		}
	}
}
