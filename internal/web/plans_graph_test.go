package web

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
)

// frameOfTasks has tasks T0, T1 and so on, each with the needs that needs returns for its number.
func frameOfTasks(size int, needs func(i int) []int) planFrame {
	frame := planFrame{Board: view.Board{ListedPlan: &view.ListedPlan{}}}
	for i := range size {
		task := &view.Task{ID: fmt.Sprint("T", i), Title: "Add a part", Status: plans.Waiting, Undone: true}
		task.Needs = formsOf(needs(i), func(need int) string { return fmt.Sprint("T", need) })
		frame.Cards = append(frame.Cards, view.Card{Task: task})
	}
	return frame
}

func TestAGraphOfAnyShapeIsReadableAndLeadsToEveryTask(t *testing.T) {
	const size = 500
	random := rand.New(rand.NewPCG(1, 2))
	for name, needs := range map[string]func(i int) []int{
		"independent": func(int) []int { return nil },
		"chain":       func(i int) []int { return []int{i - 1}[:min(i, 1)] },
		"backwards":   func(i int) []int { return []int{i + 1}[:min(size-1-i, 1)] },
		"star":        func(i int) []int { return []int{0}[:min(i, 1)] },
		"tangle": func(i int) []int {
			return slices.Compact([]int{random.IntN(max(i, 1)), max(0, i-1-random.IntN(9))}[:min(i, 2)])
		},
	} {
		frame := frameOfTasks(size, needs)
		seen := map[string]bool{}
		for around := "T0"; around != ""; {
			page, err := arrangeGraph(frame, httptest.NewRequestWithContext(t.Context(), "GET", "/?around="+around, nil))
			if err != nil || len(page.Nodes) != mostNodes {
				t.Fatalf("%s around %s has %d nodes: %v", name, around, len(page.Nodes), err)
			}
			checkPicture(t, name, page)
			for _, node := range page.Nodes {
				seen[node.ID] = true
			}
			around = page.Later
		}
		if len(seen) != size {
			t.Errorf("%s: Later leads to %d of %d tasks", name, len(seen), size)
		}
	}
}

func checkPicture(t *testing.T, name string, page graphPage) {
	t.Helper()
	nodes := map[string]*graphNode{}
	links := 0
	for i, a := range page.Nodes {
		nodes[a.ID] = a
		links += len(a.Before) + len(a.After) - a.Beyond
		if a.X+nodeWidth > page.Width || a.Y < 0 || a.Y+nodeHeight > page.Height {
			t.Fatalf("%s: %s is outside the picture", name, a.ID)
		}
		if i > 0 && page.Nodes[i-1].X == a.X && a.Y < page.Nodes[i-1].Y+nodeHeight {
			t.Fatalf("%s: %s covers %s", name, a.ID, page.Nodes[i-1].ID)
		}
	}
	for _, edge := range page.Edges {
		if nodes[edge.From].X >= nodes[edge.To].X {
			t.Fatalf("%s: %s is not to the left of %s, which needs it", name, edge.From, edge.To)
		}
	}
	if links != 2*len(page.Edges) {
		t.Fatalf("%s: %d edges are drawn for %d ends", name, len(page.Edges), links)
	}
}

func TestALongEdgePassesBesideTheTasksBetween(t *testing.T) {
	frame := frameOfTasks(3, func(i int) []int { return []int{0, 1}[:i] })
	l := newGraph(frame.Cards).layOut([]int{0, 1, 2})
	gap := l.middle[slot{task: 0, column: 1}] - l.middle[slot{task: 1, column: 1}]
	equal(t, max(gap, -gap) > nodeHeight/2, true)
}

func TestTheListOfTasksIsFilteredAndPaged(t *testing.T) {
	frame := frameOfTasks(120, func(int) []int { return nil })
	frame.Cards[7].Status = plans.Failed
	frame.Cards[8].Status = plans.Skipped
	frame.Cards[9].Status = plans.Skipped
	frame.Cards[9].Undone = false
	for query, want := range map[string]string{
		"":                        "1 50 120  ?skip=50",
		"skip=9000":               "101 120 120 ?skip=50 ",
		"status=stuck":            "1 2 2  ",
		"status=finished":         "1 1 1  ",
		"q=PART+t11":              "1 11 11  ",
		"status=waiting&skip=100": "101 117 117 ?skip=50&status=waiting ",
	} {
		page, err := arrangeTasks(frame, httptest.NewRequestWithContext(t.Context(), "GET", "/?"+query, nil))
		equal(t, err, nil)
		equal(t, fmt.Sprintln(page.First, page.Last, page.Matches, page.Earlier, page.Later), want+"\n")
	}
}
