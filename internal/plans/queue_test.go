package plans

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

func independent(n int) (tasks []planfile.Task) {
	for i := range n {
		tasks = append(tasks, planfile.Task{ID: fmt.Sprint(i + 1), Title: "Work"})
	}
	return tasks
}

// outcomes says how each task stands, if it has not simply landed.
func (w *world) outcomes() string {
	var said []string
	for _, task := range w.Tasks {
		if task.Status != Landed || task.Repairs > 0 || task.Flaky {
			said = append(said, fmt.Sprintf("%s %s repairs=%d flaky=%t", task.ID, task.Status, task.Repairs, task.Flaky))
		}
	}
	return strings.Join(said, "; ")
}

func TestTheQueue(t *testing.T) {
	for name, c := range map[string]struct {
		tasks int
		// fails is the check, on these tasks on top of the branch.
		fails    func(w *world, tasks []string) bool
		conflict string
		// checks has the tasks of each run of the check. The bare base is "-".
		checks, outcomes string
		reason           threads.Reason
	}{
		"tasks that wait together are checked together": {
			tasks: MaxBatch + 2, checks: "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16 17,18", reason: threads.ReasonResolved,
		},
		"a batch that fails is split, and only the culprit goes back": {
			tasks:  4,
			fails:  func(w *world, tasks []string) bool { return slices.Contains(tasks, "3") && w.Task("3").Repairs == 0 },
			checks: "1,2,3,4 1,2,3,4 1,2 3 3 - 4,3", outcomes: "3 landed repairs=1 flaky=false", reason: threads.ReasonResolved,
		},
		"of two that fail together, the later goes back": {
			tasks: 2,
			fails: func(w *world, tasks []string) bool {
				return slices.Contains(tasks, "2") && w.Task("2").Repairs == 0 && len(tasks)+len(w.branch) == 2
			},
			checks: "1,2 1,2 1 2 2 - 2", outcomes: "2 landed repairs=1 flaky=false", reason: threads.ReasonResolved,
		},
		"a flake blames nobody": {
			tasks: 1, fails: func(w *world, _ []string) bool { return w.Checks == 0 },
			checks: "1 1", outcomes: "1 landed repairs=0 flaky=true", reason: threads.ReasonResolved,
		},
		"a red base pauses the plan, and blames nobody": {
			tasks: 2, fails: func(*world, []string) bool { return true },
			checks: "1,2 1,2 1 1 -", outcomes: "1 landing repairs=0 flaky=false; 2 landing repairs=0 flaky=false", reason: ReasonRedBase,
		},
		"a task that keeps failing has three repairs": {
			tasks: 1, fails: func(_ *world, tasks []string) bool { return len(tasks) > 0 },
			checks: "1 1 - 1 1 - 1 1 - 1 1 -", outcomes: "1 failed repairs=3 flaky=false", reason: threads.ReasonUnfinished,
		},
		"a task that keeps conflicting has three repairs, and holds no other back": {
			tasks: 2, conflict: "1", checks: "2", outcomes: "1 failed repairs=3 flaky=false", reason: threads.ReasonUnfinished,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.tasks, "make test", independent(c.tasks)...)
			var checks []string
			w.drain(project{
				fails: func(tasks []string) bool {
					checks = append(checks, max("-", strings.Join(tasks, ",")))
					return c.fails != nil && c.fails(w, tasks)
				},
				conflicts: func(task string) []string { return map[string][]string{c.conflict: {"a.go"}}[task] },
			})
			if got := strings.Join(checks, " "); got != c.checks || w.outcomes() != c.outcomes || w.Ending().Reason != c.reason {
				t.Errorf("got the checks %q, the outcomes %q and the reason %q", got, w.outcomes(), w.Ending().Reason)
			}
		})
	}
}

func TestAgentsProposeOnlySoManyTasks(t *testing.T) {
	w := newWorld(t, 1, "", independent(1)...)
	agent := sender{address: user.address, By: "coder", Under: w.Task("1").Thread()}
	add := func(from sender) error {
		return w.submit(addCommand{sender: from, Key: w.newName("key"), Task: planfile.Task{Title: "More"}})
	}
	for range MaxProposals {
		if err := add(agent); err != nil {
			t.Fatal(err)
		}
	}
	if needs := w.Tasks[MaxProposals].Spec.Needs; !slices.Equal(needs, []string{"1"}) {
		t.Errorf("a proposal needs %v, and not the task that it came from", needs)
	}
	if err := add(agent); !errors.Is(err, threads.ErrLimit) {
		t.Errorf("one proposal too many gives %v", err)
	}
	if err := add(user); err != nil {
		t.Errorf("the user can add no more: %v", err)
	}
	w.must(w.finished("1"))
	if err := add(agent); !errors.Is(err, threads.ErrInTurn) {
		t.Errorf("a proposal from a thread that has ended gives %v", err)
	}
}

func TestWorkWaitsForANeedThatIsOpenAgain(t *testing.T) {
	for name, files := range map[string][]string{"in other files": nil, "in the same file": {"a.go"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2, "make test",
				planfile.Task{ID: "1", Title: "First", Files: files, Skip: "optional"},
				planfile.Task{ID: "2", Title: "Second", Files: files, Needs: []string{"1"}})
			w.must(w.finished("2"))
			w.must(w.queueStep(project{}))
			w.must(retryCommand{sender: user, Task: "1"})
			w.drain(project{})
			if len(w.branch) != 2 || w.branch[0].Task != "1" {
				t.Errorf("the branch has %v", w.branch)
			}
		})
	}
}

func TestAFileGoesToTheNextTaskThatStillWantsIt(t *testing.T) {
	tasks := independent(3)
	tasks[1].Files = []string{"a.go"}
	tasks[2].Files = []string{"a.go"}
	w := newWorld(t, 3, "", tasks...)
	// Task 1 waits for the file because of a conflict there, which its retry forgets.
	w.must(w.finished("1"))
	w.must(w.queueStep(project{}))
	w.must(w.queueStep(project{conflicts: func(string) []string { return []string{"a.go"} }}))
	w.must(retryCommand{sender: user, Task: "1", Starts: 1, Note: "leave a.go alone"})
	w.must(skipCommand{sender: user, Task: "2"})
	if status := w.Task("3").Status; status != Running {
		t.Errorf("the file is free, and task 3 is %s", status)
	}
}

func TestAFileThatPassesToAnEarlierTaskStaysTakenAfterARestart(t *testing.T) {
	tasks := independent(3)
	for i := range tasks {
		tasks[i].Files = []string{"a.go"}
	}
	tasks[2].Priority = 1
	w := newWorld(t, 3, "", tasks...)
	w.must(skipCommand{sender: user, Task: "3"})
	// The world gives this command to a restarted coordinator too, and compares.
	w.must(w.takeOver())
	if running := w.books.with(Running); !slices.Equal(running, []string{"1"}) {
		t.Errorf("%v are running", running)
	}
}
