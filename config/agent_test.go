package config

import (
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
)

// route is where an agent's requests go.
func route(a Agent) []string { return []string{a.Runner, a.Provider, a.Model, a.BaseURL, a.APIKeyEnv} }

func TestDefaultsStayWithTheirRunnerProviderAndServer(t *testing.T) {
	p := newPlace(t)
	p.workspace(`
provider: openai
model: m
base_url: http://a/v1
api_key_env: KEY
agents:
  same: {runner: Native, provider: OpenAI, base_url: "http://a/v1/"}
  runner: {runner: claude}
  provider: {provider: anthropic}
  server: {base_url: "http://b"}
  cleared: {base_url: ""}
`)
	for spec, want := range map[string][]string{
		"same":       {"native", "openai", "m", "http://a/v1/", "KEY"},
		"runner":     {"claude", "", "", "", ""},
		"provider":   {"native", "anthropic", "", "", ""},
		"server":     {"native", "openai", "m", "http://b", ""},
		"cleared":    {"native", "openai", "m", "", ""},
		"x=native:n": {"native", "openai", "n", "http://a/v1", "KEY"},
		"x=codex":    {"codex", "", "", "", ""},
	} {
		p.equal(route(p.agent(spec)), want)
	}
}

func TestAKeyDoesNotFollowABaseURLFromAHigherLayer(t *testing.T) {
	p := newPlace(t)
	p.user("provider: openai\nbase_url: http://a\napi_key_env: KEY")
	p.workspace(`
agents:
  plain: {}
  moved: {base_url: "http://b"}
  named: {base_url: "http://b", provider: openai}
`)
	pointing := func(spec string) []any {
		a := p.agent(spec)
		return []any{a.ProviderImplied, a.APIKeyEnv}
	}
	p.equal(pointing("plain"), []any{false, "KEY"})
	p.equal(pointing("moved"), []any{true, ""})
	p.equal(pointing("named"), []any{false, ""})
	t.Setenv("ROTA_BASE_URL", "http://c")
	p.equal(pointing("plain"), []any{true, ""})
	t.Setenv("ROTA_PROVIDER", "openai")
	p.equal(pointing("plain"), []any{false, ""})
}

func TestAHigherLayersRunnerLeavesTheModelBehind(t *testing.T) {
	p := newPlace(t)
	p.user("model: gpt-4o\neffort: low")
	p.workspace("runner: claude\ncommand: [my-claude]\nagents: {a: {}}")
	a := p.agent("a")
	p.equal([]any{a.Runner, a.Model, a.Effort, a.Command}, []any{"claude", "", "low", []string{"my-claude"}})
	t.Setenv("ROTA_RUNNER", "codex")
	t.Setenv("ROTA_MODEL", "o3")
	a = p.agent("a")
	p.equal([]any{a.Runner, a.Model, len(a.Command)}, []any{"codex", "o3", 0})
}

func TestAgentsOfBothFiles(t *testing.T) {
	p := newPlace(t)
	p.user("env: {A: top, B: top}\nagents: {u: {}, m: {runner: claude, model: opus, env: {B: user, C: user}}, z: {model: gpt-4o, role: r}}")
	p.workspace("agents: {z: {runner: codex}, m: {env: {C: workspace}}, a: {}}")
	p.equal(p.load().agentNames(), []string{"z", "m", "a", "u"})
	m, z := p.agent("m"), p.agent("z")
	p.equal([]string{m.Runner, m.Model, z.Runner, z.Model, z.Role}, []string{"claude", "opus", "codex", "", "r"})
	p.equal(m.Env, map[string]string{"A": "top", "B": "user", "C": "workspace"})
}

func TestPresets(t *testing.T) {
	p := newPlace(t)
	p.workspace("approval: full_auto\nrole: general\nagents: {judge: {approval: ask, role: mine}}")
	for spec, want := range map[string][]any{
		"coder=claude":   {approval.FullAuto, presets["coder"].role},
		"Reviewer=codex": {approval.ReadOnly, presets["reviewer"].role},
		"judge":          {approval.Ask, "mine"},
		"claude":         {approval.FullAuto, "general"},
	} {
		a := p.agent(spec)
		p.equal([]any{a.Approval, a.Role}, want)
	}
	p.workspace("")
	p.equal(p.agent("judge=native").Approval, approval.ReadOnly)
}

func TestExternalAgentsHaveOnlyTheirOwnTimeout(t *testing.T) {
	p := newPlace(t)
	p.workspace("timeout: 5m\nagents: {free: {runner: external}, bound: {runner: external, timeout: 1h}, a: {}}")
	for spec, want := range map[string]time.Duration{"free": 0, "bound": time.Hour, "a": 5 * time.Minute, "a=external": 0, "free=claude": 5 * time.Minute} {
		p.equal(p.agent(spec).Timeout, want)
	}
}

func TestAgentSpecs(t *testing.T) {
	p := newPlace(t)
	p.workspace("agents: {dev: {runner: claude, model: opus, role: r, approval: ask, command: [c], env: {A: b}}}")
	dev := Agent{Name: "dev", Runner: "claude", Model: "opus", Role: "r", Approval: approval.Ask,
		Command: []string{"c"}, Env: map[string]string{"A": "b"}, Timeout: defaultTimeout}
	otherModel := dev
	otherModel.Model = "sonnet"
	for spec, want := range map[string]Agent{
		"Dev":                    dev,
		"dev = Claude":           dev,
		"dev=claude:sonnet":      otherModel,
		"dev=codex":              {Name: "dev", Runner: "codex", Role: "r", Approval: approval.Ask, Timeout: defaultTimeout},
		"Claude:Opus":            {Name: "claude", Runner: "claude", Model: "Opus", Approval: approval.AutoEdit, Timeout: defaultTimeout},
		"native:a=b":             {Name: "native", Runner: "native", Model: "a=b", Approval: approval.AutoEdit, Timeout: defaultTimeout},
		"x=native:org/q3.5:7b@1": {Name: "x", Runner: "native", Model: "org/q3.5:7b@1", Approval: approval.AutoEdit, Timeout: defaultTimeout},
	} {
		p.equal(p.agent(spec), want)
	}
	c := p.load()
	for spec, want := range map[string]string{
		"deb":          "did you mean dev?",
		"cluade":       "did you mean claude?",
		"":             "choose from dev, native",
		"x=codx":       `unknown runner "codx": did you mean codex?`,
		"coder":        "as in coder=claude",
		"dev:sonnet":   "write dev=claude:MODEL",
		"x=":           "has no runner",
		"claude:":      "has no model",
		"=claude":      "not a valid agent name",
		"user=claude":  "reserved",
		"script":       "needs a name and a command",
		"dev=script":   "set agents.dev.command",
		"x=codex:a\nb": "several lines",
	} {
		_, err := c.Agent(spec)
		p.invalid(err, want)
	}
}

func TestResolveWithoutARunner(t *testing.T) {
	p := newPlace(t)
	p.workspace("runner: claude\nagents: {dev: {runner: codex}}")
	for name, want := range map[string]string{"dev": "codex", "other": "claude"} {
		a, err := p.load().Resolve(name, "", "")
		p.must(err)
		p.equal(a.Runner, want)
	}
}

func TestChangingAnAgentLeavesTheConfigurationAlone(t *testing.T) {
	p := newPlace(t)
	p.workspace("agents: {a: {allow: [x], env: {A: b}}}")
	c := p.load()
	a, _ := c.Configured("a")
	a.Allow[0], a.Env["A"] = "changed", "changed"
	p.equal(c, p.load())
}
