package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/vendors"
)

// The runners that an agent may name.
const (
	RunnerNative   = "native"
	RunnerClaude   = "claude"
	RunnerCodex    = "codex"
	RunnerGrok     = "grok"
	RunnerGemini   = "gemini"
	RunnerKimi     = "kimi"
	RunnerOpenCode = "opencode"
	RunnerQwen     = "qwen"
	RunnerACP      = "acp"
	RunnerScript   = "script"
	RunnerExternal = "external"
)

// The ways to offer an agent rota's tools.
const (
	ToolsMCP   = "mcp"
	ToolsFence = "fence"
	ToolsNone  = "none"
)

var runnerNames = vendors.Names()

// Approval says how much an agent may do without asking. It is the same type as runners.Approval,
// which has the constants.
type Approval = approval.Mode

// An Agent is one agent's settings, with the defaults applied.
type Agent struct {
	// Name is in lower case.
	Name   string
	Runner string
	Role   string
	// Model is exactly as written. Empty leaves the choice to the runner.
	Model string
	// Provider is in lower case, and may name no existing provider. Empty leaves it to be inferred.
	Provider  string
	BaseURL   string
	APIKeyEnv string
	// ProviderImplied is set if BaseURL was given without Provider, whose key is therefore not sent there.
	ProviderImplied bool
	// Effort is in lower case. Its values are the runner's.
	Effort   string
	Approval Approval
	Allow    []string
	// Command is the program and its leading arguments, exactly as written.
	Command []string
	Env     map[string]string
	// Timeout bounds one turn. It is zero only for an external agent that has no deadline.
	Timeout time.Duration
	// IdleTimeout bounds the time without a sign of life. Zero leaves it to the runner.
	IdleTimeout time.Duration
	// RetryFor is how long a turn is tried again while its provider is down or throttles it. Zero is the default.
	RetryFor time.Duration
	// MaxTurns and MaxToolCalls bound the model calls and tool calls of one turn. Zero leaves it to the runner.
	MaxTurns, MaxToolCalls int
	// Compress is lanes, llm, algorithmic or none, or empty when unset.
	Compress string
	// ContextTokens takes the place of the model's context window. Zero keeps the model's own.
	ContextTokens int
	// MaxOutputTokens bounds each answer of a native agent's model. Zero keeps the model's own limit.
	MaxOutputTokens int
	// TokenRatio scales estimates of token counts. Zero leaves it to be calibrated.
	TokenRatio float64
	// SummaryWindow is how many rounds are summarised at once. Zero leaves it to the runner.
	SummaryWindow int
	// SummarizerModel is exactly as written. Empty means the agent's own model.
	SummarizerModel string
	// Tools is how the agent is offered rota's tools. Empty is the runner's usual way.
	Tools      string
	KeeperTags []string
	Fallback   string
	Expose     bool
	// Free is set if the user declares that the agent costs nothing.
	Free bool
}

// Configured returns the agent that a configuration file declares under name.
func (c *Config) Configured(name string) (Agent, bool) {
	i := slices.IndexFunc(c.Agents, func(a Agent) bool { return a.Name == strings.ToLower(name) })
	if i < 0 {
		return Agent{}, false
	}
	a := c.Agents[i]
	a.Allow = slices.Clone(a.Allow)
	a.Command = slices.Clone(a.Command)
	a.KeeperTags = slices.Clone(a.KeeperTags)
	a.Env = maps.Clone(a.Env)
	return a, true
}

// Default returns the agent that the top-level keys describe. It is named assistant, but takes
// nothing from a configured agent of that name.
func (c *Config) Default() (Agent, error) {
	return c.build(declaration{name: "assistant"})
}

// Agent returns the agent that spec describes: a configured name, runner[:model], or
// name=runner[:model].
func (c *Config) Agent(spec string) (Agent, error) {
	head, model, hasModel := strings.Cut(spec, ":")
	name, runner, hasName := strings.Cut(head, "=")
	name = strings.TrimSpace(name)
	runner = strings.TrimSpace(runner)
	model = strings.TrimSpace(model)
	configured, isConfigured := c.Configured(name)
	named, isRunner := matchChoice(name, runnerNames)
	switch {
	case strings.Contains(head, ",") || furtherAgent.MatchString(model):
		return Agent{}, invalid("%.80q is more than one agent: give each by itself", spec)
	case hasModel && model == "":
		return Agent{}, invalid("agent %.80q has no model after the colon: name one, or leave the colon out", spec)
	case hasName && runner == "":
		return Agent{}, invalid("agent %.80q has no runner: write it like coder=claude", spec)
	case hasName:
		return c.Resolve(name, runner, model)
	case isConfigured && !hasModel:
		return configured, nil
	case named == RunnerScript:
		return Agent{}, invalid("a script agent needs a name and a command: define it under agents in .rota/config.yaml")
	case isRunner:
		return c.Resolve(named, named, model)
	case isConfigured:
		return Agent{}, invalid("agent %.80q has a model but no runner: write %s=%s:MODEL", spec, configured.Name, configured.Runner)
	}
	return Agent{}, c.unknownAgent(name)
}

var furtherAgent = regexp.MustCompile(`,\s*[\w-]+=`)

func (c *Config) unknownAgent(name string) error {
	if lower := strings.ToLower(name); presets[lower].role != "" {
		return invalid("no agent named %[1]s is configured: give it a runner, as in %[1]s=claude or %[1]s=native:gpt-6.2-sol", lower)
	}
	hint := names.Hint(name, append(c.agentNames(), runnerNames...))
	return invalid("unknown agent or runner %.80q: %s (a new agent is written name=runner[:model])", name, hint)
}

// Resolve returns the agent name=runner:model. An agent configured under that name keeps its
// settings, except that those which belong to a runner do not carry over to another. An empty
// runner or model leaves the configured one.
func (c *Config) Resolve(name, runner, model string) (Agent, error) {
	name, err := agentName(name)
	if err != nil {
		return Agent{}, invalidError{err}
	}
	spec := &node{source: "agent " + name}
	chosen := values{}
	if runner != "" {
		known, ok := matchChoice(runner, runnerNames)
		if !ok {
			return Agent{}, spec.errorf("unknown runner %.80q: %s (a model follows its runner, as in %s=native:gpt-6.2-sol)", runner, names.Hint(runner, runnerNames), name)
		}
		runner = known
		chosen["runner"] = &node{source: spec.source, kind: scalar, text: known}
	}
	a, configured := c.Configured(name)
	if !configured || (runner != "" && runner != a.Runner) {
		own := c.declared[name].without(ofRunner)
		delete(own, "env")
		maps.Copy(own, chosen)
		if a, err = c.build(declaration{name: name, at: spec, own: own}); err != nil {
			return Agent{}, err
		}
	}
	if model != "" {
		if a.Model, err = asLine(&node{source: spec.source, path: "model", kind: scalar, text: model}); err != nil {
			return Agent{}, err
		}
	}
	return a, nil
}

func (c *Config) agentNames() []string {
	var all []string
	for _, a := range c.Agents {
		all = append(all, a.Name)
	}
	return all
}
