package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A PlanStatus says whether a plan is being worked on.
type PlanStatus string

// The statuses of a plan.
const (
	// PlanNew is a source that has only been read.
	PlanNew     PlanStatus = "new"
	PlanRunning PlanStatus = "running"
	PlanPaused  PlanStatus = "paused"
	PlanStopped PlanStatus = "stopped"
	// PlanDone has no task left undone.
	PlanDone PlanStatus = "done"
)

// A PlanSummary is the JSON form of a plan in a list. Scripts rely on it: fields may be added, never changed.
type PlanSummary struct {
	ID       string         `json:"id"`
	Title    string         `json:"title"`
	Source   string         `json:"source,omitempty"`
	Status   PlanStatus     `json:"status"`
	Reason   threads.Reason `json:"reason,omitempty"`
	Detail   string         `json:"detail,omitempty"`
	ResetsAt time.Time      `json:"resets_at,omitzero"`
	Into     string         `json:"into"`
	Parallel int            `json:"parallel,omitempty"`
	// Single is set for the one task of `rota run --branch`.
	Single  bool      `json:"single,omitempty"`
	Created time.Time `json:"created,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
	// Total counts all tasks, and Undone those that are still to be done.
	Total  int `json:"total"`
	Undone int `json:"undone"`
	// QueueChecks counts the runs of the check in the landing queue.
	QueueChecks int `json:"queue_checks"`
	// Run is set if its run was detached or has failed.
	Run *Run `json:"run,omitempty"`

	// HasLanded is set once any task has.
	HasLanded bool `json:"-"`
}

// A Plan is the JSON form of a plan with its tasks.
type Plan struct {
	PlanSummary
	// Format is that of the source, and is set only when that has just been read.
	Format string        `json:"format,omitempty"`
	Until  string        `json:"until,omitempty"`
	Usage  threads.Usage `json:"usage"`
	Limits Limits        `json:"limits,omitzero"`
	Tasks  []Task        `json:"tasks"`

	// Exhausted has the flags of the limits that leave no room.
	Exhausted []string `json:"-"`
	// Patience is set if a quota or an outage has ended its run.
	Patience Patience `json:"-"`
	// Ended and Cause say when and why its latest run has ended, and Raise has the limits that leave no room.
	Ended time.Time        `json:"-"`
	Cause Cause            `json:"-"`
	Raise []nextstep.Limit `json:"-"`
}

// A Task is the JSON form of one of a plan's tasks.
type Task struct {
	ID     string       `json:"id"`
	Title  string       `json:"title"`
	Needs  []string     `json:"needs"`
	Status plans.Status `json:"status"`
	// Thread is the latest of Threads.
	Thread  string        `json:"thread"`
	Commit  string        `json:"commit"`
	Detail  string        `json:"detail"`
	Usage   threads.Usage `json:"usage,omitzero"`
	Threads []string      `json:"threads,omitempty"`
	// WaitsFor is set while a task that has begun waits, and ResetsAt if that is for a quota whose reset is known.
	WaitsFor threads.Obstacle `json:"waits_for,omitempty"`
	ResetsAt time.Time        `json:"resets_at,omitzero"`
	// Activity, WaitsOn and SharesFileWith are set only on a [Board] and in a [Preview]. Activity is that of a running
	// task's thread. WaitsOn has the needs that have yet to land, and SharesFileWith is a task that it cannot run beside.
	Activity       *Activity `json:"activity,omitempty"`
	WaitsOn        []string  `json:"waits_on,omitempty"`
	SharesFileWith string    `json:"shares_file_with,omitempty"`
	// Undone is set if it is still to be done, which includes one for which its agents changed nothing.
	Undone bool `json:"undone,omitempty"`
	// RanOut is set if it has failed for lack of rounds.
	RanOut    bool   `json:"ran_out,omitempty"`
	BlockedBy string `json:"blocked_by,omitempty"`
	Repairs   int    `json:"repairs,omitempty"`
	Flaky     bool   `json:"flaky,omitempty"`
	// AddedBy is the agent that proposed it.
	AddedBy string   `json:"added_by,omitempty"`
	Files   []string `json:"files,omitempty"`
	File    string   `json:"file,omitempty"`
	Line    int      `json:"line,omitempty"`
	// Text and Handoff are set where a task is shown by itself.
	Text    string `json:"text,omitempty"`
	Handoff string `json:"handoff,omitempty"`
}

// SummaryOf describes a plan as of its record from a time, with the state of its root thread.
func SummaryOf(plan plans.Plan, updated time.Time, root *threads.State) PlanSummary {
	s := PlanSummary{
		ID: plan.ID, Title: plan.Title, Source: plan.Source, Into: plan.Into, Parallel: plan.Parallel, Single: plan.Single,
		Created: plan.Created.Truncate(time.Second), Updated: updated.Truncate(time.Second),
		Total: plan.Counts.Total(), Undone: plan.Undone, QueueChecks: plan.Checks, HasLanded: plan.Counts[plans.Landed] > 0,
	}
	switch {
	case root.Status == threads.Open:
		s.Status = PlanRunning
		return s
	case plan.Undone == 0:
		s.Status = PlanDone
		return s
	case root.Status == threads.Resolved:
		// A task has been added or retried since.
		s.Status = PlanStopped
		s.Reason = threads.ReasonUnfinished
		return s
	case root.Status == threads.Paused:
		s.Status = PlanPaused
	default:
		s.Status = PlanStopped
	}
	s.Reason = root.Reason
	s.Detail = root.Detail
	s.ResetsAt = root.ResetsAt
	return s
}

// PlanOf describes a plan. family has the heads of its root and of all threads under that, by id.
func PlanOf(state *plans.State, family map[string]threads.Record) Plan {
	root := family[state.ID].State
	p := Plan{PlanSummary: SummaryOf(state.Plan, state.Updated, &root), Until: state.Team.Until, Tasks: []Task{}}
	var latest threads.Record
	spent := map[string]threads.Usage{}
	for _, head := range family {
		if head.Seq > latest.Seq {
			latest = head
		}
		used := head.State.Usage()
		p.Usage = p.Usage.Add(used)
		// What an agent has handed to a thread of its own is spent on its task too.
		for head.State.Parent != "" {
			head = family[head.State.Parent]
		}
		if task := head.State.Task; task != nil {
			spent[task.ID] = spent[task.ID].Add(used)
		}
	}
	p.Limits = limitsOf(latest.Budget)
	p.Exhausted = advice.Flags(latest.Budget.Exhausted())
	p.Raise = latest.Budget.Exhausted()
	p.Ended = family[state.ID].Time
	p.Cause = CauseOf(&root)
	p.Patience = PatienceFor(family[state.ID], time.Now())

	blockers := state.Blockers()
	for _, stored := range state.Tasks {
		task := TaskOf(stored)
		task.Usage = spent[task.ID]
		task.Threads = slices.DeleteFunc(task.Threads, func(id string) bool { return family[id].Seq == 0 })
		task.Thread = plans.Progress{Threads: task.Threads}.Thread()
		if blocker := blockers[task.ID]; blocker != "" && task.Status != plans.Skipped && task.Status != plans.Landed {
			task.Status = plans.Blocked
			task.BlockedBy = blocker
			task.Detail = "it needs " + blocker + ", which has failed"
		} else if task.Status == plans.Running && p.Status != PlanRunning {
			task.Status = plans.Waiting
		} else if task.Status == plans.Running {
			p.noteWait(&task, NextWait(new(family[task.Thread].State)))
		}
		p.Tasks = append(p.Tasks, task)
	}
	return p
}

// CanGoOn reports whether resuming the plan would lead to work. isEased is set if that adds rounds, or accepts changed tests.
func (p Plan) CanGoOn(isEased bool) bool {
	return slices.ContainsFunc(p.Tasks, func(t Task) bool {
		return t.Status == plans.Waiting || t.Status == plans.Landing || (isEased && t.RanOut)
	})
}

// TaskOf describes a task as far as that needs nothing of the others, or of its threads.
func TaskOf(t plans.Task) Task {
	task := Task{
		ID: t.ID, Title: t.Spec.Title, Needs: append([]string{}, t.Spec.Needs...), Status: t.Status, Thread: t.Thread(), Commit: t.Commit,
		Detail: t.Detail, Threads: slices.Clone(t.Threads), Undone: t.IsUndone(), RanOut: t.RanOut && t.Status == plans.Failed,
		Repairs: t.Repairs, Flaky: t.Flaky, AddedBy: t.AddedBy, Files: t.Spec.Files, File: t.Spec.File, Line: t.Spec.Line,
	}
	if t.IsHeld() {
		task.Status = plans.Waiting
		task.WaitsFor = t.Parked.For
		task.ResetsAt = t.Parked.Ending.ResetsAt
	}
	return task
}

// NextForTask returns the command that a user most likely wants next, or "". spell gives a command of rota's, and
// resume is the one that continues the plan.
func NextForTask(p PlanSummary, t Task, spell func(words ...string) string, resume string) string {
	switch {
	case t.Status == plans.Landed:
		return fmt.Sprintf("git show %.8s", t.Commit)
	case t.Status == plans.Failed:
		return spell("task", "retry", t.ID, "--plan", p.ID)
	case t.Status == plans.Blocked:
		return spell("task", "show", t.BlockedBy, "--plan", p.ID)
	case t.Status == plans.Skipped && t.Undone:
		return spell("task", "skip", t.ID, "--plan", p.ID)
	case t.Undone && p.Status != PlanRunning:
		return resume
	case t.Undone && t.Thread != "":
		return spell("thread", "show", t.Thread)
	}
	return ""
}

// SourceOf describes a plan that has only been read.
func SourceOf(source string, read *planfile.Plan) Plan {
	var state plans.State
	state.Apply(plans.Record{Added: read.Tasks})
	p := Plan{PlanSummary: PlanSummary{Title: read.Title, Source: source, Status: PlanNew, Total: len(read.Tasks)}, Format: read.Format, Tasks: []Task{}}
	for _, task := range state.Tasks {
		p.Tasks = append(p.Tasks, TaskOf(task))
		if task.IsUndone() {
			p.Undone++
		}
	}
	return p
}
