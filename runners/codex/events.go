package codex

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/rota-agents/rota/internal/base/encode"
	"github.com/rota-agents/rota/runners"
)

// An event is a line of `codex exec --json`. Its type decides which fields are set.
type event struct {
	Type     string  `json:"type"`
	ThreadID string  `json:"thread_id"`
	Item     item    `json:"item"`
	Message  string  `json:"message"`
	Error    problem `json:"error"`
	// Usage is the total of the whole thread. Its input includes what was cached.
	Usage struct {
		Input      int64 `json:"input_tokens"`
		Cached     int64 `json:"cached_input_tokens"`
		CacheWrite int64 `json:"cache_write_input_tokens"`
		Output     int64 `json:"output_tokens"`
	} `json:"usage"`
}

type problem struct {
	Message string `json:"message"`
}

type item struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Status  string `json:"status"`
	Text    string `json:"text"`
	Message string `json:"message"`

	request
	Output   string `json:"aggregated_output"`
	ExitCode int    `json:"exit_code"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Error     problem         `json:"error"`
	Result    struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"result"`
}

// A request is what one of Codex's own tools was asked to do.
type request struct {
	Command string          `json:"command,omitempty"`
	Changes json.RawMessage `json:"changes,omitempty"`
	Query   string          `json:"query,omitempty"`
	Prompt  string          `json:"prompt,omitempty"`
}

// call returns the tool call that the item is, if it is one.
func (it *item) call() (runners.ToolCall, bool) {
	var name string
	switch it.Type {
	case "mcp_tool_call":
		return runners.ToolCall{ID: it.ID, Name: "mcp__" + it.Server + "__" + it.Tool, Arguments: string(it.Arguments)}, true
	case "command_execution":
		name = "shell"
	case "file_change":
		name = "apply_patch"
	case "web_search", "collab_tool_call":
		name = cmp.Or(it.Tool, it.Type)
	default:
		return runners.ToolCall{}, false
	}
	arguments, _ := encode.JSON(it.request) // It holds only strings and parsed JSON.
	return runners.ToolCall{ID: it.ID, Name: name, Arguments: string(arguments)}, true
}

func (it *item) result() runners.ToolResult {
	var parts []string
	for _, part := range it.Result.Content {
		parts = append(parts, part.Text)
	}
	return runners.ToolResult{
		ID: it.ID, Output: cmp.Or(it.Error.Message, it.Output, strings.Join(parts, "\n")),
		IsError: it.ExitCode != 0 || it.Status == "failed" || it.Status == "declined",
	}
}

func (it *item) denied() bool {
	return it.Status == "declined" || strings.Contains(it.Error.Message, "requires approval")
}
