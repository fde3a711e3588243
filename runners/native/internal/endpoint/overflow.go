package endpoint

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// Few servers have a code for a request that is too long, so their words have to do.
func (p problem) isOverflow() bool {
	return p.is("context_length_exceeded", "exceed_context_size", "context_window_exceeded") || containsAny(p.message,
		"prompt is too long", "exceed context limit", // Anthropic
		"exceeds the context window",                                                      // OpenAI
		"maximum context length",                                                          // OpenAI, DeepSeek, OpenRouter, vLLM
		"context length is only",                                                          // vLLM
		"maximum number of tokens allowed",                                                // Gemini
		"maximum prompt length",                                                           // xAI
		"range of input length",                                                           // Qwen
		"prompt exceeds max length",                                                       // Z.ai
		"exceeds the available context",                                                   // llama.cpp
		"than the context length", "exceeds the context length", "context length of only", // Ollama, LM Studio
	)
}

var windowInMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:(?:context|prompt) length (?:is |of |\()(?:only )?|tokens > |\+ \d+ > |` +
		`tokens allowed \(?|context size \(|should be \[1, ?)(\d+(?:,\d{3})*)`)
})

// statedWindow is the context window that an overflow names, or 0.
func (p problem) statedWindow() int {
	if match := windowInMessage().FindStringSubmatch(p.message); match != nil && p.window <= 0 {
		if window, err := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")); err == nil {
			return window
		}
	}
	return max(p.window, 0)
}

// Rejects reports whether err finds fault with a request, other than for its length, in a message
// that has all the words, which must be in lower case.
func Rejects(err error, words ...string) bool {
	if _, tooLong := errors.AsType[*native.Overflow](err); err == nil || tooLong || runners.KindOf(err) != runners.FailInvalid {
		return false
	}
	for _, word := range words {
		if !containsAny(err.Error(), word) {
			return false
		}
	}
	return true
}
