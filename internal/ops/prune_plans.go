package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/workspace/landing"
	"github.com/rota-agents/rota/threads"
)

func (p *PrunePlan) readPlans(ctx context.Context) error {
	all, err := p.plans.List(ctx)
	p.stored = map[string]plans.Record{}
	for _, latest := range all {
		p.stored[latest.Plan.ID] = latest
	}
	return err
}

// sparePlans keeps each plan that is still of use, with all its threads. It returns why, by the id of each that is old.
func (p *PrunePlan) sparePlans(ctx context.Context, heads []threads.Record, doomed map[string]bool) map[string]string {
	reasons := map[string]string{}
	staying := map[string]bool{}
	for _, head := range heads {
		root := &head.State
		if !root.Plan || root.Erased {
			continue
		}
		latest, isStored := p.stored[root.ID]
		p.planIsRunning = p.planIsRunning || (isStored && root.Status == threads.Open)
		isOld := doomed[root.ID] && latest.Time.Before(p.before)
		if isOld {
			reasons[root.ID] = p.reasonToKeepPlan(ctx, latest.Plan)
		}
		staying[root.ID] = !isOld || reasons[root.ID] != ""
	}
	for _, head := range heads {
		if staying[head.State.Root] {
			doomed[head.State.ID] = false
		}
	}
	return reasons
}

func (p *PrunePlan) reasonToKeepPlan(ctx context.Context, plan plans.Plan) string {
	if plan.Undone > 0 {
		return fmt.Sprintf("it is a plan with %s left to land or skip: see `rota plan show %s`", plural.Count(plan.Undone, "task"), plan.ID)
	}
	// The next run of the source learns from this plan which branch has its work.
	repo, err := p.checkouts.Repo(ctx)
	if err == nil && plan.Source != "" && landing.IsUnmerged(ctx, repo.Top(), plan.Into) {
		return fmt.Sprintf("it is a plan whose branch %q is neither merged nor deleted", plan.Into)
	}
	return ""
}

// removePlans prunes each plan's root first. That fails if the plan has been resumed, and afterwards it cannot be.
func (p *PrunePlan) removePlans(ctx context.Context, as string) error {
	for _, root := range p.heads {
		if !root.State.Plan {
			continue
		}
		id := root.State.ID
		latest, err := p.plans.Latest(ctx, id)
		if err != nil && !errors.Is(err, bus.ErrNotFound) {
			return err
		}
		if latest.Seq != p.stored[id].Seq {
			return threads.ErrHeld.With("plan %s has changed since the list was made, and is kept: prune again for the rest", id)
		}
		if err := p.client.Prune(ctx, as, root); err != nil {
			return err
		}
		if err := p.runs.Remove(id); err != nil {
			return err
		}
		if err := p.plans.Erase(ctx, id); err != nil {
			return err
		}
	}
	p.heads = slices.DeleteFunc(p.heads, func(head threads.Record) bool { return head.State.Plan })
	return nil
}
