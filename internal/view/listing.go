package view

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/threads"
)

// A Listing is a project's plans, tasks and threads at one moment. Nothing in it is changed afterwards.
type Listing struct {
	// Entries has the runs that are under way first. Each entry is followed by those within it.
	Entries []Entry
	// IsKnown is false until the entries have been read.
	IsKnown bool
	// OutOfContact is set while the bus does not answer, so that the entries may be out of date.
	OutOfContact bool
}

// Counts returns how many runs are under way, and how many entries need the user.
func (l Listing) Counts() (running, needy int) {
	for i := range l.Entries {
		e := &l.Entries[i]
		if e.Depth == 0 && IsRunning(&e.Head.State) {
			running++
		}
		if e.NeedsUser {
			needy++
		}
	}
	return running, needy
}

// HasRequest reports whether a request is still waiting.
func (l Listing) HasRequest(id string) bool {
	return slices.ContainsFunc(l.Entries, func(e Entry) bool {
		return slices.ContainsFunc(e.Requests, func(r Request) bool { return r.ID == id })
	})
}

// An Entry is a plan, one of its tasks, or a thread.
type Entry struct {
	ID, Title string
	// Depth counts the entries that it is within, and Within has those that are within it.
	Depth  int
	Within []Entry
	// Plan is set for a plan and for all within it. It may lack its tasks, if it is over.
	Plan *ListedPlan
	Task *Task
	// Head is that of the thread, of the plan's root, or of the task's latest thread if it has one. It has no turn and no check.
	Head threads.Record
	// Budget is the one that it draws on, as that stands.
	Budget   threads.Budget
	Activity Activity

	// Label is its state in a word or two, and State in a sentence.
	Label, State string
	Tone         Tone
	// NeedsUser is for the entry itself. Requests also has those of the entries within it, the oldest first.
	NeedsUser bool
	Requests  []Request
}

// A ListedPlan is a plan with its landing queue.
type ListedPlan struct {
	Plan
	// Queue has the tasks that are landing, the next one first.
	Queue   []plans.Task
	Batch   *plans.Batch
	Trouble *plans.Trouble
}

// A Request waits for the user in the entry that From describes.
type Request struct {
	asks.Request
	From string
}

// IsPlan reports whether the entry is a whole plan.
func (e *Entry) IsPlan() bool { return e.Head.State.Plan }

// Kind is plan, task or thread.
func (e *Entry) Kind() string {
	switch {
	case e.IsPlan():
		return "plan"
	case e.Task != nil:
		return "task"
	}
	return "thread"
}

// Key tells the entry from all others, also in a later listing.
func (e *Entry) Key() string {
	if e.Task != nil {
		return e.Plan.ID + "/" + e.ID
	}
	return e.ID
}

// ThreadEntry describes a thread by its activity.
func ThreadEntry(head threads.Record, activity Activity) Entry {
	return Entry{
		ID: head.State.ID, Title: head.State.Subject, Head: head, Activity: activity,
		Label: activity.State.Label(), State: activity.Explained(), Tone: activity.State.Tone(),
	}
}

// PlanEntry describes a plan, without the entries within it.
func PlanEntry(plan *ListedPlan, root threads.Record) Entry {
	e := Entry{ID: plan.ID, Title: plan.Title, Plan: plan, Head: root, Label: plan.Label(), Tone: plan.Tone()}
	e.State = strings.TrimSuffix(e.Label+": "+plan.Detail, ": ")
	return e
}

var taskTones = map[plans.Status]Tone{
	plans.Running: ToneBusy, plans.Landing: ToneBusy, plans.Landed: ToneGood, plans.Done: ToneGood, plans.Failed: ToneBad, plans.Blocked: ToneWaiting,
}

// TaskEntry describes a task. While that is running, its state is that of its thread's entry, which is zero if it has no thread yet.
func TaskEntry(plan *ListedPlan, task *Task, thread Entry) Entry {
	e := thread
	e.ID = task.ID
	e.Title = task.Title
	e.Plan = plan
	e.Task = task
	if task.Status != plans.Running || thread.Head.State.Status != threads.Open {
		e.Label = string(task.Status)
		e.State = strings.TrimSuffix(e.Label+": "+task.Detail, ": ")
		e.Tone = taskTones[task.Status]
	}
	return e
}

// IsRunning reports whether a worker holds a thread or a plan, or is taking one of the thread's turns.
func IsRunning(s *threads.State) bool {
	return s.Status == threads.Open && (s.Holder.Worker != "" || slices.ContainsFunc(s.Grants, func(g threads.Grant) bool { return g.Worker != "" }))
}
