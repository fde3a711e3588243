package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var (
	geminiRoute = regexp.MustCompile(`^/v1(?:beta)?/models/([^/:]*):(streamG|g)enerateContent$`)
	geminiName  = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]*$`)
)

type geminiRequest struct {
	System   geminiContent   `json:"systemInstruction"`
	Contents []geminiContent `json:"contents"`
	Tools    []struct {
		Functions []struct {
			Name string `json:"name"`
		} `json:"functionDeclarations"`
	} `json:"tools"`
}

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text      string          `json:"text,omitempty"`
	Thought   bool            `json:"thought,omitempty"`
	Signature string          `json:"thoughtSignature,omitempty"`
	Call      *geminiFunction `json:"functionCall,omitempty"`
	Result    *geminiFunction `json:"functionResponse,omitempty"`
}

type geminiFunction struct {
	ID       string          `json:"id,omitempty"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitempty"`
	Response json.RawMessage `json:"response,omitempty"`
}

// geminiProtocol recognises Gemini's routes, which carry the model and the wish for a stream.
func geminiProtocol(path string) (protocol, bool) {
	route := geminiRoute.FindStringSubmatch(path)
	if route == nil {
		return protocol{}, false
	}
	return protocol{api: Gemini, stream: streamGemini, whole: wholeGemini, parse: func(r *Request, _ http.Header) error {
		r.Model = route[1]
		r.Stream = route[2] == "streamG"
		return parseGemini(r)
	}}, true
}

func parseGemini(r *Request) error {
	var wire geminiRequest
	if err := json.Unmarshal(r.Body, &wire); err != nil {
		return fmt.Errorf("the body is not the JSON of a request: %w", err)
	}
	if r.Model == "" {
		return errors.New("model is required")
	}
	for _, tool := range wire.Tools {
		for _, f := range tool.Functions {
			if len(f.Name) > 128 || !geminiName.MatchString(f.Name) || slices.Contains(r.Tools, f.Name) {
				return fmt.Errorf("tool name %q must be unique, must match %s and be at most 128 long", f.Name, geminiName)
			}
			r.Tools = append(r.Tools, f.Name)
		}
	}
	for _, part := range wire.System.Parts {
		r.addSystem(part.Text)
	}
	for i, c := range wire.Contents {
		if err := r.addGeminiContent(c); err != nil {
			return fmt.Errorf("contents[%d]: %w", i, err)
		}
	}
	return checkConversation(r.Messages)
}

func (r *Request) addGeminiContent(wire geminiContent) error {
	m := Message{Role: map[string]string{"": "user", "user": "user", "model": "assistant"}[wire.Role]}
	if m.Role == "" {
		return fmt.Errorf("unknown role %q", wire.Role)
	}
	if len(wire.Parts) == 0 {
		return errors.New("parts must not be empty")
	}
	results := 0
	for _, part := range wire.Parts {
		switch {
		case part.Call != nil:
			arguments := cmp.Or(string(part.Call.Args), "{}")
			if m.Role != "assistant" || !isObject(arguments) {
				return errors.New("functionCall must come from the model, with an object as its args")
			}
			id := cmp.Or(part.Call.ID, fmt.Sprintf("%s#%d.%d", part.Call.Name, len(r.Messages), len(m.Calls)))
			m.Calls = append(m.Calls, Call{ID: id, Name: part.Call.Name, Arguments: arguments})
		case part.Result != nil:
			if m.Role != "user" || !isObject(string(part.Result.Response)) {
				return errors.New("functionResponse must come from the user, with an object as its response")
			}
			results++
			r.Messages = append(r.Messages, Message{Role: "tool", CallID: cmp.Or(part.Result.ID, r.nextUnanswered()), Text: part.Result.text()})
		case part.Thought:
			m.Reasoning = joinText(m.Reasoning, part.Text)
		default:
			m.Text = joinText(m.Text, part.Text)
		}
	}
	if results < len(wire.Parts) {
		r.Messages = append(r.Messages, m)
	}
	return nil
}

// nextUnanswered returns the id of the call that a result without an id answers: they pair by position.
func (r *Request) nextUnanswered() string {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == "tool" {
			continue
		}
		if answered := len(r.Messages) - 1 - i; answered < len(m.Calls) {
			return m.Calls[answered].ID
		}
		break
	}
	return ""
}

// text is the result's conventional output or error, or else all of its JSON.
func (f *geminiFunction) text() string {
	var usual struct{ Output, Error string }
	_ = json.Unmarshal(f.Response, &usual) // any other shape is shown whole
	return cmp.Or(joinText(usual.Output, usual.Error), strings.TrimSpace(string(f.Response)))
}
