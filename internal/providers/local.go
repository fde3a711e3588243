package providers

import (
	"net/url"
	"strings"

	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/openai"
)

// WindowIsAssumed reports whether ContextTokens holds only if the server, when asked, does not tell its window.
func (r Route) WindowIsAssumed() bool { return r.local && r.listing.ContextWindow <= 0 }

// isLocalApp reports whether an address has the port of Ollama or LM Studio. Those are no proxies for a provider,
// also where a model has the name of one of its own.
func isLocalApp(baseURL string) bool {
	address, err := url.Parse(strings.TrimSpace(baseURL))
	return err == nil && (address.Port() == "11434" || (address.Port() == "1234" && isNearby(address.Hostname())))
}

// windowReporter returns nil for a hosted provider, which is never asked.
func (r Route) windowReporter(driver native.Driver) native.WindowReporter {
	if !r.local {
		return nil
	}
	if reporter, ok := driver.(native.WindowReporter); ok {
		return reporter
	}
	// Local servers also speak Anthropic's API and the Responses API.
	return openai.NewLocal(r.openAIOptions())
}

// reporting keeps a local server's window within reach, however its driver is wrapped.
type reporting struct {
	native.Driver
	native.WindowReporter
}
