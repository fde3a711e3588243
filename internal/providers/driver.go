package providers

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/providers/prices"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/anthropic"
	"github.com/rota-agents/rota/runners/native/openai"
)

// Driver returns a driver for the route's model, which keeps the provider's request rate and adds
// the cost and the billing to each response.
func (r Route) Driver() native.Driver {
	d := r.protocolDriver()
	reporter := r.windowReporter(d)
	if r.KeyWithheld {
		d = keyless{Driver: d, provider: r.owner}
	}
	d = priced{Driver: d, listing: r.listing, statesCost: r.owner == openRouterName, billing: r.billing()}
	if r.perMinute > 0 {
		d = rateLimited{Driver: d, limiter: sharedLimiter(Account(r.Provider), r.perMinute)}
	}
	if reporter != nil {
		d = reporting{Driver: d, WindowReporter: reporter}
	}
	return d
}

func (r Route) protocolDriver() native.Driver {
	_, official := ownerOf(r.BaseURL)
	if r.Provider == anthropicName || (r.cloud != nil && r.cloud.maker == anthropicName) {
		return anthropic.New(anthropic.Options{
			BaseURL: r.BaseURL, KnownAddress: official, Foundry: r.cloud == foundry, Vertex: r.cloud == vertex,
			APIKey: r.key, Header: r.header, Authorize: r.authorize,
		})
	}
	options := r.openAIOptions()
	if r.Provider == responsesName || (r.cloud == azure && (needsResponses(r.Model) || reasonsOnlyInResponses(r.Model))) {
		return openai.NewResponses(options)
	}
	if r.local {
		return openai.NewLocal(options)
	}
	options.AskForCaching = r.owner == openRouterName && strings.Contains(strings.ToLower(r.Model), "anthropic/")
	return openai.New(options)
}

func (r Route) openAIOptions() openai.Options {
	_, official := ownerOf(r.BaseURL)
	return openai.Options{BaseURL: r.BaseURL, KnownAddress: official, APIKey: r.key, Header: r.header, Authorize: r.authorize}
}

// billing is empty for a server that takes no key, such as one on the user's own machine.
func (r Route) billing() usage.Billing {
	_, official := ownerOf(r.BaseURL)
	switch {
	case r.cloud != nil:
		return usage.Cloud
	case r.key == "" && len(r.header) == 0:
		return ""
	case official:
		return usage.APIKey
	}
	return usage.Gateway
}

// keyless says how to send a key, when an address that was given none asks for one.
type keyless struct {
	native.Driver
	provider string
}

func (k keyless) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	response, err := k.Driver.Stream(ctx, request)
	if runners.KindOf(err) != runners.FailAuth {
		return response, err
	}
	// The driver's own fix, after the last semicolon, is to set a variable that would not be read.
	cause := err.Error()
	if end := strings.LastIndex(cause, "; "); end >= 0 {
		cause = cause[:end]
	}
	return response, runners.Failf(runners.FailAuth, "%s; none was sent, because the base URL was given without a provider: "+
		"name the key's variable with api_key_env, or name the provider %s with the URL to send that provider's key", cause, k.provider)
}

type priced struct {
	native.Driver
	listing prices.Listing
	// statesCost is true of a provider whose own figure is known to be in dollars.
	statesCost bool
	billing    usage.Billing
}

func (p priced) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	response, err := p.Driver.Stream(ctx, request)
	response.Usage.Billing = p.billing
	used := response.Usage
	if (!response.Began && err != nil) || (p.statesCost && used.CostUSD != nil) {
		return response, err
	}
	// A call that broke off, or reported no usage, was not free. Its counts stay as they were reported.
	if used.InputTokens == 0 {
		size := len(request.System) + sizeOf(request.Messages...)
		for _, tool := range request.Tools {
			size += len(tool.Description) + len(tool.Schema)
		}
		used.InputTokens = max(usage.EstimateTokens(size), 1)
	}
	used.OutputTokens = cmp.Or(used.OutputTokens, usage.EstimateTokens(sizeOf(response.Message)))
	response.Usage.CostUSD = p.listing.Cost(used)
	return response, err
}

func sizeOf(messages ...runners.Message) (size int) {
	for _, m := range messages {
		size += len(m.Text)
		if m.Result != nil {
			size += len(m.Result.Output)
		}
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
	}
	return size
}

// limiters holds a rate limiter for each provider and rate, because a provider counts all the agents of a process
// together.
var limiters sync.Map

func sharedLimiter(account string, perMinute int) *rate.Limiter {
	type key struct {
		account   string
		perMinute int
	}
	limiter, _ := limiters.LoadOrStore(key{account: account, perMinute: perMinute}, rate.NewLimiter(rate.Limit(perMinute)/60, 1))
	return limiter.(*rate.Limiter)
}

// rateLimited spaces calls evenly.
type rateLimited struct {
	native.Driver
	limiter *rate.Limiter
}

func (p rateLimited) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	const pulse = 200 * time.Millisecond
	slot := p.limiter.Reserve()
	for wait := slot.Delay(); wait > 0; wait = slot.Delay() {
		request.Alive()
		if pause.For(ctx, min(wait, pulse)) != nil {
			slot.Cancel()
			return native.Response{}, ctx.Err()
		}
	}
	return p.Driver.Stream(ctx, request)
}
