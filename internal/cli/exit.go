package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/asks"
	"github.com/rota-agents/rota/internal/redact"
	"github.com/rota-agents/rota/internal/terminal"
	"github.com/rota-agents/rota/threads"
)

// An exit is an error that has been reported already.
type exit int

const (
	exitFailed      exit = 1
	exitUsage       exit = 2
	exitLimit       exit = 3
	exitRefused     exit = 4
	exitInterrupted exit = 130
)

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

var exits = []struct {
	code   exit
	causes []error
}{
	{exitRefused, []error{threads.ErrOutOfTurn, threads.ErrNotOpen, threads.ErrHeld, threads.ErrInTurn, threads.ErrRevoked, config.ErrInTurn, asks.ErrSettled}},
	{exitLimit, []error{threads.ErrLimit}},
	{exitUsage, []error{app.ErrUsage, config.ErrInvalid, bus.ErrInvalid, bus.ErrNotFound}},
}

func exitOf(ctx context.Context, err error) exit {
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return code
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	for _, e := range exits {
		for _, cause := range e.causes {
			if errors.Is(err, cause) {
				return e.code
			}
		}
	}
	return exitFailed
}

func (c *cli) report(ctx context.Context, err error, redactor *redact.Redactor) int {
	c.screen.Status("")
	_, reported := errors.AsType[exit](err)
	// A reader that has had enough, such as head, needs no message.
	if err != nil && !reported && !errors.Is(err, syscall.EPIPE) {
		message := strings.TrimLeft(terminal.Indent(redactor.String(err.Error()), "  "), " ")
		c.screen.Println(c.screen.Paint(terminal.Red, "rota:") + " " + message)
	}
	return int(exitOf(ctx, err))
}

// outcomeOf is the result of a command that ran a thread to this state.
func outcomeOf(s *threads.State) error {
	switch {
	case s.Status == threads.Resolved, s.Reason == threads.ReasonRounds:
		return nil
	case s.Reason == threads.ReasonInterrupted, s.Reason == threads.ReasonCancelled:
		return exitInterrupted
	case s.Status == threads.Paused, s.Reason == threads.ReasonBudget, s.Reason == threads.ReasonTimeout:
		return exitLimit
	}
	return exitFailed
}

// unlessStopped is for commands that run until they are told to stop, which is then no failure.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}
