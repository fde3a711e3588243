package codex

import (
	"cmp"
	"strings"

	"github.com/rota-agents/rota/internal/domain/usage"
)

// accountState is Codex's own login, which may be in a keyring.
type accountState struct {
	Account *struct {
		Type string `json:"type"`
	} `json:"account"`
	// NeedsAccount is false for a provider that has credentials of its own, or needs none.
	NeedsAccount bool `json:"requiresOpenaiAuth"`
}

// A login says where a thread's model calls go, and how they are paid for.
type login struct {
	provider  string
	endpoints map[string]endpointOverride
	billing   usage.Billing
}

// An endpointOverride is an entry of model_providers, or the part of one that rota changes.
type endpointOverride struct {
	Name        string            `toml:"name,omitempty"`
	URL         string            `toml:"base_url,omitempty"`
	KeyVariable string            `toml:"env_key,omitempty"`
	WebSockets  bool              `toml:"supports_websockets,omitempty"`
	Headers     map[string]string `toml:"env_http_headers,omitempty"`
}

// The variables that may hold a key. The app-server reads neither by itself.
const (
	codexKey  = "CODEX_API_KEY"
	openAIKey = "OPENAI_API_KEY"
)

// chooseLogin reports false if there is no way to call a model.
//
// CODEX_API_KEY goes before Codex's own login. OPENAI_API_KEY and OPENAI_BASE_URL come after it, unless the key
// is the agent's own. They never stand in for the login to a provider or an address of the settings, since the
// user did not point that key there.
func (s *settings) chooseLogin(effective effectiveConfig, state accountState) (chosen login, usable bool) {
	usual := cmp.Or(effective.Provider, openAI)
	name := cmp.Or(s.projectProvider, s.profile.Name, usual)
	isDirect := name == openAI && s.OpenAIURL == ""
	loggedOut := state.Account == nil && state.NeedsAccount && name == usual
	has := func(variable string) bool {
		return s.program.Getenv(variable) != "" && effective.LoginMethod != "chatgpt"
	}
	hasSpare := isDirect && (has(openAIKey) || s.program.Getenv("OPENAI_BASE_URL") != "")
	switch {
	case hasSpare && s.program.AgentEnv[openAIKey] != "":
		return s.loginFromEnv(), true
	case has(codexKey) && name == openAI:
		return loginWithKey(codexKey, s.OpenAIURL), true
	case has(codexKey) && s.usesAccount(name):
		return login{provider: name, endpoints: map[string]endpointOverride{name: {KeyVariable: codexKey}}, billing: usage.Gateway}, true
	case hasSpare && loggedOut:
		return s.loginFromEnv(), true
	}
	return login{provider: name, billing: billingOf(name, isDirect, state)}, !loggedOut
}

// usesAccount reports whether one of the user's own providers takes Codex's login for its key.
func (s *settings) usesAccount(name string) bool {
	var all struct {
		Endpoints map[string]struct {
			KeyVariable  string `toml:"env_key"`
			NeedsAccount bool   `toml:"requires_openai_auth"`
		} `toml:"model_providers"`
	}
	_ = convert(s.merged, &all) // Codex reports a value of the wrong kind.
	return all.Endpoints[name].NeedsAccount && all.Endpoints[name].KeyVariable == ""
}

func (s *settings) loginFromEnv() login {
	variable := ""
	if s.program.Getenv(openAIKey) != "" {
		variable = openAIKey
	}
	return loginWithKey(variable, s.program.Getenv("OPENAI_BASE_URL"))
}

// loginWithKey makes a provider of the key in a variable, for OpenAI itself if there is no url.
// Logging in through the protocol would save the key in place of the user's login.
func loginWithKey(variable, url string) login {
	const name = "rota"
	if url != "" {
		// With WebSockets, Codex would try them for 7 seconds before it falls back to HTTP.
		gateway := endpointOverride{Name: "gateway", URL: url, KeyVariable: variable}
		return login{provider: name, endpoints: map[string]endpointOverride{name: gateway}, billing: usage.Gateway}
	}
	direct := endpointOverride{
		Name:        "OpenAI", // By this name Codex knows what the server can do.
		URL:         "https://api.openai.com/v1",
		KeyVariable: variable,
		WebSockets:  true,
		Headers:     map[string]string{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"},
	}
	return login{provider: name, endpoints: map[string]endpointOverride{name: direct}, billing: usage.APIKey}
}

// billingOf is empty for a local model.
func billingOf(provider string, isDirect bool, state accountState) usage.Billing {
	account := ""
	if state.Account != nil {
		account = state.Account.Type
	}
	switch {
	case provider == "ollama" || provider == "lmstudio":
		return ""
	case strings.HasPrefix(provider, "amazon-bedrock") || account == "gcp":
		return usage.Cloud
	case !isDirect:
		return usage.Gateway
	case account == "chatgpt":
		return usage.Subscription
	case account == "apiKey":
		return usage.APIKey
	}
	return ""
}
