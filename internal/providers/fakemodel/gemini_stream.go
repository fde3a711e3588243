package fakemodel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

type geminiResponse struct {
	Candidates []geminiCandidate `json:"candidates"`
	Usage      geminiUsage       `json:"usageMetadata,omitzero"`
	Model      string            `json:"modelVersion"`
	ID         string            `json:"responseId"`
}

type geminiCandidate struct {
	Content geminiContent `json:"content"`
	Finish  string        `json:"finishReason,omitempty"`
}

type geminiUsage struct {
	Input  int64 `json:"promptTokenCount"`
	Output int64 `json:"candidatesTokenCount"`
	Total  int64 `json:"totalTokenCount"`
	Cached int64 `json:"cachedContentTokenCount,omitempty"`
}

func geminiChunk(id string, request Request, parts ...geminiPart) geminiResponse {
	content := geminiContent{Role: "model", Parts: append([]geminiPart{}, parts...)}
	return geminiResponse{Candidates: []geminiCandidate{{Content: content}}, Model: request.Model, ID: id}
}

func (g geminiResponse) finished(reply Reply) geminiResponse {
	g.Candidates[0].Finish = cmp.Or(map[Fault]string{OutputLimit: "MAX_TOKENS", Filtered: "SAFETY"}[reply.Fault], "STOP")
	g.Usage = geminiUsage{
		Input:  reply.InputTokens,
		Output: reply.OutputTokens,
		Total:  reply.InputTokens + reply.OutputTokens,
		Cached: reply.CachedTokens,
	}
	return g
}

func geminiCalls(reply Reply) []geminiPart {
	var parts []geminiPart
	for _, call := range reply.Calls {
		parts = append(parts, geminiPart{Call: &geminiFunction{ID: call.ID, Name: call.Name, Args: json.RawMessage(call.Arguments)}})
	}
	if len(parts) > 0 {
		parts[0].Signature = sign(reply.Reasoning)
	}
	return parts
}

func streamGemini(s *stream, request Request, reply Reply) {
	id := newID("response")
	for piece := range s.pieces(reply.Reasoning) {
		s.send("", geminiChunk(id, request, geminiPart{Text: piece, Thought: true}))
	}
	for piece := range s.pieces(reply.Text) {
		s.send("", geminiChunk(id, request, geminiPart{Text: piece}))
	}
	if calls := geminiCalls(reply); calls != nil {
		s.send("", geminiChunk(id, request, calls...))
	}
	if reply.Fault == StreamError {
		// The service breaks off with a bare error object, which is no event.
		_ = json.NewEncoder(s.w).Encode(errorFor(Gemini, ServerError, request).body(Gemini))
	} else if reply.Fault != CutStream {
		s.send("", geminiChunk(id, request).finished(reply))
	}
}

// wholeGemini answers without a stream, as Gemini CLI asks when it picks a model or sums something up.
func wholeGemini(w http.ResponseWriter, request Request, reply Reply) {
	if reply.Fault == StreamError || reply.Fault == CutStream {
		errorFor(Gemini, ServerError, request).write(w, Gemini)
		return
	}
	parts := geminiCalls(reply)
	if text := constrained(request, reply.Text); text != "" {
		parts = append([]geminiPart{{Text: text}}, parts...)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(geminiChunk(newID("response"), request, parts...).finished(reply)) // fails only if the client has gone
}

// constrained puts prose into the shape that the request demands, since the service allows no other.
func constrained(request Request, text string) string {
	var wire struct {
		Config struct {
			Shape *shape `json:"responseJsonSchema"`
		} `json:"generationConfig"`
	}
	if json.Unmarshal(request.Body, &wire) != nil || wire.Config.Shape == nil || json.Valid([]byte(text)) {
		return text
	}
	encoded, _ := json.Marshal(wire.Config.Shape.example(text)) // it holds only plain values
	return string(encoded)
}

// A shape is as much of a JSON Schema as it takes to make up a value.
type shape struct {
	Type       string           `json:"type"`
	Enum       []any            `json:"enum"`
	Properties map[string]shape `json:"properties"`
}

func (s shape) example(text string) any {
	if len(s.Enum) > 0 {
		return s.Enum[0]
	}
	switch strings.ToLower(s.Type) {
	case "object":
		fields := map[string]any{}
		for name, field := range s.Properties {
			fields[name] = field.example(text)
		}
		return fields
	case "array":
		return []any{}
	case "integer", "number":
		return 1
	case "boolean":
		return false
	}
	return text
}
