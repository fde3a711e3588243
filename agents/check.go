package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Checker is a [Roster] that can run its project's checks.
type Checker interface {
	// Check returns an error only if the check could not be run. One that fails is a result.
	Check(ctx context.Context, a Assignment) (threads.CheckResult, error)
}

func (d *dispatcher) check(ctx context.Context, floor *threads.Floor) error {
	checker, ok := d.roster.(Checker)
	if !ok {
		return floor.Fail(ctx, string(runners.FailInvalid), "this worker runs no checks", threads.GiveUp)
	}
	result, err := checker.Check(ctx, d.assign(floor, ""))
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
		if r.NeedsChangedTests() && !s.AllowTestChanges {
			fmt.Fprintf(&b, "\n%s, %q, passes only with the changes to these tests: %q. With their earlier versions it fails with exit code %d, and prints:\n%s",
				name, r.Command, r.Earlier.Changed, r.Earlier.ExitCode, Enclose("output", r.Earlier.Output))
			b.WriteString("Unless the task calls for those changes, they must be taken back. Otherwise they need the approval of a reviewer or of the user.\n")
			continue
		}
		when := "when it last ran"
		if r.BeforeWork {
			when += ", before the work began"
		}
		if r.ExitCode == 0 {
			fmt.Fprintf(&b, "\n%s, %q, passed %s.\n", name, r.Command, when)
			continue
		}
		fmt.Fprintf(&b, "\n%s, %q, failed with exit code %d %s. It printed:\n%s", name, r.Command, r.ExitCode, when, Enclose("output", r.Output))
	}
	return b.String()
}
