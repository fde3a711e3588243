package web

import (
	"slices"
	"strconv"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A shownBudget is what a thread has spent, against its limits.
type shownBudget struct {
	Gauges []gauge
	// Shared has the limits on which other threads draw too, with what they have all spent.
	Shared []gauge
	// limitsCost makes every cost on the page the one that counts against the limit.
	limitsCost bool
}

// A gauge is one figure of a budget. Limit is empty if it has none.
type gauge struct {
	Name, Spent, Limit string
	Value, Max         float64
	// IsUsedUp is set if the limit leaves no room.
	IsUsedUp bool
}

// Price words a cost. Under a limit it is what counts against that, which includes estimates for calls that were cut off.
func (b shownBudget) Price(used threads.Usage, charged float64) string {
	if b.limitsCost && !used.IsZero() {
		return dollars(charged)
	}
	return cost(used)
}

// unrecorded is how long the thread has worked since its latest record. No record is made while a model is silent.
func unrecorded(head threads.Record, now time.Time) time.Duration {
	if !slices.ContainsFunc(head.State.Grants, isRunning) {
		return 0
	}
	return max(0, now.Sub(head.Time))
}

func isRunning(g threads.Grant) bool { return g.Worker != "" && g.WaitingSince.IsZero() }

// budgetOf takes the time that is [unrecorded].
func budgetOf(head threads.Record, since time.Duration) shownBudget {
	s := &head.State
	limits := head.Budget
	b := shownBudget{limitsCost: limits.MaxCost > 0}
	if s.Rounds > 0 {
		round := gaugeOf("Round", s.Round, s.Rounds, strconv.Itoa)
		round.IsUsedUp = view.LacksRounds(head)
		b.Gauges = append(b.Gauges, round)
	}
	own := []gauge{{Name: "Tokens", Spent: count(s.Usage().Tokens())}, {Name: "Cost", Spent: b.Price(s.Usage(), s.Charged)}}
	all := []gauge{
		gaugeOf("Tokens", limits.Tokens, limits.MaxTokens, count),
		gaugeOf("Cost", limits.Cost, limits.MaxCost, dollars),
		gaugeOf("Time", limits.Elapsed+since, limits.Timeout, span),
	}
	if s.ID == s.Root && limits.Children == 0 {
		if !b.limitsCost {
			all[1] = own[1]
		}
		b.Gauges = append(b.Gauges, all...)
		return b
	}
	b.Gauges = append(b.Gauges, own...)
	for _, g := range all {
		if g.Limit != "" {
			b.Shared = append(b.Shared, g)
		}
	}
	return b
}

func gaugeOf[T int | int64 | float64 | time.Duration](name string, spent, limit T, word func(T) string) gauge {
	g := gauge{Name: name, Spent: word(spent), Value: float64(spent), Max: float64(limit)}
	if limit > 0 {
		g.Limit = word(limit)
		g.IsUsedUp = spent >= limit
	}
	return g
}
