package claude

import (
	"encoding/json"
	"strings"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// An event is a line of stream-json. Its type decides which fields are set.
type event struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	// Parent is set on the events of a subagent.
	Parent  string  `json:"parent_tool_use_id"`
	Message message `json:"message"`
	Stream  stream  `json:"event"`
	// Synthetic is set on a user's message that Claude Code wrote.
	Synthetic bool `json:"isSynthetic"`

	// Error names the kind of a failure, on a retry and on the message that reports it.
	Error       string `json:"error"`
	RetryStatus int    `json:"error_status"`
	RetryDelay  int64  `json:"retry_delay_ms"`
	Limit       limit  `json:"rate_limit_info"`
	// Content is the text of a system event.
	Content string `json:"content"`

	Version string                          `json:"claude_code_version"`
	Model   string                          `json:"model"`
	Servers []struct{ Name, Status string } `json:"mcp_servers"`

	// CommandID names a message of the user's, and State says how far it has got.
	CommandID string `json:"command_uuid"`
	State     string `json:"state"`

	HookID    string `json:"hook_id"`
	HookEvent string `json:"hook_event"`

	RequestID string   `json:"request_id"`
	Request   request  `json:"request"`
	Response  response `json:"response"`

	result
}

type message struct {
	ID      string          `json:"id"`
	Model   string          `json:"model"`
	Content []block         `json:"content"`
	Usage   headless.Tokens `json:"usage"`
	// StopReason is set only on a message that was not streamed.
	StopReason string `json:"stop_reason"`
}

type block struct {
	Type  string          `json:"type"`
	Text  string          `json:"text"`
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	ToolUseID string     `json:"tool_use_id"`
	Output    toolOutput `json:"content"`
	IsError   bool       `json:"is_error"`
}

// toolOutput is sent as a string, or as a list of blocks.
type toolOutput string

func (o *toolOutput) UnmarshalJSON(data []byte) error {
	var blocks []struct{ Type, Text string }
	if json.Unmarshal(data, (*string)(o)) != nil && json.Unmarshal(data, &blocks) == nil {
		parts := make([]string, len(blocks))
		for i, b := range blocks {
			parts[i] = b.Text
			if b.Type != "text" {
				parts[i] = "[" + b.Type + "]"
			}
		}
		*o = toolOutput(strings.Join(parts, "\n"))
	}
	return nil
}

// A stream is an event of the Messages API, passed through.
type stream struct {
	Type    string          `json:"type"`
	Message message         `json:"message"`
	Usage   headless.Tokens `json:"usage"`
	Delta   struct {
		Text       string `json:"text"`
		Thinking   string `json:"thinking"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
}

type result struct {
	IsError        bool     `json:"is_error"`
	Result         string   `json:"result"`
	Errors         []string `json:"errors"`
	Status         int      `json:"api_error_status"`
	StartupFailure string   `json:"startup_failure_reason"`
	// APIError and APIErrorType are Claude Code's and the API's codes for a failure.
	APIError     string `json:"api_error"`
	APIErrorType string `json:"api_error_type"`
	StopReason   string `json:"stop_reason"`
	Denials      []struct {
		Tool string `json:"tool_name"`
	} `json:"permission_denials"`
	// Usage leaves out subagents and has no cost. The other totals run over the whole session.
	Usage   headless.Tokens       `json:"usage"`
	ByModel map[string]modelUsage `json:"model_usage_since_last_result"`
}

func (r result) used() (sum runners.Usage) {
	if r.ByModel == nil {
		return r.Usage.Used()
	}
	for _, m := range r.ByModel {
		used := headless.Tokens{Input: m.Input, Output: m.Output, CacheRead: m.CacheRead, CacheWrite: m.CacheWrite}.Used()
		// For a model that it does not know, Claude Code quotes the price of another.
		if m.CostBasis != "unknown" {
			used.CostUSD = m.Cost
		}
		sum = sum.Add(used)
	}
	return sum
}

type modelUsage struct {
	Input      int64    `json:"inputTokens"`
	Output     int64    `json:"outputTokens"`
	CacheRead  int64    `json:"cacheReadInputTokens"`
	CacheWrite int64    `json:"cacheCreationInputTokens"`
	Cost       *float64 `json:"costUSD"`
	CostBasis  string   `json:"costBasis"`
}
