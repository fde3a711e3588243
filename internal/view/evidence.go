package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/threads"
)

// Evidence is the JSON form of what one check or one voter says of a thread's files.
type Evidence struct {
	// Kind is "check" or "verdict".
	Kind string `json:"kind"`
	// By is the voter, or whose check it is if the thread has several.
	By      string `json:"by,omitempty"`
	Command string `json:"command,omitempty"`
	// Holds is true only of a pass or an approval that is about the final files.
	Holds bool   `json:"holds"`
	Says  string `json:"says"`
}

// EvidenceOf lists a thread's checks and voters. results has the latest of each check that has run.
func EvidenceOf(s *threads.State, results []threads.CheckResult) []Evidence {
	var all []Evidence
	for _, k := range s.Checks {
		check := Evidence{Kind: "check", Says: "has not run"}
		if len(s.Checks) > 1 {
			check.By = s.CheckLabel(k.Of)
		}
		if i := slices.IndexFunc(results, func(r threads.CheckResult) bool { return r.Of == k.Of }); i >= 0 {
			r := results[i]
			check.Command = r.Command
			check.Holds = checkOf(s, r, k).Passed
			check.Says = CheckWords(s, r, k)
			if !k.Current && (r.ExitCode != 0 || r.BeforeWork) {
				check.Says += ", and has not run on the final files"
			}
		} else if k.Runs > 0 {
			check.Says = "has a result that cannot be read"
		}
		all = append(all, check)
	}
	isChanging := slices.ContainsFunc(s.Checkouts, func(c threads.Checkout) bool { return c.Writing })
	for _, m := range s.Members {
		if !m.Votes {
			continue
		}
		verdict := Evidence{Kind: "verdict", By: s.Label(m.Speaker), Holds: m.Verdict == threads.Approve && !isChanging, Says: VerdictWords(m)}
		if m.Verdict == threads.Approve && isChanging {
			verdict.Says = "has approved files that a turn may be changing"
		}
		all = append(all, verdict)
	}
	return all
}

// CheckWords says what a check's result means for a thread, as in "passes".
func CheckWords(s *threads.State, r threads.CheckResult, k threads.Check) string {
	switch {
	case r.BeforeWork && r.ExitCode == 0:
		return "is green before any work, so it cannot prove the task"
	case r.BeforeWork:
		return fmt.Sprintf("fails before any work, with exit code %d", r.ExitCode)
	case r.ExitCode != 0:
		return fmt.Sprintf("fails with exit code %d", r.ExitCode)
	case !k.Current:
		return "has not run on the files as they are"
	case !s.TestsAccepted(k):
		return "fails with the earlier " + strings.Join(k.NeedsTests, ", ")
	case len(k.NeedsTests) > 0:
		return "passes with accepted changes to " + strings.Join(k.NeedsTests, ", ")
	}
	return "passes"
}

// VerdictWords says where a voter stands, as in "approves".
func VerdictWords(m threads.Member) string {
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
