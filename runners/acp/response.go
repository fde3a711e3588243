package acp

import (
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A modelCall is the probe's account of one request to a provider.
type modelCall struct {
	ID int `json:"id"`
	// Status is zero if no response came.
	Status  int `json:"status"`
	Headers struct {
		ContentType      string `json:"content-type"`
		RetryAfter       string `json:"retry-after"`
		RetryAfterMillis string `json:"retry-after-ms"`
	} `json:"headers"`
	Body string `json:"body"`
	// Error says how the connection failed. It is empty if the CLI itself has given up the call.
	Error string `json:"error"`
}

func (m modelCall) isStreamed() bool { return strings.Contains(m.Headers.ContentType, "stream") }

// A response is what matters of a provider's answer.
type response struct {
	model, finish string
	used          runners.Usage
	// problem is the error object, if there is one.
	problem json.RawMessage
}

// An event is an answer, or a piece of a streamed one, from OpenAI, Anthropic, Google, Bedrock or a service like them.
type event struct {
	Model        string `json:"model"`
	ModelVersion string `json:"modelVersion"`

	Usage         counts `json:"usage"`
	UsageMetadata counts `json:"usageMetadata"`

	ChatFinish      string `json:"finish_reason"`
	AnthropicFinish string `json:"stop_reason"`
	GoogleFinish    string `json:"finishReason"`
	BedrockFinish   string `json:"stopReason"`
	Status          string `json:"status"`
	Incomplete      struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`

	Error json.RawMessage `json:"error"`

	// The fields above may also be within these.
	Message    *event  `json:"message"`
	Delta      *event  `json:"delta"`
	Response   *event  `json:"response"`
	Choices    []event `json:"choices"`
	Candidates []event `json:"candidates"`
}

// counts has each provider's names for tokens. Only Anthropic and Bedrock leave the cache out of the input.
type counts struct {
	headless.Tokens
	InputDetails cacheCounts `json:"input_tokens_details"`

	Prompt        int64       `json:"prompt_tokens"`
	Completion    int64       `json:"completion_tokens"`
	Total         int64       `json:"total_tokens"`
	PromptDetails cacheCounts `json:"prompt_tokens_details"`
	MoonshotCache int64       `json:"cached_tokens"`
	DeepSeekCache int64       `json:"prompt_cache_hit_tokens"`

	GooglePrompt     int64 `json:"promptTokenCount"`
	GoogleToolPrompt int64 `json:"toolUsePromptTokenCount"`
	GoogleAnswer     int64 `json:"candidatesTokenCount"`
	GoogleThoughts   int64 `json:"thoughtsTokenCount"`
	GoogleCache      int64 `json:"cachedContentTokenCount"`

	BedrockInput      int64 `json:"inputTokens"`
	BedrockOutput     int64 `json:"outputTokens"`
	BedrockCacheRead  int64 `json:"cacheReadInputTokens"`
	BedrockCacheWrite int64 `json:"cacheWriteInputTokens"`
}

type cacheCounts struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

// used counts a figure once where a gateway gives it under two names.
func (n counts) used() runners.Usage {
	bedrockInput := n.BedrockInput + n.BedrockCacheRead + n.BedrockCacheWrite
	input := cmp.Or(n.Prompt, n.Used().InputTokens, n.GooglePrompt+n.GoogleToolPrompt, bedrockInput)
	return runners.Usage{
		InputTokens: input,
		// xAI has reasoning only in the total.
		OutputTokens: max(n.Completion, n.Output, n.GoogleAnswer+n.GoogleThoughts, n.BedrockOutput, n.Total-input),
		CachedTokens: max(n.CacheRead, n.InputDetails.Read, n.PromptDetails.Read, n.MoonshotCache, n.DeepSeekCache, n.GoogleCache, n.BedrockCacheRead),

		CacheWriteTokens: max(n.CacheWrite, n.InputDetails.Written, n.PromptDetails.Written, n.BedrockCacheWrite),
	}
}

// readResponse goes by the framing of a body, so that no object within a model's tool call passes for an event.
func readResponse(body string) response {
	var r response
	switch text := strings.TrimSpace(body); {
	case strings.HasPrefix(text, "{"), strings.HasPrefix(text, "["):
		r.takeJSON(text)
	case strings.HasPrefix(text, "\x00"):
		r.takeFrames(text)
	default:
		r.takeServerEvents(text)
	}
	return r
}

// takeJSON takes events and lists of them, up to the first that is damaged.
func (r *response) takeJSON(text string) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if strings.HasPrefix(text, "[") {
		_, _ = decoder.Token() // It is the bracket.
	}
	for decoder.More() {
		var object json.RawMessage
		if decoder.Decode(&object) != nil {
			return
		}
		var e event
		headless.Decode(object, &e)
		r.take(&e)
	}
}

func (r *response) takeServerEvents(text string) {
	var data strings.Builder
	for line := range strings.Lines(text + "\n\n") {
		if value, ok := strings.CutPrefix(line, "data:"); ok {
			data.WriteString(value)
		} else if strings.TrimSpace(line) == "" {
			r.takeJSON(data.String())
			data.Reset()
		}
	}
}

// takeFrames takes Bedrock's binary frames, whose lengths are lost in the probe's text. Each payload follows this header.
// All that the model writes is within strings there, where JSON allows none of the header's control characters.
func (r *response) takeFrames(text string) {
	const lastHeader = ":message-type\x07\x00\x05event"
	for _, frame := range strings.Split(text, lastHeader)[1:] {
		if start := strings.IndexByte(frame, '{'); start >= 0 {
			r.takeJSON(frame[start:])
		}
	}
}

func (r *response) take(e *event) {
	if e == nil {
		return
	}
	r.model = cmp.Or(r.model, e.Model, e.ModelVersion)
	r.count(e.Usage.used())
	r.count(e.UsageMetadata.used())
	r.finish = cmp.Or(e.finish(), r.finish)
	if len(e.Error) > len("null") {
		r.problem = e.Error
	}
	r.take(e.Message)
	r.take(e.Delta)
	r.take(e.Response)
	for _, parts := range [][]event{e.Choices, e.Candidates} {
		if len(parts) > 0 {
			r.take(&parts[0])
		}
	}
}

// count keeps the highest of each figure, because a stream states running totals, and may leave out one that it has stated.
func (r *response) count(used runners.Usage) {
	r.used.InputTokens = max(r.used.InputTokens, used.InputTokens)
	r.used.OutputTokens = max(r.used.OutputTokens, used.OutputTokens)
	r.used.CachedTokens = max(r.used.CachedTokens, used.CachedTokens)
	r.used.CacheWriteTokens = max(r.used.CacheWriteTokens, used.CacheWriteTokens)
}

func (e *event) finish() string {
	switch {
	case e.Feedback.BlockReason != "":
		return "safety"
	case e.Status == "completed":
		return "stop"
	}
	return cmp.Or(e.ChatFinish, e.AnthropicFinish, e.GoogleFinish, e.BedrockFinish, e.Incomplete.Reason)
}

// cutShort returns the stop reason for a provider's finish reason that cuts a reply short, and nothing for any other.
func cutShort(finishReason string) sdk.StopReason {
	switch strings.ToLower(finishReason) {
	case "length", "max_tokens", "max_output_tokens", "model_context_window_exceeded":
		return sdk.StopReasonMaxTokens
	case "content_filter", "content_filtered", "guardrail_intervened", "refusal", "safety", "recitation", "language", "blocklist",
		"prohibited_content", "spii", "other", "image_safety", "image_recitation", "image_prohibited_content", "image_other":
		return sdk.StopReasonRefusal
	}
	return ""
}
