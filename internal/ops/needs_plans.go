package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/workspace/landing"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// mostTaskNeeds is how many of one plan's tasks a status names.
const mostTaskNeeds = 5

// needsOfPlans lists what each plan and its tasks need, and then the branches that are still to be merged.
func (s *Status) needsOfPlans(ctx context.Context, all []view.PlanSummary, heads []threads.Record) ([]view.Need, error) {
	byID := map[string]threads.Record{}
	for _, head := range heads {
		byID[head.State.ID] = head
	}
	var needs []view.Need
	var firstErr error
	for i, summary := range all {
		if !mayNeedUser(summary, all[:i]) {
			continue
		}
		plan, err := s.plans.Show(ctx, summary.ID)
		if errors.Is(err, bus.ErrDamaged) {
			s.settings.WarnOnce(advice.CommandLine(err))
			continue
		}
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		ofTasks, ofPlan := needsWithin(plan, byID)
		needs = slices.Concat(needs, ofTasks, ofPlan)
	}
	unmerged, err := s.unmergedBranches(ctx, all)
	return append(needs, unmerged...), cmp.Or(firstErr, err)
}

// mayNeedUser reports whether a plan has tasks left that nobody has given up, and that none of the later plans has taken over.
func mayNeedUser(plan view.PlanSummary, later []view.PlanSummary) bool {
	isSuperseded := slices.ContainsFunc(later, func(other view.PlanSummary) bool { return supersedes(other, plan) })
	return plan.Undone > 0 && plan.Reason != threads.ReasonCancelled && (plan.Status == view.PlanRunning || !isSuperseded)
}

// supersedes reports whether a plan is a later run of another's source, and so has taken over what that left undone.
func supersedes(later, earlier view.PlanSummary) bool {
	return later.Source != "" && later.Source == earlier.Source && !later.Created.Before(earlier.Created)
}

// needsWithin returns what each of a plan's tasks needs of the user, and what the plan as a whole does.
// heads has the tasks' threads by id.
func needsWithin(plan view.Plan, heads map[string]threads.Record) (ofTasks, ofPlan []view.Need) {
	canGoOn := false
	for _, task := range plan.Tasks {
		head := heads[task.Thread]
		need := view.Need{Kind: view.NeedTask, Plan: plan.ID, ID: task.ID, Thread: task.Thread, Title: task.Title, Detail: task.Detail, Since: head.Time}
		switch {
		case task.Status == plans.Failed:
			need.Cause = view.CauseFailed
			if endedUnmet(&head.State) {
				need.Cause = view.CauseOf(&head.State)
			}
			need.Text = fmt.Sprintf("task %s, %q, has failed: %s", task.ID, task.Title, task.Detail)
			ofTasks = append(ofTasks, named(need, fmt.Sprint(task.Detail, lastEnd(head))))
		case task.Status == plans.Skipped && task.Undone:
			need.Cause = view.CauseNoChange
			need.Text = fmt.Sprintf("the agents of task %s, %q, found nothing to change", task.ID, task.Title)
			ofTasks = append(ofTasks, named(need, fmt.Sprint(task.Detail, lastEnd(head))))
		case task.Status == plans.Waiting || task.Status == plans.Landing:
			canGoOn = true
		}
	}
	if canGoOn && plan.Status != view.PlanRunning && plan.Reason != threads.ReasonUser {
		text := fmt.Sprintf("the plan %q is %s (%s), with %s left. %s", plan.Title, plan.Status, plan.Reason, plural.Count(plan.Undone, "task"), plan.Detail)
		ofPlan = append(ofPlan, named(view.Need{
			Kind: view.NeedPlan, Cause: plan.Cause, Plan: plan.ID, Title: plan.Title, Detail: plan.Detail, Since: plan.Ended, ResetsAt: plan.ResetsAt,
			Raise: plan.Raise, Limits: plan.Limits, Text: strings.TrimSpace(text), Command: resumePlanCommand(plan), Run: plan.Run,
		}, fmt.Sprint(plan.Ended.UnixNano(), plan.Undone)))
	}
	return ofTasks, ofPlan
}

// unmergedBranches has a need for each branch that a plan has landed work on, and that HEAD lacks. It asks git once.
func (s *Status) unmergedBranches(ctx context.Context, all []view.PlanSummary) ([]view.Need, error) {
	if !slices.ContainsFunc(all, func(plan view.PlanSummary) bool { return plan.HasLanded }) {
		return nil, nil
	}
	repo, err := s.settings.Repo(ctx)
	if errors.Is(err, worktree.ErrNoGit) {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	tips := landing.Unmerged(ctx, repo.Top())
	for _, plan := range all {
		// More is about to land there.
		if plan.Status == view.PlanRunning {
			delete(tips, plan.Into)
		}
	}
	var needs []view.Need
	for _, plan := range all {
		tip, isUnmerged := tips[plan.Into]
		if !isUnmerged || !plan.HasLanded {
			continue
		}
		delete(tips, plan.Into)
		need := view.Need{
			Kind: view.NeedUnmerged, Cause: view.CauseUnmerged, Plan: plan.ID, Title: plan.Title, Branch: plan.Into, Since: plan.Updated,
			Text: fmt.Sprintf("the plan %q has landed work on the branch %s, which is not merged", plan.Title, plan.Into),
		}
		if plan.Undone > 0 {
			need.Detail = "The plan still has " + plural.Count(plan.Undone, "task") + " to do."
		}
		needs = append(needs, named(need, tip))
	}
	return needs, ctx.Err()
}

// abridged replaces the needs of a plan's tasks, after the first few, with one that counts them.
func abridged(needs []view.Need) []view.Need {
	total := map[string]int{}
	for _, n := range needs {
		if n.Kind == view.NeedTask {
			total[n.Plan]++
		}
	}
	kept := []view.Need{}
	seen := map[string]int{}
	for _, n := range needs {
		if n.Kind == view.NeedTask {
			seen[n.Plan]++
		}
		switch {
		case n.Kind != view.NeedTask || seen[n.Plan] <= mostTaskNeeds:
			kept = append(kept, n)
		case seen[n.Plan] == mostTaskNeeds+1:
			text := fmt.Sprintf("plan %s needs you for %s", n.Plan, plural.Count(total[n.Plan]-mostTaskNeeds, "more task"))
			kept = append(kept, named(view.Need{Kind: view.NeedPlan, Cause: view.CauseUnfinished, Plan: n.Plan, Text: text}, text))
		}
	}
	return kept
}
