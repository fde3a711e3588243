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

// Fields that compatible servers add, and reject a conversation for having lost.
const (
	reasoningField = "reasoning_content"
	extraField     = "extra_content"
)

// extensions holds those fields for one message.
type extensions struct {
	// Reasoning is nil if the server sent none. If it sent an empty one, it wants that back.
	Reasoning *string `json:"reasoning_content,omitempty"`
	// Calls is keyed by position, because the loop may give a call another id.
	Calls map[int]json.RawMessage `json:"extra_content,omitempty"`
}

// An answer gathers the chunks of a stream.
type answer struct {
	emit                     func(runners.Event)
	text, reasoning, refusal strings.Builder
	reasoned                 bool
	calls                    []*partialCall
	finish                   string
	usage                    runners.Usage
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
	a.problem = extension(chunk.JSON.ExtraFields, "error")
	if u := chunk.Usage; u.PromptTokens+u.CompletionTokens > 0 {
		a.usage = runners.Usage{
			InputTokens:  u.PromptTokens,
			CachedTokens: u.PromptTokensDetails.CachedTokens,
			// Some servers count reasoning only in the total.
			OutputTokens: max(u.CompletionTokens, u.TotalTokens-u.PromptTokens),
		}
	}
	if len(chunk.Choices) == 0 {
		return
	}
	choice := chunk.Choices[0]
	// A filter may object after the model has stopped, and nothing later undoes a failure.
	if a.finish == "" || a.finish == "stop" || a.finish == "tool_calls" {
		a.finish = cmp.Or(strings.ToLower(choice.FinishReason), a.finish)
	}
	a.refusal.WriteString(choice.Delta.Refusal)

	var reasoning string
	if json.Unmarshal(extension(choice.Delta.JSON.ExtraFields, reasoningField), &reasoning) == nil {
		a.reasoned = true
		a.show(&a.reasoning, runners.EventReasoning, reasoning)
	}
	a.show(&a.text, runners.EventText, choice.Delta.Content)
	for _, delta := range choice.Delta.ToolCalls {
		call := a.callFor(delta)
		call.id, call.name = cmp.Or(call.id, delta.ID), cmp.Or(call.name, delta.Function.Name)
		call.arguments.WriteString(delta.Function.Arguments)
		if extra := extension(delta.JSON.ExtraFields, extraField); extra != nil {
			call.extra = extra
		}
	}
}

func (a *answer) show(whole *strings.Builder, kind runners.EventKind, piece string) {
	if piece != "" {
		whole.WriteString(piece)
		a.emit(runners.Event{Kind: kind, Text: piece})
	}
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
	return delta.ID != "" && delta.ID != c.id ||
		strings.HasPrefix(delta.Function.Arguments, "{") && json.Valid([]byte(c.arguments.String()))
}

func (a *answer) message() runners.Message {
	m := runners.Message{Role: runners.RoleAssistant, Text: a.text.String()}
	kept := extensions{Calls: map[int]json.RawMessage{}}
	if a.reasoned {
		kept.Reasoning = new(a.reasoning.String())
	}
	for i, call := range a.calls {
		m.Calls = append(m.Calls, runners.ToolCall{ID: call.id, Name: call.name, Arguments: call.arguments.String()})
		if call.extra != nil {
			kept.Calls[i] = call.extra
		}
	}
	if a.reasoned || len(kept.Calls) > 0 {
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
