package view

import (
	"slices"

	"github.com/rota-agents/rota/threads"
)

// A ThreadDiff is the JSON form of all that a thread has changed in this project.
type ThreadDiff struct {
	// Folders has one entry, or one for each work tree of an isolated thread.
	Folders []FolderDiff `json:"folders"`
	// Comments says what a comment would do now. It is empty if none can be taken.
	Comments CommentRoute `json:"comments,omitempty"`
}

// A CommentRoute is the way by which a comment gets to agents.
type CommentRoute string

// The routes of a comment.
const (
	CommentPosts    CommentRoute = "post"
	CommentReopens  CommentRoute = "reopen"
	CommentRetries  CommentRoute = "retry"
	CommentAddsTask CommentRoute = "add_task"
)

// A FolderDiff is the JSON form of what has changed in one folder, with the evidence about those very files.
type FolderDiff struct {
	// Agent is set if the folder is that one's work tree.
	Agent  string     `json:"agent,omitempty"`
	Source DiffSource `json:"source"`
	// Snapshot identifies the files that were looked at, and Commit is set in its place for a task that has landed.
	Snapshot string `json:"snapshot,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Notes are sentences on what is compared.
	Notes    []string       `json:"notes,omitempty"`
	Evidence []DiffEvidence `json:"evidence"`
	// Unmerged is set if the work can be merged or discarded, and Best if it is the judge's choice.
	Unmerged bool `json:"unmerged,omitempty"`
	Best     bool `json:"best,omitempty"`
	// FileCount and TestCount cover all files, also those that were not asked for. Added and Removed cover only Files.
	FileCount int `json:"file_count"`
	TestCount int `json:"test_count"`
	Added     int `json:"added"`
	Removed   int `json:"removed"`
	// Files has those first that the check rests on.
	Files []FileDiff `json:"files"`
	// Annotations are about files that are no longer part of the work.
	Annotations []Annotation `json:"annotations,omitempty"`
}

// DiffEvidence is [Evidence] with how it bears on the files of a [FolderDiff].
type DiffEvidence struct {
	Evidence
	Bearing Bearing `json:"bearing"`
	// Output is what a check printed.
	Output string `json:"output,omitempty"`
}

// A Bearing says what a check or a verdict means for some files.
type Bearing string

// The bearings. Only the first two are about the files at hand.
const (
	BearsFor     Bearing = "for"
	BearsAgainst Bearing = "against"
	BearsOnOther Bearing = "outdated"
	BearsNothing Bearing = "missing"
)

// EvidenceFor returns the check of one checkout, and the verdicts. The state must have observed the files that are shown.
func EvidenceFor(s *threads.State, of threads.Speaker, results []threads.CheckResult) []DiffEvidence {
	// EvidenceOf has the checks in their order, and then the voters in theirs.
	all := EvidenceOf(s, results)
	evidence := []DiffEvidence{}
	for i, k := range s.Checks {
		if k.Of != of {
			continue
		}
		e := DiffEvidence{Evidence: all[i], Bearing: BearsNothing}
		e.Command = s.Until
		if at := slices.IndexFunc(results, func(r threads.CheckResult) bool { return r.Of == of }); at >= 0 {
			e = checkBearing(all[i], k, results[at], s.Checkout(of).Snapshot)
		}
		evidence = append(evidence, e)
	}
	verdicts := all[len(s.Checks):]
	for _, m := range s.Members {
		if m.Votes {
			evidence = append(evidence, verdictBearing(verdicts[0], m))
			verdicts = verdicts[1:]
		}
	}
	return evidence
}

func checkBearing(check Evidence, k threads.Check, result threads.CheckResult, snapshot string) DiffEvidence {
	e := DiffEvidence{Evidence: check, Bearing: BearsAgainst, Output: result.Output}
	switch {
	case !k.Current && result.Snapshot == snapshot:
		// The files that git ignores may have changed.
		e.Bearing = BearsOnOther
		e.Says = passedOrFailed(result) + " on these files, but has to run again, as the work has gone on since"
	case !k.Current:
		e.Bearing = BearsOnOther
		e.Says = "has not run on these files: it " + passedOrFailed(result) + " on other ones"
	case result.BeforeWork && result.ExitCode == 0:
		e.Bearing = BearsNothing
	case check.Holds:
		e.Bearing = BearsFor
	}
	return e
}

func passedOrFailed(result threads.CheckResult) string {
	if result.ExitCode == 0 {
		return "passed"
	}
	return "failed"
}

func verdictBearing(verdict Evidence, m threads.Member) DiffEvidence {
	e := DiffEvidence{Evidence: verdict, Bearing: BearsOnOther}
	switch {
	case verdict.Holds:
		e.Bearing = BearsFor
	case m.Verdict == threads.Block && m.Reviewed:
		e.Bearing = BearsAgainst
	case m.Verdict == threads.Block:
		e.Says = "blocked an earlier state, and that block stands"
	case m.Outdated:
		e.Says = "approved earlier, but not since the latest change or message of yours"
	case m.Verdict == "":
		e.Bearing = BearsNothing
	}
	return e
}
