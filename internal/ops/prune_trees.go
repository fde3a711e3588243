package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// spareWork keeps the threads with unmerged work, and notes the work trees of the others.
func (p *PrunePlan) spareWork(ctx context.Context, heads []threads.Record, doomed map[string]bool, reasons map[string]string) error {
	repo, err := p.settings.Repo(ctx)
	if errors.Is(err, worktree.ErrNoGit) {
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	if p.trees, err = repo.Trees(ctx, ""); err != nil {
		return err
	}
	isTask := map[string]bool{}
	for _, head := range heads {
		isTask[head.State.ID] = head.State.Task != nil
	}
	for _, tree := range p.trees {
		if doomed[tree.Thread] {
			reasons[tree.Thread] = reasonToKeep(ctx, tree, isTask[tree.Thread])
			doomed[tree.Thread] = reasons[tree.Thread] == ""
		}
	}
	return ctx.Err()
}

func reasonToKeep(ctx context.Context, tree worktree.Tree, ofTask bool) string {
	work, err := tree.Changes(ctx)
	switch {
	case err != nil:
		return fmt.Sprintf("the work tree of %s cannot be read (%v): `rota thread discard` deletes it", tree.Agent, err)
	case len(work.Files) > 0 && ofTask:
		return "it has work that has not landed: `rota thread discard` deletes that"
	case len(work.Files) > 0:
		return tree.Agent + " has unmerged work in it: `rota thread merge` or `discard` settles that"
	}
	return ""
}

// planTrees lists the work trees of the threads that are to go.
func (p *PrunePlan) planTrees(doomed map[string]bool) {
	p.trees = slices.DeleteFunc(p.trees, func(tree worktree.Tree) bool { return !doomed[tree.Thread] })
	for _, tree := range p.trees {
		p.WorkTrees = append(p.WorkTrees, tree.Name())
	}
}

// removeTrees takes out of the plan each thread whose tree cannot be removed, and goes on with the rest.
func (p *PrunePlan) removeTrees(ctx context.Context) error {
	reasons := map[string]string{}
	for _, tree := range p.trees {
		if err := p.checkouts.RemoveTree(ctx, tree); err != nil {
			reasons[tree.Thread] = fmt.Sprintf("the work tree of %s cannot be removed: %v", tree.Agent, err)
			p.WorkTrees = slices.DeleteFunc(p.WorkTrees, func(name string) bool { return name == tree.Name() })
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	doomed := map[string]bool{}
	for _, head := range p.heads {
		doomed[head.State.ID] = reasons[head.State.ID] == ""
	}
	spareRelatives(p.heads, doomed, reasons)
	for _, thread := range slices.Concat(p.Plans, p.Threads) {
		thread.Reason = reasons[thread.ID]
		if thread.Reason != "" {
			p.Kept = append(p.Kept, thread)
		}
	}
	p.Threads = slices.DeleteFunc(p.Threads, func(thread view.Pruned) bool { return !doomed[thread.ID] })
	p.Plans = slices.DeleteFunc(p.Plans, func(plan view.Pruned) bool { return !doomed[plan.ID] })
	p.heads = slices.DeleteFunc(p.heads, func(head threads.Record) bool { return !doomed[head.State.ID] })
	return ctx.Err()
}
