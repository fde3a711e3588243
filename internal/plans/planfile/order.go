package planfile

import (
	"encoding/json"
	"slices"
	"strings"
)

// An index finds the tasks of a list that a dependency names.
type index map[string][]int

func newIndex(items []*item, tasks []Task) index {
	x := index{}
	for i, it := range items {
		if it.story != "" {
			x[fold(it.story)] = append(x[fold(it.story)], i)
		}
		for _, id := range it.stepIDs {
			x[id] = []int{i}
		}
	}
	for i, task := range tasks {
		x[fold(task.ID)] = []int{i}
	}
	return x
}

var rangeSign = lazyPattern(`\.{2,3}|[-–—…]`)

// find returns the places that an id, a subtask's id, a story or a range stands for.
func (x index) find(name string) []int {
	name = fold(name)
	if places, ok := x[name]; ok || len(name) > 3*maxID {
		return places
	}
	for _, sign := range rangeSign().FindAllStringIndex(name, -1) {
		from := x[name[:sign[0]]]
		to := x[name[sign[1]:]]
		if from == nil || to == nil {
			continue
		}
		var places []int
		for i := from[0]; i <= to[len(to)-1]; i++ {
			places = append(places, i)
		}
		return places
	}
	return nil
}

// named returns the places of the tasks that the one at a place says it depends on.
func (x index) named(it *item, tasks []Task, place int) ([]int, error) {
	task := tasks[place]
	var needs []int
	for n, name := range slices.Concat(it.needs.names, it.extraNeeds.names) {
		places := x.find(name)
		if places == nil && !task.Done {
			return nil, unknownNeed(tasks, place, name)
		}
		onItself := n < len(it.needs.names) && fold(name) == fold(task.ID) && !task.Done
		for _, need := range places {
			// A subtask may name its sibling. What a done task needed must not make a cycle with the list's order.
			if need < place || (need > place && !task.Done) || onItself {
				needs = append(needs, need)
			}
		}
		if len(needs) > MaxNeeds {
			return nil, tooManyNeeds(task)
		}
	}
	return needs, nil
}

// order sets the needs of a list's tasks.
func order(items []*item, tasks []Task) error {
	x := newIndex(items, tasks)
	above := frontier{covered: make([]bool, len(tasks)), lastDone: -1}
	edges := 0
	for start := 0; start < len(items); {
		end := neighboursEnd(items, start)
		var all []int
		for i := start; i < end; i++ {
			if waitsForAll(items[i], tasks[i]) {
				all = above.take()
				break
			}
		}
		for i := start; i < end; i++ {
			needs, err := x.named(items[i], tasks, i)
			if err != nil {
				return err
			}
			if waitsForAll(items[i], tasks[i]) {
				needs = append(needs, all...)
			}
			edges += len(needs)
			if edges > MaxNeeds {
				return tooManyNeeds(tasks[i])
			}
			slices.Sort(needs)
			needs = slices.Compact(needs)
			for _, need := range needs {
				tasks[i].Needs = append(tasks[i].Needs, tasks[need].ID)
			}
			above.add(i, tasks[i].Done, needs)
		}
		start = end
	}
	return nil
}

func waitsForAll(it *item, task Task) bool { return !task.Done && (!it.needs.given || it.needs.vague) }

// neighboursEnd returns where the tasks end that run beside the one at start.
func neighboursEnd(items []*item, start int) int {
	end := start + 1
	for end < len(items) && items[start].parallel && items[end].parallel && !items[end].apart {
		end++
	}
	return end
}

// A frontier is the fewest tasks to wait for, so as to wait for all that were added.
type frontier struct {
	open []int
	// covered marks the tasks that an open one needs. A done task covers nothing, as nobody waits for it.
	covered  []bool
	lastDone int
}

func (f *frontier) add(place int, done bool, needs []int) {
	if done {
		f.lastDone = place
		return
	}
	f.open = append(f.open, place)
	for _, need := range needs {
		f.covered[need] = true
	}
}

// take empties the frontier, for a task that is added next and needs what is returned.
func (f *frontier) take() []int {
	places := f.open
	if f.lastDone >= 0 {
		places = append(places, f.lastDone)
	}
	f.open = nil
	f.lastDone = -1
	return slices.DeleteFunc(places, func(place int) bool { return f.covered[place] })
}

// followWaves lets neighbours run together if Kiro has all their subtasks in one wave. The waves order subtasks,
// so they say nothing certain about a task that is spread over several.
func (d *document) followWaves(tasks []Task) {
	var graph struct {
		Waves []struct{ Tasks []scalar }
	}
	if json.NewDecoder(strings.NewReader(d.waves.String())).Decode(&graph) != nil || len(graph.Waves) == 0 {
		// Most files have a drawing under that heading, or nothing.
		return
	}
	const several = -1
	x := newIndex(d.items, tasks)
	waveOf := make([]int, len(tasks))
	for n, wave := range graph.Waves {
		for _, id := range wave.Tasks {
			places := x[fold(string(id))]
			if len(places) != 1 {
				continue
			}
			if earlier := waveOf[places[0]]; earlier == 0 || earlier == n+1 {
				waveOf[places[0]] = n + 1
			} else {
				waveOf[places[0]] = several
			}
		}
	}
	for i, it := range d.items {
		it.parallel = waveOf[i] > 0
		it.apart = it.apart || i == 0 || waveOf[i] != waveOf[i-1]
	}
}
