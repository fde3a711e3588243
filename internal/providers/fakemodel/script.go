// Package fakemodel is a scripted model server on loopback. It speaks the Anthropic Messages,
// OpenAI Chat Completions and Responses, and Gemini protocols, and refuses what the real services refuse.
package fakemodel

import (
	"cmp"
	"net/http"
	"strings"
	"time"
)

// A Script decides the answer to each request. It is called concurrently, and may block until
// the request's Done channel closes.
type Script func(Request) Reply

// WithWindow gives script a context window. A request with more [Request.Tokens] is refused with
// the fault TooLong, and any other is billed for them unless script sets InputTokens.
func WithWindow(window int, script Script) Script {
	return func(r Request) Reply {
		if r.Tokens() > window {
			return Reply{Fault: TooLong, Window: window}
		}
		reply := script(r)
		reply.InputTokens = cmp.Or(reply.InputTokens, int64(r.Tokens()))
		return reply
	}
}

// API names a wire protocol.
type API string

// The protocols served.
const (
	Anthropic API = "anthropic"
	Chat      API = "chat"
	Responses API = "responses"
	Gemini    API = "gemini"
)

// A Request is one model call, in the same shape for every protocol.
type Request struct {
	API   API
	Model string
	// Key is the credential that was sent.
	Key string
	// System joins all system and developer text.
	System   string
	Messages []Message
	// Tools are the names of the tools on offer.
	Tools []string
	// Stream is true if the client asked for one. Without it, only Gemini serves more than an HTTP fault.
	Stream bool
	Body   []byte
	// Done closes when the client hangs up or the server closes.
	Done <-chan struct{}
}

// Last returns the newest message. A request that reaches a script has at least one.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Tokens is the size of the request, at four bytes of its body to a token.
func (r Request) Tokens() int { return (len(r.Body) + 3) / 4 }

// Text joins the text of all messages, tool results included, with a line break after each.
func (r Request) Text() string {
	var all strings.Builder
	for _, m := range r.Messages {
		all.WriteString(m.Text)
		all.WriteByte('\n')
	}
	return all.String()
}

// A Message is from "user", "assistant" or "tool". Each tool result is a message of its own.
type Message struct {
	Role   string
	Text   string
	Calls  []Call
	CallID string
	// Reasoning is the reasoning that the client sent back with an assistant message.
	Reasoning string
}

// A Call is a tool call. In a Reply, an empty ID is filled in.
type Call struct {
	ID        string
	Name      string
	Arguments string
	// Namespace is the group that the tool is in, in the Responses protocol.
	Namespace string
	// Extra is the JSON of a Chat call's extra_content, where Gemini keeps a signature.
	Extra string
}

// A Reply is what the model says, or how it fails.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []Call
	// InputTokens and OutputTokens are billed; they default to 100 and 10.
	InputTokens, OutputTokens int64
	// CachedTokens and CacheWriteTokens are the parts of InputTokens that were read from a cache
	// and written to it.
	CachedTokens, CacheWriteTokens int64
	// Pace is the pause between streamed pieces.
	Pace time.Duration
	// HiddenFor is how long the model reasons unseen before a streamed answer, while the stream is only kept alive.
	HiddenFor time.Duration

	// Fault replaces the answer with the protocol's own form of that error.
	Fault Fault
	// Window is the context window that the fault TooLong states. The default is 8,192.
	Window int
	// Header is added to the response, for example Retry-After.
	Header http.Header
}

// Fault is a way for a call to fail.
type Fault string

// The faults that a script can ask for.
const (
	Unauthorized Fault = "unauthorized"
	NoQuota      Fault = "no_quota"
	RateLimited  Fault = "rate_limited"
	Overloaded   Fault = "overloaded"
	ServerError  Fault = "server_error"
	UnknownModel Fault = "unknown_model"
	// UsageLimit is a subscription's allowance that is used up. Only OpenAI's APIs have an error of its own for that.
	UsageLimit Fault = "usage_limit"
	// TooLong refuses the request as larger than the context window. See also [WithWindow].
	TooLong Fault = "too_long"
	// CutStream sends the text and calls, then ends the response without finishing the message.
	CutStream Fault = "cut_stream"
	// StreamError sends the text and calls, then an error event.
	StreamError Fault = "stream_error"
	// OutputLimit sends the text and calls, and finishes as if the output limit had been reached.
	OutputLimit Fault = "output_limit"
	// Filtered sends the text and calls, and finishes as if a safety filter had stopped the model.
	Filtered Fault = "filtered"
)
