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
	// KeyFingerprint tells the key that was sent to BaseURL from another that a later shell has in the same variable.
	KeyFingerprint string `json:"key_fingerprint,omitempty"`
	// ProviderImplied is set if the provider in Flags was not named for BaseURL.
	ProviderImplied bool `json:"provider_implied,omitempty"`
	// Adapter is set if Provider is one of the user's scripts.
	Adapter bool `json:"adapter,omitempty"`
}

// SetupTopic is where a session's [Setup] is stored.
func SetupTopic(session string) bus.Topic { return bus.SessionFact(session, "setup") }

// ChoosesModel reports whether the flags say who is to answer.
func (f AgentFlags) ChoosesModel() bool { return cmp.Or(f.Agent, f.Provider, f.Model, f.BaseURL) != "" }

// withSessionDefaults fills the gaps in f from a stored session's flags, except those that were for another model.
func (f AgentFlags) withSessionDefaults(s Setup) AgentFlags {
	stored := s.Flags
	if f.changesProvider(s) {
		stored = AgentFlags{System: stored.System, Append: stored.Append, Approval: stored.Approval, Compress: stored.Compress}
	} else if f.Model == "" {
		stored.Model = cmp.Or(stored.Model, s.Model)
	}
	allow := slices.Concat(s.Flags.Allow, f.Allow)
	slices.Sort(allow)
	return AgentFlags{
		Allow:           slices.Compact(allow),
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
		return providers.Account(f.Provider) != providers.Account(s.Provider)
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
	now, _ := p.Models.Catalog(agent.Env).Look(choiceOf(*agent, agent.Model))
	public, _ := new(providers.Catalog).Look(providers.Choice{Provider: s.Provider, Model: s.Model})
	if !s.Adapter && now.BaseURL != s.BaseURL && now.BaseURL == public.BaseURL {
		agent.BaseURL = s.BaseURL
		// The variable that the settings name is for the public address.
		agent.APIKeyEnv = ""
	}
}

// pointKey keeps a key that was meant for one address from following an agent to another. configured is the agent as
// the settings have it, before the flags and the session changed it.
func pointKey(agent *config.Agent, configured config.Agent, given AgentFlags, s Setup) {
	moved := !providers.SameAddress(agent.BaseURL, configured.BaseURL)
	if moved && configured.BaseURL != "" {
		agent.APIKeyEnv = ""
	}
	is := func(name string) bool {
		return !providers.IsProtocol(name) && providers.Account(name) == providers.Account(agent.Provider)
	}
	bySettings := is(configured.Provider) && !configured.ProviderImplied && !moved
	bySession := is(s.Flags.Provider) && !s.ProviderImplied && providers.SameAddress(agent.BaseURL, s.Flags.BaseURL)
	agent.ProviderImplied = !is(given.Provider) && !bySettings && !bySession
}

// restoreKey gives an agent the session's key while it is at the session's address, although the settings or
// variables that pointed the key there are gone. stays is false if the flags choose a model.
func (p *Planner) restoreKey(agent *config.Agent, s Setup, stays bool) {
	if agent.Runner != config.RunnerNative || s.Adapter || s.BaseURL == "" {
		return
	}
	now, _ := p.Models.Catalog(agent.Env).Look(choiceOf(*agent, agent.Model))
	if now.BaseURL != s.BaseURL {
		return
	}
	if stays && s.KeyVariable != "" && !slices.Contains(providers.KeyVariables(), s.KeyVariable) {
		agent.APIKeyEnv = s.KeyVariable
		return
	}
	if s.KeyFingerprint == "" {
		return
	}
	// A provider's usual variable holds one server's key in one shell, and another's in the next.
	// So only the very key that went to this address goes there again.
	byProvider := *agent
	keepProvider(&byProvider, now)
	byProvider.Model = now.Model
	byProvider.ProviderImplied = false
	byVariable := *agent
	byVariable.APIKeyEnv = s.KeyVariable
	for _, candidate := range []config.Agent{*agent, byProvider, byVariable} {
		if route, _ := p.Models.Route(candidate, candidate.Model); route.Fingerprint() == s.KeyFingerprint {
			*agent = candidate
			return
		}
	}
}

// keepProvider fixes an agent to its route's provider, without making it seem that the user named that provider.
func keepProvider(agent *config.Agent, route providers.Route) {
	agent.Provider = route.Provider
	agent.ProviderImplied = !route.Pointed
}

// remember notes the route that an agent takes. before is what the session had, if it is resumed.
func (s *Setup) remember(route providers.Route, agent config.Agent, before Setup) {
	s.Provider = route.Provider
	s.Model = route.Model
	s.BaseURL = route.BaseURL
	s.KeyVariable = route.KeyVariable
	s.KeyFingerprint = route.Fingerprint()
	s.ProviderImplied = agent.ProviderImplied
	if route.Key() == "" && route.BaseURL == before.BaseURL {
		// One run in a shell that lacks the key must not cost the session its key.
		s.KeyVariable = cmp.Or(before.KeyVariable, route.KeyVariable)
		s.KeyFingerprint = before.KeyFingerprint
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
