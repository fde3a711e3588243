package ops

import (
	"cmp"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// An arrangement puts what a lister knows into the order of a listing.
type arrangement struct {
	*lister
	needy map[string]bool
	// children has the ids of the threads that each thread's agents have started, and latest the latest record under each root.
	children map[string][]string
	latest   map[string]threads.Record
	entries  []view.Entry
	// spans has, for each entry, the index after the last one within it.
	spans []int
}

func (l *lister) arrange(needy map[string]bool) []view.Entry {
	a := &arrangement{lister: l, needy: needy, children: map[string][]string{}, latest: map[string]threads.Record{}}
	var runs []threads.Record
	for id, head := range l.heads {
		s := &head.State
		if head.Seq > a.latest[s.Root].Seq {
			a.latest[s.Root] = head
		}
		parent, hasParent := l.heads[s.Parent]
		switch {
		case s.Solo, s.Task != nil, s.Plan && l.known[id] == nil:
		case hasParent && !parent.State.Solo:
			a.children[s.Parent] = append(a.children[s.Parent], id)
		default:
			runs = append(runs, head)
		}
	}
	slices.SortFunc(runs, byRecency)
	for _, head := range runs {
		if head.State.Plan {
			a.addPlan(head)
		} else {
			a.add(a.threadEntry(head.State.ID), 0)
		}
	}
	for i, end := range a.spans {
		a.entries[i].Within = a.entries[i+1 : end]
	}
	a.placeRequests()
	return a.entries
}

// byRecency puts the runs that are under way first, in an order that their events do not change.
func byRecency(a, b threads.Record) int {
	first := view.IsRunning(&a.State)
	second := view.IsRunning(&b.State)
	switch {
	case first && second:
		return cmp.Or(b.State.Created.Compare(a.State.Created), cmp.Compare(a.State.ID, b.State.ID))
	case first:
		return -1
	case second:
		return 1
	}
	return cmp.Compare(b.Seq, a.Seq)
}

// threadEntry is zero if there is no such thread.
func (a *arrangement) threadEntry(id string) view.Entry {
	head, exists := a.heads[id]
	if !exists {
		return view.Entry{}
	}
	shown := head
	if a.asIs[id].Seq == head.Seq {
		shown = a.asIs[id]
	}
	return view.ThreadEntry(head, view.ActivityOf(shown, a.signs[id].signsFor(&head.State), time.Now()))
}

func (a *arrangement) addPlan(root threads.Record) {
	plan := a.known[root.State.ID].described
	at := len(a.entries)
	a.add(view.PlanEntry(plan, root), 0)
	for i := range plan.Tasks {
		task := &plan.Tasks[i]
		a.add(view.TaskEntry(plan, task, a.threadEntry(task.Thread)), 1)
	}
	a.spans[at] = len(a.entries)
}

// add adds an entry, and then the threads that its agents have started.
func (a *arrangement) add(e view.Entry, depth int) {
	e.Depth = depth
	e.Budget = a.latest[e.Head.State.Root].Budget
	e.NeedsUser = a.needy[e.Key()] || (e.Task == nil && e.Activity.State == view.PhaseAwaitsWorker)
	at := len(a.entries)
	a.entries = append(a.entries, e)
	a.spans = append(a.spans, 0)
	children := a.children[e.Head.State.ID]
	slices.SortFunc(children, func(x, y string) int {
		return cmp.Or(a.heads[x].State.Created.Compare(a.heads[y].State.Created), cmp.Compare(x, y))
	})
	for _, id := range children {
		child := a.threadEntry(id)
		child.Plan = e.Plan
		a.add(child, depth+1)
	}
	a.spans[at] = len(a.entries)
}

// placeRequests gives each request to the entry that asks, and to all that this one is within.
func (a *arrangement) placeRequests() {
	for _, request := range a.requests {
		asker := slices.IndexFunc(a.entries, func(e view.Entry) bool { return e.Head.State.ID == request.Thread })
		if asker < 0 {
			continue
		}
		a.entries[asker].NeedsUser = true
		from := a.entries[asker].ID + " " + a.entries[asker].Title
		for i, end := range a.spans[:asker+1] {
			if asker < end {
				a.entries[i].Requests = append(a.entries[i].Requests, view.Request{Request: request, From: from})
			}
		}
	}
}
