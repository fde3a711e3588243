package view

import (
	"time"

	"github.com/rota-agents/rota/threads"
)

// A Report is the JSON form of `rota report`. Scripts rely on it: fields may be added, never changed.
type Report struct {
	Project string `json:"project"`
	// Since is missing in a report on the whole life of one thread or plan.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`
	// Needs is not limited to the period.
	Needs    []Need          `json:"needs_user"`
	Plans    []PlanReport    `json:"plans"`
	Threads  []ThreadReport  `json:"threads"`
	Sessions []SessionReport `json:"sessions"`
	Totals   Totals          `json:"totals"`
	// Problems says what could not be read, where that is not about one of the entries.
	Problems []string `json:"problems,omitempty"`
}

// Work is what has come of a thread or a task. It covers the threads that their agents started.
type Work struct {
	// Outcome is one sentence.
	Outcome string `json:"outcome,omitempty"`
	// Verified is as in [Thread]. A task must also have landed.
	Verified bool `json:"verified"`
	// WasVerified is set for a thread that was verified when it ended, and whose files have changed since.
	WasVerified bool `json:"was_verified,omitempty"`
	Rounds      int  `json:"rounds,omitempty"`
	// Changes is missing if they are not known.
	Changes  *Diffstat  `json:"changes,omitempty"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Denied has the calls that were refused in the period.
	Denied   []Denial `json:"denied,omitempty"`
	Children []Child  `json:"children,omitempty"`
	Next     string   `json:"next,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// A Diffstat is the JSON form of all that a thread or a task has changed.
type Diffstat struct {
	Source  DiffSource   `json:"source"`
	Added   int          `json:"added"`
	Removed int          `json:"removed"`
	Files   []FileChange `json:"files"`
}

// A DiffSource says what a diffstat was worked out from.
type DiffSource string

// The sources of a diffstat.
const (
	// FromCommit is a task's commit.
	FromCommit DiffSource = "commit"
	// FromFiles compares the files that a thread began with to those that it left.
	FromFiles DiffSource = "files"
	// FromTurns adds up the turns' patches, so a line that two turns changed counts twice.
	FromTurns DiffSource = "turns"
)

// DiffstatOf adds up the changes of files.
func DiffstatOf(source DiffSource, files []FileChange) *Diffstat {
	stat := &Diffstat{Source: source, Files: append([]FileChange{}, files...)}
	for _, file := range files {
		stat.Added += file.Added
		stat.Removed += file.Removed
	}
	return stat
}

// A Child is a thread or a session that an agent has started.
type Child struct {
	ID      string        `json:"id"`
	Subject string        `json:"subject"`
	State   Phase         `json:"state,omitempty"`
	Session bool          `json:"session,omitempty"`
	Usage   threads.Usage `json:"usage"`
}

// Spending is what an entry of a report has spent in its whole life, and the part of that before the period.
type Spending struct {
	Usage        threads.Usage `json:"usage"`
	BeforePeriod threads.Usage `json:"usage_before_period,omitzero"`
}

// A ThreadReport is a thread in a report.
type ThreadReport struct {
	ID      string         `json:"id"`
	Subject string         `json:"subject"`
	Status  threads.Status `json:"status"`
	Reason  threads.Reason `json:"reason,omitempty"`
	Detail  string         `json:"detail,omitempty"`
	State   Phase          `json:"state"`
	Updated time.Time      `json:"updated"`
	Fork    *threads.Fork  `json:"fork,omitempty"`
	// Merged and Discarded are as in [Thread].
	Merged    []string `json:"merged,omitempty"`
	Discarded []string `json:"discarded,omitempty"`
	Work
	Spending
	// ElapsedMS is the time on its budget's clock. A thread that draws on another's budget has none.
	ElapsedMS int64 `json:"elapsed_ms,omitempty"`
}

// A PlanReport is a plan in a report.
type PlanReport struct {
	PlanSummary
	Spending
	ElapsedMS int64        `json:"elapsed_ms"`
	Tasks     []TaskReport `json:"tasks"`
	Next      string       `json:"next,omitempty"`
	// Merge is the command that takes the work which has landed.
	Merge    string   `json:"merge,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// A TaskReport is a task in a report. Its usage covers all its threads.
type TaskReport struct {
	Task
	// Active is set if it was worked on in the period. Of its Work, any other task has only Next.
	Active       bool          `json:"active"`
	BeforePeriod threads.Usage `json:"usage_before_period,omitzero"`
	Work
}

// A SessionReport is a session of one agent in a report.
type SessionReport struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Engine
	Updated time.Time `json:"updated"`
	Spending
	Denied   []Denial `json:"denied,omitempty"`
	Problems []string `json:"problems,omitempty"`
}
