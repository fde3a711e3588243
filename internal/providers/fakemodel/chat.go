package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	openAILongestName = 64
	chatLongestID     = 40
)

type chatRequest struct {
	Messages []chatMessage `json:"messages"`
	Tools    []struct {
		Type     string `json:"type"`
		Function struct {
			Name   string  `json:"name"`
			Schema *schema `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
}

type chatMessage struct {
	Role      string     `json:"role"`
	Content   content    `json:"content"`
	Reasoning string     `json:"reasoning_content"`
	Calls     []chatCall `json:"tool_calls"`
	CallID    string     `json:"tool_call_id"`
}

type chatCall struct {
	Index    int             `json:"index"`
	ID       string          `json:"id,omitempty"`
	Type     string          `json:"type,omitempty"`
	Function chatFunction    `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

func parseChat(r *Request, _ http.Header) error {
	var wire chatRequest
	if err := r.decode(&wire); err != nil {
		return err
	}
	if wire.Tools != nil && len(wire.Tools) == 0 {
		return errors.New("tools must not be an empty array")
	}
	for _, tool := range wire.Tools {
		f := tool.Function
		if err := r.addTool(f.Name, openAILongestName); err != nil {
			return err
		}
		if tool.Type != "function" || (f.Schema != nil && f.Schema.Type != "object") {
			return fmt.Errorf("tool %q must be a function whose parameters have the type object", f.Name)
		}
	}
	for i, m := range wire.Messages {
		if err := r.addChatMessage(m); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return checkConversation(r.Messages)
}

func (r *Request) addChatMessage(wire chatMessage) error {
	if wire.Calls != nil && (len(wire.Calls) == 0 || wire.Role != "assistant") {
		return errors.New("tool_calls must come from the assistant, and must not be an empty array")
	}
	if len(wire.Content) == 0 && wire.Calls == nil {
		return errors.New("content is required")
	}
	m := Message{Role: wire.Role, Text: wire.Content.text(), CallID: wire.CallID, Reasoning: wire.Reasoning}
	for _, call := range wire.Calls {
		f := call.Function
		if err := errors.Join(checkLength(call.ID, chatLongestID), checkName("tool name", f.Name, openAILongestName)); err != nil {
			return err
		}
		// OpenAI takes any text as arguments, but compatible servers parse it for their templates.
		if call.Type != "function" || !isObject(f.Arguments) {
			return fmt.Errorf("call %q must be a function with a JSON object as its arguments", call.ID)
		}
		m.Calls = append(m.Calls, Call{ID: call.ID, Name: f.Name, Arguments: f.Arguments, Extra: string(call.Extra)})
	}
	switch m.Role {
	case "system", "developer":
		r.addSystem(m.Text)
	case "user", "assistant", "tool":
		r.Messages = append(r.Messages, m)
	default:
		return fmt.Errorf("unknown role %q", m.Role)
	}
	return nil
}

type chatChunk struct {
	ID      string       `json:"id"`
	Object  string       `json:"object"`
	Created int64        `json:"created"`
	Model   string       `json:"model"`
	Choices []chatChoice `json:"choices"`
	Usage   *chatUsage   `json:"usage,omitempty"`
}

type chatChoice struct {
	Index  int       `json:"index"`
	Delta  chatDelta `json:"delta"`
	Finish *string   `json:"finish_reason"`
}

type chatDelta struct {
	Role      string     `json:"role,omitempty"`
	Content   string     `json:"content,omitempty"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	Calls     []chatCall `json:"tool_calls,omitempty"`
}

type chatUsage struct {
	Prompt     int64      `json:"prompt_tokens"`
	Completion int64      `json:"completion_tokens"`
	Total      int64      `json:"total_tokens"`
	Cache      cacheUsage `json:"prompt_tokens_details,omitzero"`
}

type cacheUsage struct {
	Reads  int64 `json:"cached_tokens"`
	Writes int64 `json:"cache_write_tokens"`
}

func (r Reply) cacheUsage() cacheUsage {
	return cacheUsage{Reads: r.CachedTokens, Writes: r.CacheWriteTokens}
}

func streamChat(s *stream, request Request, reply Reply) {
	chunk := chatChunk{ID: newID("chatcmpl"), Object: "chat.completion.chunk", Created: time.Now().Unix(), Model: request.Model}
	send := func(choice chatChoice) {
		chunk.Choices = []chatChoice{choice}
		s.send("", chunk)
	}
	chatContent(s, reply, func(d chatDelta) { send(chatChoice{Delta: d}) })

	finish := "stop"
	switch {
	case reply.Fault == CutStream:
		return
	case reply.Fault == StreamError:
		s.send("", errorFor(Chat, ServerError, request).body(Chat))
		return
	case reply.Fault == OutputLimit:
		finish = "length"
	case reply.Fault == Filtered:
		finish = "content_filter"
	case len(reply.Calls) > 0:
		finish = "tool_calls"
	}
	send(chatChoice{Finish: &finish})
	if wantsUsage(request) {
		chunk.Choices = []chatChoice{}
		chunk.Usage = &chatUsage{
			Prompt:     reply.InputTokens,
			Completion: reply.OutputTokens,
			Total:      reply.InputTokens + reply.OutputTokens,
			Cache:      reply.cacheUsage(),
		}
		s.send("", chunk)
	}
	s.sendRaw("", []byte("[DONE]"))
}

func chatContent(s *stream, reply Reply, send func(chatDelta)) {
	send(chatDelta{Role: "assistant"})
	for piece := range s.pieces(reply.Reasoning) {
		send(chatDelta{Reasoning: piece})
	}
	for piece := range s.pieces(reply.Text) {
		send(chatDelta{Content: piece})
	}
	for i, call := range reply.Calls {
		send(chatDelta{Calls: []chatCall{{
			Index: i, ID: call.ID, Type: "function", Function: chatFunction{Name: call.Name}, Extra: json.RawMessage(call.Extra),
		}}})
		for piece := range s.pieces(call.Arguments) {
			send(chatDelta{Calls: []chatCall{{Index: i, Function: chatFunction{Arguments: piece}}}})
		}
	}
}

func wantsUsage(request Request) bool {
	var wire struct {
		Options struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	return json.Unmarshal(request.Body, &wire) == nil && wire.Options.IncludeUsage
}
