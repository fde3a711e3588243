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
}

// A Bill takes the report of what admitted work consumed.
type Bill func(ctx context.Context, used Usage) error

// Tokens is the figure that token limits are compared with.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// IsZero reports whether nothing was consumed.
func (u Usage) IsZero() bool { return u.Tokens() == 0 && (u.CostUSD == nil || *u.CostUSD == 0) }

// Add sums two usages. The cost of the sum is unknown if that of either part is.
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
	}
	if u.CostUSD != nil && v.CostUSD != nil {
		sum.CostUSD = new(*u.CostUSD + *v.CostUSD)
	}
	return sum
}

// EstimateTokens guesses the token count of a text from its size in bytes.
func EstimateTokens(size int) int64 { return int64(size+3) / 4 }
