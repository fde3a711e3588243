package providers

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/prices"
)

// The context windows that are assumed for models which nothing lists.
const (
	hostedWindow = 128_000
	localWindow  = 32_768
	// Ollama drops the start of a prompt that is too long, where other servers say so.
	ollamaWindow = 8_192
)

// A Route is a way to a model.
type Route struct {
	Provider, Model, BaseURL string
	// KeyVariable holds the key, or would. It is empty for a server of the user's that names none.
	KeyVariable string
	KeySource   KeySource
	// ContextTokens is the model's context window. It is never zero.
	ContextTokens int
	// Priced is true if every call will have a cost.
	Priced bool

	key string
	// owner is the provider whose service is at BaseURL.
	owner     string
	listing   prices.Listing
	perMinute int
}

// Key is the API key, or "".
func (r Route) Key() string { return r.key }

// Name is provider/model. As the Model of the same choice, or of an empty one if that gave no
// address or variable, it resolves to this route again.
func (r Route) Name() string {
	name := r.Provider + "/" + r.Model
	if p, ok := findPreset(func(p provider) bool { return p.name == r.Provider }); ok && isRepository(name) {
		return p.aliases[0] + "/" + r.Model
	}
	return name
}

// String is the route's name, which keeps the key out of anything that prints a route.
func (r Route) String() string { return r.Name() }

// price fills in the prices and window. The table applies only if the route leads to its owner's service.
func (c *Catalog) price(r *Route, hosted bool) {
	if hosted {
		r.listing = listed(r.owner, r.Model)
	}
	spellings := slices.Sorted(maps.Keys(c.Models))
	for _, name := range []string{prices.Family(r.Model), r.Model, accountOf(r.Provider) + "/" + r.Model, r.Name()} {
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
	r.ContextTokens, r.Priced = cmp.Or(max(r.listing.ContextWindow, 0), assumed), r.listing.Priced()
}

func listed(owner, model string) prices.Listing {
	if owner != openRouterName {
		return prices.Find(owner, model)
	}
	// OpenRouter resells closed models at their makers' prices. Those of open ones vary by host.
	maker, model, _ := strings.Cut(model, "/")
	switch maker = Canonical(maker); maker {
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
