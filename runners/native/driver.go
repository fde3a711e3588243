package native

import (
	"context"
	"time"

	"github.com/rota-agents/rota/runners"
)

// A Driver speaks one model API.
type Driver interface {
	// Stream makes one model call, and returns when it is over or ctx has ended. Calls may overlap.
	//
	// It succeeds only if the model finished its message. Errors are [*runners.Failure] values,
	// inside a [*Transient] if the same call may work shortly, or an [*Overflow]. Even with an error, the response
	// holds what had arrived, so that it can be paid for.
	Stream(ctx context.Context, request Request) (Response, error)
}

// A Request is one model call. A driver must not change it. No function in it is nil.
type Request struct {
	Model string
	// Effort is how hard the model should reason, in the provider's words, or empty.
	Effort string
	System string
	// Messages may have been written through other drivers. Every call in them has its result.
	Messages []runners.Message
	Tools    []runners.ToolSpec
	// MaxOutput, if not zero, is the most tokens that the context window leaves for the answer.
	// It is for APIs that demand a bound, and is no reason to send one to others.
	MaxOutput int

	// Emit shows text and reasoning as they arrive.
	Emit func(runners.Event)
	// Alive reports a sign of life that has nothing to show, such as a ping.
	Alive func()
}

// A Response is what a model call produced.
type Response struct {
	// Message holds the text, the calls, and what the driver wants back.
	Message runners.Message
	// Usage is what the provider reported. A count that it did not report is zero.
	Usage runners.Usage
	// Began is true if the provider started to answer. A call that failed before then is free.
	Began bool
}

// A Transient is a failure that may soon pass, such as a rate limit.
type Transient struct {
	Err error
	// RetryAfter is the wait that the provider asked for, if it did.
	RetryAfter *time.Duration
}

func (t *Transient) Error() string { return t.Err.Error() }

func (t *Transient) Unwrap() error { return t.Err }

// An Overflow is a request that the provider refused as too long for the model's context window.
type Overflow struct {
	Err error
	// Window is the size of the window in tokens, if the provider said.
	Window int
}

func (o *Overflow) Error() string { return o.Err.Error() }

func (o *Overflow) Unwrap() error { return o.Err }
