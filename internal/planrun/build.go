package planrun

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/workspace/landing"
)

// build makes a commit for each of the batch's tasks, one on top of the other.
func (s step) build(ctx context.Context, batch plans.Batch) error {
	tip, moved, err := s.look(ctx, s.plan)
	if err != nil || moved {
		return err
	}
	built := plans.Built{Base: tip}
	for _, task := range s.tasks {
		if err := s.add(ctx, &built, task); err != nil {
			return s.halt(ctx, err)
		}
	}
	return s.holder.Built(ctx, batch, built)
}

func (s step) add(ctx context.Context, built *plans.Built, task plans.Task) error {
	top := built.Base
	if n := len(built.Candidates); n > 0 {
		top = built.Candidates[n-1].ID
	}
	dispute, err := s.branch.Dispute(ctx, top, task.Work.Commit)
	switch {
	case err != nil:
		return err
	case len(dispute.Files) > 0 && top == built.Base:
		built.Conflicts = append(built.Conflicts, plans.Conflict{Task: task.ID, Files: s.fromRoot(dispute.Files)})
		return nil
	case len(dispute.Files) > 0:
		// The candidate that it conflicts with may yet fail, so it waits for the next batch.
		return nil
	}
	tree, ticked, err := s.tick(ctx, dispute.Tree, task.Spec)
	if err != nil {
		return err
	}
	commit, err := s.branch.Commit(ctx, tree, top, landing.Message(task.Spec.Title, task.Work.Handoff, s.trailers(task, ticked)))
	built.Candidates = append(built.Candidates, plans.Commit{Task: task.ID, ID: commit})
	return err
}

// tick marks a task as done in its source, if the tree has that.
func (s step) tick(ctx context.Context, tree string, task planfile.Task) (_ string, ticked bool, _ error) {
	name := filepath.Join(s.repo.Prefix(), task.File)
	if task.File == "" || filepath.IsAbs(task.File) || !filepath.IsLocal(name) {
		return tree, false, nil
	}
	return s.branch.Edit(ctx, tree, name, func(content []byte) ([]byte, bool) { return s.ticker.Tick(content, task) })
}

func (s step) trailers(task plans.Task, ticked bool) []landing.Trailer {
	var trailers []landing.Trailer
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				trailers = append(trailers, landing.Trailer{Name: name, Value: value})
			}
		}
	}
	add("Rota-Task", task.ID)
	add(landing.PlanTrailer, s.plan.ID)
	add("Rota-Thread", task.Thread())
	add("Rota-Agent", task.Work.Agents...)
	add("Rota-Approved-By", task.Work.Approvers...)
	add("Rota-Check", s.team.Until)
	add("Rota-Changed-Tests", strings.Join(task.Work.ChangedTests, ", "))
	add("Rota-Note", task.Detail)
	if ticked {
		add(landing.TickedTrailer, task.Spec.File)
	}
	add(landing.KeyTrailer, s.plan.KeyOf(task.Spec))
	return trailers
}

// fromRoot turns paths from the repository's top into paths from the project's folder.
func (r *run) fromRoot(files []string) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i], _ = filepath.Rel(r.repo.Prefix(), file)
	}
	return names
}
