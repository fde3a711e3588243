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
	"github.com/rota-agents/rota/threads"
)

// mostTaskNeeds is how many of one plan's tasks a status names.
const mostTaskNeeds = 5

// addPlans adds the running plans to a status, and what any plan needs of the user.
func (s *Status) addPlans(ctx context.Context, status *view.Status) error {
	all, err := s.plans.List(ctx)
	if err != nil {
		return err
	}
	var firstErr error
	for i, summary := range all {
		if summary.Status == view.PlanRunning {
			status.Plans = append(status.Plans, summary)
		}
		if !mayNeedUser(summary, all[:i]) {
			continue
		}
		plan, err := s.plans.Show(ctx, summary.ID)
		if errors.Is(err, bus.ErrDamaged) {
			s.settings.Warnf("%v", err)
			continue
		}
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		status.Needs = append(status.Needs, needsOfPlan(plan)...)
	}
	return firstErr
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

func needsOfPlan(plan view.Plan) []view.Need {
	needs, ofPlan := needsWithin(plan)
	if more := len(needs) - mostTaskNeeds; more > 0 {
		text := fmt.Sprintf("plan %s needs you for %s", plan.ID, plural.Count(more, "more task"))
		needs = append(needs[:mostTaskNeeds], view.Need{Kind: "plan", Plan: plan.ID, Text: text, Command: "rota plan show " + plan.ID})
	}
	return append(needs, ofPlan...)
}

// needsWithin returns what each of a plan's tasks needs of the user, and what the plan as a whole does.
func needsWithin(plan view.Plan) (ofTasks, ofPlan []view.Need) {
	canGoOn := false
	for _, task := range plan.Tasks {
		need := view.Need{Kind: "task", Plan: plan.ID, ID: task.ID, Thread: task.Thread}
		switch {
		case task.Status == plans.Failed:
			need.Text = fmt.Sprintf("task %s, %q, has failed: %s", task.ID, task.Title, task.Detail)
			need.Command = fmt.Sprintf("rota task retry %s --plan %s", task.ID, plan.ID)
			ofTasks = append(ofTasks, need)
		case task.Status == plans.Skipped && task.Undone:
			need.Text = fmt.Sprintf("the agents of task %s, %q, found nothing to change", task.ID, task.Title)
			need.Command = fmt.Sprintf("rota task skip %s --plan %s", task.ID, plan.ID)
			ofTasks = append(ofTasks, need)
		case task.Status == plans.Waiting || task.Status == plans.Landing:
			canGoOn = true
		}
	}
	if canGoOn && plan.Status != view.PlanRunning && plan.Reason != threads.ReasonUser {
		text := fmt.Sprintf("the plan %q is %s (%s), with %s left. %s", plan.Title, plan.Status, plan.Reason, plural.Count(plan.Undone, "task"), plan.Detail)
		ofPlan = append(ofPlan, view.Need{Kind: "plan", Plan: plan.ID, Text: strings.TrimSpace(text), Command: resumePlanCommand(plan), Run: plan.Run})
	}
	return ofTasks, ofPlan
}

// resumePlanCommand is the command that continues a plan.
func resumePlanCommand(plan view.Plan) string {
	return strings.Join(slices.Concat([]string{"rota plan run --resume", plan.ID}, plan.Run.Flags(), plan.Exhausted, plan.Patience.NeededFlag()), " ")
}
