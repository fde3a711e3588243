// Package usage counts tokens and money. Runners report it and threads store it,
// and neither may import the other.
package usage

import "context"

// Usage is what model calls consumed.
type Usage struct {
	// InputTokens includes CachedTokens, which were read from a cache, and CacheWriteTokens.
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CachedTokens     int64 `json:"cached_tokens,omitempty"`
	CacheWriteTokens int64 `json:"cache_write_tokens,omitempty"`
	// CostUSD is an estimate at list prices, and nil where no price is known.
	CostUSD *float64 `json:"cost_usd"`
	// AtLeastUSD is the part of the cost that is known, while CostUSD is nil. It is negative in an amount whose
	// CostUSD includes what earlier amounts had here.
	AtLeastUSD float64 `json:"cost_at_least_usd,omitempty"`
	// AwaitingCost counts tokens whose cost is to follow, and is negative in the amount that brings
	// it. While it is positive, CostUSD is nil and OtherCostUSD keeps the cost of the other tokens.
	AwaitingCost int64   `json:"tokens_awaiting_cost,omitempty"`
	OtherCostUSD float64 `json:"other_cost_usd,omitempty"`
	// Billing is empty in records from before it was kept.
	Billing Billing `json:"billing,omitempty"`
}

// A Bill takes the report of what admitted work consumed.
type Bill func(ctx context.Context, used Usage) error

// Tokens is the figure that token limits are compared with.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// IsZero reports whether nothing was consumed.
func (u Usage) IsZero() bool {
	return u.Tokens() == 0 && u.AwaitingCost == 0 && (u.CostUSD == nil || *u.CostUSD == 0)
}

// Add sums two usages. The cost of the sum is unknown if that of either part is, and for as
// long as an [Usage.Instalment] in it lacks its [Usage.Balance].
func (u Usage) Add(v Usage) Usage {
	if v.IsZero() {
		return u
	}
	if u.IsZero() {
		return v
	}
	sum := Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		CachedTokens:     u.CachedTokens + v.CachedTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
		AtLeastUSD:       u.KnownCost() + v.KnownCost(),
		Billing:          u.Billing.with(v.Billing),
	}
	a, knownA := u.costSoFar()
	b, knownB := v.costSoFar()
	if !knownA || !knownB {
		return sum
	}
	sum.AwaitingCost = u.AwaitingCost + v.AwaitingCost
	if sum.AwaitingCost > 0 {
		sum.OtherCostUSD = a + b
	} else {
		sum.CostUSD = new(a + b)
		sum.AtLeastUSD = 0
	}
	return sum
}

// Minus returns what is left of the sum u without one of its parts.
func (u Usage) Minus(part Usage) Usage {
	if part.IsZero() {
		return u
	}
	rest := Usage{
		InputTokens:      u.InputTokens - part.InputTokens,
		OutputTokens:     u.OutputTokens - part.OutputTokens,
		CachedTokens:     u.CachedTokens - part.CachedTokens,
		CacheWriteTokens: u.CacheWriteTokens - part.CacheWriteTokens,
		Billing:          u.Billing,
	}
	// Costs that were summed in another order differ by their rounding.
	const rounding = 1e-9
	cost := u.KnownCost() - part.KnownCost()
	switch {
	case rest.Tokens() == 0 && cost < rounding:
		return Usage{}
	case u.CostUSD != nil:
		rest.CostUSD = new(max(0, cost))
	case cost >= rounding:
		rest.AtLeastUSD = cost
	}
	return rest
}

// KnownCost is the cost, or the part of it that is known.
func (u Usage) KnownCost() float64 {
	if u.CostUSD != nil {
		return *u.CostUSD + u.AtLeastUSD
	}
	return u.AtLeastUSD
}

// costSoFar reports false if the cost is unknown for good.
func (u Usage) costSoFar() (float64, bool) {
	if u.CostUSD != nil {
		return *u.CostUSD, true
	}
	return u.OtherCostUSD, u.AwaitingCost > 0
}

// Instalment returns u's tokens as a charge whose cost is to follow.
func (u Usage) Instalment() Usage {
	u.AwaitingCost = u.Tokens()
	u.CostUSD = nil
	u.OtherCostUSD = 0
	return u
}

// Balance returns what is left to charge of the total u after paid: the other tokens, and the
// whole cost. Tokens are never refunded.
func (u Usage) Balance(paid Usage) Usage {
	u.InputTokens = max(0, u.InputTokens-paid.InputTokens)
	u.OutputTokens = max(0, u.OutputTokens-paid.OutputTokens)
	u.CachedTokens = max(0, u.CachedTokens-paid.CachedTokens)
	u.CacheWriteTokens = max(0, u.CacheWriteTokens-paid.CacheWriteTokens)
	u.AwaitingCost -= paid.AwaitingCost
	return u
}

// EstimateTokens guesses the token count of a text from its size in bytes.
func EstimateTokens(size int) int64 { return int64(size+3) / 4 }
