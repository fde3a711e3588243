package events

import (
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// The kinds of event of a plan.
const (
	PlanStarted = "plan:started"
	PlanPaused  = "plan:paused"
	PlanResumed = "plan:resumed"
	PlanEnded   = "plan:ended"
	TaskAdded   = "plan:task-added"
	TaskStarted = "plan:task-started"
	TaskLanded  = "plan:task-landed"
	TaskFailed  = "plan:task-failed"
	TaskSkipped = "plan:task-skipped"
)

var kindOfStatus = map[plans.Status]string{
	plans.Running: TaskStarted, plans.Landed: TaskLanded, plans.Failed: TaskFailed, plans.Skipped: TaskSkipped,
}

// PlanLabel names the plan and the task of an event. It is empty for other events.
func (n Notice) PlanLabel() string { return strings.TrimSpace(n.Plan + " " + n.Task) }

// planRecord is what all events from one record of a plan have in common.
type planRecord struct {
	plan, from string
	seq        uint64
	time       time.Time
}

func (r planRecord) event(kind, task, text string) Event {
	text = strings.TrimSpace(text)
	return Event{Text: text, Notice: Notice{
		Kind: kind, From: r.from, Time: r.time.Truncate(time.Millisecond), Hash: Hash(text), Seq: r.seq, Plan: r.plan, Task: task,
	}}
}

// ofPlan lists the events in a record of a plan's tasks.
func ofPlan(r plans.Record, own threads.Project) (events []Event) {
	record := planRecord{plan: r.Plan.ID, from: own.Name, seq: r.Seq, time: r.Time}
	if r.Prev == 0 {
		return []Event{record.event(PlanStarted, "", r.Plan.Title)}
	}
	for _, task := range r.Added {
		events = append(events, record.event(TaskAdded, task.ID, task.Title))
	}
	progress := map[string]plans.Progress{}
	for _, p := range r.Changed {
		progress[p.ID] = p
	}
	for _, move := range r.Moves {
		if kind := kindOfStatus[move.Status]; kind != "" {
			p := progress[move.Task]
			e := record.event(kind, move.Task, move.Title+"\n"+p.Detail)
			e.Thread = p.Thread()
			e.Commit = p.Commit
			events = append(events, e)
		}
	}
	return events
}

// ofPlanRoot lists the events in a record of a plan's root thread, which has the plan's status.
func ofPlanRoot(r threads.Record, own threads.Project) []Event {
	s := &r.State
	kind := PlanEnded
	switch {
	case r.Was == "":
		return nil
	case s.Status == threads.Open:
		kind = PlanResumed
	case s.Status == threads.Paused:
		kind = PlanPaused
	case r.Was != threads.Open && r.Was != threads.Paused:
		// The user has stopped a plan that had ended already.
		return nil
	}
	text := s.Standing() + "\n" + s.Detail
	if s.Status == threads.Resolved {
		text = "done"
	}
	record := planRecord{plan: s.ID, from: own.Name, seq: r.Seq, time: r.Time}
	return []Event{record.event(kind, "", text)}
}
