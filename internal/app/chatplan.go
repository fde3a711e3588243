package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/threads"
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
	// System replaces the agent's own system prompt, and Append follows either.
	System *string `json:"system,omitempty"`
	Append string  `json:"append,omitempty"`

	ContextTokens   int    `json:"context_tokens,omitempty"`
	Compress        string `json:"compress,omitempty"`
	SummaryWindow   int    `json:"summary_window,omitempty"`
	SummarizerModel string `json:"summarizer_model,omitempty"`
}

// A ChatPlan is who would answer a prompt, and in which session.
type ChatPlan struct {
	Agent Recruit
	// Route is set for a native agent.
	Route *providers.Route
	// Session is nil for a new one.
	Session *agents.Session

	setup setup
}

// Sessions reads the project's sessions.
func (a *App) Sessions() agents.Sessions { return agents.Sessions{Conn: a.Conn, Client: a.Threads} }

// FindChat returns the session of one agent that prefix names, or the latest if it is empty.
func (a *App) FindChat(ctx context.Context, prefix string) (*agents.Session, error) {
	if prefix == "" {
		heads, err := a.Threads.ListAll(ctx)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(heads, func(r threads.Record) bool { return r.State.Solo && r.State.Parent == "" })
		if i < 0 {
			return nil, Usagef("%s has no session to continue: start one with `rota PROMPT`", a.Config.Name)
		}
		prefix = heads[i].State.ID
	}
	session, err := a.Sessions().Find(ctx, prefix)
	if thread := session.Thread.State; err == nil && session.ID != thread.ID {
		err = Usagef("session %s is %s's part of a thread: continue it with `rota run --resume %s`", session.ID, session.Member.Name, thread.ID)
	}
	return &session, err
}

// PlanChat works out the agent of a session, which is nil for a new one. A missing key is no error yet.
func (a *App) PlanChat(ctx context.Context, given AgentFlags, session *agents.Session) (ChatPlan, error) {
	var stored setup
	if session != nil {
		if _, err := a.Conn.Load(ctx, setupOf(session.ID), &stored); err != nil {
			return ChatPlan{}, err
		}
	}
	flags := given.over(stored)
	agent, err := a.baseAgent(&flags, stored.Provider != "" && !given.choosesModel())
	if err != nil {
		return ChatPlan{}, err
	}
	if err := flags.applyTo(&agent); err != nil {
		return ChatPlan{}, err
	}
	if flags.Approval == "" && stored.Approval != "" {
		agent.Approval = agent.Approval.AtMost(stored.Approval)
	}
	stays := session != nil && !given.choosesModel()
	if stays {
		a.restore(&agent, stored)
	}

	plan := ChatPlan{Session: session, Agent: a.recruit(agent), setup: setup{Flags: flags, Approval: agent.Approval, Model: agent.Model}}
	if adapter := findAdapter(agent, a.Config.DefaultProvider); adapter != "" && (!stays || stored.Adapter) {
		plan.setup.Adapter, plan.setup.Provider = true, strings.TrimSuffix(filepath.Base(adapter), filepath.Ext(adapter))
		plan.Agent.useAdapter(adapter, a.Config.Providers[plan.setup.Provider].Model)
		plan.Agent.unpriced = a.unpriced(plan.Agent.Agent)
	} else if agent.Runner == config.RunnerNative {
		route, err := a.route(agent, agent.Model)
		if err != nil && !errors.Is(err, providers.ErrNoKey) {
			return plan, usageError{err}
		}
		a.announceMove(stored, route)
		plan.Route, plan.Agent.Provider, plan.Agent.Model = &route, route.Provider, route.Model
		plan.setup.Provider, plan.setup.Model, plan.setup.BaseURL, plan.setup.KeyVariable = route.Provider, route.Model, route.BaseURL, route.KeyVariable
	}
	plan.Agent.Instructions = a.systemPrompt(plan.Agent.Agent, flags)
	return plan, nil
}

// SystemPrompt is all that the plan's agent would be given as its system prompt.
func (a *App) SystemPrompt(plan ChatPlan) string {
	if plan.Route == nil {
		return plan.Agent.Instructions
	}
	return paragraphs(plan.Agent.Instructions, a.agentsMD())
}

// baseAgent is the agent before the flags: the one named, or the settings', or one that is at hand.
func (a *App) baseAgent(flags *AgentFlags, wasNative bool) (config.Agent, error) {
	if flags.Agent != "" {
		return a.agent(flags.Agent)
	}
	agent, err := a.Config.Default()
	if err == nil && agent.Runner != config.RunnerNative && (wasNative || cmp.Or(flags.Provider, flags.BaseURL) != "") {
		return a.Config.Resolve(agent.Name, config.RunnerNative, "")
	}
	if err != nil || wasNative || a.describes(agent) || cmp.Or(flags.Provider, flags.Model, flags.BaseURL) != "" || len(a.catalog(nil).Available()) > 0 {
		return agent, err
	}
	if installed := a.installedCLIs(); len(installed) > 0 {
		flags.Agent = installed[0]
		return a.Config.Agent(flags.Agent)
	}
	// The keyring may still hold a key.
	if _, err := a.route(agent, ""); err == nil {
		return agent, nil
	}
	return agent, ErrNoAgent
}

func (f AgentFlags) applyTo(agent *config.Agent) error {
	switch {
	case agent.Runner == config.RunnerExternal:
		return Usagef("%s is an external agent, which rota does not run: choose another with -a", agent.Name)
	case agent.Runner != config.RunnerNative && cmp.Or(f.Provider, f.BaseURL) != "":
		return Usagef("--provider and --base-url are for native agents, and %s uses %s: leave them out, or leave out -a", agent.Name, agent.Runner)
	}
	f.reroute(agent)
	agent.Effort, agent.Approval = cmp.Or(f.Effort, agent.Effort), cmp.Or(f.Approval, agent.Approval)
	agent.ContextTokens, agent.Compress = cmp.Or(f.ContextTokens, agent.ContextTokens), cmp.Or(f.Compress, agent.Compress)
	agent.SummaryWindow, agent.SummarizerModel = cmp.Or(f.SummaryWindow, agent.SummaryWindow), cmp.Or(f.SummarizerModel, agent.SummarizerModel)
	return nil
}

// reroute applies the provider, model and address. One provider's model, address and key are not for another.
func (f AgentFlags) reroute(agent *config.Agent) {
	current, wanted := providers.Canonical(cmp.Or(agent.Provider, providers.Infer(agent.Model))), providers.Canonical(f.Provider)
	if wanted == "" && cmp.Or(f.BaseURL, agent.BaseURL) == "" && (agent.Provider == "" || isMaker(current)) {
		wanted = providers.Infer(f.Model)
	}
	// A model's name says little about a server of the user's own.
	ownServer := agent.Provider == "" && agent.BaseURL != "" && f.Model != ""
	if wanted != "" && current != "" && wanted != current && !ownServer {
		agent.Provider, agent.Model, agent.BaseURL, agent.APIKeyEnv, agent.SummarizerModel, agent.ContextTokens = "", "", "", "", "", 0
	}
	agent.Provider, agent.Model, agent.BaseURL = cmp.Or(f.Provider, agent.Provider), cmp.Or(f.Model, agent.Model), cmp.Or(f.BaseURL, agent.BaseURL)
}

const nativePrompt = `You are a coding agent, working for the user in the project %s. Paths are relative to its root.
Read code before you change it, keep changes small, and check them if you can. If a tool call is denied,
do not work around that. Your last message is your answer: say what you did, and what you could not do.`

func (a *App) systemPrompt(agent config.Agent, flags AgentFlags) string {
	parts := []string{agent.Role}
	if agent.Runner == config.RunnerNative {
		parts = []string{fmt.Sprintf(nativePrompt, a.Config.Name), agent.Role}
	}
	if flags.System != nil {
		parts = []string{*flags.System}
	}
	return paragraphs(append(parts, flags.Append)...)
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), "\n\n")
}
