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

// Options say where the API is. Neither is looked for in the environment.
type Options struct {
	// APIKey may be empty for a server that needs none.
	APIKey string
	// BaseURL defaults to Anthropic's own. A final /v1 is optional.
	BaseURL string
}

// A Driver is a [native.Driver].
type Driver struct {
	endpoint *endpoint.Endpoint
	messages sdk.MessageService
	// outputLimits holds the limit of each model that has refused maxTokens.
	outputLimits sync.Map
}

// New returns a driver. A fault in the options is reported by its first call.
func New(options Options) *Driver {
	e := endpoint.New(cmp.Or(options.BaseURL, "https://api.anthropic.com"), options.APIKey)
	settings := []option.RequestOption{
		option.WithBaseURL(e.URL(strings.TrimSuffix(e.Path(), "/v1"))),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	}
	if e.Key() != "" {
		settings = append(settings, option.WithAPIKey(e.Key()))
	}
	// The SDK's client would read the environment, and link in every other service.
	return &Driver{endpoint: e, messages: sdk.NewMessageService(settings...)}
}

// Stream makes one model call. A rejected request costs nothing, so it is mended and sent again
// where the rejection says how.
func (d *Driver) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	if limit, known := d.outputLimits.Load(request.Model); known {
		request.MaxOutput = min(cmp.Or(request.MaxOutput, maxTokens), limit.(int))
	}
	response, err := d.stream(ctx, request)
	if limit := outputLimitIn(err); limit > 0 && !response.Began {
		d.outputLimits.Store(request.Model, limit)
		request.MaxOutput = limit
		response, err = d.stream(ctx, request)
	}
	if response.Began || !endpoint.Rejects(err, "signature", "thinking") {
		return response, err
	}
	// Some models tie thinking to the tools and messages that came before it. Once those have changed, every
	// request with that thinking is rejected, so it is dropped.
	request.Emit(runners.Event{Kind: runners.EventNotice, Text: replay.ForgetNotice})
	request.Messages = replay.Forget(request.Messages)
	return d.stream(ctx, request)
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

func (d *Driver) stream(ctx context.Context, request native.Request) (native.Response, error) {
	call, err := d.endpoint.Begin(request)
	if err != nil {
		return native.Response{}, err
	}
	events := d.messages.NewStreaming(ctx, params(request), option.WithHTTPClient(call))
	defer events.Close()

	a := answer{emit: request.Emit}
	for !a.finished && events.Next() {
		a.add(events.Current())
	}
	response := native.Response{Message: a.message(), Usage: a.usage(), Began: call.Began()}
	if event, ok := errors.AsType[*sdk.Error](events.Err()); ok {
		return response, call.StreamError([]byte(event.RawJSON()))
	}
	if !a.finished {
		return response, call.Incomplete(events.Err())
	}
	return response, checkStop(call, a.stop, response.Message)
}

func checkStop(call *endpoint.Call, stop sdk.StopReason, message runners.Message) error {
	switch stop {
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
		return call.Refusal("")
	}
	return call.UnexpectedStop(string(stop))
}
