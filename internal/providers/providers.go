// Package providers knows the model APIs: which one serves a model, where it is, and which key it takes.
package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/names"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/anthropic"
	"github.com/rota-agents/rota/runners/native/openai"
)

type provider struct {
	name string
	// keyVariable is empty for a server that needs no key.
	keyVariable  string
	urlVariable  string
	baseURL      string
	defaultModel string
	// prefixes start the names of the provider's models.
	prefixes []string
}

var known = []provider{
	{"anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "claude-sonnet-5-5", []string{"claude-"}},
	{"openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", "", "gpt-5.5", []string{"gpt-", "chatgpt-", "o1", "o3", "o4"}},
	{"local", "", "", "http://127.0.0.1:11434/v1", "llama3", nil},
}

func (p provider) serves(model string) bool {
	return slices.ContainsFunc(p.prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(model), prefix) })
}

// KeyVariables lists the variables in which providers' keys usually stand.
func KeyVariables() []string {
	variables := []string{"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_ADMIN_KEY"}
	for _, p := range known {
		if p.keyVariable != "" {
			variables = append(variables, p.keyVariable)
		}
	}
	return variables
}

// WithKeys lists the default models of the providers whose key is set.
func WithKeys(getenv func(string) string) (models []string) {
	for _, p := range known {
		if p.keyVariable != "" && getenv(p.keyVariable) != "" {
			models = append(models, p.defaultModel)
		}
	}
	return models
}

// A Choice is what the user said about a model. Any field may be empty.
type Choice struct {
	Provider, Model, BaseURL, KeyVariable string
}

// A Route is a way to a model.
type Route struct {
	Choice
	key string
}

// Resolve fills in a choice, or says what is missing from it or from the environment.
func Resolve(c Choice, getenv func(string) string) (Route, error) {
	p, err := c.provider(getenv)
	if err != nil {
		return Route{}, err
	}
	r := Route{Choice: Choice{
		Provider: p.name, Model: cmp.Or(c.Model, p.defaultModel),
		BaseURL: cmp.Or(c.BaseURL, getenv(p.urlVariable), p.baseURL), KeyVariable: cmp.Or(c.KeyVariable, p.keyVariable),
	}}
	// Another maker's model at an address of the user's own is taken to be a local server.
	ownServer := c.BaseURL != "" && c.KeyVariable == "" && !p.serves(r.Model)
	if r.key = strings.TrimSpace(getenv(r.KeyVariable)); r.key == "" && r.KeyVariable != "" && !ownServer {
		return r, fmt.Errorf("%s is not set: export the key for %s, or name another variable with api_key_env", r.KeyVariable, r.Model)
	}
	return r, nil
}

func (c Choice) provider(getenv func(string) string) (provider, error) {
	matches := func(p provider) bool { return p.name == c.Provider }
	switch {
	case c.Provider != "":
	case c.Model == "" && len(WithKeys(getenv)) == 0:
		return known[0], nil
	case c.Model == "":
		matches = func(p provider) bool { return p.keyVariable != "" && getenv(p.keyVariable) != "" }
	case slices.ContainsFunc(known, func(p provider) bool { return p.serves(c.Model) }):
		matches = func(p provider) bool { return p.serves(c.Model) }
	case c.BaseURL != "" || getenv("OPENAI_BASE_URL") != "":
		matches = func(p provider) bool { return p.name == "openai" }
	}
	if i := slices.IndexFunc(known, matches); i >= 0 {
		return known[i], nil
	}
	var all []string
	for _, p := range known {
		all = append(all, p.name)
	}
	if c.Provider != "" {
		return provider{}, fmt.Errorf("%.40q is not a provider; %s", c.Provider, names.Hint(c.Provider, all))
	}
	return provider{}, fmt.Errorf("cannot tell who serves the model %.80q: set the agent's provider (%s), or its base_url", c.Model, strings.Join(all, ", "))
}

// Driver returns the driver that speaks to the route.
func (r Route) Driver() native.Driver {
	if r.Provider == "anthropic" {
		return anthropic.New(anthropic.Options{APIKey: r.key, BaseURL: r.BaseURL})
	}
	return openai.New(openai.Options{APIKey: r.key, BaseURL: r.BaseURL})
}
