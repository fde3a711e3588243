package openai

import (
	"regexp"
	"slices"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

var legalCallID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

type inputItem = responses.ResponseInputItemUnionParam

// A memory is what the Responses API wants back with a message.
type memory struct {
	Thoughts []thought `json:"thoughts,omitempty"`
	// Phase says whether the text was commentary or the final answer.
	Phase string `json:"phase,omitempty"`
}

// A thought is a reasoning item.
type thought struct {
	ID        string   `json:"id"`
	Summary   []string `json:"summary,omitempty"`
	Encrypted string   `json:"encrypted"`
	// After counts the parts that came before the item: the message's text, and each call.
	After int `json:"after,omitempty"`
}

func thoughtOf(item responses.ResponseOutputItemUnion, after int) thought {
	t := thought{ID: item.ID, Encrypted: item.EncryptedContent, After: after}
	for _, part := range item.Summary {
		t.Summary = append(t.Summary, part.Text)
	}
	return t
}

func (t thought) item() inputItem {
	summary := []responses.ResponseReasoningItemSummaryParam{} // required, even if empty
	for _, text := range t.Summary {
		summary = append(summary, responses.ResponseReasoningItemSummaryParam{Text: text})
	}
	item := responses.ResponseInputItemParamOfReasoning(t.ID, summary)
	item.OfReasoning.EncryptedContent = sdk.String(t.Encrypted)
	return item
}

func responsesParams(request native.Request, q quirks) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: request.Model, Store: sdk.Bool(false)}
	p.Reasoning.Effort = sdk.ReasoningEffort(request.Effort)
	if request.OutputLimit > 0 {
		p.MaxOutputTokens = sdk.Int(int64(request.OutputBound(0)))
	}
	if !q.has(noSummaries) {
		p.Reasoning.Summary = sdk.ReasoningSummaryAuto
	}
	if !q.has(noEncryption) {
		p.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if !replay.IsBlank(request.System) {
		p.Instructions = sdk.String(request.System)
	}
	for _, m := range replay.Messages(request.Messages, legalCallID) {
		p.Input.OfInputItemList = append(p.Input.OfInputItemList, inputItems(m)...)
	}
	for _, tool := range request.Tools {
		// Strict mode is the default here, and would make every optional argument required.
		function := responses.FunctionToolParam{Name: tool.Name, Description: sdk.String(tool.Description), Strict: sdk.Bool(false)}
		function.SetExtraFields(map[string]any{"parameters": replay.Schema(tool)})
		p.Tools = append(p.Tools, responses.ToolUnionParam{OfFunction: &function})
	}
	return p
}

func inputItems(m runners.Message) []inputItem {
	switch {
	case m.Role == runners.RoleAssistant:
		return assistantItems(m)
	case m.Result == nil:
		return []inputItem{responses.ResponseInputItemParamOfMessage(m.Text, responses.EasyInputMessageRoleUser)}
	}
	result := responses.ResponseInputItemParamOfFunctionCallOutput(replay.Output(m.Result))
	result.OfFunctionCallOutput.CallID = sdk.String(m.Result.ID)
	return []inputItem{result}
}

func assistantItems(m runners.Message) (items []inputItem) {
	kept := replay.Kept[memory](responsesName, m)
	if m.Text != "" {
		text := responses.ResponseInputItemParamOfMessage(m.Text, responses.EasyInputMessageRoleAssistant)
		text.OfMessage.Phase = responses.EasyInputMessagePhase(kept.Phase)
		items = append(items, text)
	}
	for _, call := range m.Calls {
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(call.Arguments, call.ID, call.Name))
	}
	// The API rejects reasoning that nothing follows.
	last := len(items) - 1
	for _, t := range slices.Backward(kept.Thoughts) {
		items = slices.Insert(items, max(min(t.After, last), 0), t.item())
	}
	return items
}
