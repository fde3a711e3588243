package web

import (
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// boardWithQueue has two tasks in the landing queue, the second of them first, and two that wait.
func boardWithQueue(t *testing.T, root threads.State) string {
	t.Helper()
	var state plans.State
	state.Apply(plans.Record{
		Plan: plans.Plan{ID: "p1", Undone: 4, Batch: &plans.Batch{N: 7, Step: plans.Recheck, Tasks: []string{"B"}, Output: "<FAIL>"}},
		Added: []planfile.Task{
			{ID: "A", Title: "One", Files: []string{"cart.go"}}, {ID: "B", Title: "Two"},
			{ID: "C", Title: "Three", Files: []string{"cart.go"}}, {ID: "D", Title: "Four", Needs: []string{"A", "B"}},
		},
		Changed: []plans.Progress{{ID: "A", Status: plans.Landing, Place: 2}, {ID: "B", Status: plans.Landing, Place: 1}},
	})
	family := map[string]threads.Record{"p1": {Seq: 1, State: root}}
	board := view.BoardOf(&state, view.PlanOf(&state, family), family)
	board.AddCards(family, nil)
	page, err := arrangeBoard(planFrame{Board: board}, nil)
	equal(t, err, nil)
	var html strings.Builder
	equal(t, templates().ExecuteTemplate(&html, "plan", page), nil)
	return html.String()
}

func TestTheBoardSaysWhatTheQueueDoesAndWhatEachTaskWaitsFor(t *testing.T) {
	rest := boardWithQueue(t, threads.State{Status: threads.Open})
	for _, words := range []string{
		"Batch 7, of 1 task: the check has failed, and runs once more", "queued-B", "checking it on the branch", "queued-A", "waiting to land", "&lt;FAIL&gt;",
		"waits for A, which has one of its files", "waits for A, B",
	} {
		var isFound bool
		if _, rest, isFound = strings.Cut(rest, words); !isFound {
			t.Fatalf("%q is missing, or out of order", words)
		}
	}
	paused := boardWithQueue(t, threads.State{Status: threads.Paused, Reason: plans.ReasonRedBase})
	for words, want := range map[string]bool{"Batch 7": false, "red_base": false, "the check fails on the branch": true, "waits for the plan to be resumed": true} {
		if strings.Contains(paused, words) != want {
			t.Errorf("a paused plan has %q: %v", words, !want)
		}
	}
}
