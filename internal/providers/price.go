package providers

import (
	"cmp"

	"github.com/rota-agents/rota/internal/prices"
	"github.com/rota-agents/rota/internal/usage"
)

// Look is [Catalog.Resolve] without the search for a key.
func (c *Catalog) Look(choice Choice) (Route, error) {
	route, _, err := c.plan(choice)
	return route, err
}

// Cost returns the dollars for one call on the route, or nil if they are not known.
func (r Route) Cost(used usage.Usage) *float64 { return r.listing.Cost(used) }

// CostIsKnown reports whether each response will have a cost, from the table or from the provider.
func (r Route) CostIsKnown() bool { return r.Priced || r.owner == openRouterName }

// ListCost returns the dollars for what a vendor CLI used of a model, which may be spelled
// provider/model, or nil. That may be many calls, so the price of a very long one does not apply.
func (c *Catalog) ListCost(model string, used usage.Usage) *float64 {
	name, rest := c.split(model)
	r := Route{Provider: cmp.Or(name, Infer(rest)), Model: rest}
	r.owner = accountOf(r.Provider)
	c.price(&r, true)
	return prices.Listing{Model: r.listing.Model}.Cost(used)
}
