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

// ListCost returns the dollars for what a vendor CLI used of a model, under the name that the CLI reports, or nil.
// That may be many calls, so the price of a very long one does not apply.
func (c *Catalog) ListCost(model string, used usage.Usage) *float64 {
	r := c.reported(model)
	c.price(&r, true)
	return r.listing.CostOfSum(used)
}

// CostLike is [Catalog.ListCost] at the prices of the dearest similar model, for one that has no price. It is a
// stand-in to count against a limit, and must never be shown as a cost. It is nil if the name tells no maker.
// A maker can be given as a prefix, as in anthropic/NAME, and NAME may then be empty.
func (c *Catalog) CostLike(model string, used usage.Usage) *float64 {
	r := c.reported(model)
	return prices.Like(origin(r.owner, r.Model)).CostOfSum(used)
}

// reported reads a CLI's name for a model. A prefix that is no provider of rota's, such as OpenCode's
// amazon-bedrock/, is taken for a reseller at list prices.
func (c *Catalog) reported(model string) Route {
	name, rest := c.split(model)
	rest = claudeModel(rest)
	family := prices.Family(lastPart(rest))
	name = cmp.Or(name, Infer(family), prices.Maker(family))
	return Route{Provider: name, Model: rest, owner: Account(name)}
}

// The context windows that are assumed for models which nothing lists.
const (
	hostedWindow = 128_000
	localWindow  = 32_768
	// Ollama's smallest default holds where only its Chat Completions can be reached, which cut a long prompt without a word.
	ollamaWindow = 4_096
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
	r.local = assumed != hostedWindow && r.owner != openRouterName
	r.ContextTokens = cmp.Or(max(r.listing.ContextWindow, 0), assumed)
	r.Priced = r.listing.Priced()
}

// listed returns what the table says of a provider's model. Where it has no window, that of the family stands in.
func listed(owner, model string) prices.Listing {
	maker, name := origin(owner, model)
	listing := prices.Find(maker, name)
	if listing.ContextWindow == 0 {
		listing.ContextWindow = prices.Like(maker, name).ContextWindow
	}
	return listing
}

// origin returns the maker whose prices apply to a provider's model, and the model's name without any prefix.
// The table has nothing under the name of a local or own server.
func origin(owner, model string) (maker, name string) {
	name = lastPart(model)
	p, isPreset := findPreset(func(p provider) bool { return p.name == owner })
	if !isPreset || p.local || p.serves != nil {
		return owner, name
	}
	// A reseller charges the maker's prices for a closed model. Those of open ones vary by host.
	maker = makerOf(prices.Family(name))
	if !slices.Contains([]string{anthropicName, openAIName, "gemini", "xai"}, maker) {
		return "", name
	}
	return maker, name
}

func lastPart(model string) string { return model[strings.LastIndex(model, "/")+1:] }

// isNearby reports whether a host is this machine, or looks like one on its network.
func isNearby(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".local")
}
