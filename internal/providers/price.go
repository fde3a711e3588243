package providers

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/providers/prices"
)

// Cost returns the dollars for one call on the route, or nil if they are not known.
func (r Route) Cost(used usage.Usage) *float64 { return r.listing.Cost(used) }

// CostIsKnown reports whether each response will have a cost, from the table or from the provider.
func (r Route) CostIsKnown() bool { return r.Priced || r.owner == openRouterName }

// ListCost returns the dollars for what a vendor CLI used of a model, which may be spelled
// provider/model, or nil. That may be many calls, so the price of a very long one does not apply.
func (c *Catalog) ListCost(model string, used usage.Usage) *float64 {
	name, rest := c.split(model)
	r := Route{Provider: cmp.Or(name, Infer(rest)), Model: rest}
	r.owner = Account(r.Provider)
	c.price(&r, true)
	return prices.Listing{Model: r.listing.Model}.Cost(used)
}

// CostLike is [Catalog.ListCost] at the prices of the dearest similar model, for one that has no price. It is a
// stand-in to count against a limit, and must never be shown as a cost. It is nil if the name tells no maker.
func (c *Catalog) CostLike(model string, used usage.Usage) *float64 {
	name, rest := c.split(model)
	return prices.Listing{Model: prices.Like(Account(cmp.Or(name, Infer(rest))), rest).Model}.Cost(used)
}

// The context windows that are assumed for models which nothing lists.
const (
	hostedWindow = 128_000
	localWindow  = 32_768
	// Ollama drops the start of a prompt that is too long, where other servers say so.
	ollamaWindow = 8_192
)

// price fills in the prices and window. The table applies only if the route leads to its owner's service.
func (c *Catalog) price(r *Route, hosted bool) {
	if hosted {
		r.listing = listed(r.owner, r.Model)
	}
	spellings := slices.Sorted(maps.Keys(c.Models))
	for _, name := range []string{prices.Family(r.Model), r.Model, Account(r.Provider) + "/" + r.Model, r.Name()} {
		for _, spelling := range spellings {
			if strings.EqualFold(spelling, name) {
				r.listing = r.listing.With(c.Models[spelling])
			}
		}
	}
	assumed := hostedWindow
	switch p, _ := c.find(r.owner); {
	case hosted:
	case p.name == ollamaName || strings.Contains(r.BaseURL, ":11434"):
		assumed = ollamaWindow
	case p.local || isNearby(hostOf(r.BaseURL)):
		assumed = localWindow
	}
	r.ContextTokens = cmp.Or(max(r.listing.ContextWindow, 0), assumed)
	r.Priced = r.listing.Priced()
}

func listed(owner, model string) prices.Listing {
	if owner != openRouterName {
		return prices.Find(owner, model)
	}
	// OpenRouter resells closed models at their makers' prices. Those of open ones vary by host.
	maker, model, _ := strings.Cut(model, "/")
	maker = Canonical(maker)
	switch maker {
	case anthropicName:
		return prices.Find(maker, strings.ReplaceAll(model, ".", "-"))
	case openAIName, "gemini", "xai":
		return prices.Find(maker, model)
	}
	return prices.Listing{}
}

// isNearby reports whether a host is this machine, or looks like one on its network.
func isNearby(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".local")
}
