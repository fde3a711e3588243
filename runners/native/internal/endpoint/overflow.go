package endpoint

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/domain/usage"
)

// Few servers have a code for a request that is too long, so their words have to do.
func (p problem) isOverflow() bool {
	return p.code == zaiTooLong || p.is("context_length_exceeded", "exceed_context_size", "context_window_exceeded") || containsAny(p.message,
		"prompt is too long", "exceed context limit", // Anthropic
		"exceeds the context window",                                                      // OpenAI
		"maximum context length",                                                          // OpenAI, DeepSeek, OpenRouter, vLLM
		"context length is only",                                                          // vLLM
		"maximum number of tokens allowed",                                                // Gemini
		"maximum prompt length",                                                           // xAI
		"range of input length",                                                           // Qwen
		"prompt too long",                                                                 // Ollama's cloud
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

var allowanceInMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Request too large .* tokens per min(?:ute)? \(I?TPM\): Limit (\d+)`)
})

// exceededAllowance returns the tokens that an account may send in a minute if this one request has more, and otherwise 0.
// Such a request fails however long one waits.
func (p problem) exceededAllowance(requestBytes int) int {
	// OpenAI and Groq say so only in words.
	if match := allowanceInMessage().FindStringSubmatch(p.message); match != nil {
		allowance, _ := strconv.Atoi(match[1]) // one that is out of range bounds nothing
		return allowance
	}
	for _, v := range p.violations {
		allowance, err := v.Limit.Int64()
		if err == nil && containsAny(v.ID, "inputtokens") && usage.EstimateTokens(requestBytes) > allowance {
			return int(allowance)
		}
	}
	return 0
}
