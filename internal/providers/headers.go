package providers

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/expand"
)

// HeaderVariables lists the variables in which the SDKs look for custom headers.
func HeaderVariables() (variables []string) {
	for _, p := range presets {
		if p.headerVariable != "" {
			variables = append(variables, p.headerVariable)
		}
	}
	return variables
}

// ParseHeaders reads the value of one of the [HeaderVariables] as the SDKs do: "Name: value" on each line.
func ParseHeaders(text string) http.Header {
	header := http.Header{}
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(line, ":"); found {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return header
}

// headers returns the custom headers for a route at which the user has pointed its provider's key.
// They are secrets like the key, so those that stand beside an address go to no other.
func (c *Catalog) headers(r Route) (http.Header, error) {
	header := http.Header{}
	for _, name := range slices.Compact([]string{r.Provider, r.owner}) {
		p, _ := c.find(name)
		areFor := func(beside string) bool {
			if beside != "" {
				return SameAddress(beside, r.BaseURL)
			}
			return p.name == r.owner
		}
		if s := c.settings(name); areFor(s.BaseURL) {
			if err := c.addHeaders(header, s.Headers, p.name); err != nil {
				return nil, err
			}
		}
		if areFor(c.urlFromEnvironment(p)) {
			maps.Copy(header, ParseHeaders(c.getenv(p.headerVariable)))
		}
	}
	return header, nil
}

// addHeaders adds those of a provider's settings that header lacks, with their variables filled in.
func (c *Catalog) addHeaders(header http.Header, written map[string]string, provider string) error {
	lookup := func(variable string) (string, bool) { return c.getenv(variable), c.getenv(variable) != "" }
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value, unset := expand.Text(written[name], lookup)
		if len(unset) > 0 {
			fix := fmt.Sprintf("export it, since providers.%s.headers.%s uses it", provider, name)
			return missingKey{KeyStatus{Provider: provider, Variable: unset[0], Fix: fix}}
		}
		header.Set(name, cmp.Or(header.Get(name), value))
	}
	return nil
}

// hasCredential reports whether header has one of those in which the clouds take a key.
func hasCredential(header http.Header) bool {
	return cmp.Or(header.Get("Authorization"), header.Get("Api-Key"), header.Get("X-Api-Key")) != ""
}
