package plans

import (
	"cmp"
	"container/heap"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

// A Task is one task as it was written, and what has become of it.
type Task struct {
	Spec planfile.Task
	Progress
}

// A State is a plan as of one of its records. The zero value is a plan that does not exist yet.
type State struct {
	Plan
	Team  Team
	Tasks []Task
	// Seq and Updated are those of the latest record.
	Seq     uint64
	Updated time.Time

	// The rest follows from the tasks. It keeps the cost of a command independent of their number.
	byID  map[string]int
	nodes []node
	// active has the tasks that are running or landing, and owners those tasks by the files that they name.
	active map[int]bool
	owners map[string]int
	// ready may hold tasks that have since started. So may deferred, which has those that wait for a file.
	ready    earliest
	deferred map[string]*earliest
}

// A node is a task's place in the graph.
type node struct {
	dependants []int
	// unmet counts the task's needs that are not cleared.
	unmet int
	// cleared is set if the task holds nobody back.
	cleared bool
}

// Apply takes in the plan's next record.
func (s *State) Apply(r Record) {
	s.add(r.Added)
	for _, p := range r.Changed {
		if i, known := s.indexOf(p.ID); known {
			s.set(i, p)
		}
	}
	s.Plan = r.Plan
	s.Counts = maps.Clone(r.Plan.Counts)
	if r.Team != nil {
		s.Team = *r.Team
	}
	s.Seq = r.Seq
	s.Updated = r.Time
}

func (s *State) indexOf(id string) (int, bool) {
	i, known := s.byID[strings.ToLower(id)]
	return i, known
}

// Task returns the task with this id, in any case, or nil.
func (s *State) Task(id string) *Task {
	if i, known := s.indexOf(id); known {
		return &s.Tasks[i]
	}
	return nil
}

func (s *State) add(specs []planfile.Task) {
	if s.byID == nil {
		s.byID = map[string]int{}
		s.active = map[int]bool{}
		s.owners = map[string]int{}
		s.deferred = map[string]*earliest{}
		s.Counts = Counts{}
	}
	first := len(s.Tasks)
	for _, spec := range specs {
		s.byID[strings.ToLower(spec.ID)] = len(s.Tasks)
		s.Tasks = append(s.Tasks, Task{Spec: spec, Progress: firstProgress(spec)})
		s.nodes = append(s.nodes, node{})
		s.count(firstProgress(spec), 1)
	}
	for i := first; i < len(s.Tasks); i++ {
		for _, id := range s.Tasks[i].Spec.Needs {
			need, _ := s.indexOf(id)
			s.nodes[need].dependants = append(s.nodes[need].dependants, i)
			if !s.nodes[need].cleared {
				s.nodes[i].unmet++
			}
		}
	}
	for i := first; i < len(s.Tasks); i++ {
		s.refresh(i)
	}
}

func firstProgress(spec planfile.Task) Progress {
	switch {
	case spec.Done:
		return Progress{ID: spec.ID, Status: Done}
	case spec.Skip != "":
		return Progress{ID: spec.ID, Status: Skipped, Detail: spec.Skip}
	}
	return Progress{ID: spec.ID, Status: Waiting}
}

// set replaces a task's progress, and brings all that follows from it up to date.
func (s *State) set(i int, p Progress) {
	task := &s.Tasks[i]
	if s.active[i] {
		delete(s.active, i)
		// A record lists its tasks in the plan's order, so a file's next owner may have come first.
		for _, file := range task.files() {
			if s.owners[file] == i {
				delete(s.owners, file)
			}
			s.wake(file)
		}
	}
	s.count(task.Progress, -1)
	s.count(p, 1)
	task.Progress = p
	if p.Status == Running || p.Status == Landing {
		s.active[i] = true
		for _, file := range task.files() {
			s.owners[file] = i
		}
	}
	s.refresh(i)
}

func (s *State) count(p Progress, by int) {
	s.Counts[p.Status] += by
	if p.IsUndone() {
		s.Undone += by
	}
}

// files are those that no other task may name while this one is under way. A conflict has shown that it changes its files too.
func (t *Task) files() []string {
	if t.Repair == nil {
		return t.Spec.Files
	}
	return slices.Concat(t.Spec.Files, t.Repair.Conflicts)
}

// refresh works out whether a task is ready and whether it is cleared, and passes that on to its dependants.
func (s *State) refresh(first int) {
	for todo := []int{first}; len(todo) > 0; todo = todo[1:] {
		i := todo[0]
		n := &s.nodes[i]
		if s.isReady(i) {
			heap.Push(&s.ready, s.rankOf(i))
		}
		status := s.Tasks[i].Status
		// A task stands for what it needs, since its dependants need not name that. It may have landed in an earlier run, before those.
		cleared := status == Done || ((status == Landed || status == Skipped) && n.unmet == 0)
		if cleared == n.cleared {
			continue
		}
		n.cleared = cleared
		for _, dependant := range n.dependants {
			if cleared {
				s.nodes[dependant].unmet--
			} else {
				s.nodes[dependant].unmet++
			}
			todo = append(todo, dependant)
		}
	}
}

func (s *State) isReady(i int) bool { return s.Tasks[i].Status == Waiting && s.nodes[i].unmet == 0 }

// wake lets the first task that waits for a file try again, if the file is free.
func (s *State) wake(file string) {
	_, taken := s.owners[file]
	if waiting := s.deferred[file]; !taken && waiting != nil && waiting.Len() > 0 {
		woken := heap.Pop(waiting).(rank)
		woken.wokenFor = file
		heap.Push(&s.ready, woken)
	}
}

// nextReady removes and returns the first task that may start now.
func (s *State) nextReady() (int, bool) {
	for s.ready.Len() > 0 {
		next := heap.Pop(&s.ready).(rank)
		i := next.index
		files := s.Tasks[i].files()
		taken := slices.IndexFunc(files, func(file string) bool {
			_, isTaken := s.owners[file]
			return isTaken
		})
		starts := s.isReady(i) && taken < 0
		if !starts || !slices.Contains(files, next.wokenFor) {
			// It leaves the file that it was woken for to the next in line.
			s.wake(next.wokenFor)
		}
		if starts {
			return i, true
		}
		if s.isReady(i) {
			s.deferred[files[taken]] = cmp.Or(s.deferred[files[taken]], &earliest{})
			heap.Push(s.deferred[files[taken]], s.rankOf(i))
		}
	}
	return 0, false
}

// InStatus returns the tasks that are [Running], or those that are [Landing] in the order of the queue.
func (s *State) InStatus(status Status) []Task {
	var tasks []Task
	for _, i := range slices.Sorted(maps.Keys(s.active)) {
		if s.Tasks[i].Status == status {
			tasks = append(tasks, s.Tasks[i])
		}
	}
	if status == Landing {
		slices.SortFunc(tasks, func(a, b Task) int { return a.Place - b.Place })
	}
	return tasks
}

// Landable returns the tasks in the queue that could be in the next batch.
func (s *State) Landable() []Task {
	if s.Trouble != nil && s.Trouble.StopsQueue {
		return nil
	}
	return slices.DeleteFunc(s.InStatus(Landing), s.wouldOvertakeRepair)
}

// wouldOvertakeRepair reports whether a task changes a file whose conflict another is repairing. That one lands
// first, or on a busy file it would meet a new conflict each time.
func (s *State) wouldOvertakeRepair(t Task) bool {
	return t.Repair == nil && slices.ContainsFunc(t.Work.Files, func(file string) bool {
		owner, taken := s.owners[file]
		return taken && s.Tasks[owner].Repair != nil
	})
}

// Idle reports whether the holder has nothing left to do.
func (s *State) Idle() bool {
	return s.Counts[Running] == len(s.heldTasks()) && s.Batch == nil && len(s.Landable()) == 0
}

// IsUndone reports whether a task is still to be done.
func (p Progress) IsUndone() bool {
	return p.Status != Done && p.Status != Landed && (p.Status != Skipped || p.Unchanged)
}

// Ending is how the run of an idle plan ends.
func (s *State) Ending() threads.Ending {
	switch {
	case s.Undone == 0:
		return threads.Ending{Status: threads.Resolved, Reason: threads.ReasonResolved}
	case s.Trouble != nil:
		return s.Trouble.Ending
	case len(s.heldTasks()) > 0:
		return firstToReturn(s.heldTasks())
	}
	return threads.Ending{Status: threads.Stopped, Reason: threads.ReasonUnfinished}
}

// Blockers returns, by the id of each task that cannot go on, that of a failed task which holds it back.
func (s *State) Blockers() map[string]string {
	blockers := map[string]string{}
	for i, failed := range s.Tasks {
		if failed.Status != Failed {
			continue
		}
		for todo := slices.Clone(s.nodes[i].dependants); len(todo) > 0; todo = todo[1:] {
			t := s.Tasks[todo[0]]
			if blockers[t.ID] == "" && t.Status != Done && t.Status != Failed && t.Status != Running {
				blockers[t.ID] = failed.ID
				todo = append(todo, s.nodes[todo[0]].dependants...)
			}
		}
	}
	return blockers
}

// Awaited returns the tasks that a waiting one needs, and that still hold it back. If there are none, rival is a task
// under way that has one of its files, or "".
func (s *State) Awaited(id string) (needs []string, rival string) {
	task := s.Task(id)
	for _, name := range task.Spec.Needs {
		if need, _ := s.indexOf(name); !s.nodes[need].cleared {
			needs = append(needs, s.Tasks[need].ID)
		}
	}
	for _, file := range task.files() {
		if owner, isTaken := s.owners[file]; isTaken && len(needs) == 0 {
			return nil, s.Tasks[owner].ID
		}
	}
	return needs, ""
}

// Around returns up to most tasks, with the one that has this id in their middle.
func (s *State) Around(id string, most int) []Task {
	i, _ := s.indexOf(id)
	first := max(0, min(i-most/2, len(s.Tasks)-most))
	return slices.Clone(s.Tasks[first:min(first+most, len(s.Tasks))])
}

// KeyOf identifies a task in the commit that lands it, also for a later plan from the same source.
func (p *Plan) KeyOf(spec planfile.Task) string {
	identity := fmt.Sprintf("%q %q", path.Join(p.Folder, spec.File), spec.Key)
	if spec.Key == "" {
		identity = p.ID + " " + spec.ID
	}
	sum := sha256.Sum256([]byte(identity))
	return hex.EncodeToString(sum[:8])
}
