package planfile

import (
	"math/big"
	"slices"
)

// reduce removes each need that a task has through another of its needs. A done task is satisfied at once, so
// nothing is needed through it. The tasks must be valid.
func reduce(tasks []Task) {
	r := reducer{tasks: tasks, places: make(map[string]int, len(tasks)), below: make([]*big.Int, len(tasks))}
	for i, task := range tasks {
		r.places[fold(task.ID)] = i
	}
	for i := range tasks {
		// A chain has nothing to remove, and so never pays for the sets.
		if len(tasks[i].Needs) > 1 {
			indirect := r.indirect(i)
			tasks[i].Needs = slices.DeleteFunc(tasks[i].Needs, func(id string) bool { return indirect.Bit(r.places[fold(id)]) == 1 })
		}
	}
}

type reducer struct {
	tasks  []Task
	places map[string]int
	// below has a bit for each task that the one at a place waits for, directly or not. It is filled on demand.
	below []*big.Int
}

// indirect returns the set of tasks that the open needs of one task wait for.
func (r *reducer) indirect(place int) *big.Int {
	set := new(big.Int)
	for _, id := range r.tasks[place].Needs {
		if need := r.places[fold(id)]; !r.tasks[need].Done {
			set.Or(set, r.all(need))
		}
	}
	return set
}

func (r *reducer) all(place int) *big.Int {
	if r.below[place] == nil {
		set := r.indirect(place)
		for _, id := range r.tasks[place].Needs {
			set.SetBit(set, r.places[fold(id)], 1)
		}
		r.below[place] = set
	}
	return r.below[place]
}
