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
)

// A Message is one step of a transcript, in a form that no provider owns.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Calls are the tools that an assistant message asks for.
	Calls []ToolCall `json:"calls,omitempty"`
	// Result is the content of a tool message.
	Result *ToolResult `json:"result,omitempty"`
	// Opaque is what a provider wants back unchanged, such as signed reasoning.
	Opaque *Opaque `json:"opaque,omitempty"`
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
