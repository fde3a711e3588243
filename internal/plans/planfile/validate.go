package planfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
)

var validID = lazyPattern(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

var errCycle = errors.New("tasks wait for each other")

// Validate returns the first reason why tasks cannot be run as a plan. It matches ids without regard to case.
func Validate(tasks []Task) error {
	if len(tasks) > MaxTasks {
		return tooManyTasks(tasks[MaxTasks])
	}
	places := make(map[string]int, len(tasks))
	edges := 0
	for i, task := range tasks {
		if err := task.check(); err != nil {
			return err
		}
		if first, repeated := places[fold(task.ID)]; repeated {
			return task.errorf("the id %s is used twice%s: give one of the tasks another id", task.ID, firstAt(tasks[first]))
		}
		places[fold(task.ID)] = i
		edges += len(task.Needs)
		if edges > MaxNeeds {
			return tooManyNeeds(task)
		}
	}
	needs := make([][]int, len(tasks))
	for i, task := range tasks {
		for _, id := range task.Needs {
			place, known := places[fold(id)]
			if !known {
				return unknownNeed(tasks, i, id)
			}
			needs[i] = append(needs[i], place)
		}
	}
	if cycle := findCycle(needs); cycle != nil {
		return cycleError(tasks, cycle)
	}
	return nil
}

func (t Task) check() error {
	switch {
	case !isID(t.ID):
		return t.errorf("%.80q cannot be a task's id: use up to %d letters, digits, dots, dashes and underscores, starting with a letter or a digit", t.ID, maxID)
	case strings.TrimSpace(t.Title) == "":
		return t.errorf("task %s has no title: say what is to be done, or remove the task", t.ID)
	case strings.ContainsAny(t.Title, "\r\n"):
		return t.errorf("the title of task %s has more than one line: move the rest to its text", t.ID)
	case len(t.Title)+len(t.Text) > MaxText:
		return t.errorf("task %s is over the limit of %d KiB: move the detail to a file, and name that in the task", t.ID, MaxText>>10)
	}
	return nil
}

func isID(word string) bool { return len(word) <= maxID && validID().MatchString(word) }

// fold gives the form in which ids and statuses are compared.
func fold(word string) string { return strings.ToLower(word) }

// findCycle returns the places of tasks that each need the next, and the last the first, or else nil.
func findCycle(needs [][]int) []int {
	// A depth-first search with a stack of its own, since a chain may be as long as the plan.
	onPath := make([]bool, len(needs))
	followed := make([]int, len(needs))
	for start := range needs {
		path := []int{start}
		for len(path) > 0 {
			at := path[len(path)-1]
			onPath[at] = followed[at] < len(needs[at])
			if !onPath[at] {
				path = path[:len(path)-1]
				continue
			}
			next := needs[at][followed[at]]
			followed[at]++
			if onPath[next] {
				return path[slices.Index(path, next):]
			}
			path = append(path, next)
		}
	}
	return nil
}

func cycleError(tasks []Task, cycle []int) error {
	const mostShown = 20
	first := tasks[cycle[0]]
	if len(cycle) == 1 {
		return first.errorf("task %s depends on itself, which is a cycle: remove that dependency", first.ID)
	}
	var ids []string
	for _, place := range cycle[1:min(len(cycle), mostShown)] {
		ids = append(ids, tasks[place].ID)
	}
	if len(cycle) > mostShown {
		ids = append(ids, fmt.Sprintf("%d more in turn", len(cycle)-mostShown))
	}
	ids = append(ids, first.ID)
	return first.errorf("%w in a cycle (%s needs %s): remove one of these dependencies", errCycle, first.ID, strings.Join(ids, ", which needs "))
}

func unknownNeed(tasks []Task, place int, id string) error {
	var others []string
	for i, task := range tasks {
		if i != place {
			others = append(others, task.ID)
		}
	}
	hint := "remove the dependency"
	if len(others) > 0 {
		hint = names.Hint(id, others)
	}
	return tasks[place].errorf("task %s depends on %.80q, but no task has that id; %s", tasks[place].ID, id, hint)
}

func tooManyTasks(at Task) error {
	return at.errorf("the plan has more than %d tasks: split it, or remove those that are done", MaxTasks)
}

func tooManyNeeds(at Task) error {
	return at.errorf("the plan has more than %d dependencies in all: split it, or put one task between two large groups of parallel ones", MaxNeeds)
}

func firstAt(task Task) string {
	if task.File == "" {
		return ""
	}
	return ", first at " + task.place()
}

func (t Task) place() string {
	if t.Line == 0 {
		return t.File
	}
	return fmt.Sprintf("%s:%d", t.File, t.Line)
}

// errorf starts an error with the task's place, if that is known.
func (t Task) errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if t.File == "" {
		return err
	}
	return fmt.Errorf("%s: %w", t.place(), err)
}

func errorAt(file string, line int, format string, args ...any) error {
	return Task{File: file, Line: line}.errorf(format, args...)
}
