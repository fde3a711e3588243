package plans

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

// A sender is who gives a command that is not a worker's.
type sender struct {
	address
	By string `json:"by"`
	// Under is the thread in whose turn the sender runs, if it does.
	Under string `json:"under,omitempty"`
}

func (s sender) onlyUser(action string) error {
	if s.Under != "" || s.By != names.User {
		return threads.ErrInTurn.With("only the user can %s", action)
	}
	return nil
}

// A Spec describes a new plan.
type Spec struct {
	Title    string          `json:"title"`
	Source   string          `json:"source,omitempty"`
	Folder   string          `json:"folder,omitempty"`
	Into     string          `json:"into"`
	Parallel int             `json:"parallel"`
	Single   bool            `json:"single,omitempty"`
	Team     Team            `json:"team"`
	Tasks    []planfile.Task `json:"tasks"`
}

type createCommand struct {
	sender
	Spec
}

func (cmd createCommand) apply(c *change) error {
	if c.ID != "" {
		return errUnchanged
	}
	if err := cmp.Or(cmd.onlyUser("start a plan"), cmd.validate()); err != nil {
		return err
	}
	c.Plan = Plan{
		ID: cmd.Plan, Project: cmd.Project, Title: cmd.Title, Source: cmd.Source, Folder: cmd.Folder, Into: cmd.Into,
		Parallel: cmd.Parallel, Single: cmd.Single, Created: c.record.Time,
	}
	c.Team = cmd.Team
	c.add(cmd.Tasks)
	c.record.Team = &cmd.Team
	c.record.Added = cmd.Tasks
	return nil
}

func (s Spec) validate() error {
	switch {
	case s.Parallel < 1 || s.Parallel > MaxParallel:
		return errParallel
	case s.Into == "" || max(len(s.Into), len(s.Title), len(s.Source)) > maxDetailSize:
		return bus.ErrInvalid.With("a plan names its branch, and its labels have at most %d KiB", maxDetailSize>>10)
	case len(s.Tasks) == 0 || len(s.Team.Agents) == 0 || s.Team.Rounds < 1:
		return bus.ErrInvalid.With("a plan needs tasks, agents and a number of rounds")
	}
	if err := planfile.Validate(s.Tasks); err != nil {
		return bus.ErrInvalid.With("%v", err)
	}
	return nil
}

// addCommand adds a task of the user's, or one that an agent proposes.
type addCommand struct {
	sender
	Key  string        `json:"key"`
	Task planfile.Task `json:"task"`
}

func (cmd addCommand) apply(c *change) error {
	if cmd.Key != "" && c.addedWith(cmd.Key) != nil {
		return errUnchanged
	}
	spec := planfile.Task{ID: cmp.Or(cmd.Task.ID, c.freeID()), Title: cmd.Task.Title, Text: cmd.Task.Text, Files: first(cmd.Task.Files, mostFiles)}
	p := Progress{ID: spec.ID, Status: Waiting, AddKey: cmd.Key}
	needs := cmd.Task.Needs
	if cmd.Under != "" || cmd.By != names.User {
		from, err := cmd.proposer(c)
		if err != nil {
			return err
		}
		// A proposal comes out of work that has yet to land, and is worth nothing without that.
		needs = append([]string{from.ID}, needs...)
		p.AddedBy = fmt.Sprintf("%.64s, working on %s", cmd.By, from.ID)
	}
	if err := cmd.validate(c, spec); err != nil {
		return err
	}
	for _, id := range needs {
		need, err := c.find(id)
		if err != nil {
			return err
		}
		if !slices.Contains(spec.Needs, need.ID) {
			spec.Needs = append(spec.Needs, need.ID)
		}
	}
	if p.AddedBy != "" {
		c.Proposals++
	}
	c.record.Added = []planfile.Task{spec}
	c.add(c.record.Added)
	c.update(p)
	return nil
}

func (cmd addCommand) validate(c *change, spec planfile.Task) error {
	switch err := planfile.Validate([]planfile.Task{spec}); {
	case err != nil:
		return bus.ErrInvalid.With("%v", err)
	case c.Task(spec.ID) != nil:
		return bus.ErrInvalid.With("plan %s has a task %s already: choose another id, or leave it out", c.ID, spec.ID)
	case c.Single:
		return bus.ErrInvalid.With("this run lands one task, and takes no other")
	case len(c.Tasks) >= planfile.MaxTasks:
		return bus.ErrInvalid.With("plan %s has %d tasks, which is the most: start another", c.ID, planfile.MaxTasks)
	}
	return nil
}

// proposer returns the task in whose thread the sender works.
func (cmd addCommand) proposer(c *change) (Task, error) {
	running := c.InStatus(Running)
	i := slices.IndexFunc(running, func(t Task) bool { return t.Thread() == cmd.Under })
	switch {
	case i < 0:
		return Task{}, threads.ErrInTurn.With("an agent can add a task only while it works on one of that plan")
	case c.Proposals >= MaxProposals:
		return Task{}, threads.ErrLimit.With("agents have added %d tasks to this plan, which is the most: name what is left in your reply", MaxProposals)
	}
	return running[i], nil
}

func (s *State) addedWith(key string) *Task {
	for i, t := range slices.Backward(s.Tasks) {
		if t.AddKey == key {
			return &s.Tasks[i]
		}
	}
	return nil
}

func (s *State) freeID() string {
	for n := len(s.Tasks) + 1; ; n++ {
		if id := "T" + strconv.Itoa(n); s.Task(id) == nil {
			return id
		}
	}
}

// find is [State.Task] with an error for an id that no task has.
func (s *State) find(id string) (*Task, error) {
	if t := s.Task(strings.TrimSpace(id)); t != nil {
		return t, nil
	}
	ids := make([]string, len(s.Tasks))
	for i, t := range s.Tasks {
		ids[i] = t.ID
	}
	if len(ids) > mostFiles {
		return nil, bus.ErrNotFound.With("plan %s has no task %.40q", s.ID, id)
	}
	return nil, bus.ErrNotFound.With("plan %s has no task %.40q; %s", s.ID, id, names.Hint(id, ids))
}

// Find returns the task with this id, or an error that suggests one.
func (s *State) Find(id string) (Task, error) {
	t, err := s.find(id)
	if err != nil {
		return Task{}, err
	}
	return *t, nil
}

// retryCommand gives a task that has failed, or was skipped, another chance, in a new thread.
type retryCommand struct {
	sender
	Task string `json:"task"`
	// Starts is the task's [Progress.Starts] as the sender saw it, so that a late copy does not retry it twice.
	Starts int    `json:"starts"`
	Note   string `json:"note,omitempty"`
}

func (cmd retryCommand) apply(c *change) error {
	t, err := c.find(cmd.Task)
	if err := cmp.Or(cmd.onlyUser("retry a task"), err); err != nil {
		return err
	}
	note := t.noteAfter(cmd.Note)
	switch {
	case len(note) > maxDetailSize:
		return bus.ErrInvalid.With("the notes for a task's next start may have at most %d KiB: put the rest in a file, and refer to that", maxDetailSize>>10)
	case t.Starts != cmd.Starts || (t.Status == Waiting && t.Note == note):
		return errUnchanged
	case t.Status != Failed && t.Status != Skipped && t.Status != Waiting && !t.IsHeld():
		return threads.ErrNotOpen.With("task %s is %s, so there is nothing to retry", t.ID, t.Status)
	}
	p := t.Progress
	if p.Status == Failed || p.Unchanged {
		p.Setback = p.Detail
	}
	p.Status = Waiting
	p.Detail = ""
	p.Unchanged = false
	p.RanOut = false
	p.Fresh = true
	p.Repair = nil
	p.Repairs = 0
	p.Note = note
	c.update(p)
	return nil
}

// noteAfter returns a task's note once the user has written another. It replaces only one that has been in a thread,
// from which the next thread takes it over.
func (p Progress) noteAfter(note string) string {
	mayBeUnread := p.Status == Waiting || p.Fresh || len(p.Threads) == 0
	switch {
	case note == "" || strings.HasSuffix("\n\n"+p.Note, "\n\n"+note):
		return p.Note
	case mayBeUnread:
		return markdown.Paragraphs(p.Note, note)
	}
	return note
}

// skipCommand lets the plan go on without a task.
type skipCommand struct {
	sender
	Task string `json:"task"`
}

func (cmd skipCommand) apply(c *change) error {
	t, err := c.find(cmd.Task)
	switch {
	case cmd.onlyUser("skip a task") != nil || err != nil:
		return cmp.Or(cmd.onlyUser("skip a task"), err)
	case t.Status == Skipped && !t.Unchanged:
		return errUnchanged
	case t.Status == Done || t.Status == Landed:
		return threads.ErrNotOpen.With("task %s is %s, so it cannot be skipped", t.ID, t.Status)
	case c.inBatch(t.ID) && c.Batch.Step == Move:
		return threads.ErrNotOpen.With("task %s has passed, and is being put on the branch", t.ID)
	}
	p := t.Progress
	p.Status = Skipped
	p.Detail = "skipped by the user"
	p.Unchanged = false
	c.update(p)
	return nil
}

// amendCommand changes how a plan goes on.
type amendCommand struct {
	sender
	Amendment
}

// An Amendment is what a resumed plan does differently. A zero field changes nothing.
type Amendment struct {
	Parallel int `json:"parallel,omitempty"`
	// Rounds is the new number for each task. A task that has used up the earlier number goes on.
	Rounds           int  `json:"rounds,omitempty"`
	AllowTestChanges bool `json:"allow_test_changes,omitempty"`
}

func (a Amendment) validate() error {
	if a.Parallel < 0 || a.Parallel > MaxParallel {
		return errParallel
	}
	return nil
}

var errParallel = bus.ErrInvalid.With("between 1 and %d tasks can run at once", MaxParallel)

func (cmd amendCommand) apply(c *change) error {
	if err := cmp.Or(cmd.onlyUser("change a plan"), cmd.validate()); err != nil {
		return err
	}
	team := c.Team
	team.Rounds = max(team.Rounds, cmd.Rounds)
	team.AllowTestChanges = team.AllowTestChanges || cmd.AllowTestChanges
	eased := team.Rounds != c.Team.Rounds || team.AllowTestChanges != c.Team.AllowTestChanges
	c.Parallel = cmp.Or(cmd.Parallel, c.Parallel)
	c.Team = team
	c.record.Team = &team
	for _, t := range c.Tasks {
		if eased && t.Status == Failed && t.RanOut {
			t.Status = Waiting
			c.update(t.Progress)
		}
	}
	return nil
}
