// Package openai drives the OpenAI Chat Completions API, and the servers that imitate it.
package openai

import (
	"cmp"
	"context"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/endpoint"
)

// name marks what this driver keeps with a message.
const name = "openai"

// Options say where the API is. Neither is looked for in the environment.
type Options struct {
	// APIKey may be empty for a server that needs none.
	APIKey string
	// BaseURL defaults to OpenAI's own. If it has no path, /v1 is added.
	BaseURL string
}

// A Driver is a [native.Driver].
type Driver struct {
	endpoint *endpoint.Endpoint
	chat     sdk.ChatCompletionService
}

// New returns a driver. A fault in the options is reported by its first call.
func New(options Options) *Driver {
	e := endpoint.New(cmp.Or(options.BaseURL, "https://api.openai.com/v1"), options.APIKey)
	// The SDK's client would read the environment, and link in every other service.
	return &Driver{endpoint: e, chat: sdk.NewChatCompletionService(
		option.WithBaseURL(e.URL(cmp.Or(e.Path(), "/v1"))),
		option.WithAPIKey(e.Key()),
		option.WithMaxRetries(0),
	)}
}

// Stream makes one model call.
func (d *Driver) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	call, err := d.endpoint.Begin(request)
	if err != nil {
		return native.Response{}, err
	}
	// Without events mode, the SDK takes a chunk with "error": null for an error.
	chunks := d.chat.NewStreaming(ctx, params(request), option.WithHTTPClient(call)).WithEventsMode()
	defer chunks.Close()

	a := answer{emit: request.Emit}
	for a.problem == nil && chunks.Next() {
		a.add(chunks.Current())
	}
	response := native.Response{Message: a.message(), Usage: a.usage, Began: call.Began()}
	switch {
	case a.problem != nil:
		return response, call.StreamError(a.problem)
	case chunks.Err() != nil || a.finish == "":
		return response, call.Incomplete(chunks.Err())
	case a.refusal.Len() > 0:
		return response, call.Refusal(a.refusal.String())
	}
	return response, checkFinish(call, a.finish, len(a.calls))
}

func checkFinish(call *endpoint.Call, reason string, calls int) error {
	switch reason {
	case "stop": // Gemini says this after tool calls too
		return nil
	case "tool_calls":
		if calls > 0 {
			return nil
		}
	case "length":
		return call.OutputLimit()
	case "content_filter":
		return call.Refusal("")
	}
	return call.UnexpectedStop(reason)
}
