package providers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/urls"
)

// ErrNoKey matches the error for a provider whose key was not found.
var ErrNoKey = errors.New("no API key")

// A KeySource is where a key was found.
type KeySource string

// The places that a key can come from.
const (
	FromEnvironment KeySource = "environment"
	FromKeyring     KeySource = "keyring"
	FromNowhere     KeySource = "none"
)

// A KeyStatus says whether a provider has a key, and never holds it.
type KeyStatus struct {
	Provider string
	// Variable holds the key, or should. It is empty for a server of the user's that names none.
	Variable string
	Source   KeySource
	// Required is false for a server that may do without a key.
	Required bool
	// Fix says how to supply a required key that is missing.
	Fix string
}

type missingKey struct{ KeyStatus }

func (m missingKey) Error() string { return m.Variable + " is not set: " + m.Fix }

func (missingKey) Unwrap() error { return ErrNoKey }

// A keySearch lists the places where the key of a route may be.
type keySearch struct {
	provider  string
	variables []string
	// account is the name in the keyring, or empty if nothing there is meant for this address.
	account  string
	required bool
	// named is true if the user has named the variable.
	named bool
}

// pointsKey reports whether the user has pointed the provider's own key at the address of a choice, whose provider is p.
// A model's name or a default provider says only which protocol an address speaks.
func (c *Catalog) pointsKey(choice Choice, p provider) bool {
	if choice.BaseURL == "" || choice.namesProvider() {
		return true
	}
	_, official := ownerOf(choice.BaseURL)
	if official && urls.Is(strings.TrimSpace(choice.BaseURL), "https") {
		return true
	}
	return slices.ContainsFunc([]string{c.urlFromEnvironment(p), c.settings(p.name).BaseURL, p.baseURL}, func(own string) bool {
		return SameAddress(own, choice.BaseURL)
	})
}

// SameAddress reports whether two base URLs are one, apart from the ending that the drivers add themselves.
// The path counts, because one host may serve the gateways of many owners.
func SameAddress(a, b string) bool {
	bare := func(address string) string {
		return strings.TrimSuffix(strings.Trim(address, " /"), "/v1")
	}
	return bare(a) == bare(b)
}

// keySearch is for p's protocol at owner's address. hosted is true if that leads to owner's own service.
func (c *Catalog) keySearch(p, owner provider, s Settings, hosted bool) keySearch {
	search := keySearch{provider: owner.name, variables: owner.keyVariables}
	// A cloud takes the user's login in place of a key.
	search.required = hosted && owner.cloud == nil
	if hosted {
		search.account = owner.name
	}
	switch named := cmp.Or(s.KeyVariable, c.settings(owner.name).KeyVariable); {
	case named != "":
		search = keySearch{provider: owner.name, variables: []string{named}, required: true, named: true}
	case owner.name != p.name && s.BaseURL == c.getenv(p.urlVariable):
		// Whoever points OPENAI_BASE_URL at another service puts that service's key beside it.
		search.variables = slices.Concat(owner.keyVariables, c.gatewayVariables(p, s.BaseURL))
	case owner.name == p.name:
		search.variables = c.gatewayVariables(p, s.BaseURL)
	}
	if p.custom && s.BaseURL == c.settings(p.name).BaseURL {
		search.account = p.name
	}
	return search
}

// gatewayVariables are p's key variables, with that of its token if the token is for this address.
// The token goes to the address that stands beside it. Without one it goes to a gateway, but not to p's own service.
func (c *Catalog) gatewayVariables(p provider, baseURL string) []string {
	beside := c.urlFromEnvironment(p)
	switch {
	case c.getenv(p.tokenVariable) == "":
	case SameAddress(beside, baseURL):
		return slices.Concat([]string{p.tokenVariable}, p.keyVariables)
	case beside == "" && hostOf(baseURL) != hostOf(p.baseURL):
		return slices.Concat(p.keyVariables, []string{p.tokenVariable})
	}
	return p.keyVariables
}

func (c *Catalog) findKey(search keySearch, ring *keyring) (KeyStatus, string) {
	status := KeyStatus{Provider: search.provider, Source: FromNowhere, Required: search.required}
	for _, variable := range search.variables {
		if key := c.getenv(variable); key != "" {
			status.Variable = variable
			status.Source = FromEnvironment
			return status, key
		}
	}
	if len(search.variables) > 0 {
		status.Variable = search.variables[0]
	}
	if key := ring.get(search.account); key != "" {
		status.Source = FromKeyring
		return status, key
	}
	if search.required {
		status.Fix = fixFor(search, ring)
	}
	return status, ""
}

func fixFor(search keySearch, ring *keyring) string {
	fix := "export the key for " + search.provider
	switch {
	case search.account == "":
	case ring.stalled:
		fix += ", unlock the keyring, which did not answer"
	default:
		fix += fmt.Sprintf(", store it in the keyring (service %s, account %s)", keyringService, search.account)
	}
	return fix + ", or name another variable with api_key_env"
}

// Keys reports on the key of each preset, and of each server of the user's own.
func (c *Catalog) Keys() (all []KeyStatus) {
	ring := c.keyring()
	for _, name := range c.accounts() {
		p, _ := c.find(name)
		choice := Choice{Provider: name}
		if p.custom && c.settings(name).Model == "" {
			choice.Model = "any"
		}
		if _, search, err := c.plan(choice); err == nil {
			status, _ := c.findKey(search, ring)
			status.Provider = name
			all = append(all, status)
		}
	}
	return all
}

// Available names the default model of each provider whose key is in the environment, Anthropic
// and OpenAI first. Local presets are left out, since a key is no sign that they are running.
func (c *Catalog) Available() (models []string) {
	for _, r := range c.withKeys() {
		models = append(models, r.Name())
	}
	return models
}

func (c *Catalog) firstWithKey() string {
	if routes := c.withKeys(); len(routes) > 0 {
		return Account(routes[0].Provider)
	}
	return ""
}

func (c *Catalog) withKeys() (routes []Route) {
	for _, name := range c.accounts() {
		p, _ := c.find(name)
		r, search, err := c.plan(Choice{Provider: name})
		if err == nil && !p.local && slices.ContainsFunc(search.variables, func(v string) bool { return c.getenv(v) != "" }) {
			routes = append(routes, r)
		}
	}
	return routes
}
