package config

import (
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
)

// The tables below are the only list of keys. A row gives a key its parsing, its ROTA_* variable,
// its layering and its place in suggestions.

var projectSettings = table[Config]{
	field("name", func(c *Config) *string { return &c.Name }, asProjectName, 0),
	field("bus.url", func(c *Config) *string { return &c.Bus.URL }, asBusURL, 0),
	field("bus.replicas", func(c *Config) *int { return &c.Bus.Replicas }, asReplicas, 0),
	field("bus.user", func(c *Config) *string { return &c.Bus.User }, asLine, 0),
	field("bus.creds", func(c *Config) *string { return &c.Bus.Creds }, asSecretFile, 0),
	field("bus.nkey", func(c *Config) *string { return &c.Bus.NKey }, asSecretFile, 0),
	field("bus.ca", func(c *Config) *string { return &c.Bus.CA }, asLine, 0),
	field("bus.cert", func(c *Config) *string { return &c.Bus.Cert }, asLine, 0),
	field("bus.key", func(c *Config) *string { return &c.Bus.Key }, asSecretFile, 0),
	field("threads.policy", func(c *Config) *string { return &c.Threads.Policy }, asPolicy, 0),
	field("threads.rounds", func(c *Config) *int { return &c.Threads.Rounds }, asCount, 0),
	field("threads.dir", func(c *Config) *string { return &c.Threads.Dir }, asLine, 0),
	field("check", func(c *Config) *string { return &c.Check }, asScript, fileOnly),
	field("notify", func(c *Config) *string { return &c.Notify }, asScript, fileOnly),
	field("protect", func(c *Config) *[]string { return &c.Protect }, asGlobs, fileOnly),
	field("wait_for_quota", func(c *Config) *time.Duration { return &c.WaitForQuota }, asDuration, 0),
	field("checkpoints", func(c *Config) *bool { return &c.Checkpoints }, asBool, 0),
	field("checkpoint_limit_mib", func(c *Config) *int { return &c.CheckpointLimitMiB }, asCount, 0),
	field("sandbox.enabled", func(c *Config) *bool { return &c.Sandbox.Enabled }, asBool, 0),
	field("sandbox.readable", func(c *Config) *[]string { return &c.Sandbox.Readable }, asLines, fileOnly),
	field("sandbox.writable", func(c *Config) *[]string { return &c.Sandbox.Writable }, asLines, fileOnly),
	field("worktree.setup", func(c *Config) *string { return &c.WorkTree.Setup }, asScript, fileOnly),
	field("worktree.copy", func(c *Config) *[]string { return &c.WorkTree.Copy }, asLines, fileOnly),
	field("default_provider", func(c *Config) *string { return &c.DefaultProvider }, asWord, 0),
}

// agentSettings may stand under an agent's name, or at the top level as defaults.
var agentSettings = table[Agent]{
	field("runner", func(a *Agent) *string { return &a.Runner }, oneOf(runnerNames...), 0),
	field("role", func(a *Agent) *string { return &a.Role }, asRole, 0),
	field("model", func(a *Agent) *string { return &a.Model }, asLine, ofRunner|ofProvider),
	field("provider", func(a *Agent) *string { return &a.Provider }, asWord, ofRunner),
	field("base_url", func(a *Agent) *string { return &a.BaseURL }, asHTTPURL, ofRunner|ofProvider),
	field("api_key_env", func(a *Agent) *string { return &a.APIKeyEnv }, asVariableName, ofRunner|ofProvider|ofServer),
	field("effort", func(a *Agent) *string { return &a.Effort }, asWord, 0),
	field("approval", func(a *Agent) *approval.Mode { return &a.Approval }, asApproval, 0),
	field("allow", func(a *Agent) *[]string { return &a.Allow }, asLines, fileOnly),
	field("command", func(a *Agent) *[]string { return &a.Command }, asCommand, fileOnly|ofRunner),
	field("env", func(a *Agent) *map[string]string { return &a.Env }, asEnv, fileOnly),
	field("timeout", func(a *Agent) *time.Duration { return &a.Timeout }, asDuration, 0),
	field("idle_timeout", func(a *Agent) *time.Duration { return &a.IdleTimeout }, asDuration, 0),
	field("retry_for", func(a *Agent) *time.Duration { return &a.RetryFor }, asDuration, 0),
	field("max_turns", func(a *Agent) *int { return &a.MaxTurns }, asCount, 0),
	field("max_tool_calls", func(a *Agent) *int { return &a.MaxToolCalls }, asCount, 0),
	field("compress", func(a *Agent) *string { return &a.Compress }, oneOf("lanes", "llm", "algorithmic", "none"), 0),
	field("context_tokens", func(a *Agent) *int { return &a.ContextTokens }, asCount, ofRunner|ofProvider),
	field("max_output_tokens", func(a *Agent) *int { return &a.MaxOutputTokens }, asCount, ofRunner|ofProvider),
	field("token_ratio", func(a *Agent) *float64 { return &a.TokenRatio }, asRatio, ofRunner|ofProvider),
	field("summary_window", func(a *Agent) *int { return &a.SummaryWindow }, asCount, 0),
	field("summarizer_model", func(a *Agent) *string { return &a.SummarizerModel }, asLine, ofRunner|ofProvider),
	field("tools", func(a *Agent) *string { return &a.Tools }, oneOf(ToolsMCP, ToolsFence, ToolsNone), ofRunner),
	field("keeper_tags", func(a *Agent) *[]string { return &a.KeeperTags }, asTags, fileOnly),
	field("fallback", func(a *Agent) *string { return &a.Fallback }, asWord, 0),
	field("free", func(a *Agent) *bool { return &a.Free }, asBool, ofRunner|ofProvider),
	field("expose", func(a *Agent) *bool { return &a.Expose }, asBool, 0),
}

var serverSettings = table[MCPServer]{
	field("type", func(s *MCPServer) *string { return &s.Type }, oneOf("stdio", "http", "sse"), 0),
	field("command", func(s *MCPServer) *string { return &s.Command }, asLine, 0),
	field("args", func(s *MCPServer) *[]string { return &s.Args }, asArguments, 0),
	field("env", func(s *MCPServer) *map[string]string { return &s.Env }, asEnv, 0),
	field("url", func(s *MCPServer) *string { return &s.URL }, asServerURL, 0),
	field("headers", func(s *MCPServer) *map[string]string { return &s.Headers }, asHeaders, 0),
}

var providerSettings = table[Provider]{
	field("model", func(p *Provider) *string { return &p.Model }, asLine, 0),
	field("base_url", func(p *Provider) *string { return &p.BaseURL }, asHTTPURL, 0),
	field("api_key_env", func(p *Provider) *string { return &p.APIKeyEnv }, asVariableName, 0),
	field("headers", func(p *Provider) *map[string]string { return &p.Headers }, asProviderHeaders, 0),
	field("requests_per_minute", func(p *Provider) *int { return &p.RequestsPerMinute }, asCount, 0),
}

var modelSettings = table[Model]{
	field("input", func(m *Model) **float64 { return &m.Input }, asPrice, 0),
	field("output", func(m *Model) **float64 { return &m.Output }, asPrice, 0),
	field("cached", func(m *Model) **float64 { return &m.Cached }, asPrice, 0),
	field("cache_write", func(m *Model) **float64 { return &m.CacheWrite }, asPrice, 0),
	field("context_window", func(m *Model) *int { return &m.ContextWindow }, asCount, 0),
}

var teamSettings = table[Team]{
	field("agents", func(t *Team) *[]string { return &t.Agents }, asLines, 0),
	field("judge", func(t *Team) *string { return &t.Judge }, asLine, 0),
	field("policy", func(t *Team) *string { return &t.Policy }, asPolicy, 0),
	field("until", func(t *Team) *string { return &t.Until }, asScript, 0),
	field("verdict", func(t *Team) *bool { return &t.Verdict }, asBool, 0),
	field("isolate", func(t *Team) *bool { return &t.Isolate }, asBool, 0),
	field("rounds", func(t *Team) *int { return &t.Rounds }, asCount, 0),
	field("max_tokens", func(t *Team) *int { return &t.MaxTokens }, asCount, 0),
	field("max_cost", func(t *Team) *float64 { return &t.MaxCost }, asDollars, 0),
	field("timeout", func(t *Team) *time.Duration { return &t.Timeout }, asDuration, 0),
	field("wait_for_quota", func(t *Team) *time.Duration { return &t.WaitForQuota }, asDuration, 0),
	field("retry_for", func(t *Team) *time.Duration { return &t.RetryFor }, asDuration, 0),
}

// sections are the top-level keys that hold entries by name.
var sections = []string{"agents", "teams", "providers", "models", "mcp_servers"}

// topLevelKeys lists the top-level settings that have all of the traits.
func topLevelKeys(with traits) []string {
	return slices.Concat(projectSettings.keys(with), agentSettings.keys(with))
}
