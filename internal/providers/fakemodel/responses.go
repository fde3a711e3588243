package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

type responsesRequest struct {
	Instructions string          `json:"instructions"`
	Input        responsesInput  `json:"input"`
	Tools        []responsesTool `json:"tools"`
}

type responsesTool struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Tools are the members of a namespace.
	Tools []responsesTool `json:"tools"`
}

type responsesInput []inputItem

type inputItem struct {
	Type      string          `json:"type"`
	Role      string          `json:"role"`
	Content   content         `json:"content"`
	Summary   content         `json:"summary"`
	Encrypted string          `json:"encrypted_content"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments string          `json:"arguments"`
	Input     string          `json:"input"`
	Output    content         `json:"output"`
	Tools     []responsesTool `json:"tools"`
}

// UnmarshalJSON lets a string stand for one message from the user.
func (in *responsesInput) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]inputItem)(in))
	}
	*in = responsesInput{{Role: "user"}}
	return json.Unmarshal(data, &(*in)[0].Content)
}

func parseResponses(r *Request, _ http.Header) error {
	var wire responsesRequest
	if err := r.decode(&wire); err != nil {
		return err
	}
	r.addSystem(wire.Instructions)
	if err := r.addResponsesTools(wire.Tools); err != nil {
		return err
	}
	for i, item := range wire.Input {
		if err := r.addItem(item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return checkConversation(r.Messages)
}

func (r *Request) addResponsesTools(tools []responsesTool) error {
	for _, tool := range tools {
		if tool.Type != "namespace" {
			// Hosted tools, such as web_search, have only a type.
			if err := r.addTool(cmp.Or(tool.Name, tool.Type), openAILongestName); err != nil {
				return err
			}
			continue
		}
		// Names need to be unique only within their namespace.
		var namespace Request
		if err := namespace.addResponsesTools(tool.Tools); err != nil {
			return err
		}
		r.Tools = append(r.Tools, namespace.Tools...)
	}
	return nil
}

func (r *Request) addItem(item inputItem) error {
	switch item.Type {
	case "", "message":
		return r.addMessageItem(item)
	case "additional_tools":
		return r.addResponsesTools(item.Tools)
	case "reasoning":
		if item.Encrypted != "" && item.Encrypted != sign(item.Summary.text()) {
			return errors.New("the encrypted content of the reasoning could not be verified")
		}
		m := r.assistant()
		m.Reasoning = joinText(m.Reasoning, item.Summary.text())
	case "function_call", "custom_tool_call":
		m := r.assistant()
		m.Calls = append(m.Calls, Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments + item.Input})
		return errors.Join(checkLength(item.CallID, openAILongestName), checkName("tool name", item.Name, openAILongestName))
	case "function_call_output", "custom_tool_call_output":
		if item.Output == nil {
			return errors.New("output is required")
		}
		r.Messages = append(r.Messages, Message{Role: "tool", CallID: item.CallID, Text: item.Output.text()})
	}
	return nil
}

func (r *Request) addMessageItem(item inputItem) error {
	if item.Content == nil {
		return errors.New("content is required")
	}
	text := item.Content.text()
	switch item.Role {
	case "system", "developer":
		r.addSystem(text)
	case "user":
		r.Messages = append(r.Messages, Message{Role: "user", Text: text})
	case "assistant":
		m := r.assistant()
		m.Text = joinText(m.Text, text)
	default:
		return fmt.Errorf("unknown role %q", item.Role)
	}
	return nil
}

// assistant returns the message that adjacent reasoning, text and calls are gathered in.
func (r *Request) assistant() *Message {
	if len(r.Messages) == 0 || r.Last().Role != "assistant" {
		r.Messages = append(r.Messages, Message{Role: "assistant"})
	}
	return &r.Messages[len(r.Messages)-1]
}
