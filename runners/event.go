package runners

// EventKind tells events apart. Readers must ignore kinds that they do not know.
type EventKind string

// The kinds of progress.
const (
	// EventAlive says that the agent's program has started, before it has anything to show.
	EventAlive EventKind = "alive"
	// EventModel names, in Text, the model whose usage is reported next. It is not shown.
	EventModel EventKind = "model"
	// EventText is the next piece of what the agent says, in Text.
	EventText EventKind = "text"
	// EventReasoning is the next piece of the model's reasoning, in Text.
	EventReasoning EventKind = "reasoning"
	// EventToolCall announces Call.
	EventToolCall EventKind = "tool_call"
	// EventToolResult carries Result.
	EventToolResult EventKind = "tool_result"
	// EventNotice is a line for the person watching, such as news of a retry, in Text.
	EventNotice EventKind = "notice"
)

// An Event is progress within a turn. It is for display only: what must last goes to the [Journal].
type Event struct {
	Kind   EventKind   `json:"kind"`
	Text   string      `json:"text,omitempty"`
	Call   *ToolCall   `json:"call,omitempty"`
	Result *ToolResult `json:"result,omitempty"`
}

// IsPiece reports whether the event's text continues that of the event before it, if both are of one kind.
func (e Event) IsPiece() bool { return e.Kind == EventText || e.Kind == EventReasoning }
