package native

import (
	"cmp"
	"context"

	"github.com/rota-agents/rota/runners"
)

// A Driver speaks one model API.
type Driver interface {
	// Stream makes one model call, and returns when it is over or ctx has ended. Calls may overlap.
	//
	// It succeeds only if the model finished its message. Errors are [*runners.Failure] values, or an [*Overflow].
	// The call is made again after [runners.FailOutage] or [runners.FailRateLimit], but not before the failure's RetryAt.
	// Even with an error, the response holds what had arrived, so that it can be paid for.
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
	// OutputLimit, if not zero, is the user's bound on the tokens of the answer. It replaces the driver's own.
	OutputLimit int

	// Emit shows text and reasoning as they arrive.
	Emit func(runners.Event)
	// Alive reports a sign of life that has nothing to show, such as a ping.
	Alive func()
}

// OutputBound is the lesser of OutputLimit and MaxOutput. If there is no OutputLimit, usual stands in for it.
func (r Request) OutputBound(usual int) int {
	bound := cmp.Or(r.OutputLimit, usual)
	return min(bound, cmp.Or(r.MaxOutput, bound))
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

// An Overflow is a request that the provider refused as too long for the model's context window.
type Overflow struct {
	Err error
	// Window is the size of the window in tokens, if the provider said.
	Window int
}

func (o *Overflow) Error() string { return o.Err.Error() }

func (o *Overflow) Unwrap() error { return o.Err }
