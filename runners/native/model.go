package native

import (
	"context"
	"errors"
	"time"

	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native/internal/memory"
)

// quietNotice is how long a model may be silent before the user is told that rota is still waiting.
const quietNotice = 5 * time.Minute

var errIdle = errors.New("idle")

// A modelCall is a request with all that it takes to make it. It shares nothing that changes with
// the loop, so it may run beside it.
type modelCall struct {
	// expected is the number of input tokens, if an earlier call allows an estimate.
	expected int64
	driver   Driver
	request  Request
	// ratio scales the estimate that the call is admitted with.
	ratio       float64
	idleTimeout time.Duration
	retryFor    time.Duration
	meter       runners.Meter
	// show gets the model's text and reasoning, and notify the news of retries.
	show, notify func(runners.Event)
}

// A meterError is the Meter's, and so ends the turn even if the call was not essential.
type meterError struct{ error }

func (e meterError) Unwrap() error { return e.error }

func (c modelCall) metered(ctx context.Context) (Response, error) {
	if err := ctx.Err(); err != nil {
		return Response{}, err
	}
	estimate := c.estimateInput()
	bill, err := c.meter.Admit(ctx, estimate)
	if err != nil {
		return Response{}, meterError{err}
	}
	response, err := c.stream(ctx)
	used := response.Usage
	if response.Began || err == nil {
		if used.InputTokens == 0 {
			used.InputTokens = estimate
		}
		if used.OutputTokens == 0 {
			used.OutputTokens = usage.EstimateTokens(memory.ContentSize(response.Message))
		}
	}
	if err := bill(ctx, used); err != nil {
		return Response{}, meterError{err}
	}
	return response, err
}

// stream calls the driver, and gives up on it after idleTimeout without a sign of life.
func (c modelCall) stream(ctx context.Context) (Response, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := awake.AfterFunc(c.idleTimeout, func() { cancel(errIdle) })
	defer idle.Stop()
	quiet := awake.AfterFunc(quietNotice, func() {
		c.noticef("model %s has sent nothing for %s, but is still connected: waiting up to %s (idle_timeout)", c.request.Model, quietNotice, c.idleTimeout)
	})
	defer quiet.Stop()
	alive := func() {
		idle.Reset(c.idleTimeout)
		quiet.Reset(quietNotice)
	}

	request := c.request
	request.Alive = alive
	request.Emit = func(e runners.Event) {
		alive()
		if e.Text != "" {
			c.show(e)
		}
	}
	response, err := c.driver.Stream(watched, request)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(context.Cause(watched), errIdle):
		err = runners.Failf(runners.FailCrash,
			"model %s sent nothing for %s: check the provider, or raise idle_timeout", c.request.Model, c.idleTimeout)
	}
	return response, err
}

func (c modelCall) estimateInput() int64 {
	if c.expected > 0 {
		return c.expected
	}
	size := memory.FixedSize(c.request.System, c.request.Tools)
	for _, m := range c.request.Messages {
		size += memory.ContentSize(m)
	}
	return usage.EstimateTokens(int(float64(size) * c.ratio))
}
