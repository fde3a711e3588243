package anthropic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

// An answer gathers the events of a stream. The SDK's accumulator will not do: it replaces
// arguments that are not valid JSON with an empty object, which a tool might then act on.
type answer struct {
	emit     func(runners.Event)
	blocks   []*block
	stop     sdk.StopReason
	refusal  sdk.RefusalStopDetails
	finished bool

	fresh, cacheWrites, cacheReads, output int64
}

type block struct {
	index int64
	start sdk.ContentBlockStartEventContentBlockUnion
	// body is the text, thinking or arguments that have arrived.
	body      strings.Builder
	signature string
}

// A thought is a thinking block, which the API wants back as it was and where it was.
type thought struct {
	Thinking  string `json:"thinking,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
	// After counts the parts that came before the block: the message's text, and each call.
	After int `json:"after,omitempty"`
}

func (a *answer) add(event sdk.MessageStreamEventUnion) {
	switch event.Type {
	case "message_start":
		// The count of output here is only a placeholder.
		u := event.Message.Usage
		a.fresh = u.InputTokens
		a.cacheWrites = u.CacheCreationInputTokens
		a.cacheReads = u.CacheReadInputTokens
	case "content_block_start":
		start := event.ContentBlock
		b := &block{index: event.Index, start: start, signature: start.Signature}
		a.blocks = append(a.blocks, b)
		a.extend(b, sdk.MessageStreamEventUnionDelta{Text: start.Text, Thinking: start.Thinking})
	case "content_block_delta":
		if i := slices.IndexFunc(a.blocks, func(b *block) bool { return b.index == event.Index }); i >= 0 {
			a.extend(a.blocks[i], event.Delta)
		}
	case "message_delta":
		u := event.Usage
		a.stop = cmp.Or(event.Delta.StopReason, a.stop)
		if event.Delta.JSON.StopDetails.Valid() {
			a.refusal = event.Delta.StopDetails
		}
		a.fresh = cmp.Or(u.InputTokens, a.fresh)
		a.cacheWrites = cmp.Or(u.CacheCreationInputTokens, a.cacheWrites)
		a.cacheReads = cmp.Or(u.CacheReadInputTokens, a.cacheReads)
		a.output = cmp.Or(u.OutputTokens, a.output)
	case "message_stop":
		a.finished = true
	}
}

func (a *answer) extend(b *block, delta sdk.MessageStreamEventUnionDelta) {
	b.body.WriteString(cmp.Or(delta.Text, delta.Thinking, delta.PartialJSON))
	b.signature += delta.Signature
	switch {
	case delta.Text != "":
		a.emit(runners.Event{Kind: runners.EventText, Text: delta.Text})
	case delta.Thinking != "":
		a.emit(runners.Event{Kind: runners.EventReasoning, Text: delta.Thinking})
	}
}

func (a *answer) message() runners.Message {
	m := runners.Message{Role: runners.RoleAssistant}
	var thoughts []thought
	for _, b := range a.blocks {
		switch b.start.Type {
		case "text":
			m.Text += b.body.String()
		case "tool_use":
			// Without deltas, the arguments are those that the block started with.
			arguments := cmp.Or(b.body.String(), b.start.JSON.Input.Raw())
			m.Calls = append(m.Calls, runners.ToolCall{ID: b.start.ID, Name: b.start.Name, Arguments: arguments})
		case "thinking", "redacted_thinking":
			t := thought{Thinking: b.body.String(), Signature: b.signature, Redacted: b.start.Data, After: len(m.Calls)}
			if !replay.IsBlank(m.Text) {
				t.After++
			}
			thoughts = append(thoughts, t)
		}
	}
	if thoughts != nil {
		m.Opaque = replay.Keep(name, thoughts)
	}
	return m
}

// whyRefused is empty if the API gave no reason.
func (a *answer) whyRefused() string {
	if a.refusal.Category == "" {
		return a.refusal.Explanation
	}
	return fmt.Sprintf("%s (category %s)", a.refusal.Explanation, a.refusal.Category)
}

// usage adds up the input, which the API reports in three parts.
func (a *answer) usage() runners.Usage {
	return runners.Usage{
		InputTokens:  a.fresh + a.cacheWrites + a.cacheReads,
		CachedTokens: a.cacheReads, CacheWriteTokens: a.cacheWrites, OutputTokens: a.output,
	}
}
