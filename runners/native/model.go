package native

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/usage"
	"github.com/rota-agents/rota/runners"
)

const (
	maxRetries   = 3
	firstBackoff = time.Second
	longestWait  = time.Minute
)

var errIdle = errors.New("idle")

// ask returns the model's next message, retrying failures that may pass.
func (l *loop) ask(ctx context.Context) (runners.Message, error) {
	for retries := 0; ; retries++ {
		message, err := l.meteredCall(ctx)
		transient, ok := errors.AsType[*Transient](err)
		if !ok || retries == maxRetries {
			return message, err
		}
		wait := firstBackoff << retries
		if transient.RetryAfter != nil {
			wait = min(max(*transient.RetryAfter, 0), longestWait)
		}
		l.turn.Emit(runners.Event{
			Kind: runners.EventNotice,
			Text: fmt.Sprintf("retry %d of %d in %s: %v", retries+1, maxRetries, wait.Round(time.Millisecond), err),
		})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return runners.Message{}, ctx.Err()
		}
	}
}

func (l *loop) meteredCall(ctx context.Context) (runners.Message, error) {
	if err := ctx.Err(); err != nil {
		return runners.Message{}, err
	}
	estimate := l.estimateInput()
	bill, err := l.turn.Meter.Admit(ctx, estimate)
	if err != nil {
		return runners.Message{}, err
	}
	response, err := l.stream(ctx)
	used := response.Usage
	if response.Began || err == nil {
		if used.InputTokens == 0 {
			used.InputTokens = estimate
		}
		if used.OutputTokens == 0 {
			used.OutputTokens = usage.EstimateTokens(sizeOf(response.Message))
		}
	}
	if err := bill(ctx, used); err != nil {
		return runners.Message{}, err
	}
	return response.Message, err
}

// stream calls the driver, and gives up on it after IdleTimeout without a sign of life.
func (l *loop) stream(ctx context.Context) (Response, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := time.AfterFunc(l.IdleTimeout, func() { cancel(errIdle) })
	defer idle.Stop()
	alive := func() { idle.Reset(l.IdleTimeout) }

	response, err := l.Driver.Stream(watched, Request{
		Model: l.Model, Effort: l.Effort, System: l.turn.System,
		Messages: slices.Clip(l.history), Tools: l.tools,
		Alive: alive,
		Emit: func(e runners.Event) {
			alive()
			if e.Text != "" {
				l.turn.Emit(e)
			}
		},
	})
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(context.Cause(watched), errIdle):
		err = runners.Failf(runners.FailCrash,
			"model %s sent nothing for %s: check the provider, or raise idle_timeout", l.Model, l.IdleTimeout)
	}
	return response, err
}

func (l *loop) estimateInput() int64 {
	size := len(l.turn.System)
	for _, tool := range l.tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, m := range l.history {
		size += sizeOf(m)
	}
	return usage.EstimateTokens(size)
}

func sizeOf(m runners.Message) int {
	size := len(m.Text)
	for _, call := range m.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	if m.Result != nil {
		size += len(m.Result.Output)
	}
	if m.Opaque != nil {
		size += len(m.Opaque.Data)
	}
	return size
}
