package plans

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rota-agents/rota/internal/plans/planfile"
)

// The books know a plan only by its records, and work everything out afresh each time.
type books struct {
	plan     Plan
	specs    map[string]planfile.Task
	progress map[string]Progress
}

// enter takes in a record, and returns the first rule that it breaks.
func (b *books) enter(r Record) error {
	for _, spec := range r.Added {
		b.specs[spec.ID] = spec
		b.progress[spec.ID] = firstProgress(spec)
	}
	before := maps.Clone(b.progress)
	for _, p := range r.Changed {
		b.progress[p.ID] = p
	}
	wasMoving := b.plan.Batch != nil && b.plan.Batch.Step == Move
	b.plan = r.Plan
	for _, p := range r.Changed {
		if err := b.checkChange(before[p.ID], p); err != nil {
			return fmt.Errorf("%s %w", p.ID, err)
		}
	}
	// Once a move has been asked for, nothing can call it back.
	if batch := r.Plan.Batch; batch != nil && batch.Step == Move && !wasMoving {
		for _, id := range batch.Tasks {
			if b.progress[id].Status != Landing || !b.hasItsNeeds(id) {
				return fmt.Errorf("%s is to land, although it is %s or lacks a need", id, b.progress[id].Status)
			}
		}
	}
	return b.checkWhole()
}

func (b *books) checkChange(was, p Progress) error {
	starts := p.Status == Running && p.Starts != was.Starts
	switch {
	case p.Status != Running && p.Parked != (Parking{}):
		return fmt.Errorf("is %s and parked", p.Status)
	case was.IsHeld() && p.Status == Running && !p.IsHeld() && !starts:
		return fmt.Errorf("goes on as start %d, on which a late report may come", p.Starts)
	case was.IsHeld() && p.Status == Running && len(p.Threads) == len(was.Threads):
		return nil
	case p.Status == Running && was.Status != Running && !starts:
		return fmt.Errorf("runs again as start %d", p.Starts)
	case starts && !b.hasItsNeeds(p.ID):
		return fmt.Errorf("starts before %v", b.specs[p.ID].Needs)
	case starts && b.room() < 0:
		return fmt.Errorf("starts as one of %v", b.with(Running))
	case starts && b.plan.Trouble != nil:
		return fmt.Errorf("starts in spite of %v", b.plan.Trouble)
	case p.Repairs > MaxRepairs:
		return fmt.Errorf("has had %d repairs", p.Repairs)
	case (p.Status == Landed) != (p.Commit != ""):
		return fmt.Errorf("is %s with the commit %q", p.Status, p.Commit)
	}
	return nil
}

func (b *books) checkWhole() error {
	undone := 0
	mayStart := b.plan.Worker != "" && b.plan.Trouble == nil && b.room() > 0 && len(b.with(Landing)) < MaxBatch
	for _, id := range slices.Sorted(maps.Keys(b.progress)) {
		p := b.progress[id]
		rival := b.rivalOf(id)
		switch {
		case b.plan.Counts[p.Status] != len(b.with(p.Status)) || b.plan.Counts.Total() != len(b.progress):
			return fmt.Errorf("the counts %v are wrong", b.plan.Counts)
		case p.Status == Running && rival != "":
			return fmt.Errorf("%s and %s are under way on one file", id, rival)
		case p.Status == Waiting && mayStart && b.hasItsNeeds(id) && rival == "":
			return fmt.Errorf("%s waits for nothing", id)
		}
		if p.Unchanged || !slices.Contains([]Status{Done, Landed, Skipped}, p.Status) {
			undone++
		}
	}
	if undone != b.plan.Undone {
		return fmt.Errorf("%d tasks are undone, and not %d", undone, b.plan.Undone)
	}
	return nil
}

// room is how many more tasks may run. It is negative if none should have started.
func (b *books) room() int {
	running := b.with(Running)
	working := 0
	for _, id := range running {
		parking := b.progress[id].Parked
		if parking.AtFirstTurn {
			return -1
		}
		if parking.For == "" {
			working++
		}
	}
	return min(b.plan.Parallel-working, b.plan.Parallel+MaxParked-len(running))
}

func (b *books) with(statuses ...Status) (ids []string) {
	for id, p := range b.progress {
		if slices.Contains(statuses, p.Status) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (b *books) hasItsNeeds(id string) bool {
	return !slices.ContainsFunc(b.specs[id].Needs, func(need string) bool {
		status := b.progress[need].Status
		isOver := status == Landed || status == Skipped
		return status != Done && (!isOver || !b.hasItsNeeds(need))
	})
}

// rivalOf returns another task under way that names one of a task's files, or has had a conflict in it.
func (b *books) rivalOf(id string) string {
	files := func(id string) []string {
		if repair := b.progress[id].Repair; repair != nil {
			return slices.Concat(b.specs[id].Files, repair.Conflicts)
		}
		return b.specs[id].Files
	}
	for _, other := range b.with(Running, Landing) {
		if other != id && slices.ContainsFunc(files(other), func(file string) bool { return slices.Contains(files(id), file) }) {
			return other
		}
	}
	return ""
}
