package anthropic

import (
	"encoding/json"
	"regexp"
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// maxTokens is within the limit of every model since Claude 4. The API requires some bound.
const maxTokens = 32000

var legalID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func params(request native.Request) sdk.MessageNewParams {
	p := sdk.MessageNewParams{
		Model:        request.Model,
		MaxTokens:    maxTokens,
		Messages:     messages(replay.Messages(request.Messages, legalID)),
		OutputConfig: sdk.OutputConfigParam{Effort: sdk.OutputConfigEffort(request.Effort)},
	}
	if !replay.IsBlank(request.System) {
		p.System = []sdk.TextBlockParam{{Text: request.System}}
	}
	for _, tool := range request.Tools {
		p.Tools = append(p.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        tool.Name,
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](replay.Schema(tool)),
		}})
	}
	if request.MaxOutput > 0 {
		p.MaxTokens = min(maxTokens, int64(request.MaxOutput))
	}
	markForCaching(&p)
	return p
}

// markForCaching sets the four breakpoints that a request may have. The one before the last is
// where the previous request ended: the API looks back only 20 blocks for an entry, and one step
// can add more.
func markForCaching(p *sdk.MessageNewParams) {
	mark := sdk.NewCacheControlEphemeralParam()
	if n := len(p.Tools); n > 0 {
		p.Tools[n-1].OfTool.CacheControl = mark
	}
	if len(p.System) > 0 {
		p.System[0].CacheControl = mark
	}
	left := 2
	for _, m := range slices.Backward(p.Messages) {
		if user := m.OfUser; user != nil && left > 0 {
			*user.Content[len(user.Content)-1].GetCacheControl() = mark
			left--
		}
	}
}

// messages gathers the results of a step, and any prompt after them, in one message from the user.
func messages(history []runners.Message) []sdk.MessageParam {
	var out []sdk.MessageParam
	var user []sdk.ContentBlockParamUnion
	for i, m := range history {
		switch {
		case m.Role == runners.RoleAssistant:
			out = append(out, sdk.NewAssistantMessage(assistantBlocks(m)...))
			continue
		case m.Result != nil:
			user = append(user, sdk.NewToolResultBlock(m.Result.ID, m.Result.Output, m.Result.IsError))
		default:
			user = append(user, sdk.NewTextBlock(m.Text))
		}
		if i == len(history)-1 || history[i+1].Role == runners.RoleAssistant {
			out = append(out, sdk.NewUserMessage(user...))
			user = nil
		}
	}
	return out
}

func assistantBlocks(m runners.Message) []sdk.ContentBlockParamUnion {
	var blocks []sdk.ContentBlockParamUnion
	if m.Text != "" {
		blocks = append(blocks, sdk.NewTextBlock(m.Text))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, sdk.NewToolUseBlock(call.ID, json.RawMessage(call.Arguments), call.Name))
	}
	for _, t := range slices.Backward(replay.Kept[[]thought](name, m)) {
		block := sdk.NewThinkingBlock(t.Signature, t.Thinking)
		if t.Redacted != "" {
			block = sdk.NewRedactedThinkingBlock(t.Redacted)
		}
		blocks = slices.Insert(blocks, min(max(t.After, 0), len(blocks)), block)
	}
	return blocks
}
