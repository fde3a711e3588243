package plans

import (
	"cmp"
	"errors"
	"slices"

	"github.com/rota-agents/rota/threads"
)

// sharedFailures are the kinds of failure that the next task would meet too.
var sharedFailures = []string{"auth", string(threads.GrantCheck)}

// EndOf says what the end of a task's thread means for the task. It has no [End.Work].
func EndOf(thread *threads.State) End {
	end := End{Base: thread.Task.Commit}
	end.Ending = threads.Ending{Status: thread.Status, Reason: thread.Reason, Detail: thread.Detail, FailureKind: thread.FailureKind, ResetsAt: thread.ResetsAt}
	short := thread.Shortcoming()
	isStuck := slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Stuck != "" })
	end.RanOut = thread.Reason == threads.ReasonRounds && !isStuck
	atLimit := thread.Reason == threads.ReasonBudget || thread.Reason == threads.ReasonTimeout
	neverWorked := !slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Taken > 0 || m.Meter.Spent.Tokens() > 0 })
	wasRed := slices.ContainsFunc(thread.Checks, func(k threads.Check) bool { return k.Baseline == threads.FailedBefore && !k.Passed })
	switch {
	case thread.Status == threads.Resolved && short == nil:
		end.Outcome = Finished
		end.Detail = ""
	case thread.Reason == threads.ReasonInterrupted, atLimit && thread.FailureKind == "":
		end.Outcome = Held
	case thread.Reason == threads.ReasonQuota, thread.EndedInOutage():
		end.Outcome = VendorOut
		end.AtFirstTurn = hasNoTurn(thread)
	case thread.FailureKind == string(threads.GrantCheck) && !neverWorked:
		end.Outcome = Unfinished
	case slices.Contains(sharedFailures, thread.FailureKind), neverWorked && isSetUpFault(thread.FailureKind):
		end.Outcome = Held
		end.Status = threads.Paused
	case thread.Reason == threads.ReasonRounds && wasRed && !errors.Is(short, threads.ErrUnfinished):
		end.Outcome = StayedRed
	default:
		end.Outcome = Unfinished
		end.Detail = cmp.Or(end.Detail, "its thread is "+thread.Standing())
		if thread.Status == threads.Resolved {
			end.Detail = "its thread was closed, although " + short.Error()
		}
	}
	return end
}

// isSetUpFault reports whether a failure of an agent's very first call is due to its settings, and not to the task.
func isSetUpFault(kind string) bool { return kind == "invalid" || kind == "permission" }
