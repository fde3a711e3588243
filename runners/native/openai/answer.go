package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/respjson"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// Fields that compatible servers add to a message. They reject a conversation that has lost them.
const (
	reasoningField      = "reasoning_content"
	shortReasoningField = "reasoning"
	detailsField        = "reasoning_details"
	extraField          = "extra_content"
)

// extensions holds the fields that compatible servers add to one message.
type extensions struct {
	// Reasoning is nil if the server sent none. If it sent an empty one, it wants that back.
	Reasoning *string `json:"reasoning_content,omitempty"`
	// Field is the name that Reasoning came under, if not reasoningField.
	Field   string   `json:"field,omitempty"`
	Details []detail `json:"reasoning_details,omitempty"`
	// Calls is keyed by position, because the loop may give a call another id.
	Calls map[int]json.RawMessage `json:"extra_content,omitempty"`
}

// An answer gathers the chunks of a stream.
type answer struct {
	content   content
	reasoning reasoning
	refusal   strings.Builder
	calls     []*partialCall
	finish    string
	usage     runners.Usage
	// problem is the error that the server sent in place of the rest.
	problem json.RawMessage
}

type partialCall struct {
	index     int64
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

func (a *answer) add(chunk sdk.ChatCompletionChunk) {
	a.problem = problemIn(chunk)
	if used, reported := usageIn(chunk); reported {
		a.usage = used
	}
	if len(chunk.Choices) == 0 {
		return
	}
	choice := chunk.Choices[0]
	// A filter may object after the model has stopped, and nothing later undoes a failure.
	if a.finish == "" || a.finish == finishStop || a.finish == finishCalls {
		a.finish = cmp.Or(finishReason(choice.FinishReason), a.finish)
	}
	a.refusal.WriteString(choice.Delta.Refusal)
	a.content.show(runners.EventReasoning, a.reasoning.add(choice.Delta.JSON.ExtraFields))
	a.content.add(choice.Delta.Content)
	for _, delta := range choice.Delta.ToolCalls {
		call := a.callFor(delta)
		call.id = cmp.Or(call.id, delta.ID)
		call.name = cmp.Or(call.name, delta.Function.Name)
		call.arguments.WriteString(argumentsOf(delta))
		if extra := extension(delta.JSON.ExtraFields, extraField); extra != nil {
			call.extra = extra
		}
	}
}

func problemIn(chunk sdk.ChatCompletionChunk) json.RawMessage {
	problem := extension(chunk.JSON.ExtraFields, "error")
	switch {
	case problem != nil:
		return problem
	case chunk.Object == "error":
		return json.RawMessage(chunk.RawJSON())
	case len(chunk.Choices) > 0:
		return extension(chunk.Choices[0].JSON.ExtraFields, "error")
	}
	return nil
}

// argumentsOf also takes arguments that were sent as JSON, and not as a string that holds it.
// Were they dropped, the tool would run without them.
func argumentsOf(delta sdk.ChatCompletionChunkChoiceDeltaToolCall) string {
	if raw := delta.Function.JSON.Arguments.Raw(); raw != "" && raw != "null" && raw[0] != '"' {
		return raw
	}
	return delta.Function.Arguments
}

// callFor returns the call that delta continues, or a new one.
func (a *answer) callFor(delta sdk.ChatCompletionChunkChoiceDeltaToolCall) *partialCall {
	for _, call := range slices.Backward(a.calls) {
		if call.index != delta.Index {
			continue
		}
		if call.isFollowedBy(delta) {
			break
		}
		return call
	}
	call := &partialCall{index: delta.Index}
	a.calls = append(a.calls, call)
	return call
}

// isFollowedBy tells calls apart for servers that give them all one index, or none.
func (c *partialCall) isFollowedBy(delta sdk.ChatCompletionChunkChoiceDeltaToolCall) bool {
	if delta.Function.Name == "" || c.name == "" {
		return false
	}
	return (delta.ID != "" && delta.ID != c.id) ||
		(strings.HasPrefix(argumentsOf(delta), "{") && json.Valid([]byte(c.arguments.String())))
}

func (a *answer) message() runners.Message {
	m := runners.Message{Role: runners.RoleAssistant, Text: a.content.end()}
	kept := a.reasoning.kept()
	kept.Calls = map[int]json.RawMessage{}
	for i, call := range a.calls {
		m.Calls = append(m.Calls, runners.ToolCall{ID: call.id, Name: call.name, Arguments: call.arguments.String()})
		if call.extra != nil {
			kept.Calls[i] = call.extra
		}
	}
	if kept.Reasoning != nil || len(kept.Details)+len(kept.Calls) > 0 {
		m.Opaque = replay.Keep(name, kept)
	}
	return m
}

// extension returns a field that the SDK does not know, or nil if it is absent or null.
func extension(fields map[string]respjson.Field, name string) json.RawMessage {
	if raw := fields[name].Raw(); raw != "" && raw != "null" {
		return json.RawMessage(raw)
	}
	return nil
}
