// Package providers knows the model APIs: which one serves a model, where it is, which key it
// takes and what a call costs.
package providers

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/providers/prices"
)

// A Catalog is the presets with the user's additions. Its methods may be called concurrently.
type Catalog struct {
	// Getenv reads the environment. If it is nil, the environment is empty.
	Getenv func(string) string
	// Default is the provider to use when none is named and the model does not tell.
	Default string
	// Providers is keyed by any spelling of a preset. Another name, with a BaseURL, is a
	// Chat Completions server of the user's own.
	Providers map[string]Settings
	// Models is keyed by model or provider/model, and overrides the table field by field.
	Models map[string]prices.Model
}

// Settings are what the user said about a provider. Any field may be empty.
type Settings struct {
	Model, BaseURL, KeyVariable string
	RequestsPerMinute           int
	// Headers may refer to variables as ${NAME}.
	Headers map[string]string
}

func (s Settings) over(base Settings) Settings {
	// Headers are not mixed, nor taken from beside another address.
	if s.Headers == nil && (s.BaseURL == "" || base.BaseURL == "" || SameAddress(s.BaseURL, base.BaseURL)) {
		s.Headers = base.Headers
	}
	return Settings{
		Headers: s.Headers,
		Model:   cmp.Or(s.Model, base.Model), BaseURL: cmp.Or(s.BaseURL, base.BaseURL),
		KeyVariable: cmp.Or(s.KeyVariable, base.KeyVariable), RequestsPerMinute: cmp.Or(s.RequestsPerMinute, base.RequestsPerMinute),
	}
}

// A Choice is what the user said about a model. Any field may be empty.
type Choice struct {
	Provider, Model, BaseURL, KeyVariable string
	// ProviderImplied is set if the user did not name Provider for BaseURL. It then chooses the protocol, but not the key.
	ProviderImplied bool
}

// namesProvider reports whether the user named the provider. A model's prefix does not count, since gateways
// spell their own models that way.
func (c Choice) namesProvider() bool {
	return Canonical(c.Provider) != "" && !c.ProviderImplied && !IsProtocol(c.Provider)
}

// Resolve fills in a choice, or says what is missing from it. If that is only the key, the error
// matches [ErrNoKey] and the route is complete.
func (c *Catalog) Resolve(choice Choice) (Route, error) {
	r, search, err := c.plan(choice)
	if err != nil {
		return Route{}, err
	}
	status, key := c.findKey(search, c.keyring())
	r.KeyVariable = status.Variable
	r.KeySource = status.Source
	r.key = key
	if r.Pointed {
		if r.header, err = c.headers(r); err != nil {
			return r, err
		}
	}
	switch {
	case key != "":
	case search.required && !r.mayHaveKeyInHeader(search):
		return r, missingKey{status}
	case r.cloud != nil && r.Pointed && !hasCredential(r.header):
		r.authorize = r.cloud.authorizer(r.BaseURL, c.getenv)
	}
	return r, nil
}

// mayHaveKeyInHeader reports whether a route leads to a gateway whose custom headers may stand in for the key.
func (r Route) mayHaveKeyInHeader(search keySearch) bool {
	_, official := ownerOf(r.BaseURL)
	return len(r.header) > 0 && !official && !search.named
}

// plan resolves all but the key.
func (c *Catalog) plan(choice Choice) (Route, keySearch, error) {
	name, model, err := c.identify(choice)
	if err != nil {
		return Route{}, keySearch{}, err
	}
	p, known := c.find(name)
	if !known {
		return Route{}, keySearch{}, c.unknown(name)
	}
	s := Settings{Model: model, BaseURL: cmp.Or(choice.BaseURL, c.urlFromEnvironment(p)), KeyVariable: choice.KeyVariable}.
		over(c.settings(name)).over(Settings{Model: p.defaultModel, BaseURL: p.baseURL})
	if s.Model == "" {
		return Route{}, keySearch{}, fmt.Errorf("the provider %s has no default model: name one, or set providers.%[1]s.model", name)
	}
	if s.BaseURL == "" {
		return Route{}, keySearch{}, fmt.Errorf("the provider %s has no address: set %s, or providers.%[1]s.base_url", name, p.cloud.needs)
	}
	// The address decides whose key and prices apply, whichever protocol is spoken to it.
	owner, official := ownerOf(s.BaseURL)
	if !official {
		owner = p
	} else if owner.name != p.name && s.BaseURL != c.settings(name).BaseURL {
		s.KeyVariable = choice.KeyVariable // the provider's own setting was meant for another address
	}
	switch {
	case p.cloud != nil:
		s.Model = p.cloud.model(s.Model)
	case name == anthropicName:
		s.Model = claudeModel(s.Model)
	case name == openAIName && owner.name == name && (needsResponses(s.Model) || (official && reasonsOnlyInResponses(s.Model))):
		choice.ProviderImplied = !choice.namesProvider()
		choice.Provider = responsesName
		choice.Model = s.Model
		return c.plan(choice)
	}
	r := Route{Provider: name, Model: s.Model, BaseURL: s.BaseURL, owner: owner.name, cloud: p.cloud, perMinute: s.RequestsPerMinute}
	hosted := official || (owner.makes(s.Model) && !isLocalApp(s.BaseURL)) || owner.cloud != nil
	c.price(&r, hosted)
	r.Pointed = c.pointsKey(choice, p)
	if !r.Pointed && choice.KeyVariable == "" {
		r.KeyWithheld = true
		return r, keySearch{provider: owner.name}, nil
	}
	return r, c.keySearch(p, owner, s, hosted), nil
}

// find returns the provider of a canonical name.
func (c *Catalog) find(name string) (provider, bool) {
	if p, ok := findPreset(func(p provider) bool { return p.name == Account(name) }); ok {
		if p.cloud != nil {
			p.baseURL = p.cloud.address(c.getenv)
		}
		return p, true
	}
	if name == "" || c.settings(name).BaseURL == "" {
		return provider{}, false
	}
	return provider{name: name, custom: true}, true
}

// settings merges the entries for every spelling of a canonical name, which itself comes first.
func (c *Catalog) settings(name string) Settings {
	s := c.Providers[name]
	for _, spelling := range slices.Sorted(maps.Keys(c.Providers)) {
		if Canonical(spelling) == name {
			s = s.over(c.Providers[spelling])
		}
	}
	if name == responsesName {
		return s.over(c.settings(openAIName))
	}
	return s
}

// accounts lists the presets, and then the user's own servers.
func (c *Catalog) accounts() (all []string) {
	for _, p := range presets {
		all = append(all, p.name)
	}
	for _, spelling := range slices.Sorted(maps.Keys(c.Providers)) {
		if p, _ := c.find(Canonical(spelling)); p.custom && !slices.Contains(all, p.name) {
			all = append(all, p.name)
		}
	}
	return all
}

func (c *Catalog) names() []string { return slices.Insert(c.accounts(), 2, responsesName) }

func (c *Catalog) unknown(name string) error {
	if !reflect.ValueOf(c.settings(name)).IsZero() {
		return fmt.Errorf("%.40q is not a provider until it has an address: set providers.%.40[1]s.base_url", name)
	}
	return fmt.Errorf("%.40q is not a provider; %s", name, names.Hint(name, c.names()))
}

func (c *Catalog) getenv(name string) string {
	if c.Getenv == nil || name == "" {
		return ""
	}
	return strings.TrimSpace(c.Getenv(name))
}

func (c *Catalog) urlFromEnvironment(p provider) string {
	address := c.getenv(p.urlVariable)
	if p.name != ollamaName || address == "" || strings.Contains(address, "://") {
		return address
	}
	// OLLAMA_HOST may be a host, a port or both.
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
		port = "11434"
	}
	return (&url.URL{Scheme: "http", Host: net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), Path: "/v1"}).String()
}

// Look is [Catalog.Resolve] without the search for a key.
func (c *Catalog) Look(choice Choice) (Route, error) {
	route, _, err := c.plan(choice)
	return route, err
}
