// Package anthropic drives the Anthropic Messages API.
//
// Call [New] with the key in [Options], and set the [Driver] in [native.Options]. The native runner
// then calls [Driver.Stream] for each model call.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/endpoint"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// name marks what this driver keeps with a message.
const name = "anthropic"

// Options say where the API is. None is looked for in the environment.
type Options struct {
	// APIKey may be a gateway's bearer token, or empty for a server that needs none.
	APIKey string
	// BaseURL defaults to Anthropic's own. A final /v1 is optional.
	BaseURL string
	// KnownAddress says that BaseURL is sure to exist, so that a failure to find its host is an outage and no mistake.
	KnownAddress bool
	// Header is added to each request. Its values are kept out of errors.
	Header http.Header
	// Authorize, if not nil, adds credentials to each finished request, in place of APIKey. Its error should say how to log in.
	Authorize func(*http.Request) error
	// Foundry sends APIKey as Microsoft Foundry wants it, in X-Api-Key.
	Foundry bool
	// Vertex speaks the dialect of Google's Vertex AI. BaseURL then ends with /v1/projects/PROJECT/locations/REGION.
	Vertex bool
}

// A Driver is a [native.Driver].
type Driver struct {
	endpoint *endpoint.Endpoint
	messages sdk.MessageService
	vertex   bool
	// learned holds the traits of each model that has been answered at this address.
	learned sync.Map
}

// New returns a driver. A fault in the options is reported by its first call.
func New(options Options) *Driver {
	e := endpoint.New(endpoint.Options{
		BaseURL: cmp.Or(options.BaseURL, "https://api.anthropic.com"), Known: options.KnownAddress || options.BaseURL == "",
		Key: options.APIKey, Header: options.Header, Authorize: options.Authorize,
	})
	settings := []option.RequestOption{
		option.WithBaseURL(e.URL(strings.TrimSuffix(e.Path(), "/v1"))),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	}
	switch {
	case e.Key() == "":
	case options.Foundry:
		settings = append(settings, option.WithHeader("X-Api-Key", e.Key()))
	default:
		settings = append(settings, option.WithAPIKey(e.Key()))
	}
	// The SDK's client would read the environment, and link in every other service.
	return &Driver{endpoint: e, messages: sdk.NewMessageService(settings...), vertex: options.Vertex}
}

// Stream makes one model call. A rejected request costs nothing, so it is mended and sent again
// where the rejection says how.
func (d *Driver) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	a := attempt{request: request, model: traitsOf(request.Model)}
	if known, ok := d.learned.Load(request.Model); ok {
		a.model = known.(traits)
	}
	for {
		response, err := d.stream(ctx, a)
		if response.Began {
			d.learned.Store(request.Model, a.model)
			return response, err
		}
		if !a.mend(err) {
			return response, err
		}
	}
}

// An attempt is a request as it has been mended so far.
type attempt struct {
	request native.Request
	model   traits
	// forgot is true once earlier thinking has been dropped.
	forgot bool
	// thoughtless leaves thinking out of this request alone.
	thoughtless bool
}

// mend changes the attempt as a rejection asks, and reports whether it did. No change is made twice.
func (a *attempt) mend(err error) bool {
	limit := outputLimitIn(err)
	asksToThink := a.model.thinking != unasked && !a.thoughtless
	switch {
	case limit > 0 && limit < a.request.OutputBound(a.model.outputLimit):
		a.model.outputLimit = limit
		a.request.OutputLimit = 0
	case !a.forgot && endpoint.Rejects(err, "signature", "thinking"):
		// Some models tie thinking to the tools and messages that came before it. Once those have changed, every
		// request with that thinking is rejected, so it is dropped.
		a.notice(replay.ForgetNotice)
		a.request.Messages = replay.Forget(a.request.Messages)
		a.forgot = true
	case asksToThink && endpoint.Rejects(err, "must start with a thinking block"):
		// An older model cannot begin to think between a call and its result, but can again in the next turn.
		a.thoughtless = true
	case asksToThink && endpoint.Rejects(err, "thinking"):
		a.notice("the server does not accept the request to think, so it is left out")
		a.model.thinking = unasked
	default:
		return false
	}
	return true
}

func (a *attempt) notice(text string) {
	a.request.Emit(runners.Event{Kind: runners.EventNotice, Text: text})
}

// outputLimitIn returns the model's limit if err says that max_tokens is above it, and otherwise 0.
func outputLimitIn(err error) (limit int) {
	if endpoint.Rejects(err, "maximum allowed number of output tokens") {
		var asked int
		_, figures, _ := strings.Cut(err.Error(), "max_tokens: ")
		_, _ = fmt.Sscanf(figures, "%d > %d", &asked, &limit) // other words leave it at 0
	}
	return limit
}

func (d *Driver) stream(ctx context.Context, try attempt) (native.Response, error) {
	call, err := d.endpoint.Begin(try.request)
	if err != nil {
		return native.Response{}, err
	}
	p := params(try.request, try.model)
	if try.thoughtless {
		p.Thinking = sdk.ThinkingConfigParamUnion{}
	}
	settings := []option.RequestOption{option.WithHTTPClient(call)}
	if d.vertex {
		settings = append(settings, forVertex(p.Model)...)
	}
	events := d.messages.NewStreaming(ctx, p, settings...)
	defer events.Close()

	a := answer{emit: call.Show}
	for !a.finished && events.Next() {
		a.add(events.Current())
	}
	response := native.Response{Message: a.message(), Usage: a.usage(), Began: call.Began()}
	if event, ok := errors.AsType[*sdk.Error](events.Err()); ok {
		return call.Interrupted(response, []byte(event.RawJSON()))
	}
	if !a.finished {
		return response, call.Incomplete(events.Err())
	}
	return response, checkStop(call, &a, response.Message)
}

func checkStop(call *endpoint.Call, a *answer, message runners.Message) error {
	switch a.stop {
	case sdk.StopReasonEndTurn, sdk.StopReasonStopSequence:
		return nil
	case sdk.StopReasonToolUse:
		if len(message.Calls) > 0 {
			return nil
		}
	case sdk.StopReasonModelContextWindowExceeded:
		return call.FullWindow(message)
	case sdk.StopReasonMaxTokens:
		return call.OutputLimit()
	case sdk.StopReasonRefusal:
		return call.Refusal(a.whyRefused())
	}
	return call.UnexpectedStop(string(a.stop))
}
