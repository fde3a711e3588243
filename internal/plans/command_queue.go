package plans

import (
	"fmt"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/threads"
)

func (s *State) inBatch(id string) bool { return s.Batch != nil && slices.Contains(s.Batch.Tasks, id) }

// beginCommand makes a batch of the tasks at the front of the queue.
type beginCommand struct {
	ticket
	// After is the number of batches so far.
	After int `json:"after"`
}

func (cmd beginCommand) apply(c *change) error {
	waiting := c.Landable()
	if err := cmd.check(c); err != nil || c.Batch != nil || c.Batches != cmd.After || len(waiting) == 0 {
		return errUnchangedUnless(err)
	}
	size := MaxBatch
	if c.Suspects > 0 {
		size = max(1, c.Suspects/2)
	}
	c.Batches++
	c.Batch = &Batch{N: c.Batches, Step: Build}
	for _, t := range first(waiting, size) {
		c.Batch.Tasks = append(c.Batch.Tasks, t.ID)
	}
	return nil
}

// A stepTicket names the step of a batch that a report is about.
type stepTicket struct {
	ticket
	Batch int  `json:"batch"`
	Step  Step `json:"step"`
}

// batch returns a copy of the batch to edit, or errUnchanged if that is past the step.
func (t stepTicket) batch(c *change, steps ...Step) (Batch, error) {
	if err := t.check(c); err != nil || c.Batch == nil || c.Batch.N != t.Batch || c.Batch.Step != t.Step || !slices.Contains(steps, t.Step) {
		return Batch{}, errUnchangedUnless(err)
	}
	return *c.Batch, nil
}

// Built is what came of putting a batch's tasks on top of the branch. A task that is in neither list conflicts
// with a candidate, and waits to see whether that lands.
type Built struct {
	Base       string   `json:"base"`
	Candidates []Commit `json:"candidates,omitempty"`
	// Conflicts has the tasks that conflict with the base itself.
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

// A Conflict is a task whose work does not apply to the branch.
type Conflict struct {
	Task  string   `json:"task"`
	Files []string `json:"files"`
}

type builtCommand struct {
	stepTicket
	Built
}

func (cmd builtCommand) apply(c *change) error {
	b, err := cmd.batch(c, Build)
	if err != nil {
		return err
	}
	foreignCandidate := slices.ContainsFunc(cmd.Candidates, func(k Commit) bool { return !c.inBatch(k.Task) })
	foreignConflict := slices.ContainsFunc(cmd.Conflicts, func(k Conflict) bool { return !c.inBatch(k.Task) })
	if foreignCandidate || foreignConflict {
		return bus.ErrInvalid.With("a batch is built of its own tasks")
	}
	for _, conflict := range cmd.Conflicts {
		files := first(conflict.Files, mostFiles)
		c.sendBack(conflict.Task, Repair{Conflicts: files}, fmt.Sprintf("it conflicts with the branch in %q", first(files, 10)))
	}
	c.Batch = nil
	if len(cmd.Candidates) == 0 {
		return nil
	}
	b.Base = cmd.Base
	b.Candidates = cmd.Candidates
	b.Tasks = nil
	for _, candidate := range cmd.Candidates {
		b.Tasks = append(b.Tasks, candidate.Task)
	}
	b.Step = Check
	if c.Team.Until == "" {
		b.Step = Move
	}
	c.Batch = &b
	return nil
}

// sendBack gives a task's work back to its agents, or fails the task if that has happened too often.
func (c *change) sendBack(id string, repair Repair, why string) {
	p := c.Task(id).Progress
	if p.Status != Landing {
		return
	}
	p.Status = Waiting
	p.Detail = why
	p.Repair = &repair
	p.Fresh = true
	p.Setback = ""
	if p.Repairs < MaxRepairs {
		p.Repairs++
	} else {
		p.Status = Failed
		p.RanOut = false
		p.Detail = fmt.Sprintf("after %d repairs, %s", MaxRepairs, why)
	}
	c.Suspects = 0
	c.update(p)
}

type checkedCommand struct {
	stepTicket
	Passed bool   `json:"passed"`
	Output string `json:"output,omitempty"`
}

func (cmd checkedCommand) apply(c *change) error {
	b, err := cmd.batch(c, Check, Recheck, CheckBase)
	if err != nil {
		return err
	}
	output := clip.Middle(cmd.Output, maxDetailSize/2)
	c.Checks++
	c.record.Checked = &CheckRun{Step: cmd.Step, Passed: cmd.Passed}
	if !cmd.Passed {
		c.record.Checked.Output = output
	}
	c.Batch = nil
	switch {
	case b.Step == CheckBase && cmd.Passed:
		c.sendBack(b.Tasks[0], Repair{Output: b.Output}, "the check fails with it on top of the branch:\n"+b.Output)
	case b.Step == CheckBase:
		c.Suspects = 0
		c.troubled(Trouble{Ending: c.redBase(output), RedBase: true, StopsQueue: true})
	case cmd.Passed:
		b.Flaky = b.Step == Recheck
		b.Step = Move
		c.Batch = &b
	case b.Step == Check:
		b.Step = Recheck
		c.Batch = &b
	case len(b.Tasks) > 1:
		c.Suspects = len(b.Tasks)
	default:
		b.Step = CheckBase
		b.Output = output
		c.Batch = &b
	}
	return nil
}

// movedCommand says whether the branch has moved to a batch's last candidate.
type movedCommand struct {
	stepTicket
	Moved bool `json:"moved"`
}

func (cmd movedCommand) apply(c *change) error {
	b, err := cmd.batch(c, Move)
	if err != nil {
		return err
	}
	if cmd.Moved {
		for _, commit := range b.Candidates {
			c.land(commit)
		}
		c.Tip = b.Top().ID
		c.Passed = c.Tip
		c.RedEnds = 0
		c.Suspects = max(0, c.Suspects-len(b.Candidates))
	}
	if cmd.Moved && c.Trouble != nil && c.Trouble.RedBase {
		c.Trouble = nil
	}
	c.Batch = nil
	return nil
}

// haltCommand reports that nothing can land until the user has put something right, or given it more time.
type haltCommand struct {
	ticket
	threads.Ending
}

func (cmd haltCommand) apply(c *change) error {
	if err := cmd.check(c); err != nil {
		return err
	}
	c.Batch = nil
	c.troubled(Trouble{Ending: cmd.Ending, StopsQueue: true})
	return nil
}
