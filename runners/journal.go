package runners

import (
	"context"
	"encoding/json"
)

// A Journal is the durable transcript of one agent's session. What it has acknowledged survives
// a crash. Calls to it must not overlap.
type Journal interface {
	// History returns every message appended so far, oldest first, earlier turns included.
	History(ctx context.Context) ([]Message, error)
	// Append stores a message. It still works after ctx has ended.
	Append(ctx context.Context, message Message) error
	// SaveSession stores what the next [Turn.Session] will be. It still works after ctx has ended.
	SaveSession(ctx context.Context, session Session) error
}

// Role says who a message is from.
type Role string

// The roles of a transcript.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
	// RoleMemory is nobody's words: the message only holds a [Compaction].
	RoleMemory Role = "memory"
)

// A Message is one step of a transcript, in a form that no provider owns.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Steer is the [Steer.ID] of a user message that came in mid-turn, and so begins no turn.
	Steer int `json:"steer,omitempty"`
	// Calls are the tools that an assistant message asks for.
	Calls []ToolCall `json:"calls,omitempty"`
	// Result is the content of a tool message.
	Result *ToolResult `json:"result,omitempty"`
	// Opaque is what a provider wants back unchanged, such as signed reasoning.
	Opaque *Opaque `json:"opaque,omitempty"`
	// Measure is the size of the request that an assistant message answers.
	Measure *Measure `json:"measure,omitempty"`
	// Compaction is the content of a memory message.
	Compaction *Compaction `json:"compaction,omitempty"`
}

// IsPrompt reports whether the message begins a turn.
func (m Message) IsPrompt() bool { return m.Role == RoleUser && m.Steer == 0 }

// A Measure compares a request's bytes with the tokens that the provider counted.
type Measure struct {
	Model  string `json:"model"`
	Bytes  int    `json:"bytes"`
	Tokens int64  `json:"tokens"`
}

// A Compaction says what a model is shown of the messages before it. Only the latest counts.
type Compaction struct {
	// From is how many messages the notes stand in for, not counting memory messages.
	From  int   `json:"from"`
	Notes Notes `json:"notes,omitzero"`
	// Clip, if not zero, is about the most bytes shown of any one text but the latest prompt.
	Clip     int      `json:"clip,omitempty"`
	Overflow Overflow `json:"overflow,omitzero"`
}

// Notes are what a model is told of the messages that it is no longer shown.
type Notes struct {
	// User summarises the prompts, which may quote other agents.
	User string `json:"user,omitempty"`
	// Assistant summarises what the agent said and called, or everything if there is one summary.
	Assistant string `json:"assistant,omitempty"`
	// System summarises what tools returned, refusals included.
	System string `json:"system,omitempty"`
	// Log has a line for each of the latest prompts, replies and calls that no model summarised.
	Log string `json:"log,omitempty"`
	// Paths are files that the agent has read or changed, the latest last.
	Paths []string `json:"paths,omitempty"`
}

// An Overflow is what was learnt from requests that a provider refused as too long.
// It holds only for the same Model with the same Configured window.
type Overflow struct {
	Model      string `json:"model"`
	Configured int    `json:"configured,omitempty"`
	// Tokens is the window that the provider named, and Bytes a guess where that did not help.
	Tokens int `json:"tokens,omitempty"`
	Bytes  int `json:"bytes,omitempty"`
}

// Opaque is data that only the driver which wrote it understands. Other drivers leave it out.
type Opaque struct {
	Driver string          `json:"driver"`
	Data   json.RawMessage `json:"data"`
}

// A Session is a conversation that a vendor CLI keeps for itself.
type Session struct {
	// ID is the vendor's id, and empty before the first turn.
	ID string `json:"id,omitempty"`
	// Total is the last running total of a CLI that reports usage for the whole session.
	Total Usage `json:"total,omitzero"`
}
