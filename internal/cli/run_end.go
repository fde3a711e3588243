package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// conclude takes a last look at the files, says how the run ended, and returns its exit code.
func (r *runCommand) conclude(ctx context.Context, person *render.Person, last threads.Record, as string) error {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	details, err := r.conn.Threads.Conclude(ctx, last, as)
	if err != nil {
		return err
	}
	return r.tellOutcome(ctx, person, details)
}

// tellOutcome says how a thread ended, and returns the exit code of its run.
func (r *runCommand) tellOutcome(ctx context.Context, person *render.Person, details view.Details) error {
	person.Summary(details)
	r.suggestNext(details)
	if err := r.printThread(ctx, details); err != nil {
		return err
	}
	return outcomeOf(&details.Head.State)
}

// printThread prints a run's result, if that is asked for as JSON.
func (r *runCommand) printThread(ctx context.Context, details view.Details) error {
	if r.format() == formatText {
		return nil
	}
	turns, err := r.conn.Threads.Turns(ctx, details.Head, 0)
	if err != nil {
		return err
	}
	if details.Account, err = r.conn.Threads.Account(ctx, details.Head, 0); err != nil {
		return err
	}
	thread := r.formatter(ctx).Detailed(turns, details)
	if r.format() == formatStream {
		thread.Type = "result"
	}
	return r.printJSON(thread)
}

func (r *runCommand) suggestNext(d view.Details) {
	s := &d.Head.State
	succeeded := outcomeOf(s) == nil
	if len(d.Candidates) > 0 {
		r.screen.Notef("Not merged yet:\n%s", view.Candidates(d.Candidates))
	}
	if len(d.Changes) > 0 {
		r.screen.Notef("To see the changes: %s", r.commandLine("thread", "diff", s.ID))
	}
	if len(d.Candidates) > 0 && succeeded {
		r.screen.Notef("To apply one: %s [AGENT]", r.commandLine("thread", "merge", s.ID))
	}
	if render.NeedsAcceptance(s) {
		r.screen.Notef("To accept the changed tests: %s --allow-test-changes", r.resumeLine(s.ID))
	}
	for _, child := range s.Unfinished {
		r.screen.Notef("To finish thread %s: %s", child, r.commandLine("run", "--resume", child))
	}
	switch {
	case s.Status == threads.Resolved || s.Reason == threads.ReasonCancelled:
	case succeeded:
		r.screen.Notef("For more turns: %s --rounds 1", r.resumeLine(s.ID))
	default:
		r.screen.Notef("To continue: %s", strings.Join(append([]string{r.resumeLine(s.ID)}, view.ResumeFlags(d.Head)...), " "))
	}
	// Only the user decides how long to wait.
	if line := view.PatienceFor(d.Head, time.Now()).Line(r.resumeLine(s.ID)); line != "" && r.app.Grant == "" {
		r.screen.Notef("%s", line)
	}
}

func (r *runCommand) resumeLine(id string) string { return r.continueLine(id, false) }

// outcomeOf is the result of a command that ran a thread to this state.
func outcomeOf(s *threads.State) error {
	ranOut := s.Status == threads.Resolved || s.Reason == threads.ReasonRounds
	switch short := s.Shortcoming(); {
	case s.Reason == threads.ReasonInterrupted, s.Reason == threads.ReasonCancelled:
		return exitInterrupted
	case s.Reason == threads.ReasonFailed:
		return exitFailed
	case errors.Is(short, threads.ErrBlocked):
		return exitBlocked
	case errors.Is(short, threads.ErrNoVerdict) && (ranOut || s.Reason == threads.ReasonNeedsUser):
		return exitFailed
	case ranOut && short == nil:
		return nil
	}
	return exitLimit
}

// A runFailure is the JSON form of a run that has no thread to show.
type runFailure struct {
	Type     string `json:"type"`
	IsError  bool   `json:"is_error"`
	Error    string `json:"error"`
	Verified bool   `json:"verified"`
	// ID is set if the thread exists.
	ID string `json:"id,omitempty"`
}
