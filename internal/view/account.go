package view

import (
	"strings"
	"time"

	"github.com/rota-agents/rota/threads"
)

// An Attempt is the JSON form of one go at a turn or a check.
type Attempt struct {
	Kind    threads.GrantKind `json:"kind"`
	Project string            `json:"project"`
	// Agent is the member. For a check it is set only if that ran in the member's work tree.
	Agent string `json:"agent,omitempty"`
	// StandIn names the fallback that took it in the member's place. Runner and Model are then the fallback's.
	StandIn string          `json:"stand_in,omitempty"`
	Runner  string          `json:"runner,omitempty"`
	Model   string          `json:"model,omitempty"`
	Outcome threads.Outcome `json:"outcome"`
	Cause   string          `json:"cause,omitempty"`
	Detail  string          `json:"detail,omitempty"`
	// Turn is the one that it became, or that a later attempt at the same turn did.
	Turn       int           `json:"turn,omitempty"`
	Began      time.Time     `json:"began"`
	Ended      time.Time     `json:"ended,omitzero"`
	DurationMS int64         `json:"duration_ms"`
	DelayMS    int64         `json:"delay_ms,omitempty"`
	Usage      threads.Usage `json:"usage,omitzero"`
	// EstimatedTokens are those of Usage that no report has confirmed.
	EstimatedTokens int64    `json:"estimated_tokens,omitempty"`
	Denied          []string `json:"denied,omitempty"`
}

func attemptOf(s *threads.State, a threads.Attempt) Attempt {
	form := Attempt{
		Kind: a.Kind, Project: s.ProjectName(a.Member), Agent: a.Member.Name, Outcome: a.Outcome, Cause: a.Cause, Detail: a.Detail,
		Turn: a.Turn, Began: a.Began.Truncate(time.Second), Ended: a.Ended.Truncate(time.Second),
		DurationMS: a.Duration.Milliseconds(), DelayMS: a.Delay.Milliseconds(), Usage: a.Usage, EstimatedTokens: a.Estimated, Denied: a.Denied,
	}
	if a.Kind == threads.GrantTurn {
		form.Runner = a.Actor.Runner
		form.Model = a.Actor.Model
	}
	if a.StandIn {
		form.StandIn = a.Actor.Name
	}
	return form
}

// A TurnCost is what a thread has spent on a turn, in all the attempts that led to it.
type TurnCost struct {
	Usage threads.Usage
	// Charged is what counts against a limit on cost.
	Charged  float64
	Duration time.Duration
	Attempts int
	// Inherited is set for a turn that a fork has from another thread, which paid for it.
	Inherited bool
}

// CostOf returns the cost of a turn. Without an account, that is only what the turn itself has stored.
func CostOf(s *threads.State, account *threads.Account, turn threads.Turn) TurnCost {
	if s.Fork != nil && turn.N <= s.Fork.Turn {
		return TurnCost{Inherited: true}
	}
	var cost TurnCost
	if account != nil {
		for _, attempt := range account.OfTurn(turn.N) {
			cost.Usage = cost.Usage.Add(attempt.Usage)
			cost.Duration += attempt.Duration
			cost.Charged += attempt.Charged
			cost.Attempts++
		}
	}
	if cost.Attempts == 0 {
		return TurnCost{Usage: turn.Usage, Charged: turn.Usage.KnownCost(), Duration: turn.Duration}
	}
	return cost
}

// Taker names who took an attempt: a member, a member's fallback, or a check.
func Taker(s *threads.State, a threads.Attempt) string {
	switch {
	case a.Kind == threads.GrantCheck:
		return strings.TrimSpace(s.CheckLabel(a.Member) + " check")
	case a.StandIn:
		return a.Actor.Name + " for " + s.Label(a.Member)
	}
	return s.Label(a.Member)
}

// Fate says in a few words what became of an attempt.
func Fate(a threads.Attempt) string {
	switch a.Outcome {
	case threads.UnderWay:
		return "under way"
	case threads.BecameTurn:
		return "answered"
	case threads.BecamePass:
		return "nothing to add"
	case threads.CheckPassed:
		return "passed"
	case threads.CheckFailed:
		return "did not pass"
	case threads.CheckRan:
		return "ran"
	case threads.Failed:
		return "failed (" + a.Cause + ")"
	}
	switch threads.Reason(a.Cause) {
	case threads.ReasonUser:
		return "cut off by a pause"
	case threads.CauseMessage:
		return "cut off by a message"
	case threads.ReasonCancelled:
		return "cut off by a stop"
	case threads.ReasonBudget, threads.ReasonTimeout:
		return "cut off by a limit"
	}
	return "cut off (" + a.Cause + ")"
}
