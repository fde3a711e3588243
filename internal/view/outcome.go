package view

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view/advice"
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
	case !s.Gated() && short == nil:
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
	return advice.Flags(limits.Exhausted())
}

// NeedsAcceptance reports whether changed tests are all that keeps a thread from its check.
func NeedsAcceptance(s *threads.State) bool {
	return errors.Is(s.Shortcoming(), threads.ErrTestsChanged)
}

// A row is a labelled line of a summary. One without a value is left out.
type row struct{ label, value string }

func formatRows(rows []row) string {
	const width = 9
	var b strings.Builder
	for _, r := range rows {
		if r.value != "" {
			fmt.Fprintf(&b, "%-*s%s\n", width, r.label, terminal.Indent(r.value, strings.Repeat(" ", width))[width:])
		}
	}
	return b.String()
}

// evidenceRows has the checks, the verdicts and the denied calls. withOutput adds what a failed check printed.
func evidenceRows(s *threads.State, results []threads.CheckResult, withOutput bool) []row {
	var rows []row
	for _, r := range results {
		rows = append(rows, row{label: "Check", value: checkLine(s, r, stateOf(s, r))})
		if withOutput && r.ExitCode != 0 {
			rows = append(rows, row{label: "Output", value: LastLines(r.Output)})
		}
	}
	for _, m := range s.Members {
		if m.Votes {
			rows = append(rows, row{label: "Review", value: s.Label(m.Speaker) + " " + verdictWords(m)})
		}
	}
	for _, denial := range s.Denials {
		rows = append(rows, row{label: "Denied", value: terminal.Line(s.Label(denial.By)+": "+denial.Call, 300)})
	}
	return rows
}

func verdictWords(m threads.Member) string {
	switch {
	case m.Verdict == threads.Approve:
		return "approves"
	case m.Verdict == threads.Block:
		return "blocks"
	case m.Outdated:
		return "has not reviewed the latest state"
	}
	return "has given no verdict"
}

const mostListedFiles = 10

func diffstat(files []FileChange) string {
	if files == nil {
		return ""
	}
	if len(files) == 0 {
		return "no file"
	}
	added, removed := 0, 0
	var lines []string
	for _, file := range files {
		added += file.Added
		removed += file.Removed
		line := fmt.Sprintf("%s +%d -%d", terminal.Line(file.Path, 200), file.Added, file.Removed)
		if file.Agent != "" {
			line = file.Agent + ": " + line
		}
		if file.Test {
			line += " (the check rests on it)"
		}
		lines = append(lines, "  "+line)
	}
	if more := len(lines) - mostListedFiles; more > 0 {
		lines = append(lines[:mostListedFiles], fmt.Sprintf("  and %d more", more))
	}
	return fmt.Sprintf("%s, +%d -%d\n%s", plural.Count(len(files), "file"), added, removed, strings.Join(lines, "\n"))
}

// spent is a thread's usage, with the part of its cost that is known.
func spent(s *threads.State) string {
	used := s.Usage()
	if used.CostUSD == nil && s.Charged > 0 {
		return fmt.Sprintf("%s · at least $%.4f", Usage(used), s.Charged)
	}
	return Cost(used)
}
