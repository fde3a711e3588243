package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/grace"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Checker is a [Roster] that can run its project's checks.
type Checker interface {
	// Check returns an error only if the check could not be run. One that fails is a result.
	Check(ctx context.Context, a Assignment) (threads.CheckResult, error)
}

func (s *shift) check(ctx context.Context, floor *threads.Floor) error {
	checker, ok := s.roster.(Checker)
	if !ok {
		return floor.Fail(ctx, string(runners.FailInvalid), "this worker runs no checks", threads.GiveUp)
	}
	result, err := checker.Check(ctx, s.assign(floor, ""))
	switch {
	case err == nil:
		ctx, cancel := grace.After(ctx)
		defer cancel()
		return floor.Checked(ctx, result)
	case ctx.Err() != nil, errors.Is(err, threads.ErrRevoked):
		return err
	}
	return floor.Fail(ctx, string(runners.KindOf(err)), err.Error(), threads.GiveUp)
}

// CheckReport renders the latest results of a thread's checks for a member to read. A member with a
// work tree of its own is shown only that one's.
func CheckReport(s *threads.State, reader threads.Speaker, results []threads.CheckResult) string {
	if own := slices.IndexFunc(results, func(r threads.CheckResult) bool { return r.Of == reader }); own >= 0 {
		results = results[own : own+1]
	}
	var b strings.Builder
	for _, r := range results {
		name := "The check"
		if label := s.CheckLabel(r.Of); label != "" {
			name += " of " + label
		}
		if r.ExitCode == 0 {
			fmt.Fprintf(&b, "\n%s, %q, passed when it last ran.\n", name, r.Command)
			continue
		}
		fmt.Fprintf(&b, "\n%s, %q, failed with exit code %d when it last ran. It printed:\n%s", name, r.Command, r.ExitCode, Enclose("output", r.Output))
	}
	return b.String()
}
