package web

import (
	"fmt"
	"time"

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
}

// IsUsedUp reports whether the limit leaves no room.
func (g gauge) IsUsedUp() bool { return g.Limit != "" && g.Value >= g.Max }

// Price words a cost. Under a limit it is what counts against that, which includes estimates for calls that were cut off.
func (b shownBudget) Price(used threads.Usage, charged float64) string {
	if b.limitsCost && !used.IsZero() {
		return dollars(charged)
	}
	return cost(used)
}

func budgetOf(head threads.Record) shownBudget {
	s := &head.State
	limits := head.Budget
	b := shownBudget{limitsCost: limits.MaxCost > 0}
	if s.Rounds > 0 {
		b.Gauges = append(b.Gauges, gauge{Name: "Round", Spent: fmt.Sprint(s.Round), Limit: fmt.Sprint(s.Rounds), Value: float64(s.Round), Max: float64(s.Rounds)})
	}
	own := []gauge{{Name: "Tokens", Spent: count(s.Usage().Tokens())}, {Name: "Cost", Spent: b.Price(s.Usage(), s.Charged)}}
	all := []gauge{
		gaugeOf("Tokens", limits.Tokens, limits.MaxTokens, count),
		gaugeOf("Cost", limits.Cost, limits.MaxCost, dollars),
		gaugeOf("Time", limits.Elapsed, limits.Timeout, span),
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

func gaugeOf[T int64 | float64 | time.Duration](name string, spent, limit T, word func(T) string) gauge {
	g := gauge{Name: name, Spent: word(spent), Value: float64(spent), Max: float64(limit)}
	if limit > 0 {
		g.Limit = word(limit)
	}
	return g
}
