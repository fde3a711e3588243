package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/threads"
)

// Totals are the sums of a report. Usage is that of the budgets of all its entries, and is the sum of InPeriod
// and BeforePeriod. InPeriod is in turn the sum of Agents and Unattributed.
type Totals struct {
	Spending
	InPeriod threads.Usage `json:"usage_in_period"`
	// Agents has the one with the most tokens first.
	Agents []AgentTotal `json:"agents"`
	// Unattributed was spent in attempts whose records cannot be read.
	Unattributed threads.Usage `json:"usage_unattributed,omitzero"`
	Checks       CheckTotal    `json:"checks"`
	// Pairings has the one that was tried most often first.
	Pairings []Pairing `json:"pairings"`
}

// An Engine is what an agent is, whatever its role: its runner and its model.
type Engine struct {
	Runner string `json:"runner"`
	Model  string `json:"model,omitempty"`
	// Name is set where the runner can be any program, so that only the agent's name tells which.
	Name string `json:"name,omitempty"`
}

// EngineOf returns an agent's engine.
func EngineOf(a threads.Agent) Engine {
	engine := Engine{Runner: a.Runner, Model: a.Model}
	if a.Runner == "script" || a.Runner == "acp" || a.Runner == threads.External {
		engine.Name = a.Name
	}
	return engine
}

// Label is as in "claude:opus" or "script (linter)".
func (e Engine) Label() string {
	text := strings.TrimSuffix(e.Runner+":"+e.Model, ":")
	if e.Name != "" {
		text += " (" + e.Name + ")"
	}
	return text
}

// An AgentTotal is what the agents with one engine have done in a report's period.
type AgentTotal struct {
	Engine
	// Turns counts passes too. Lost counts the attempts that failed or were cut off, and LostUsage is their part of Usage.
	Turns      int           `json:"turns"`
	Lost       int           `json:"lost_attempts"`
	DurationMS int64         `json:"duration_ms"`
	Usage      threads.Usage `json:"usage"`
	LostUsage  threads.Usage `json:"lost_usage,omitzero"`
	// Unmetered is set if it has taken turns that are not known to be free, and reported no usage for them.
	Unmetered bool `json:"unmetered,omitempty"`

	duration time.Duration
}

// A CheckTotal is the runs of checks in a report's period, in threads and in landing queues.
type CheckTotal struct {
	Runs       int   `json:"runs"`
	DurationMS int64 `json:"duration_ms"`

	duration time.Duration
}

// A Pairing is how the tasks and threads of one team have fared. Each counts with all that it has ever cost.
type Pairing struct {
	// Coders and Reviewers have the engines of those who really took the turns.
	Coders    []string `json:"coders"`
	Reviewers []string `json:"reviewers"`
	Tried     int      `json:"tried"`
	// Succeeded counts the tasks that have landed, and the threads that were verified when they ended.
	Succeeded int           `json:"succeeded"`
	UnderWay  int           `json:"under_way,omitempty"`
	Rounds    int           `json:"rounds"`
	Usage     threads.Usage `json:"usage"`
	// PerSuccess is Usage divided by Succeeded, so it includes what the failures have cost.
	PerSuccess threads.Usage `json:"usage_per_success,omitzero"`
}

// AddAttempt counts an attempt of the period.
func (t *Totals) AddAttempt(a threads.Attempt) {
	t.InPeriod = t.InPeriod.Add(a.Usage)
	if a.Kind == threads.GrantCheck {
		t.Checks.Runs++
		t.Checks.duration += a.Duration
		t.Checks.DurationMS = t.Checks.duration.Milliseconds()
		return
	}
	i := slices.IndexFunc(t.Agents, func(total AgentTotal) bool { return total.Engine == EngineOf(a.Actor) })
	if i < 0 {
		i = len(t.Agents)
		t.Agents = append(t.Agents, AgentTotal{Engine: EngineOf(a.Actor)})
	}
	agent := &t.Agents[i]
	agent.Usage = agent.Usage.Add(a.Usage)
	agent.duration += a.Duration
	agent.DurationMS = agent.duration.Milliseconds()
	switch a.Outcome {
	case threads.BecameTurn, threads.BecamePass:
		agent.Turns++
		agent.Unmetered = agent.Unmetered || (a.Usage.IsZero() && a.Actor.Unpriced != "")
	case threads.Failed, threads.CutOff:
		agent.Lost++
		agent.LostUsage = agent.LostUsage.Add(a.Usage)
	}
}

// AddUnattributed counts usage of the period that no attempt has.
func (t *Totals) AddUnattributed(u threads.Usage) {
	t.InPeriod = t.InPeriod.Add(u)
	t.Unattributed = t.Unattributed.Add(u)
}

// A Trial is one task or thread, as a pairing counts it.
type Trial struct {
	Team *threads.State
	// Attempts show who has taken the members' turns.
	Attempts            []threads.Attempt
	Succeeded, UnderWay bool
	Rounds              int
	Usage               threads.Usage
}

// AddTrial counts a task or a thread for its pairing. It leaves out one that could not succeed or fail: in which
// nobody could change files, that has no goals, or in which no agent has been tried.
func (t *Totals) AddTrial(trial Trial) {
	coders, reviewers := trial.takers()
	wasTried := slices.ContainsFunc(trial.Attempts, func(a threads.Attempt) bool { return a.Kind == threads.GrantTurn }) ||
		slices.ContainsFunc(trial.Team.Members, func(m threads.Member) bool { return m.Taken > 0 })
	if len(coders) == 0 || !trial.Team.Gated() || !wasTried {
		return
	}
	i := slices.IndexFunc(t.Pairings, func(p Pairing) bool { return slices.Equal(p.Coders, coders) && slices.Equal(p.Reviewers, reviewers) })
	if i < 0 {
		i = len(t.Pairings)
		t.Pairings = append(t.Pairings, Pairing{Coders: coders, Reviewers: reviewers})
	}
	p := &t.Pairings[i]
	p.Tried++
	p.Rounds += trial.Rounds
	p.Usage = p.Usage.Add(trial.Usage)
	if trial.Succeeded {
		p.Succeeded++
	} else if trial.UnderWay {
		p.UnderWay++
	}
	if p.Succeeded > 0 {
		p.PerSuccess = share(p.Usage, p.Succeeded)
	}
}

func (trial Trial) takers() (coders, reviewers []string) {
	reviewers = []string{}
	for _, m := range trial.Team.Members {
		switch {
		case m.Votes || m.Judge || m.Name == names.Reviewer:
			reviewers = append(reviewers, trial.takersFor(m)...)
		case m.Approval != approval.ReadOnly:
			coders = append(coders, trial.takersFor(m)...)
		}
	}
	slices.Sort(coders)
	slices.Sort(reviewers)
	return slices.Compact(coders), slices.Compact(reviewers)
}

// takersFor returns those who have answered for a member, or the member itself if nobody has.
func (trial Trial) takersFor(m threads.Member) []string {
	var takers []string
	for _, a := range trial.Attempts {
		if a.Member == m.Speaker && (a.Outcome == threads.BecameTurn || a.Outcome == threads.BecamePass) {
			takers = append(takers, EngineOf(a.Actor).Label())
		}
	}
	if len(takers) == 0 {
		return []string{EngineOf(m.Agent).Label()}
	}
	return takers
}

func share(u threads.Usage, parts int) threads.Usage {
	n := int64(parts)
	part := threads.Usage{InputTokens: u.InputTokens / n, OutputTokens: u.OutputTokens / n, CachedTokens: u.CachedTokens / n, Billing: u.Billing}
	if u.CostUSD != nil {
		part.CostUSD = new(*u.CostUSD / float64(parts))
	} else {
		part.AtLeastUSD = u.AtLeastUSD / float64(parts)
	}
	return part
}

// Sort puts the agents and the pairings in their order.
func (t *Totals) Sort() {
	slices.SortStableFunc(t.Agents, func(a, b AgentTotal) int {
		return cmp.Or(cmp.Compare(b.Usage.Tokens(), a.Usage.Tokens()), cmp.Compare(a.Label(), b.Label()))
	})
	slices.SortStableFunc(t.Pairings, func(a, b Pairing) int {
		return cmp.Or(b.Tried-a.Tried, slices.Compare(a.Coders, b.Coders), slices.Compare(a.Reviewers, b.Reviewers))
	})
}
