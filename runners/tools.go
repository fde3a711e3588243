package runners

import (
	"context"
	"encoding/json"
)

// Tools runs an agent's tool calls behind the gate. Calls may overlap.
type Tools interface {
	// List returns the tools on offer, in a stable order. They may change from one call to the next.
	List(ctx context.Context) ([]ToolSpec, error)
	// Call runs a tool at most once for each [ToolCall.Key]. Refusals, bad arguments and failing
	// tools are results for the model; an error means that the turn cannot go on.
	Call(ctx context.Context, call ToolCall) (ToolResult, error)
	// Recall says what became of a call that an interrupted turn left unanswered: its stored
	// result, that it was cut off, or that it never ran. It starts nothing that has effects.
	Recall(ctx context.Context, call ToolCall) (ToolResult, error)
}

// A ToolSpec describes a tool to a model.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage `json:"schema"`
	// ReadOnly tools have no effects, so several may run at once.
	ReadOnly bool `json:"read_only,omitempty"`
	// Edits is set for a tool that changes files and does nothing else.
	Edits bool `json:"edits,omitempty"`
}

// A ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is the provider's name for the call. Some providers reuse theirs.
	ID string `json:"id"`
	// Key is unique to this call. The runner chooses it and journals it before calling.
	Key  string `json:"key,omitempty"`
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which need not be valid JSON.
	Arguments string `json:"arguments"`
}

// A ToolResult answers the call with the same ID.
type ToolResult struct {
	ID      string `json:"id"`
	Output  string `json:"output"`
	IsError bool   `json:"is_error,omitempty"`
}

// NoTools is the [Tools] of an agent that has none.
type NoTools struct{}

// List returns nothing.
func (NoTools) List(context.Context) ([]ToolSpec, error) { return nil, nil }

// Call tells the model that the tool does not exist.
func (NoTools) Call(_ context.Context, call ToolCall) (ToolResult, error) {
	return ToolResult{ID: call.ID, Output: "No tools are available. Answer in text.", IsError: true}, nil
}

// Recall is Call.
func (n NoTools) Recall(ctx context.Context, call ToolCall) (ToolResult, error) {
	return n.Call(ctx, call)
}
