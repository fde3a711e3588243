package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (rep *reporter) addPlan(ctx context.Context, root threads.Record) {
	id := root.State.ID
	family := rep.survey.under(id)
	entry := view.PlanReport{
		PlanSummary: view.SummaryOf(plans.Plan{ID: id, Title: root.State.Subject, Undone: 1}, root.Time, &root.State),
		ElapsedMS:   budgetOf(family).Elapsed.Milliseconds(), Tasks: []view.TaskReport{},
	}
	// ofTask has the ids of each task's threads, until that task is booked.
	ofTask := map[string][]string{}
	var others []string
	for _, child := range rep.survey.children[id] {
		if task := rep.survey.heads[child].State.Task; task != nil {
			ofTask[task.ID] = append(ofTask[task.ID], child)
		} else {
			others = append(others, child)
		}
	}
	state, err := rep.plans.client.Load(ctx, id)
	rep.note(&entry.Problems, "its tasks cannot be read", err)
	if err == nil {
		rep.addTasks(ctx, &entry, state, family, ofTask)
	}
	for _, unclaimed := range ofTask {
		others = append(others, unclaimed...)
	}
	slices.Sort(others)
	own := rep.book(append(rep.survey.under(others...), root))
	entry.Usage = entry.Usage.Add(own.Usage).Add(rep.bookUnreadable(family))
	entry.BeforePeriod = entry.BeforePeriod.Add(own.BeforePeriod)
	entry.Problems = append(entry.Problems, own.problems...)
	rep.Plans = append(rep.Plans, entry)
}

func (rep *reporter) addTasks(ctx context.Context, entry *view.PlanReport, state *plans.State, family []threads.Record, ofTask map[string][]string) {
	heads := map[string]threads.Record{}
	for _, head := range family {
		heads[head.State.ID] = head
	}
	plan := view.PlanOf(state, heads)
	plan.Run = rep.plans.runs.Describe(plan.ID)
	entry.PlanSummary = plan.PlanSummary
	entry.Next = rep.nextForPlan(plan)
	if state.Counts[plans.Landed] > 0 && rep.plans.isUnmerged(ctx, plan.Into) {
		entry.Merge = mergeBranchCommand(plan.Into)
	}
	// The ids of tasks and plans need no quoting.
	spell := func(words ...string) string { return "rota " + strings.Join(words, " ") }
	for _, task := range plan.Tasks {
		report := rep.taskOf(ctx, task, ofTask[task.ID])
		delete(ofTask, task.ID)
		report.Next = view.NextForTask(plan.PlanSummary, task, spell, resumePlanCommand(plan))
		entry.Usage = entry.Usage.Add(report.Usage)
		entry.BeforePeriod = entry.BeforePeriod.Add(report.BeforePeriod)
		entry.Tasks = append(entry.Tasks, report)
	}
	rep.addChanges(ctx, entry, state)
}

func (rep *reporter) nextForPlan(plan view.Plan) string {
	needed := rep.commandFor(func(n view.Need) bool { return n.Plan == plan.ID && n.Branch == "" })
	switch {
	case needed != "":
		return needed
	case plan.Status == view.PlanRunning:
		return "rota attach " + plan.ID
	case plan.Undone > 0:
		return resumePlanCommand(plan)
	}
	return ""
}

// taskOf books a task's threads. It takes their evidence as stored, and looks at no work tree: what lands is a
// commit, and what is tried again gets a new tree.
func (rep *reporter) taskOf(ctx context.Context, task view.Task, ids []string) view.TaskReport {
	all := rep.survey.under(ids...)
	b := rep.book(all)
	task.Usage = b.Usage
	report := view.TaskReport{Task: task, BeforePeriod: b.BeforePeriod, Active: slices.ContainsFunc(all, rep.isActive)}
	last, found := rep.survey.heads[task.Thread]
	if !report.Active || !found {
		report.Denied = b.denied
		report.Problems = b.problems
		return report
	}
	isOwn := func(head threads.Record) bool { return head.State.Task != nil && head.State.Parent == "" }
	own := slices.DeleteFunc(slices.Clone(all), func(head threads.Record) bool { return !isOwn(head) })
	report.Work = rep.workOf(ctx, last, b, slices.DeleteFunc(all, isOwn))
	report.Rounds = 0
	for _, head := range own {
		report.Rounds += head.State.Round
	}
	hasLanded := task.Status == plans.Landed
	report.Verified = hasLanded && last.State.Verified()
	switch {
	case last.State.Status == threads.Open:
		report.Outcome = outcomeSoFar(&last.State, view.ActivityOf(last, view.Signs{}, rep.Until))
	case last.State.Verified() && !hasLanded:
		report.Outcome = "Not verified: its goals were met in its own work tree, but it has not landed."
	default:
		report.Outcome = view.Outcome(&last.State)
	}
	rep.Totals.AddTrial(view.Trial{
		Team: &last.State, Attempts: rep.attemptsIn(ctx, own), Succeeded: hasLanded, Rounds: report.Rounds, Usage: b.Usage,
		UnderWay: task.Status == plans.Running || task.Status == plans.Landing || task.Status == plans.Waiting,
	})
	return report
}

// addChanges gives each active task its diffstat: that of its commit if it has one, and otherwise the sum of its turns.
func (rep *reporter) addChanges(ctx context.Context, entry *view.PlanReport, state *plans.State) {
	commitOf := map[string]string{}
	var commits []string
	for _, task := range entry.Tasks {
		stored := state.Task(task.ID)
		switch {
		case !task.Active:
			continue
		case stored.Status == plans.Landed:
			commitOf[task.ID] = stored.Commit
		case stored.Status == plans.Landing:
			commitOf[task.ID] = stored.Work.Commit
		default:
			continue
		}
		commits = append(commits, commitOf[task.ID])
	}
	changes, err := rep.threads.checkouts.CommitChanges(ctx, commits)
	rep.note(&entry.Problems, "its commits cannot be read", err)
	for i := range entry.Tasks {
		task := &entry.Tasks[i]
		if files, found := changes[commitOf[task.ID]]; found {
			task.Changes = view.DiffstatOf(view.FromCommit, files)
			continue
		}
		if commitOf[task.ID] != "" && err == nil {
			task.Problems = append(task.Problems, "its commit is no longer in this repository")
		}
		if task.Active {
			var heads []threads.Record
			for _, id := range task.Threads {
				heads = append(heads, rep.survey.heads[id])
			}
			task.Changes = rep.sumOfTurns(ctx, &task.Problems, slices.DeleteFunc(heads, func(h threads.Record) bool { return h.State.Erased })...)
		}
	}
}
