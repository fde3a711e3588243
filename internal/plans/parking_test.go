package plans

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

func independentTasks(n int) (tasks []planfile.Task) {
	for i := range n {
		tasks = append(tasks, planfile.Task{ID: fmt.Sprint("T", i+1), Title: "Work"})
	}
	return tasks
}

func TestTasksThatWaitOpenOnlySoManyMore(t *testing.T) {
	w := newWorld(t, 2, "", independentTasks(30)...)
	for _, task := range w.Tasks {
		if w.Task(task.ID).Status == Running {
			w.must(w.parked(task.ID, Parking{For: threads.ObstacleApproval}))
		}
	}
	if open := w.Counts[Running]; open != 2+MaxParked || w.Idle() {
		t.Errorf("%d tasks are open, and Idle is %t", open, w.Idle())
	}
}

func TestAPlanEndsAtAQuotaOnlyWhenNothingElseCanGoOn(t *testing.T) {
	w := newWorld(t, 1, "", independentTasks(5)...)
	soon := time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)
	outUntil := func(reset time.Time, atFirstTurn bool) End {
		return End{Outcome: VendorOut, AtFirstTurn: atFirstTurn, Ending: threads.Ending{Status: threads.Paused, Reason: threads.ReasonQuota, ResetsAt: reset}}
	}
	w.must(w.finished("T1"))
	w.must(w.ended("T2", outUntil(soon.Add(time.Hour), false)))
	w.must(w.ended("T3", outUntil(soon, true)))
	if w.Idle() {
		t.Error("the queue has stopped")
	}
	w.drain(project{})
	landed := w.books.with(Landed)
	unbegun := w.books.with(Waiting)
	end := w.Ending()
	if !slices.Equal(landed, []string{"T1"}) || !slices.Equal(unbegun, []string{"T4", "T5"}) || end.Reason != threads.ReasonQuota || !end.ResetsAt.Equal(soon) {
		t.Errorf("%v have landed, %v have not begun, and it ends with %+v", landed, unbegun, end)
	}

	w.must(w.takeOver())
	w.drain(project{})
	if w.Undone != 0 || len(w.Task("T2").Threads) != 1 {
		t.Errorf("it goes on to\n%s", describe(w.State))
	}
}
