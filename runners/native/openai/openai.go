// Package openai drives OpenAI's Chat Completions and Responses APIs, and the servers that imitate them.
//
// Fill in [Options] with the key and, for another server, its address. Call [New] for Chat
// Completions, which most compatible servers speak, [NewResponses] for the Responses API, or
// [NewLocal] for a server of your own. Set the resulting driver in [native.Options].
package openai

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/endpoint"
)

// name marks what the Chat Completions driver keeps with a message.
const name = "openai"

// Options say where the API is. None is looked for in the environment.
type Options struct {
	// APIKey may be empty for a server that needs none.
	APIKey string
	// BaseURL defaults to OpenAI's own. If it has no path, /v1 is added.
	BaseURL string
	// KnownAddress says that BaseURL is sure to exist, so that a failure to find its host is an outage and no mistake.
	KnownAddress bool
	// Header is added to each request. Its values are kept out of errors.
	Header http.Header
	// Authorize, if not nil, adds credentials to each finished request, in place of APIKey. Its error should say how to log in.
	Authorize func(*http.Request) error
	// AskForCaching adds cache_control to Chat Completions requests. OpenRouter caches Claude's prompts only then.
	AskForCaching bool
}

// connect returns the settings for a service. The SDK's client would read the environment, and
// link in every other service.
func (o Options) connect() (*endpoint.Endpoint, []option.RequestOption) {
	e := endpoint.New(endpoint.Options{
		BaseURL: cmp.Or(o.BaseURL, "https://api.openai.com/v1"), Known: o.KnownAddress || o.BaseURL == "",
		Key: o.APIKey, Header: o.Header, Authorize: o.Authorize,
	})
	return e, []option.RequestOption{
		option.WithBaseURL(e.URL(cmp.Or(e.Path(), "/v1"))),
		option.WithAPIKey(e.Key()),
		option.WithMaxRetries(0),
	}
}

// A Driver is a [native.Driver] for Chat Completions.
type Driver struct {
	endpoint *endpoint.Endpoint
	chat     sdk.ChatCompletionService
	learned  learned
}

// New returns a driver. A fault in the options is reported by its first call.
func New(options Options) *Driver {
	e, settings := options.connect()
	d := &Driver{endpoint: e, chat: sdk.NewChatCompletionService(settings...)}
	if !options.AskForCaching {
		d.learned.usual = noCaching
	}
	return d
}

// Stream makes one model call.
func (d *Driver) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	return d.learned.negotiate(ctx, request, chatRemedies, d.stream)
}

func (d *Driver) stream(ctx context.Context, request native.Request, q quirks) (native.Response, error) {
	call, err := d.endpoint.Begin(request)
	if err != nil {
		return native.Response{}, err
	}
	// Without events mode, the SDK takes a chunk with "error": null for an error.
	chunks := d.chat.NewStreaming(ctx, params(request, q), option.WithHTTPClient(call)).WithEventsMode()
	defer chunks.Close()

	a := answer{content: content{emit: call.Show}}
	for a.problem == nil && chunks.Next() {
		a.add(chunks.Current())
	}
	return a.outcome(call, chunks.Err())
}

// outcome judges an answer whose stream has ended, with err if it could not be read to its end.
func (a *answer) outcome(call *endpoint.Call, err error) (native.Response, error) {
	response := native.Response{Message: a.message(), Usage: a.usage, Began: call.Began()}
	switch {
	case a.problem != nil:
		return call.Interrupted(response, a.problem)
	case err != nil || a.finish == "":
		return response, call.Incomplete(err)
	case a.refusal.Len() > 0:
		return response, call.Refusal(a.refusal.String())
	case a.finish == finishStop && len(a.calls) == 0 && a.content.isThinking():
		return response, call.UnexpectedStop("stop within its reasoning")
	case a.finish == finishStop, a.finish == finishCalls && len(a.calls) > 0: // Gemini stops after calls too
		return response, nil
	case a.finish == finishLength:
		return response, call.OutputLimit()
	case a.finish == "model_context_window_exceeded":
		return response, call.FullWindow(response.Message)
	case a.finish == finishFilter:
		return response, call.Refusal("")
	}
	return response, call.UnexpectedStop(a.finish)
}

const (
	finishStop   = "stop"
	finishCalls  = "tool_calls"
	finishLength = "length"
	finishFilter = "content_filter"
)

// finishReason translates other servers' words into OpenAI's. Unknown ones stay, and mean failure.
func finishReason(given string) string {
	switch reason := strings.ToLower(given); reason {
	case "eos", "eos_token", "end_turn", "stop_sequence":
		return finishStop
	case "tool_call", "tool_use", "function_call":
		return finishCalls
	case "max_tokens", "model_length":
		return finishLength
	case "sensitive", "safety", "recitation":
		return finishFilter
	default:
		return reason
	}
}
