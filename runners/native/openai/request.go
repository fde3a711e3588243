package openai

import (
	"cmp"
	"encoding/json"
	"regexp"

	sdk "github.com/openai/openai-go/v3"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// legalID leaves ids such as functions.read_file:0 alone, since their models expect them back.
var legalID = regexp.MustCompile(`^[!-~]{1,40}$`)

// unsigned is what Gemini takes in place of a signature, for a call that another model made.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// bridge stands between a tool's result and the user's next message, where a server demands something there.
const bridge = "I have the results."

func params(request native.Request, q quirks) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{
		Model:           request.Model,
		ReasoningEffort: sdk.ReasoningEffort(request.Effort),
	}
	switch {
	case request.OutputLimit == 0:
	case q.has(noMaxTokens):
		p.MaxCompletionTokens = sdk.Int(int64(request.OutputBound(0)))
	default:
		// Some compatible servers ignore the newer name without a word, whereas OpenAI says when it wants it.
		p.MaxTokens = sdk.Int(int64(request.OutputBound(0)))
	}
	if !q.has(noCaching) {
		p.SetExtraFields(map[string]any{"cache_control": json.RawMessage(`{"type":"ephemeral"}`)})
	}
	if !q.has(noStreamOptions) {
		p.StreamOptions.IncludeUsage = sdk.Bool(true)
	}
	if !replay.IsBlank(request.System) {
		p.Messages = append(p.Messages, sdk.SystemMessage(request.System))
	}
	history := replay.Messages(request.Messages, legalID)
	for i, m := range history {
		if q.has(wantsAlternation) && m.Role == runners.RoleUser && i > 0 && history[i-1].Result != nil {
			p.Messages = append(p.Messages, message(runners.Message{Role: runners.RoleAssistant, Text: bridge}, q))
		}
		p.Messages = append(p.Messages, message(m, q))
	}
	if q.has(noTools) {
		return p
	}
	for _, tool := range request.Tools {
		function := sdk.FunctionDefinitionParam{Name: tool.Name, Description: sdk.String(tool.Description)}
		// The SDK's field is a map, which would lose the order of the properties.
		function.SetExtraFields(map[string]any{"parameters": replay.Schema(tool)})
		p.Tools = append(p.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	return p
}

func message(m runners.Message, q quirks) sdk.ChatCompletionMessageParamUnion {
	switch {
	case m.Role == runners.RoleAssistant:
		return sdk.ChatCompletionMessageParamUnion{OfAssistant: assistant(m, q)}
	case m.Result == nil:
		return sdk.UserMessage(m.Text)
	}
	return sdk.ToolMessage(replay.Output(m.Result), m.Result.ID)
}

func assistant(m runners.Message, q quirks) *sdk.ChatCompletionAssistantMessageParam {
	var p sdk.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		p.Content.OfString = sdk.String(m.Text)
	}
	kept := replay.Kept[extensions](name, m)
	p.SetExtraFields(kept.fields(q))
	for i, call := range m.Calls {
		function := sdk.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
		}
		if extra, ok := kept.Calls[i]; ok {
			function.SetExtraFields(map[string]any{extraField: extra})
		} else if i == 0 && q.has(wantsSignatures) {
			function.SetExtraFields(map[string]any{extraField: json.RawMessage(unsigned)})
		}
		p.ToolCalls = append(p.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: &function})
	}
	return &p
}

// fields returns the reasoning under the names that it came with.
func (e extensions) fields(q quirks) map[string]any {
	fields := map[string]any{}
	if q.has(wantsReasoning) {
		fields[reasoningField] = ""
	}
	switch {
	case len(e.Details) > 0:
		fields[detailsField] = e.Details // which repeat the text
	case e.Reasoning != nil:
		fields[cmp.Or(e.Field, reasoningField)] = *e.Reasoning
	}
	return fields
}
