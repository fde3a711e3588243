package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var legalName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// checkName holds a tool's name or a call's id to the alphabet that all the protocols share.
func checkName(what, name string, longest int) error {
	if !legalName.MatchString(name) || len(name) > longest {
		return fmt.Errorf("%s %q must match %s and be at most %d long", what, name, legalName, longest)
	}
	return nil
}

func checkLength(id string, longest int) error {
	if id == "" || len(id) > longest {
		return fmt.Errorf("call id %q must be 1 to %d long", id, longest)
	}
	return nil
}

// common holds the fields that every protocol's request has.
type common struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
}

// decode reads the request's body into wire, and checks the common fields.
func (r *Request) decode(wire any) error {
	var c common
	if err := errors.Join(json.Unmarshal(r.Body, &c), json.Unmarshal(r.Body, wire)); err != nil {
		return fmt.Errorf("the body is not the JSON of a request: %w", err)
	}
	r.Model = c.Model
	r.Stream = c.Stream
	if c.Model == "" {
		return errors.New("model is required")
	}
	return nil
}

func (r *Request) addSystem(text string) { r.System = joinText(r.System, text) }

func (r *Request) addTool(name string, longest int) error {
	if slices.Contains(r.Tools, name) {
		return fmt.Errorf("tool names must be unique, and %q is not", name)
	}
	r.Tools = append(r.Tools, name)
	return checkName("tool name", name, longest)
}

// checkConversation demands that each call has an id of its own and one result, and that nothing
// else comes between the two.
func checkConversation(messages []Message) error {
	if len(messages) == 0 {
		return errors.New("at least one message is required")
	}
	seen := map[string]bool{}
	var open []string
	for _, m := range messages {
		if m.Role == "tool" {
			i := slices.Index(open, m.CallID)
			if i < 0 {
				return fmt.Errorf("tool result %q answers no open call", m.CallID)
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		for _, call := range m.Calls {
			if seen[call.ID] {
				return fmt.Errorf("call ids must be unique, and %q is not", call.ID)
			}
			seen[call.ID] = true
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("calls %q have no result immediately after them", open)
	}
	return nil
}

// A schema is the top level of a tool's JSON Schema.
type schema struct {
	Type string `json:"type"`
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// content is a list of blocks. Every protocol lets a string stand for one text block.
type content []block

// A block is a part of a message. Only the Anthropic protocol uses more than its type and text.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	Signature string          `json:"signature"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   content         `json:"content"`
	IsError   bool            `json:"is_error"`
	// shorthand marks a block that was sent as a plain string.
	shorthand bool
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text", shorthand: true}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var all string
	for _, b := range c {
		all = joinText(all, b.Text)
	}
	return all
}

func joinText(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
