package plans

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

func someOf(t *rapid.T, label string, all []string) []string {
	if len(all) == 0 {
		return nil
	}
	return rapid.SliceOfNDistinct(rapid.SampledFrom(all), 0, min(len(all), 2), rapid.ID).Draw(t, label)
}

func someFiles(t *rapid.T) []string { return someOf(t, "files", []string{"a.go", "b.go", "c.go"}) }

func oneIn(t *rapid.T, n int, label string) bool { return rapid.IntRange(1, n).Draw(t, label) == n }

// anyTasks returns a graph without a cycle, in which a task may stand above those that it needs.
func anyTasks(t *rapid.T) []planfile.Task {
	var tasks []planfile.Task
	var ids []string
	for i := range rapid.IntRange(1, 7).Draw(t, "tasks") {
		task := planfile.Task{
			ID: fmt.Sprint("T", i+1), Title: "Work", Needs: someOf(t, "needs", ids), Files: someFiles(t),
			Priority: rapid.IntRange(-1, 1).Draw(t, "priority"), Done: oneIn(t, 10, "done"),
		}
		if oneIn(t, 6, "skipped") {
			task.Skip = "optional"
		}
		tasks = append(tasks, task)
		ids = append(ids, task.ID)
	}
	return rapid.Permutation(tasks).Draw(t, "order")
}

// A storm is a world in which any report may come late, twice or never.
type storm struct {
	*world
	t *rapid.T
	// sent has every command so far, and moves the batches that a holder was about to move when it was frozen.
	sent  []command
	moves []Batch
}

func (s *storm) send(cmd command) {
	if cmd == nil {
		return
	}
	s.sent = append(s.sent, cmd)
	if oneIn(s.t, 8, "is delayed") {
		return
	}
	_ = s.submit(cmd)
	if oneIn(s.t, 8, "is repeated") {
		before := describe(s.State)
		_ = s.submit(cmd)
		if describe(s.State) != before {
			s.t.Fatalf("%#v has an effect when it is repeated", cmd)
		}
	}
}

func (s *storm) anyTask() Task { return s.Tasks[rapid.IntRange(0, len(s.Tasks)-1).Draw(s.t, "task")] }

func (s *storm) endATask() command {
	running := s.books.with(Running)
	if len(running) == 0 {
		return nil
	}
	id := rapid.SampledFrom(running).Draw(s.t, "running")
	if !oneIn(s.t, 4, "falls short") {
		return s.finished(id, someFiles(s.t)...)
	}
	return s.ended(id, End{
		Outcome: rapid.SampledFrom([]Outcome{Unfinished, NothingToChange, StayedRed, Held, VendorOut, VendorOut, Finished}).Draw(s.t, "outcome"),
		Ending:  threads.Ending{Status: threads.Stopped, Reason: threads.ReasonRounds}, RanOut: true, Base: s.tip(), AtFirstTurn: oneIn(s.t, 3, "at its first turn"),
	})
}

func (s *storm) parkATask() command {
	task := s.anyTask()
	parking := rapid.SampledFrom([]Parking{
		{}, {For: threads.ObstacleApproval}, {For: threads.ObstacleQuota}, {For: threads.ObstacleOutage, AtFirstTurn: true},
	}).Draw(s.t, "parking")
	return s.parked(task.ID, parking)
}

func (s *storm) stepTheQueue() command {
	if s.Batch != nil && s.Batch.Step == Move && oneIn(s.t, 4, "is frozen") {
		s.moves = append(s.moves, *s.Batch)
		return s.takeOver()
	}
	return s.queueStep(project{
		fails: func([]string) bool { return rapid.Bool().Draw(s.t, "fails") },
		conflicts: func(string) []string {
			if oneIn(s.t, 3, "conflicts") {
				return someFiles(s.t)
			}
			return nil
		},
	})
}

func (s *storm) steer() command {
	task := s.anyTask()
	from := user
	if oneIn(s.t, 6, "by an agent") {
		from = sender{address: user.address, By: "coder", Under: task.Thread()}
	}
	switch rapid.IntRange(0, 5).Draw(s.t, "steering") {
	case 0, 1:
		return retryCommand{sender: from, Task: task.ID, Starts: task.Starts, Note: rapid.SampledFrom([]string{"", "again"}).Draw(s.t, "note")}
	case 2, 3:
		return skipCommand{sender: from, Task: task.ID}
	case 4:
		needs := someOf(s.t, "needs", []string{s.anyTask().ID, "unknown"})
		return addCommand{sender: from, Key: s.newName("key"), Task: planfile.Task{Title: "More", Needs: needs, Files: someFiles(s.t)}}
	}
	return amendCommand{sender: from, Amendment: Amendment{Parallel: rapid.IntRange(-1, 4).Draw(s.t, "parallel"), Rounds: rapid.IntRange(0, 3).Draw(s.t, "rounds")}}
}

// disturb is all that comes from outside the present holder and the user's commands.
func (s *storm) disturb() command {
	switch rapid.IntRange(0, 7).Draw(s.t, "disturbance") {
	case 0:
		return s.takeOver()
	case 1:
		s.branch = append(s.branch, Commit{ID: s.newName("theirs")})
	case 2:
		if len(s.branch) > 0 {
			i := rapid.IntRange(0, len(s.branch)-1).Draw(s.t, "dropped")
			s.branch = slices.Delete(s.branch, i, i+1)
			s.branch = append(s.branch, Commit{ID: s.newName("rewritten")})
		}
	case 3:
		if len(s.moves) > 0 {
			s.moveBranch(rapid.SampledFrom(s.moves).Draw(s.t, "late move"))
		}
	case 4:
		return haltCommand{ticket: s.holder(), Ending: threads.Ending{Status: threads.Paused, Detail: "the branch is checked out"}}
	default:
		if len(s.sent) > 0 {
			s.deliverLate(s.sent[len(s.sent)-rapid.IntRange(1, len(s.sent)).Draw(s.t, "late")])
		}
	}
	return nil
}

func (t ticket) worker() string { return t.Worker }

func (s *storm) deliverLate(cmd command) {
	report, isReport := cmd.(interface{ worker() string })
	_, takes := cmd.(takeCommand)
	isStale := isReport && !takes && report.worker() != s.Worker
	if err := s.submit(cmd); err == nil && isStale {
		s.t.Fatalf("%#v counts, although %s has the plan", cmd, s.Worker)
	}
}

func TestAPlanKeepsItsRulesAndGetsDone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		check := rapid.SampledFrom([]string{"make test", ""}).Draw(t, "check")
		s := &storm{t: t, world: newWorld(t, rapid.IntRange(1, 4).Draw(t, "parallel"), check, anyTasks(t)...)}
		actions := []func() command{s.stepTheQueue, s.endATask, s.stepTheQueue, s.steer, s.disturb, s.stepTheQueue, s.endATask, s.parkATask}
		for range 80 {
			s.send(actions[rapid.IntRange(0, len(actions)-1).Draw(t, "action")]())
		}

		// Whatever has happened, it is enough to resume the plan and to retry what has failed.
		s.must(s.takeOver())
		s.drain(project{})
		for _, id := range s.books.with(Failed, Skipped) {
			if task := s.Task(id); task.IsUndone() {
				s.must(retryCommand{sender: user, Task: id, Starts: task.Starts})
			}
		}
		s.drain(project{})
		if s.Ending().Status != threads.Resolved {
			t.Fatalf("the plan is idle, and not done:\n%s", describe(s.State))
		}
		if seen := s.sighting(); seen.Found != nil || seen.Lost != nil {
			t.Fatalf("the plan and its branch differ by %+v", seen)
		}
	})
}
