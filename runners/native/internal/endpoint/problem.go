package endpoint

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A problem is what a server said about an error.
type problem struct {
	message string
	// kind and code are for programs. Servers disagree about which holds what.
	kind, code string
	// window is the size of the context, which llama.cpp gives in a field of its own.
	window int
}

// parseProblem reads an error object, wrapped in "error" or not. Anything else is its own message.
func parseProblem(body []byte) problem {
	var text string
	if json.Unmarshal(body, &text) == nil {
		return problem{message: text}
	}
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		return parseProblem(list[0])
	}
	var wire struct {
		Error   json.RawMessage `json:"error"`
		Message string          `json:"message"`
		Type    string          `json:"type"`
		Code    json.RawMessage `json:"code"`
		Window  int             `json:"n_ctx"`
		// Metadata is where OpenRouter quotes the provider behind it.
		Metadata struct {
			Raw string `json:"raw"`
		} `json:"metadata"`
		Details struct {
			Code string `json:"error_code"`
		} `json:"details"`
	}
	_ = json.Unmarshal(body, &wire) // a field of another type is skipped, and the rest still help
	if wire.Message == "" && len(wire.Error) > 0 {
		return parseProblem(wire.Error)
	}
	if wire.Metadata.Raw != "" {
		wire.Message += ": " + parseProblem([]byte(wire.Metadata.Raw)).message
	}
	return problem{
		window:  wire.Window,
		message: cmp.Or(wire.Message, string(body)),
		kind:    wire.Type,
		code:    cmp.Or(wire.Details.Code, strings.Trim(string(wire.Code), `"`)),
	}
}

// isQuota does not look for "quota" in the message: Gemini says that of its limits per minute too.
func (p problem) isQuota() bool {
	return p.is("insufficient_quota", "billing", "spend_limit", "usage_limit", "credit_balance") ||
		containsAny(p.message, "credit balance", "api usage limits")
}

func (p problem) isOverload() bool { return p.is("overloaded") }

// isBadKey finds the refusals of Gemini and xAI, which come with status 400.
func (p problem) isBadKey() bool {
	return containsAny(p.message, "api key not valid", "valid api key", "incorrect api key")
}

// impliedStatus is the HTTP status that the problem would have had before the stream began.
func (p problem) impliedStatus() int {
	if status, err := strconv.Atoi(p.code); err == nil && http.StatusText(status) != "" {
		return status
	}
	switch {
	case p.is("rate_limit"):
		return http.StatusTooManyRequests
	case p.is("authentication", "permission"):
		return http.StatusUnauthorized
	case p.is("invalid_request", "invalid_prompt", "context_length"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (p problem) is(words ...string) bool { return containsAny(p.kind+" "+p.code, words...) }

func containsAny(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
