package planfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/textfile"
)

// A record is a task of a tracker, which names all dependencies and implies none by its order.
type record struct {
	// A Skip here holds back the tasks that depend on this one.
	Task
	parent string
	// epic is set if the record's children, should it have any, are all its work.
	epic bool
	// started is set if somebody is at work on it.
	started bool
	// cancelled is set if the record counts as done without having been done.
	cancelled bool
	// scope tells the record from another with its id and title, where ids are used again.
	scope []string
}

// key has the title too, because trackers give the id of a deleted task to the next one.
func (r *record) key() string {
	return keyOf(append([]string{fold(r.ID), oneLine(r.Title)}, r.scope...)...)
}

// A graph is a tracker's records while they are made into a plan.
type graph struct {
	records []record
	places  map[string]int
	// ancestors has the places of each record's parent, its parent and so on.
	ancestors [][]int
}

func planOf(format, file string, records []record) (*Plan, error) {
	if len(records) == 0 {
		return nil, errorAt(file, 0, "there are no tasks here: add one with %s, or write a checklist with lines such as: - [ ] Add the refund model", format)
	}
	g := graph{records: records, places: map[string]int{}}
	for i := range records {
		r := &records[i]
		r.Title = oneLine(r.Title)
		r.Text = textfile.WithLF(r.Text)
		r.Key = r.key()
		r.Files = filesIn(r.File, r.Files, r.Title, r.Text)
		g.places[fold(r.ID)] = i
	}
	if err := g.findAncestors(); err != nil {
		return nil, err
	}
	tasks, err := g.tasks()
	if err != nil {
		return nil, err
	}
	if err := Validate(tasks); err != nil {
		return nil, err
	}
	g.holdBack(tasks)
	var started, cancelled []string
	for i, r := range records {
		if r.epic && !r.Done && tasks[i].Skip == "" && g.hasChildAmong(i, tasks[i].Needs) {
			tasks[i].Skip = "it is an epic, and its children are the work"
		}
		if r.started && !r.Done && tasks[i].Skip == "" {
			started = append(started, r.ID)
		}
		if r.cancelled {
			cancelled = append(cancelled, r.ID)
		}
	}
	reduce(tasks)
	notices := notice(nil, "Tasks that somebody has started count as not done", started)
	notices = notice(notices, "Cancelled tasks count as done", cancelled)
	return &Plan{Format: format, Tasks: tasks, Notices: notices}, nil
}

func (g *graph) findAncestors() error {
	const deepest = 20
	g.ancestors = make([][]int, len(g.records))
	for i, r := range g.records {
		for at := r; at.parent != ""; {
			parent, known := g.places[fold(at.parent)]
			if !known {
				break
			}
			if len(g.ancestors[i]) == deepest {
				return r.errorf("the parents of task %.64s form a cycle, or are more than %d deep: remove one of those links", r.ID, deepest)
			}
			g.ancestors[i] = append(g.ancestors[i], parent)
			at = g.records[parent]
		}
	}
	return nil
}

func (g *graph) hasChildAmong(parent int, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(g.ancestors[g.places[fold(id)]], parent) })
}

// tasks makes a parent wait for its children, and the children for what their parent waits for.
func (g *graph) tasks() ([]Task, error) {
	tasks := make([]Task, len(g.records))
	children := make([][]string, len(g.records))
	for i, r := range g.records {
		tasks[i] = r.Task
		if len(g.ancestors[i]) > 0 {
			children[g.ancestors[i][0]] = append(children[g.ancestors[i][0]], r.ID)
		}
	}
	edges := 0
	for i, r := range g.records {
		for _, id := range r.Needs {
			if _, known := g.places[fold(id)]; !known && !r.Done {
				return nil, unknownNeed(tasks, i, id)
			}
		}
		needs := r.Needs
		if r.Done {
			tasks[i].Skip = ""
			tasks[i].Text = clip.Head(r.Text, MaxText/2)
		} else {
			needs = slices.Concat(needs, children[i], g.inherit(i, &tasks[i]))
		}
		edges += len(needs)
		if edges > MaxNeeds {
			return nil, tooManyNeeds(r.Task)
		}
		tasks[i].Needs = g.spell(i, needs)
	}
	return tasks, nil
}

// inherit tells a task of its parent, and returns what its ancestors need from outside their families.
func (g *graph) inherit(place int, task *Task) (needs []string) {
	const mostQuoted = 2 << 10
	for n, ancestor := range g.ancestors[place] {
		r := g.records[ancestor]
		if n == 0 {
			about := fmt.Sprintf("This task is a part of %s, %s", r.ID, markdown.Paragraphs(clip.Head(r.Title, mostQuoted), clip.Head(r.Text, mostQuoted)))
			task.Text = markdown.Paragraphs(task.Text, clip.Ellipsis(about, mostQuoted))
		}
		if r.Done {
			break
		}
		if r.Skip != "" && task.Skip == "" {
			task.Skip = fmt.Sprintf("it is a part of %s, which is left out (%s)", r.ID, r.Skip)
		}
		for _, id := range r.Needs {
			need, known := g.places[fold(id)]
			if known && need != ancestor && !slices.Contains(g.ancestors[need], ancestor) {
				needs = append(needs, id)
			}
		}
	}
	return needs
}

// spell returns the known ids once each, as their tasks spell them. It leaves out the task's own ancestors, since
// people use such a dependency to say "belongs to".
func (g *graph) spell(place int, ids []string) []string {
	var spelled []string
	seen := map[int]bool{}
	for _, id := range ids {
		need, known := g.places[fold(id)]
		if known && !seen[need] && !slices.Contains(g.ancestors[place], need) {
			seen[need] = true
			spelled = append(spelled, g.records[need].ID)
		}
	}
	return spelled
}

// holdBack skips each open task that needs a skipped one, directly or not.
func (g *graph) holdBack(tasks []Task) {
	dependants := make([][]int, len(tasks))
	reasons := make([]string, len(tasks))
	var held []int
	for i, task := range tasks {
		for _, id := range task.Needs {
			need := g.places[fold(id)]
			dependants[need] = append(dependants[need], i)
		}
		if task.Skip != "" {
			held = append(held, i)
			reasons[i] = fmt.Sprintf("it waits for %s, which is left out (%s)", task.ID, task.Skip)
		}
	}
	for n := 0; n < len(held); n++ {
		for _, i := range dependants[held[n]] {
			if !tasks[i].Done && tasks[i].Skip == "" {
				reasons[i] = reasons[held[n]]
				tasks[i].Skip = reasons[i]
				held = append(held, i)
			}
		}
	}
}

// setStatus reads the statuses that mean the same in every tracker. Any other is that of an open task.
func (r *record) setStatus(status string) {
	status = oneLine(status)
	switch strings.NewReplacer("_", " ", "-", " ", "’", "", "'", "").Replace(fold(status)) {
	case "done", "completed", "closed":
		r.Done = true
	case "cancelled", "canceled":
		r.Done = true
		r.cancelled = true
	case "blocked", "deferred", "on hold", "pinned", "draft", "wont do", "wont fix", "wontfix":
		r.Skip = "its status is " + status
	case "in progress", "review", "in review", "hooked":
		r.started = true
	}
}

// headed returns a text under a heading, or nothing if there is no text.
func headed(heading, text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	return heading + ":\n" + text
}
