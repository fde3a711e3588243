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

// leastBudget is the smallest budget for thinking that the API takes.
const leastBudget = 1024

var legalID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func params(request native.Request, model traits) sdk.MessageNewParams {
	p := sdk.MessageNewParams{
		Model:        request.Model,
		MaxTokens:    int64(request.OutputBound(model.outputLimit)),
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
	askToThink(&p, model)
	markForCaching(&p)
	return p
}

// askToThink also asks for summaries, without which current models show nothing of their thinking.
func askToThink(p *sdk.MessageNewParams, model traits) {
	switch model.thinking {
	case unasked:
	case adaptive:
		p.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
	case budgeted:
		budgets := map[sdk.OutputConfigEffort]int64{"low": 2_000, "medium": 8_000, "high": 16_000, "xhigh": 24_000, "max": 32_000}
		budget, known := budgets[p.OutputConfig.Effort]
		// The budget is a part of max_tokens, and half of that is kept for the answer.
		budget = min(budget, p.MaxTokens/2)
		if budget >= leastBudget {
			p.Thinking = sdk.ThinkingConfigParamOfEnabled(budget)
		}
		// An effort that is not known stays, so that the API objects to it.
		if known && model.refusesEffort {
			p.OutputConfig.Effort = ""
		}
	}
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
