package openai

import (
	"regexp"

	sdk "github.com/openai/openai-go/v3"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// legalID leaves ids such as functions.read_file:0 alone, since their models expect them back.
var legalID = regexp.MustCompile(`^[!-~]{1,40}$`)

func params(request native.Request) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{
		Model:           request.Model,
		ReasoningEffort: sdk.ReasoningEffort(request.Effort),
		StreamOptions:   sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	}
	if !replay.IsBlank(request.System) {
		p.Messages = append(p.Messages, sdk.SystemMessage(request.System))
	}
	for _, m := range replay.Messages(request.Messages, legalID) {
		p.Messages = append(p.Messages, message(m))
	}
	for _, tool := range request.Tools {
		function := sdk.FunctionDefinitionParam{Name: tool.Name, Description: sdk.String(tool.Description)}
		// The SDK's field is a map, which would lose the order of the properties.
		function.SetExtraFields(map[string]any{"parameters": replay.Schema(tool)})
		p.Tools = append(p.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	return p
}

func message(m runners.Message) sdk.ChatCompletionMessageParamUnion {
	switch {
	case m.Role == runners.RoleAssistant:
		return sdk.ChatCompletionMessageParamUnion{OfAssistant: assistant(m)}
	case m.Result == nil:
		return sdk.UserMessage(m.Text)
	case m.Result.IsError:
		// The protocol has no flag for it.
		return sdk.ToolMessage("Error: "+m.Result.Output, m.Result.ID)
	}
	return sdk.ToolMessage(m.Result.Output, m.Result.ID)
}

func assistant(m runners.Message) *sdk.ChatCompletionAssistantMessageParam {
	var p sdk.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		p.Content.OfString = sdk.String(m.Text)
	}
	kept := replay.Kept[extensions](name, m)
	if kept.Reasoning != nil {
		p.SetExtraFields(map[string]any{reasoningField: *kept.Reasoning})
	}
	for i, call := range m.Calls {
		function := sdk.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
		}
		if extra, ok := kept.Calls[i]; ok {
			function.SetExtraFields(map[string]any{extraField: extra})
		}
		p.ToolCalls = append(p.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: &function})
	}
	return &p
}
