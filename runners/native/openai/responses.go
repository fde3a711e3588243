package openai

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/endpoint"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// responsesName marks what the Responses driver keeps with a message.
const responsesName = "openai-responses"

// A ResponsesDriver is a [native.Driver] for the Responses API. It stores nothing at the provider.
type ResponsesDriver struct {
	endpoint *endpoint.Endpoint
	service  responses.ResponseService
	learned  learned
}

// NewResponses returns a driver. A fault in the options is reported by its first call.
func NewResponses(options Options) *ResponsesDriver {
	e, settings := options.connect()
	return &ResponsesDriver{endpoint: e, service: responses.ResponseService{Options: settings}}
}

// Stream makes one model call.
func (d *ResponsesDriver) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	return d.learned.negotiate(ctx, request, responsesRemedies, d.stream)
}

func (d *ResponsesDriver) stream(ctx context.Context, request native.Request, q quirks) (native.Response, error) {
	call, err := d.endpoint.Begin(request)
	if err != nil {
		return native.Response{}, err
	}
	events := d.service.NewStreaming(ctx, responsesParams(request, q), option.WithHTTPClient(call)).WithEventsMode()
	defer events.Close()

	o := output{emit: call.Show}
	for o.end == "" && events.Next() {
		o.add(events.Current())
	}
	response := native.Response{Message: o.message(), Usage: o.usage, Began: call.Began()}
	switch {
	case o.problem != nil:
		return call.Interrupted(response, o.problem)
	case o.end == "" || (o.end == completed && o.unfinished > 0):
		return response, call.Incomplete(events.Err())
	case o.refusal != "":
		return response, call.Refusal(o.refusal)
	case o.end == completed:
		return response, nil
	case o.end == "max_output_tokens":
		return response, call.OutputLimit()
	case o.end == finishFilter:
		return response, call.Refusal("")
	}
	return response, call.UnexpectedStop(o.end)
}

const completed = "completed"

// An output gathers the events of a Responses stream.
type output struct {
	emit  func(runners.Event)
	items []responses.ResponseOutputItemUnion
	// shown is the text that has been streamed, and summarized is true once any summary has.
	shown      strings.Builder
	summarized bool
	unfinished int
	refusal    string
	usage      runners.Usage
	// end is completed, or the reason for any other end.
	end     string
	problem json.RawMessage
}

func (o *output) add(event responses.ResponseStreamEventUnion) {
	switch event.Type {
	case "response.output_item.added":
		o.unfinished++
		if event.Item.Type == "message" && o.shown.Len() > 0 {
			o.show(paragraph)
		}
	case "response.output_item.done":
		o.unfinished--
		o.items = append(o.items, event.Item)
	case "response.output_text.delta":
		o.show(event.Delta)
	case "response.reasoning_summary_part.added":
		if o.summarized {
			o.emit(runners.Event{Kind: runners.EventReasoning, Text: paragraph})
		}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		o.summarized = true
		o.emit(runners.Event{Kind: runners.EventReasoning, Text: event.Delta})
	case "response.completed", "response.incomplete", "response.failed":
		o.finish(strings.TrimPrefix(event.Type, "response."), event.Response)
	case "error", "":
		o.end = "error"
		o.problem = json.RawMessage(event.RawJSON())
	}
}

const paragraph = "\n\n"

func (o *output) show(text string) {
	o.shown.WriteString(text)
	o.emit(runners.Event{Kind: runners.EventText, Text: text})
}

func (o *output) finish(how string, r responses.Response) {
	u := r.Usage
	o.usage = runners.Usage{
		InputTokens: u.InputTokens, OutputTokens: u.OutputTokens,
		CachedTokens: u.InputTokensDetails.CachedTokens, CacheWriteTokens: u.InputTokensDetails.CacheWriteTokens,
	}
	o.end = how
	for _, reason := range []string{string(r.Status), r.IncompleteDetails.Reason} {
		if reason != "" && reason != completed {
			o.end = reason
		}
	}
	if r.JSON.Error.Valid() {
		o.problem = json.RawMessage(r.Error.RawJSON())
	}
	// Not every server repeats the items here.
	if len(r.Output) > 0 {
		o.items = r.Output
		o.unfinished = 0
	}
	for _, item := range o.items {
		if item.Status == "incomplete" {
			o.unfinished++
		}
		for _, part := range item.Content {
			o.refusal += part.Refusal
		}
	}
}

func (o *output) message() runners.Message {
	m := runners.Message{Role: runners.RoleAssistant}
	var texts []string
	var kept memory
	for _, item := range o.items {
		switch item.Type {
		case "message":
			texts = append(texts, textOf(item))
			kept.Phase = string(item.Phase)
		case "function_call":
			call := item.AsFunctionCall()
			m.Calls = append(m.Calls, runners.ToolCall{ID: call.CallID, Name: call.Name, Arguments: call.Arguments})
		case "reasoning":
			// Without its encrypted content, an item would refer to something that was never stored.
			if item.EncryptedContent != "" {
				kept.Thoughts = append(kept.Thoughts, thoughtOf(item, min(len(texts), 1)+len(m.Calls)))
			}
		}
	}
	m.Text = strings.Join(texts, paragraph)
	if m.Text == "" {
		m.Text = o.shown.String()
	}
	if kept.Phase != "" || kept.Thoughts != nil {
		m.Opaque = replay.Keep(responsesName, kept)
	}
	return m
}

func textOf(item responses.ResponseOutputItemUnion) (text string) {
	for _, part := range item.Content {
		text += part.Text
	}
	return text
}
