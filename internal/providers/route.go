package providers

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/rota-agents/rota/internal/providers/prices"
)

// A Route is a way to a model.
type Route struct {
	Provider, Model, BaseURL string
	// KeyVariable holds the key, or would. It is empty for a server of the user's that names none.
	KeyVariable string
	KeySource   KeySource
	// KeyWithheld is true if the user pointed no key at BaseURL, so that none was looked for.
	KeyWithheld bool
	// Pointed is true if the user pointed the provider's own key and headers at BaseURL, and not only a variable of their own.
	Pointed bool
	// ContextTokens is the model's context window. It is never zero.
	ContextTokens int
	// Priced is true if every call will have a cost.
	Priced bool

	key    string
	header http.Header
	// authorize adds the user's login with a cloud, on a route that has no key.
	authorize func(*http.Request) error
	cloud     *cloud
	// owner is the provider whose service is at BaseURL.
	owner     string
	listing   prices.Listing
	perMinute int
	// local is true for a server that the user runs, on this machine or its network.
	local bool
}

// Key is the API key, or "".
func (r Route) Key() string { return r.key }

// Fingerprint stands for this key and these headers at this address, and reveals none of them.
// It is empty if there is neither a key nor a header.
func (r Route) Fingerprint() string {
	if r.key == "" && len(r.header) == 0 {
		return ""
	}
	text := r.BaseURL + "\n" + r.key
	for _, name := range slices.Sorted(maps.Keys(r.header)) {
		text += "\n" + name + ": " + r.header.Get(name)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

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
