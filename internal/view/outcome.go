package view

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A FileChange is the JSON form of a file that differs from the start of a thread.
type FileChange struct {
	Path string `json:"path"`
	// Agent is set if it is in that one's work tree.
	Agent   string `json:"agent,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Test is set if the check rests on it.
	Test bool `json:"test,omitempty"`
}

// Outcome says in one sentence whether a thread that has ended can be relied on.
func Outcome(s *threads.State) string {
	short := s.Shortcoming()
	switch {
	case s.Verified() && len(s.Checks) == 0:
		return "Verified by review alone: no check ran."
	case s.Verified():
		return "Verified."
	case !s.Gated() && short == nil && s.Status != threads.Resolved && s.Reason != threads.ReasonRounds:
		return "Not done, and nothing was verified."
	case !s.Verifiable() && short == nil && (s.Task == nil || s.Status == threads.Resolved):
		return "Nothing was verified: the thread has no check, and asks for no verdict."
	case !s.Gated():
		return "Not done, and nothing was verified: " + short.Error() + "."
	case short != nil:
		return "Not verified: " + strings.TrimSuffix(short.Error(), ".") + "."
	case s.Status == threads.Resolved:
		return "Not verified: its goals were met, but no snapshot ties that to the files as they are."
	}
	return "Not verified: the thread has not finished."
}

// Blockers names the voters whose block stands.
func Blockers(s *threads.State) string {
	var labels []string
	for _, m := range s.Members {
		if m.Votes && m.Verdict == threads.Block {
			labels = append(labels, s.Label(m.Speaker))
		}
	}
	return strings.Join(labels, ", ")
}

// ResumeFlags returns what `rota run --resume` needs so that a thread can go on.
func ResumeFlags(head threads.Record) []string {
	flags := advice.Flags(limitsToRaise(head))
	if head.State.FailureKind != string(runners.FailLimit) {
		return flags
	}
	// The failure's text names the limit of a turn that was reached.
	if strings.Contains(head.State.Detail, "max_tool_calls") {
		return append(flags, "--max-tool-calls N")
	}
	return append(flags, "--max-turns N")
}

// LacksRounds reports whether a thread can go on only with more rounds.
func LacksRounds(head threads.Record) bool {
	return slices.Contains(limitsToRaise(head), nextstep.Rounds)
}

func limitsToRaise(head threads.Record) []nextstep.Limit {
	limits := head.Budget
	switch head.State.Reason {
	case threads.ReasonRounds, threads.ReasonBudget, threads.ReasonNeedsUser:
	case threads.ReasonOutdated:
		if limits.Turns < limits.MaxTurns {
			return nil
		}
	default:
		// If the turns are used up, what was cut off is a check or the judge, which need none.
		limits.MaxTurns = 0
	}
	return limits.Exhausted()
}
