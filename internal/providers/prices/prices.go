// Package prices knows what models cost at list prices, and how much they can read.
//
// [Find] returns a model's [Listing], which prices a call at the rates of the moment when it is asked.
// [Like] stands in for a model that is not listed. `go generate` writes table.txt again from its public sources.
package prices

//go:generate go run ./generate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/domain/usage"
)

// A Model holds prices in dollars per million tokens, and a size in tokens. Nil and a window of
// zero mean unknown.
type Model struct {
	Input, Output *float64
	// Cached and CacheWrite default to Input.
	Cached, CacheWrite *float64
	ContextWindow      int
}

func (m Model) over(base Model) Model {
	return Model{
		Input: cmp.Or(m.Input, base.Input), Output: cmp.Or(m.Output, base.Output),
		Cached: cmp.Or(m.Cached, base.Cached), CacheWrite: cmp.Or(m.CacheWrite, base.CacheWrite),
		ContextWindow: cmp.Or(m.ContextWindow, base.ContextWindow),
	}
}

func (m Model) priced() bool { return m.Input != nil && m.Output != nil }

func (m Model) cost(u usage.Usage) *float64 {
	if !m.priced() {
		return nil
	}
	at := func(tokens int64, rate *float64) float64 { return float64(max(tokens, 0)) * *cmp.Or(rate, m.Input) }
	fresh := u.InputTokens - u.CachedTokens - u.CacheWriteTokens
	return new((at(fresh, m.Input) + at(u.CachedTokens, m.Cached) + at(u.CacheWriteTokens, m.CacheWrite) + at(u.OutputTokens, m.Output)) / 1e6)
}

// A Listing is all that is known of a model. Its zero value knows nothing.
type Listing struct {
	// ContextWindow is zero if it is not known.
	ContextWindow int

	rows []row
	// own is what the user has said, which holds at all times and for calls of any length.
	own Model
}

// Find looks a maker's model up in the table, under any spelling that [Family] knows.
func Find(maker, model string) Listing {
	keys := []string{maker + "/" + strings.ToLower(model), maker + "/" + Family(model)}
	if maker == "anthropic" && isInBedrockRegion(model) {
		keys = slices.Insert(keys, 0, bedrock+"/"+Family(model))
	}
	table := loadTable()
	for _, key := range keys {
		if listing, found := table.listings[cmp.Or(table.aliases[key], key)]; found {
			return listing
		}
	}
	return Listing{}
}

// With returns the listing with each field that m knows replaced.
func (l Listing) With(m Model) Listing {
	l.own = m.over(l.own)
	l.ContextWindow = cmp.Or(m.ContextWindow, l.ContextWindow)
	return l
}

// rates returns the prices that hold now for a call with so much input.
func (l Listing) rates(input int64) Model {
	now := time.Now()
	for _, r := range slices.Backward(l.rows) {
		if r.applies(now, input) {
			return l.own.over(r.rates)
		}
	}
	return l.own
}

// Priced reports whether [Listing.Cost] has an answer.
func (l Listing) Priced() bool { return l.rates(0).priced() }

// Cost returns the dollars for one call, or nil if they are not known.
func (l Listing) Cost(u usage.Usage) *float64 { return l.rates(u.InputTokens).cost(u) }

// CostOfSum is [Listing.Cost] for the sum of any number of calls. The sum does not show whether one of them was very
// long, so the higher price of such a call does not apply.
func (l Listing) CostOfSum(u usage.Usage) *float64 { return l.rates(0).cost(u) }
