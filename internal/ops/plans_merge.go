package ops

import (
	"context"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Merge merges the branch of a plan that is not running into what the user has checked out, as `git merge` would.
// With a conflict, it changes nothing.
func (p *Plans) Merge(ctx context.Context, r PlanRequest) (view.Plan, error) {
	plan, err := p.Show(ctx, r.Plan)
	switch {
	case err != nil:
		return plan, err
	case plan.Status == view.PlanRunning:
		return plan, threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PausePlan, Thread: plan.ID}, "plan %s is still running", plan.ID)
	case !plan.HasLanded:
		return plan, bus.ErrInvalid.With("no task of plan %s has landed, so there is nothing to merge", plan.ID)
	}
	return plan, p.checkouts.MergeBranch(ctx, plan.ID, plan.Into)
}
