package plans

import "cmp"

// A rank says how soon a task that is ready starts: the urgent ones first, and otherwise in the plan's order.
type rank struct {
	priority, index int
	// wokenFor is the file that the task has waited for, if it has.
	wokenFor string
}

func (s *State) rankOf(i int) rank { return rank{priority: s.Tasks[i].Spec.Priority, index: i} }

// earliest is a heap of tasks, by their rank.
type earliest []rank

func (h earliest) Len() int       { return len(h) }
func (h earliest) Swap(i, j int)  { h[i], h[j] = h[j], h[i] }
func (h *earliest) Push(task any) { *h = append(*h, task.(rank)) }

func (h earliest) Less(i, j int) bool {
	return cmp.Or(h[j].priority-h[i].priority, h[i].index-h[j].index) < 0
}

func (h *earliest) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
