package fakemodel

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const anthropicLongestName = 128

type anthropicRequest struct {
	MaxTokens int64              `json:"max_tokens"`
	System    content            `json:"system"`
	Messages  []anthropicMessage `json:"messages"`
	Tools     []struct {
		Type   string `json:"type"`
		Name   string `json:"name"`
		Schema schema `json:"input_schema"`
	} `json:"tools"`
}

type anthropicMessage struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
}

func parseAnthropic(r *Request, header http.Header) error {
	var wire anthropicRequest
	if err := r.decode(&wire); err != nil {
		return err
	}
	if header.Get("Anthropic-Version") == "" {
		return errors.New("the anthropic-version header is required")
	}
	if wire.MaxTokens < 1 {
		return errors.New("max_tokens is required")
	}
	for _, tool := range wire.Tools {
		if err := r.addTool(tool.Name, anthropicLongestName); err != nil {
			return err
		}
		if (tool.Type == "" || tool.Type == "custom") && tool.Schema.Type != "object" {
			return fmt.Errorf("the input_schema of %q must have the type object", tool.Name)
		}
	}
	for _, b := range wire.System {
		if err := checkBlock("system", b); err != nil {
			return fmt.Errorf("system: %w", err)
		}
	}
	r.addSystem(wire.System.text())
	for i, m := range wire.Messages {
		if err := r.addAnthropicMessage(m); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	if err := checkConversation(r.Messages); err != nil {
		return err
	}
	if r.Last().Role == "assistant" {
		return errors.New("the conversation must end with a user message")
	}
	return nil
}

func (r *Request) addAnthropicMessage(wire anthropicMessage) error {
	if wire.Role == "system" {
		r.addSystem(wire.Content.text())
		return nil
	}
	if wire.Role != "user" && wire.Role != "assistant" {
		return fmt.Errorf("unknown role %q", wire.Role)
	}
	if len(wire.Content) == 0 {
		return errors.New("content must not be empty")
	}
	m := Message{Role: wire.Role}
	results := 0
	for i, b := range wire.Content {
		if err := checkBlock(wire.Role, b); err != nil {
			return err
		}
		switch b.Type {
		case "text":
			m.Text = joinText(m.Text, b.Text)
		case "thinking":
			m.Reasoning = joinText(m.Reasoning, b.Thinking)
		case "tool_use":
			m.Calls = append(m.Calls, Call{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
		case "tool_result":
			if i != results {
				return errors.New("tool_result blocks must come first")
			}
			results++
			r.Messages = append(r.Messages, Message{Role: "tool", CallID: b.ToolUseID, Text: b.Content.text()})
		}
	}
	if results < len(wire.Content) {
		r.Messages = append(r.Messages, m)
	}
	return nil
}

func checkBlock(role string, b block) error {
	switch b.Type {
	case "":
		return errors.New("a block needs a type")
	case "text":
		if strings.TrimSpace(b.Text) == "" {
			return errors.New("text blocks must contain more than white space")
		}
	case "thinking":
		if b.Signature != sign(b.Thinking) {
			return errors.New("invalid signature in thinking block")
		}
	case "tool_use":
		if role != "assistant" || !isObject(string(b.Input)) {
			return errors.New("tool_use must come from the assistant, with an object as its input")
		}
		return errors.Join(checkName("call id", b.ID, anthropicLongestName), checkName("tool name", b.Name, anthropicLongestName))
	case "tool_result":
		if role != "user" {
			return errors.New("tool_result must come from the user")
		}
		if b.IsError && b.Content.text() == "" {
			return errors.New("a tool_result that is an error must have content")
		}
		if len(b.Content) > 0 && b.Content[0].Type == "text" && !b.Content[0].shorthand {
			return checkBlock(role, b.Content[0])
		}
	}
	return nil
}
