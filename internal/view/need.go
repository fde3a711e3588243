package view

import (
	"errors"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/threads"
)

// A Need is the JSON form of something that waits for the user. Scripts rely on it: fields may be added, never changed.
type Need struct {
	Kind  NeedKind `json:"kind"`
	Cause Cause    `json:"cause"`
	// Key names the need for as long as its thread, task or branch stays as it is.
	Key string `json:"key"`
	// ID is that of the request or the task.
	ID     string `json:"id,omitempty"`
	Plan   string `json:"plan,omitempty"`
	Thread string `json:"thread,omitempty"`
	// Title is that of the task, or else of the thread or plan.
	Title string `json:"title,omitempty"`
	// Detail is the cause in full, and Text is the whole need in a line.
	Detail  string    `json:"detail,omitempty"`
	Text    string    `json:"text"`
	Command string    `json:"command"`
	Since   time.Time `json:"since,omitzero"`
	// ResetsAt is when a quota is back, if that is known.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Raise has those of Limits that leave no room to go on.
	Raise  []nextstep.Limit `json:"raise,omitempty"`
	Limits Limits           `json:"limits,omitzero"`
	// Agents have unmerged work in a thread, and Branch has that of a plan.
	Agents []string `json:"agents,omitempty"`
	Branch string   `json:"branch,omitempty"`
	// Run may be set for a thread or a plan that is to be resumed.
	Run *Run `json:"run,omitempty"`

	// Request is left out of the JSON, since its preview is not redacted.
	Request *asks.Request `json:"-"`
}

// Raises reports whether a limit is among those to raise.
func (n Need) Raises(limit nextstep.Limit) bool { return slices.Contains(n.Raise, limit) }

// A NeedKind says what it is that waits.
type NeedKind string

// The kinds of need.
const (
	NeedApproval NeedKind = "approval"
	NeedQuestion NeedKind = "question"
	NeedPaused   NeedKind = "paused"
	NeedStopped  NeedKind = "stopped"
	NeedQuiet    NeedKind = "quiet"
	NeedUnserved NeedKind = "unserved"
	NeedUnmerged NeedKind = "unmerged"
	NeedPlan     NeedKind = "plan"
	NeedTask     NeedKind = "task"
)

// A Cause says why something waits for the user.
type Cause string

// The causes.
const (
	CauseApproval     Cause = "approval"
	CauseQuestion     Cause = "question"
	CauseReply        Cause = "reply"
	CauseBlocked      Cause = "blocked"
	CauseTestsChanged Cause = "tests_changed"
	CauseCheckFailing Cause = "check_failing"
	CauseStuck        Cause = "stuck"
	CauseFailed       Cause = "failed"
	CauseOutOfQuota   Cause = "out_of_quota"
	CauseOutOfBudget  Cause = "out_of_budget"
	CauseOutOfRounds  Cause = "out_of_rounds"
	CauseRunDied      Cause = "run_died"
	CauseInterrupted  Cause = "interrupted"
	CauseUnfinished   Cause = "unfinished"
	CauseNoWorker     Cause = "no_worker"
	CauseNoChange     Cause = "no_change"
	CauseUnmerged     Cause = "unmerged"
)

var causeLabels = map[Cause]string{
	CauseApproval: "needs approval", CauseQuestion: "has a question", CauseReply: "needs your reply", CauseBlocked: "blocked by a review",
	CauseTestsChanged: "changed tests", CauseCheckFailing: "check failing", CauseStuck: "stuck", CauseFailed: "failed",
	CauseOutOfQuota: "out of quota", CauseOutOfBudget: "out of budget", CauseOutOfRounds: "out of rounds", CauseRunDied: "run died",
	CauseInterrupted: "interrupted", CauseUnfinished: "unfinished", CauseNoWorker: "no worker", CauseNoChange: "changed nothing",
	CauseUnmerged: "work to merge",
}

// Label is the cause in a few words.
func (c Cause) Label() string { return causeLabels[c] }

var phaseCauses = map[Phase]Cause{
	PhaseNeedsReply: CauseReply, PhaseBlocked: CauseBlocked, PhaseCheckFailing: CauseCheckFailing, PhaseFailed: CauseFailed,
	PhaseOutOfQuota: CauseOutOfQuota, PhaseOutOfBudget: CauseOutOfBudget, PhaseOutOfRounds: CauseOutOfRounds,
	PhaseRunDied: CauseRunDied, PhasePaused: CauseInterrupted,
}

// CauseOf says why a thread, or the root of a plan, has ended short of its goal.
func CauseOf(s *threads.State) Cause {
	phase := endPhase(s)
	// The other ends cut a thread off, wherever its goals stood.
	if phase == PhaseNeedsReply || phase == PhaseOutOfRounds {
		switch short := s.Shortcoming(); {
		case errors.Is(short, threads.ErrTestsChanged):
			return CauseTestsChanged
		case errors.Is(short, threads.ErrBlocked):
			return CauseBlocked
		case slices.ContainsFunc(s.Members, func(m threads.Member) bool { return m.Stuck != "" }):
			return CauseStuck
		}
	}
	if cause, known := phaseCauses[phase]; known {
		return cause
	}
	return CauseUnfinished
}

// NeedOf describes a thread, or the root of a plan, that has ended short of its goal. It sets no text and no command.
func NeedOf(head threads.Record) Need {
	s := &head.State
	return Need{
		Kind: NeedKind(s.Status), Cause: CauseOf(s), Thread: s.ID, Title: s.Subject, Detail: s.Detail, Since: head.Time.Truncate(time.Second).UTC(),
		ResetsAt: s.ResetsAt, Raise: limitsToRaise(head), Limits: limitsOf(head.Budget),
	}
}

// Needs is the JSON form of all that waits for the user.
type Needs struct {
	Open []Need `json:"needs_user"`
	// Aside has those that the user has put aside.
	Aside []Need `json:"put_aside"`
}
