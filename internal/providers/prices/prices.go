// Package prices knows what models cost at list prices, and how much they can read.
package prices

import (
	"cmp"
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/domain/usage"
)

//go:embed table.txt
var table string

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

// A Listing is all that is known of a model. Its zero value knows nothing.
type Listing struct {
	Model
	// long prices the whole of a call whose input exceeds longAbove, if that is not zero.
	long      Model
	longAbove int64
}

// Find looks a provider's model up in the table.
func Find(provider, model string) Listing {
	for _, name := range []string{strings.ToLower(model), Family(model)} {
		for line := range strings.Lines(table) {
			if !strings.HasPrefix(line, provider+" ") {
				continue
			}
			if columns := strings.Fields(line); columns[1] == name {
				return parse(columns[2:])
			}
		}
	}
	return Listing{}
}

// Like returns the dearest of a provider's models whose names begin most like this one's.
// It stands in for a model that is newer than the table.
func Like(provider, model string) (like Listing) {
	for shared := len(model); shared >= 0 && !like.Priced(); shared-- {
		for line := range strings.Lines(table) {
			columns := strings.Fields(line)
			if len(columns) < 2 || columns[0] != provider || !strings.HasPrefix(columns[1], model[:shared]) {
				continue
			}
			if l := parse(columns[2:]); l.Priced() && (!like.Priced() || *l.Output > *like.Output) {
				like = l
			}
		}
	}
	return like
}

func parse(columns []string) Listing {
	l := Listing{Model: parseRates(columns[1:])}
	l.ContextWindow, _ = strconv.Atoi(columns[0]) // a test checks every row
	if long := columns[5:]; len(long) > 0 {
		l.longAbove, _ = strconv.ParseInt(long[0], 10, 64)
		l.long = parseRates(long[1:])
	}
	return l
}

func parseRates(columns []string) Model {
	rate := func(i int) *float64 {
		if dollars, err := strconv.ParseFloat(columns[i], 64); err == nil {
			return &dollars
		}
		return nil
	}
	return Model{Input: rate(0), Output: rate(1), Cached: rate(2), CacheWrite: rate(3)}
}

var snapshot = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-(20\d{6}|20\d\d-\d\d-\d\d|00\d|0|latest)$`)
})

// Family is the name of a model in lower case, without the date or number of a snapshot.
func Family(model string) string { return snapshot().ReplaceAllString(strings.ToLower(model), "") }

// With returns the listing with each field that m knows replaced, for calls of any length.
func (l Listing) With(m Model) Listing {
	l.Model = m.over(l.Model)
	l.long = m.over(l.long)
	return l
}

// Priced reports whether [Listing.Cost] has an answer.
func (l Listing) Priced() bool { return l.Input != nil && l.Output != nil }

// Cost returns the dollars for one call, or nil if they are not known.
func (l Listing) Cost(u usage.Usage) *float64 {
	if !l.Priced() {
		return nil
	}
	m := l.Model
	if l.longAbove > 0 && u.InputTokens > l.longAbove {
		m = l.long
	}
	at := func(tokens int64, rate *float64) float64 { return float64(max(tokens, 0)) * *cmp.Or(rate, m.Input) }
	fresh := u.InputTokens - u.CachedTokens - u.CacheWriteTokens
	return new((at(fresh, m.Input) + at(u.CachedTokens, m.Cached) + at(u.CacheWriteTokens, m.CacheWrite) + at(u.OutputTokens, m.Output)) / 1e6)
}
