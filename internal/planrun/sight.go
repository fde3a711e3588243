package planrun

import (
	"context"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/workspace/landing"
)

// look returns the branch's tip. If that is not where the plan last saw it, the plan is told what is on it now.
func (r *run) look(ctx context.Context, plan plans.Plan) (tip string, moved bool, err error) {
	if plan.Trouble != nil && plan.Trouble.StopsQueue {
		return plan.Tip, false, nil
	}
	tip, err = r.branch.Tip(ctx)
	if err != nil {
		return "", true, r.halt(ctx, err)
	}
	if tip == plan.Tip {
		return tip, false, nil
	}
	// The loop's own state may be changing.
	state, err := r.Plans.Load(ctx, plan.ID)
	if err != nil {
		return tip, true, err
	}
	seen, err := sight(ctx, r.branch, state, tip)
	if err != nil {
		return tip, true, r.halt(ctx, err)
	}
	return tip, true, r.holder.Seen(ctx, state.Tip, seen)
}

// halt pauses the plan for a problem with the repository, which no task could get past.
func (r *run) halt(ctx context.Context, problem error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return r.holder.Halt(ctx, needsUser(problem))
}

// LandedEarlier returns the tasks of a plan that is not stored yet, and which its first run would find on the branch.
func LandedEarlier(ctx context.Context, branch *landing.Branch, id string, spec plans.Spec) ([]plans.Commit, error) {
	var state plans.State
	state.Apply(plans.Record{Plan: plans.Plan{ID: id, Folder: spec.Folder}, Added: spec.Tasks})
	tip, err := branch.Tip(ctx)
	if err != nil {
		// A new branch starts there.
		tip = branch.Resolve(ctx, "HEAD")
	}
	seen, err := sight(ctx, branch, &state, tip)
	return seen.Found, err
}

// sight compares a plan with the commits on its branch. Tasks are found by their trailers, which outlast a rebase.
func sight(ctx context.Context, branch *landing.Branch, state *plans.State, tip string) (plans.Sighting, error) {
	seen := plans.Sighting{Tip: tip}
	if tip == state.Tip {
		return seen, nil
	}
	rewritten := state.Tip != "" && !branch.Contains(ctx, tip, state.Tip)
	since := state.Tip
	if rewritten {
		since = ""
	}
	commits, sawRevert, err := branch.Find(ctx, since, tip)
	// A revert changes what the earlier commits hold, as a rewrite does.
	if sawRevert && since != "" {
		rewritten = true
		commits, _, err = branch.Find(ctx, "", tip)
	}
	if err != nil {
		return seen, err
	}
	for _, task := range state.Tasks {
		commit, found := commits[state.KeyOf(task.Spec)]
		found = found && task.Status != plans.Done && counts(ctx, branch, state, task, commit, rewritten)
		switch {
		case found && commit.Commit != task.Commit:
			seen.Found = append(seen.Found, plans.Commit{Task: task.ID, ID: commit.Commit})
		case !found && rewritten && task.Status == plans.Landed:
			seen.Lost = append(seen.Lost, task.ID)
		}
	}
	return seen, ctx.Err()
}

// counts reports whether a commit with a task's key is the landing of that task.
func counts(ctx context.Context, branch *landing.Branch, state *plans.State, task plans.Task, commit landing.Landed, rewritten bool) bool {
	switch {
	case commit.Plan == state.ID:
		return true
	case rewritten:
		// What else is in the history was passed over when the plan began.
		return task.Status == plans.Landed && task.Starts == 0
	case state.Tip == "":
		// If the user's checkout has the commit that ticked a task, and the task is open, they want it done again.
		return !commit.Ticked || !branch.Contains(ctx, "HEAD", commit.Commit)
	}
	return true
}
