package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestProvidersAndModelsMergeKeyByKey(t *testing.T) {
	p := newPlace(t)
	p.write(".config/rota/config.toml", "default-provider = 'Claude'\n[providers.OpenAI]\nmodel = 'a'\nrequests_per_minute = 5\n[models.'gpt-4.1']\ninput = 2\noutput = 8")
	p.workspace("providers: {openai: {model: b}}\nmodels:\n  gpt-4.1: {input: 0}\n  Qwen/Qwen2.5:7b: {context_window: 8192}")
	c := p.load()
	p.equal(c.DefaultProvider, "claude")
	p.equal(c.Providers, map[string]Provider{"openai": {Model: "b", RequestsPerMinute: 5}})
	p.equal(c.Models, map[string]Model{"gpt-4.1": {Input: new(0.0), Output: new(8.0)}, "Qwen/Qwen2.5:7b": {ContextWindow: 8192}})
}

func TestMemorySettingsStayWithTheirModel(t *testing.T) {
	p := newPlace(t)
	p.workspace("provider: openai\ncompress: LLM\ncontext_tokens: 9\nsummary_window: 3\nsummarizer_model: Mini\n" +
		"agents: {assistant: {provider: anthropic}, cli: {runner: claude}}")
	t.Setenv("ROTA_TOKEN_RATIO", "1.15")
	memory := func(a Agent) []any {
		return []any{a.Compress, a.SummaryWindow, a.ContextTokens, a.TokenRatio, a.SummarizerModel}
	}
	a, err := p.load().Default()
	p.must(err)
	p.equal(append(memory(a), a.Name, a.Provider), []any{"llm", 3, 9, 1.15, "Mini", "assistant", "openai"})
	for _, name := range []string{"assistant", "cli"} {
		p.equal(memory(p.agent(name)), []any{"llm", 3, 0, 0.0, ""})
	}
	p.workspace("runner: script")
	_, err = p.load().Default()
	p.invalid(err, ":1: runner: the script runner needs a program: set command")
}

func TestSettingsNameTheirSourcesAndKeepSecrets(t *testing.T) {
	p := newPlace(t)
	p.workspace(`base_url: https://me:SECRET@host/v1?key=SECRET
bus: {url: "me:SECRET@a:1, nats://SECRET@b"}
approval: ask
env: {A: SECRET}
agents: {judge: {effort: low}}
models: {gpt-4.1: {input: 0}}
mcp_servers:
  web: {url: "http://host/?token=SECRET", headers: {X-Key: SECRET}}
  db: {command: db, args: ["postgres://me:SECRET@host", --token, SECRET]}`)
	t.Setenv("ROTA_THREADS_ROUNDS", "4")
	c, file := p.load(), p.root+"/.rota/config.yaml:"
	for key, want := range map[string]Setting{
		"Threads.Rounds":                {"threads.rounds", "4", "ROTA_THREADS_ROUNDS"},
		"checkpoints":                   {"checkpoints", "true", "default"},
		"env":                           {"env", "{A: ***}", file + "4"},
		"mcpServers.web.headers.x-key":  {"mcp_servers.web.headers.x-key", "***", file + "8"},
		"agents.Judge.effort":           {"agents.judge.effort", "low", file + "5"},
		"agents.judge.approval":         {"agents.judge.approval", "read_only", "default"},
		"agents.judge.env.A":            {"agents.judge.env.A", "***", file + "4"},
		"models.gpt-4.1.input":          {"models.gpt-4.1.input", "0", file + "6"},
		"models.gpt-4.1.context-window": {"models.gpt-4.1.context_window", "", "default"},
		"openai.model":                  {"providers.openai.model", "", "default"},
	} {
		got, err := c.Get(key)
		p.must(err)
		p.equal(got, want)
	}
	all := c.Settings()
	if text := fmt.Sprint(all); strings.Contains(text, "SECRET") || !strings.Contains(text, "@host/v1?key=") {
		t.Errorf("badly masked: %s", text)
	}
	p.equal(len(all), len(topLevelKeys(0))+6)
	for key, want := range map[string]string{
		"approvl": "did you mean approval?", "rounds": "threads.rounds", "agents.jugde.model": "did you mean judge?",
		"agents.judge.efort": "did you mean effort?", "agents": "agents.NAME.KEY", "": "not a key", "coder.model": "agents.coder.model",
	} {
		_, err := c.Get(key)
		p.invalid(err, want)
	}
}
