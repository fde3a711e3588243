package team

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/interop/adapter"
	"github.com/rota-agents/rota/internal/providers"
)

// AgentFlags describe the one agent of a session. They are stored with it, and are the defaults
// when it is resumed.
type AgentFlags struct {
	Agent    string        `json:"agent,omitempty"`
	Provider string        `json:"provider,omitempty"`
	Model    string        `json:"model,omitempty"`
	BaseURL  string        `json:"base_url,omitempty"`
	Effort   string        `json:"effort,omitempty"`
	Approval approval.Mode `json:"approval,omitempty"`
	// Allow has what was given with --allow. A resumed session adds to it.
	Allow []string `json:"allow,omitempty"`
	// System replaces the agent's own system prompt, and Append follows either.
	System *string `json:"system,omitempty"`
	Append string  `json:"append,omitempty"`

	ContextTokens   int    `json:"context_tokens,omitempty"`
	Compress        string `json:"compress,omitempty"`
	SummaryWindow   int    `json:"summary_window,omitempty"`
	SummarizerModel string `json:"summarizer_model,omitempty"`
}

// A StoredSession is one agent's session, with how it was run.
type StoredSession struct {
	agents.Session
	Setup Setup
}

// A ChatPlan is who would answer a prompt, and in which session.
type ChatPlan struct {
	Agent Member
	// Route is set for a native agent.
	Route *providers.Route
	// Session is nil for a new one.
	Session *StoredSession
	// Setup is what the session is to remember.
	Setup Setup
}

// PlanChat works out the agent of a session, which is nil for a new one. A missing key is no error yet.
func (p *Planner) PlanChat(given AgentFlags, session *StoredSession) (ChatPlan, error) {
	var stored Setup
	if session != nil {
		stored = session.Setup
	}
	flags := given.withSessionDefaults(stored)
	agent, err := p.baseAgent(&flags, stored.Provider != "" && !given.ChoosesModel())
	if err != nil {
		return ChatPlan{}, err
	}
	configured := agent
	if err := flags.applyTo(&agent); err != nil {
		return ChatPlan{}, err
	}
	if flags.Approval == "" && stored.Approval != "" {
		agent.Approval = agent.Approval.AtMost(stored.Approval)
	}
	stays := session != nil && !given.ChoosesModel()
	if stays {
		p.restore(&agent, stored)
	}
	pointKey(&agent, configured, given, stored)
	p.restoreKey(&agent, stored, stays)

	plan := ChatPlan{Session: session, Agent: p.member(agent), Setup: Setup{Flags: flags, Approval: agent.Approval, Model: agent.Model}}
	script := adapter.Find(agent, p.Settings.Config.DefaultProvider)
	if script != "" && (!stays || stored.Adapter) {
		plan.Setup.Adapter = true
		plan.Setup.Provider = strings.TrimSuffix(filepath.Base(script), filepath.Ext(script))
		adapter.Use(&plan.Agent.Agent, script, p.Settings.Config.Providers[plan.Setup.Provider].Model)
		plan.Agent.unpriced = p.Models.unpriced(plan.Agent.Agent)
	} else if agent.Runner == config.RunnerNative {
		route, err := p.Models.Route(agent, agent.Model)
		if err != nil && !errors.Is(err, providers.ErrNoKey) {
			return plan, bus.ErrInvalid.With("%v", err)
		}
		p.announceMove(stored, route)
		plan.Route = &route
		keepProvider(&plan.Agent.Agent, route)
		plan.Agent.Model = route.Model
		plan.Setup.remember(route, agent, stored)
	}
	plan.Agent.Instructions = p.systemPrompt(plan.Agent.Agent, flags)
	return plan, nil
}

// SystemPrompt is all that the plan's agent would be given as its system prompt.
func (p *Planner) SystemPrompt(plan ChatPlan) string {
	if plan.Route == nil {
		return plan.Agent.Instructions
	}
	return markdown.Paragraphs(plan.Agent.Instructions, p.Models.ProjectInstructions())
}

// baseAgent is the agent before the flags: the one named, or the settings', or one that is at hand.
func (p *Planner) baseAgent(flags *AgentFlags, wasNative bool) (config.Agent, error) {
	if flags.Agent != "" {
		return p.Agent(flags.Agent)
	}
	agent, err := p.Settings.Config.Default()
	if err == nil && agent.Runner != config.RunnerNative && (wasNative || cmp.Or(flags.Provider, flags.BaseURL) != "") {
		return p.Settings.Config.Resolve(agent.Name, config.RunnerNative, "")
	}
	if err != nil || wasNative || p.describes(agent) || cmp.Or(flags.Provider, flags.Model, flags.BaseURL) != "" || len(p.Models.Catalog(nil).Available()) > 0 {
		return agent, err
	}
	clis := p.surveyCLIs(1)
	var natives []string
	if len(clis.usable) == 0 {
		// The keyring may still hold a key.
		if _, err := p.Models.Route(agent, ""); err == nil {
			natives = []string{config.RunnerNative}
		}
	}
	available, err := p.candidates(clis, natives)
	if err != nil || available[0] == config.RunnerNative {
		return agent, err
	}
	flags.Agent = available[0]
	return p.Settings.Config.Agent(flags.Agent)
}

func (f AgentFlags) applyTo(agent *config.Agent) error {
	switch {
	case agent.Runner == config.RunnerExternal:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ChooseAgent}, "%s is an external agent, which rota does not run", agent.Name)
	case agent.Runner != config.RunnerNative && cmp.Or(f.Provider, f.BaseURL) != "":
		uses := agent.Name + " uses " + agent.Runner
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.DropProvider, Detail: uses}, "a provider is for native agents, and %s", uses)
	}
	f.reroute(agent)
	agent.Effort = cmp.Or(f.Effort, agent.Effort)
	agent.Approval = cmp.Or(f.Approval, agent.Approval)
	agent.ContextTokens = cmp.Or(f.ContextTokens, agent.ContextTokens)
	agent.Compress = cmp.Or(f.Compress, agent.Compress)
	agent.SummaryWindow = cmp.Or(f.SummaryWindow, agent.SummaryWindow)
	agent.SummarizerModel = cmp.Or(f.SummarizerModel, agent.SummarizerModel)
	return nil
}

// reroute applies the provider, model and address. One provider's model, address and key are not for another.
func (f AgentFlags) reroute(agent *config.Agent) {
	current := providers.Account(cmp.Or(agent.Provider, providers.Infer(agent.Model)))
	wanted := providers.Account(f.Provider)
	if wanted == "" && cmp.Or(f.BaseURL, agent.BaseURL) == "" && (agent.Provider == "" || isMaker(current)) {
		wanted = providers.Account(providers.Infer(f.Model))
	}
	// A model's name says little about a server of the user's own.
	ownServer := agent.Provider == "" && agent.BaseURL != "" && f.Model != ""
	if wanted != "" && current != "" && wanted != current && !ownServer {
		agent.Provider = ""
		agent.Model = ""
		agent.BaseURL = ""
		agent.APIKeyEnv = ""
		agent.SummarizerModel = ""
		agent.ContextTokens = 0
		agent.MaxOutputTokens = 0
	}
	agent.Provider = cmp.Or(f.Provider, agent.Provider)
	agent.Model = cmp.Or(f.Model, agent.Model)
	agent.BaseURL = cmp.Or(f.BaseURL, agent.BaseURL)
}

const nativePrompt = `You are a coding agent, working for the user in the project %s. Paths are relative to its root.
Read code before you change it, keep changes small, and check them if you can. If a tool call is denied,
do not work around that. Your last message is your answer: say what you did, and what you could not do.`

func (p *Planner) systemPrompt(agent config.Agent, flags AgentFlags) string {
	parts := []string{agent.Role}
	if agent.Runner == config.RunnerNative {
		parts = []string{fmt.Sprintf(nativePrompt, p.Settings.Config.Name), agent.Role}
	}
	if flags.System != nil {
		parts = []string{*flags.System}
	}
	return markdown.Paragraphs(append(parts, flags.Append)...)
}
