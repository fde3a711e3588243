package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/threads"
)

// A Candidate is the JSON form of an agent's unmerged work.
type Candidate struct {
	Agent  string   `json:"agent"`
	Branch string   `json:"branch"`
	Path   string   `json:"path"`
	Files  []string `json:"files"`
	// Uncommitted is set if some of the work is only in the work tree, and not yet on the branch.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Passed is missing if no check has run on it, or its pass is out of date.
	Passed *bool `json:"check_passed,omitempty"`
	Best   bool  `json:"best,omitempty"`
	// BlockedBy names the voters whose block stands.
	BlockedBy string `json:"blocked_by,omitempty"`
	// Problem is set if the work tree cannot be read.
	Problem string `json:"problem,omitempty"`
	// Conflicts are those that a merge has left in the user's files.
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Notice is set if a merge has changed settings that the user should look at.
	Notice string `json:"notice,omitempty"`
}

// A Conflict is the JSON form of a file that the user and an agent have both changed.
type Conflict struct {
	Path string `json:"path"`
	// Marked is set if the file has both versions, between conflict markers.
	Marked bool `json:"marked,omitempty"`
	// Beside has the agent's version otherwise, unless the agent deleted the file.
	Beside string `json:"beside,omitempty"`
}

func (c Conflict) String() string {
	switch {
	case c.Marked:
		return fmt.Sprintf("%q has conflict markers", c.Path)
	case c.Beside != "":
		return fmt.Sprintf("%q is as you have it, and the agent's version is %q", c.Path, c.Beside)
	}
	return fmt.Sprintf("%q is as you have it, although the agent deleted it", c.Path)
}

// Candidates has a line for each.
func Candidates(all []Candidate) string {
	lines := make([]string, len(all))
	for i, c := range all {
		place := "on the branch " + c.Branch
		if c.Uncommitted {
			place = "in " + c.Path
		}
		lines[i] = fmt.Sprintf("%s: %s %s", c.Agent, plural.Count(len(c.Files), "file"), place)
		switch {
		case c.Problem != "":
			lines[i] = fmt.Sprintf("%s: a work tree that cannot be read: %s", c.Agent, c.Problem)
		case c.BlockedBy != "":
			lines[i] += ", blocked by " + c.BlockedBy
		case c.Passed == nil:
		case *c.Passed:
			lines[i] += ", check passes"
		default:
			lines[i] += ", check fails"
		}
		if c.Best {
			lines[i] += ", the judge's choice"
		}
	}
	return strings.Join(lines, "\n")
}

// A Check is the JSON form of a check's latest result.
type Check struct {
	Project string `json:"project"`
	// Agent is set if it ran in that one's work tree.
	Agent   string `json:"agent,omitempty"`
	Command string `json:"command"`
	// Passed is true only of the files as they are, and of tests that are unchanged or accepted.
	Passed   bool   `json:"passed"`
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output"`
	// BeforeWork marks the run before the first turn, and Outdated one that is of other files than today's.
	BeforeWork bool `json:"before_work,omitempty"`
	Outdated   bool `json:"outdated,omitempty"`
	// NeedsTests has the changed tests, if it passes only with them.
	NeedsTests []string `json:"needs_tests,omitempty"`
}

// StateOf returns what the thread makes of a check's latest result.
func StateOf(s *threads.State, r threads.CheckResult) threads.Check {
	i := slices.IndexFunc(s.Checks, func(k threads.Check) bool { return k.Of == r.Of })
	return s.Checks[i]
}

func checkOf(s *threads.State, r threads.CheckResult, k threads.Check) Check {
	return Check{
		Project: s.ProjectName(r.Of), Agent: r.Of.Name, Command: r.Command, ExitCode: r.ExitCode, Output: r.Output,
		Passed: r.ExitCode == 0 && k.Current && s.TestsAccepted(k), BeforeWork: r.BeforeWork, Outdated: !k.Current, NeedsTests: k.NeedsTests,
	}
}

// Denials returns the latest calls that were refused in a thread.
func Denials(s *threads.State) (all []Denial) {
	for _, denial := range s.Denials {
		all = append(all, Denial{Agent: s.Label(denial.By), Call: denial.Call})
	}
	return all
}

// A Denial is the JSON form of a tool call that was refused.
type Denial struct {
	Agent string `json:"agent"`
	Call  string `json:"call"`
}

// LastLines is the end of a check's output, where the cause usually is.
func LastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	lines = lines[max(0, len(lines)-10):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.300s", line)
	}
	return strings.Join(lines, "\n")
}

// A Breach is the JSON form of a change to a path that another had claimed.
type Breach struct {
	Path   string `json:"path"`
	Holder string `json:"holder"`
	Agent  string `json:"agent"`
	Turn   int    `json:"turn,omitempty"`
}

// Details is what is shown of a thread beyond its turns.
type Details struct {
	// Head has only the evidence that holds for the files as they are.
	Head threads.Record
	// Changes is nil if they are not known, or not asked for.
	Changes []FileChange
	Checks  []threads.CheckResult
	// Patches is by the turn's number.
	Patches    map[int]string
	Candidates []Candidate
	// Account has the attempts behind the turns that are shown. It is nil if no turn is.
	Account *threads.Account
	// Run may be nil.
	Run *Run
}

// StateWhenRecorded is StateOf for a result that has just come in. The turn that its record grants has yet to change anything.
func StateWhenRecorded(s *threads.State, r threads.CheckResult) threads.Check {
	k := StateOf(s, r)
	k.Current = true
	return k
}
