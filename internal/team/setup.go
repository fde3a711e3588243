package team

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/providers"
)

// A Setup is what a session remembers of how it was run, so that a change of settings or of shell
// neither moves its conversation to another server nor widens its rights.
type Setup struct {
	Flags    AgentFlags    `json:"flags"`
	Approval approval.Mode `json:"approval,omitempty"`
	// Provider, Model, BaseURL and KeyVariable are what the flags and settings came to.
	Provider    string `json:"provider,omitempty"`
	Model       string `json:"model,omitempty"`
	BaseURL     string `json:"base_url,omitempty"`
	KeyVariable string `json:"key_variable,omitempty"`
	// Adapter is set if Provider is one of the user's scripts.
	Adapter bool `json:"adapter,omitempty"`
}

// SetupTopic is where a session's [Setup] is stored.
func SetupTopic(session string) bus.Topic { return bus.SessionFact(session, "setup") }

func (f AgentFlags) choosesModel() bool { return cmp.Or(f.Agent, f.Provider, f.Model, f.BaseURL) != "" }

// withSessionDefaults fills the gaps in f from a stored session's flags, except those that were for another model.
func (f AgentFlags) withSessionDefaults(s Setup) AgentFlags {
	stored := s.Flags
	if f.changesProvider(s) {
		stored = AgentFlags{System: stored.System, Append: stored.Append, Approval: stored.Approval, Compress: stored.Compress}
	} else if f.Model == "" {
		stored.Model = cmp.Or(stored.Model, s.Model)
	}
	return AgentFlags{
		Agent:           cmp.Or(f.Agent, stored.Agent),
		Provider:        cmp.Or(f.Provider, stored.Provider),
		Model:           cmp.Or(f.Model, stored.Model),
		BaseURL:         cmp.Or(f.BaseURL, stored.BaseURL),
		Effort:          cmp.Or(f.Effort, stored.Effort),
		Approval:        cmp.Or(f.Approval, stored.Approval),
		System:          cmp.Or(f.System, stored.System),
		Append:          cmp.Or(f.Append, stored.Append),
		ContextTokens:   cmp.Or(f.ContextTokens, stored.ContextTokens),
		Compress:        cmp.Or(f.Compress, stored.Compress),
		SummaryWindow:   cmp.Or(f.SummaryWindow, stored.SummaryWindow),
		SummarizerModel: cmp.Or(f.SummarizerModel, stored.SummarizerModel),
	}
}

// changesProvider reports whether the flags ask for another agent or provider than the session's.
func (f AgentFlags) changesProvider(s Setup) bool {
	inferred := providers.Infer(f.Model)
	prefix, _, _ := strings.Cut(f.Model, "/")
	switch {
	case f.Agent != "":
		return f.Agent != s.Flags.Agent
	case f.Provider != "":
		return providers.Canonical(f.Provider) != providers.Canonical(s.Provider)
	case f.BaseURL != "":
		return f.Model != "" || s.Provider == ""
	case inferred == "" || inferred == s.Provider || s.Provider == "":
		return false
	case prefix != f.Model && providers.Canonical(prefix) == inferred:
		return s.Provider != "openrouter"
	}
	return s.Flags.BaseURL == "" && isMaker(s.Provider)
}

// isMaker reports whether a provider serves only its own models. From any other, a model's name
// must not move the conversation to somebody else's servers.
func isMaker(provider string) bool {
	return slices.Contains([]string{"anthropic", "openai", "openai-responses", "gemini", "xai", "deepseek"}, provider)
}

// restore keeps an agent on the session's provider, and at its address unless the user has set another.
func (p *Planner) restore(agent *config.Agent, s Setup) {
	if agent.Runner != config.RunnerNative || s.Provider == "" {
		return
	}
	AgentFlags{Provider: s.Provider, Model: s.Model}.reroute(agent)
	now, _ := p.Models.Route(*agent, agent.Model)
	public, _ := new(providers.Catalog).Resolve(providers.Choice{Provider: s.Provider, Model: s.Model})
	if !s.Adapter && now.BaseURL != s.BaseURL && now.BaseURL == public.BaseURL {
		agent.BaseURL = s.BaseURL
	}
	if (agent.BaseURL == s.BaseURL || now.BaseURL == s.BaseURL) && s.KeyVariable != public.KeyVariable {
		agent.APIKeyEnv = s.KeyVariable
	}
}

func (p *Planner) announceMove(from Setup, to providers.Route) {
	host := func(address string) string {
		parsed, err := url.Parse(address)
		if err != nil {
			return ""
		}
		return parsed.Host
	}
	before := host(from.BaseURL)
	now := host(to.BaseURL)
	if before != "" && before != now {
		p.Settings.Warnf("this session was with %s, and now goes to %s", before, now)
	}
}
