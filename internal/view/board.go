package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// A Board is a plan with the state of each task.
type Board struct {
	*ListedPlan
	Team   plans.Team
	Budget threads.Budget
	// IsUnmerged is set for a plan that is not running, if its branch has work that the user's own lacks.
	IsUnmerged bool
	// Cards has one for each task, in their order.
	Cards []Card
}

// A Card is a task on a board.
type Card struct {
	*Task
	// Label is its state in a word or two. Remark says what it does, what it waits for, or why it has failed.
	Label, Remark string
	Tone          Tone
}

// A TaskInFull is all that is known of one task.
type TaskInFull struct {
	Board           Board
	Card            Card
	Stored          plans.Task
	Needs, NeededBy []Card
	// Threads has the first one first.
	Threads []Entry
}

// BoardOf returns a board without its cards. family is as for [PlanOf].
func BoardOf(state *plans.State, plan Plan, family map[string]threads.Record) Board {
	listed := &ListedPlan{Plan: plan, Queue: state.InStatus(plans.Landing), Batch: state.Batch, Trouble: state.Trouble}
	if plan.Status != PlanRunning {
		// The next run builds the batch again, and looks for trouble itself.
		listed.Batch = nil
		listed.Trouble = nil
	}
	board := Board{ListedPlan: listed, Team: state.Team}
	var latest uint64
	for _, head := range family {
		if head.Seq > latest {
			latest = head.Seq
			board.Budget = head.Budget
		}
	}
	if board.Budget.Running > 0 && plan.Status == PlanRunning {
		board.Budget.Elapsed += max(0, time.Since(board.Budget.AsOf))
	}
	for i, stored := range state.Tasks {
		if task := &listed.Tasks[i]; task.Status == plans.Waiting && stored.Status == plans.Waiting {
			task.WaitsOn, task.SharesFileWith = state.Awaited(task.ID)
		}
	}
	return board
}

// AddCards works out each task's state. activity is asked for the threads of those that are running.
func (b *Board) AddCards(family map[string]threads.Record, activity func(threads.Record) Activity) {
	b.Cards = make([]Card, len(b.Tasks))
	for i := range b.Tasks {
		task := &b.Tasks[i]
		var thread Entry
		if task.Status == plans.Running && family[task.Thread].State.Status == threads.Open {
			head := family[task.Thread]
			thread = ThreadEntry(head, activity(head))
			task.Activity = new(thread.Activity)
		}
		entry := TaskEntry(b.ListedPlan, task, thread)
		b.Cards[i] = Card{Task: task, Label: entry.Label, Tone: entry.Tone, Remark: b.remarkOn(task)}
		if task.Status == plans.Skipped && task.Undone {
			b.Cards[i].Label = "no change"
			b.Cards[i].Tone = ToneNeedsUser
		}
	}
}

func (b *Board) remarkOn(t *Task) string {
	canWork := t.Status == plans.Waiting || t.Status == plans.Landing
	switch {
	case t.Activity != nil:
		return t.Activity.Explained()
	case len(t.WaitsOn) > 0:
		return "waits for " + FewOf(t.WaitsOn)
	case canWork && t.WaitsFor == "" && b.Status != PlanRunning:
		return "waits for the plan to be resumed"
	case t.Status == plans.Landing:
		return LandingStage(b.Batch, t.ID)
	case t.Status != plans.Waiting:
		return t.Detail
	case t.WaitsFor != "":
		return cmp.Or(t.Detail, phaseOf(t.WaitsFor).wording().text)
	case t.SharesFileWith != "":
		return "waits for " + t.SharesFileWith + ", which has one of its files"
	case b.Trouble != nil:
		return "does not start, since the plan is about to end"
	}
	return "waits for a free place"
}

// LandingStage says how far a task in the landing queue has got. The batch may be nil.
func LandingStage(batch *plans.Batch, task string) string {
	switch {
	case batch == nil || !slices.Contains(batch.Tasks, task):
		return "waiting to land"
	case batch.Step == plans.Build || batch.Step == plans.Move:
		return "landing"
	case batch.Step == plans.CheckBase:
		return "checking the branch without it"
	}
	return "checking it on the branch"
}

// FewOf names the first few of some ids, and counts the others.
func FewOf(ids []string) string {
	const most = 4
	if len(ids) <= most {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids[:most-1], ", "), len(ids)-most+1)
}

func (s PlanSummary) hasDied() bool {
	return s.Status == PlanPaused && endPhase(&threads.State{Status: threads.Paused, Reason: s.Reason, Detail: s.Detail}) == PhaseRunDied
}

// Label is a plan's state in a word or two.
func (s PlanSummary) Label() string {
	if s.hasDied() {
		return PhaseRunDied.Label()
	}
	return string(s.Status)
}

// Tone says how a plan's state should look.
func (s PlanSummary) Tone() Tone {
	switch {
	case s.hasDied():
		return PhaseRunDied.Tone()
	case s.Reason == threads.ReasonCancelled:
		return ToneQuiet
	}
	return map[PlanStatus]Tone{PlanRunning: ToneBusy, PlanDone: ToneGood, PlanStopped: ToneBad}[s.Status]
}

// TaskTone says how a task should look by its status alone.
func TaskTone(status plans.Status) Tone { return taskTones[status] }

// Why words the reason of a plan that is paused or stopped, in lower case. It is empty for any other.
func (s PlanSummary) Why() string {
	words, isKnown := map[threads.Reason]string{
		threads.ReasonUser: "you paused it", threads.ReasonCancelled: "you stopped it", threads.ReasonInterrupted: "its run was interrupted",
		threads.ReasonQuota: "a quota is used up", threads.ReasonBudget: "its budget is spent", threads.ReasonTimeout: "its time is up",
		threads.ReasonNeedsUser: "it needs you", threads.ReasonFailed: "an agent cannot work", threads.ReasonUnfinished: "tasks are left undone",
		plans.ReasonRedBase: "the check fails on the branch, without any task's work",
	}[s.Reason]
	if !isKnown {
		return string(s.Reason)
	}
	return words
}

// Steps returns, for each task, the length of the longest chain of counted tasks that it needs. So those of one step
// need nothing of each other. A task that is not counted passes its own needs on, unless its source has it as done.
func Steps(tasks []Task, isCounted func(Task) bool) []int {
	places := make(map[string]int, len(tasks))
	for i, task := range tasks {
		places[strings.ToLower(task.ID)] = i
	}
	steps := make([]int, len(tasks))
	isKnown := make([]bool, len(tasks))
	var find func(i int) int
	find = func(i int) int {
		if isKnown[i] {
			return steps[i]
		}
		isKnown[i] = true
		for _, id := range tasks[i].Needs {
			switch need := places[strings.ToLower(id)]; {
			case isCounted(tasks[need]):
				steps[i] = max(steps[i], find(need)+1)
			case tasks[need].Status != plans.Done:
				steps[i] = max(steps[i], find(need))
			}
		}
		return steps[i]
	}
	for i := range tasks {
		find(i)
	}
	return steps
}
