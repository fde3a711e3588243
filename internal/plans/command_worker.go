package plans

import (
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/threads"
)

// A ticket says which worker reports. Its commands need no key, because the state shows whether they have been applied.
type ticket struct {
	address
	Worker string `json:"worker"`
}

func (t ticket) check(c *change) error {
	if t.Worker == "" || t.Worker != c.Worker {
		return threads.ErrHeld.With("another run has taken over plan %s", c.ID)
	}
	return nil
}

// A Sighting is what a worker has found on the plan's branch.
type Sighting struct {
	Tip string `json:"tip"`
	// Found has the commits of tasks that the state does not have as landed there.
	Found []Commit `json:"found,omitempty"`
	// Lost has the landed tasks whose commits someone has taken off the branch.
	Lost []string `json:"lost,omitempty"`
}

// takeCommand makes a worker the plan's holder, once it holds the root thread.
type takeCommand struct {
	ticket
	Since uint64 `json:"since"`
	Sighting
}

func (cmd takeCommand) apply(c *change) error {
	switch {
	case cmd.Worker == "":
		return bus.ErrInvalid.With("a plan's holder names itself")
	case cmd.Since <= c.HeldSince:
		// This is a repeat, or comes from a holder that was frozen and has been replaced.
		return errUnchangedUnless(cmd.check(c))
	}
	c.Worker = cmd.Worker
	c.HeldSince = cmd.Since
	c.Trouble = nil
	c.RedEnds = 0
	c.unpark(func(Progress) bool { return true })
	c.see(cmd.Sighting)
	// What the earlier holder was landing is in the sighting if the branch has moved, and is otherwise built again.
	c.Batch = nil
	return nil
}

func errUnchangedUnless(refusal error) error {
	if refusal != nil {
		return refusal
	}
	return errUnchanged
}

// seenCommand reports that someone else has moved the branch.
type seenCommand struct {
	ticket
	// Was is the [Plan.Tip] that the sighting is compared with.
	Was string `json:"was"`
	Sighting
}

func (cmd seenCommand) apply(c *change) error {
	if err := cmd.check(c); err != nil || cmd.Was != c.Tip {
		return errUnchangedUnless(err)
	}
	c.see(cmd.Sighting)
	return nil
}

func (c *change) see(s Sighting) {
	c.Tip = s.Tip
	for _, commit := range s.Found {
		if t := c.Task(commit.Task); t != nil && t.Status != Done {
			c.land(commit)
		}
	}
	for _, id := range s.Lost {
		t := c.Task(id)
		if t == nil || t.Status != Landed {
			continue
		}
		p := t.Progress
		p.Status = Failed
		p.Detail = "it had landed as " + clip.Head(p.Commit, 12) + ", which someone has reverted or taken off the branch"
		p.Commit = ""
		p.Work = nil
		p.Weighed = len(p.Threads)
		p.Fresh = true
		c.update(p)
	}
}

// land closes a task whose commit is on the branch.
func (c *change) land(commit Commit) {
	p := c.Task(commit.Task).Progress
	if c.inBatch(p.ID) {
		p.Flaky = c.Batch.Flaky
	}
	if p.Starts == 0 {
		p.Detail = "in an earlier run"
	} else if p.Status != Landing && p.Status != Landed {
		p.Detail = ""
	}
	p.Status = Landed
	p.Commit = commit.ID
	p.Repair = nil
	p.Unchanged = false
	c.update(p)
}

// An Outcome is the kind of end that a task's thread has come to.
type Outcome string

// The outcomes.
const (
	// Finished is work that has met the thread's goals.
	Finished Outcome = "finished"
	// NothingToChange is a thread that has met its goals without a change.
	NothingToChange Outcome = "nothing_to_change"
	// Unfinished is a thread that has ended short of them.
	Unfinished Outcome = "unfinished"
	// StayedRed is one whose check has failed both before and after the work.
	StayedRed Outcome = "stayed_red"
	// Held is one that was cut off by something that would stop any other task too.
	Held Outcome = "held"
	// VendorOut is one that has ended at a quota or an outage, which stops only the tasks that need that vendor.
	VendorOut Outcome = "vendor_out"
)

// An End is a worker's report on a task's thread.
type End struct {
	Outcome Outcome `json:"outcome"`
	// Ending is the thread's. For an outcome of Held or VendorOut it becomes the plan's.
	threads.Ending
	// Base is the commit that the thread began from.
	Base string `json:"base,omitempty"`
	// RanOut is set if more rounds might have helped.
	RanOut bool `json:"ran_out,omitempty"`
	// Weighed is set if the work has been compared with both sides of all that was carried over.
	Weighed bool `json:"weighed,omitempty"`
	// AtFirstTurn becomes that of the [Parking].
	AtFirstTurn bool `json:"at_first_turn,omitempty"`
	// Work is set if the outcome is Finished.
	Work *Work `json:"work,omitempty"`
}

type endedCommand struct {
	ticket
	Task   string `json:"task"`
	Starts int    `json:"starts"`
	End
}

func (cmd endedCommand) apply(c *change) error {
	t := c.Task(cmd.Task)
	if err := cmd.check(c); err != nil || !t.runsAs(cmd.Starts) {
		return errUnchangedUnless(err)
	}
	if cmd.Outcome == Finished && cmd.Work == nil {
		return bus.ErrInvalid.With("a finished task has work")
	}
	p := t.Progress
	p.Detail = cmd.Detail
	p.RanOut = cmd.RanOut
	if cmd.Weighed {
		p.Weighed = len(p.Threads)
	}
	blamesBase := cmd.Outcome == StayedRed && cmd.blamesBase(c) && p.Repairs < MaxRepairs
	if cmd.Outcome == StayedRed {
		c.RedEnds++
	}
	switch {
	case cmd.Outcome == Finished:
		c.RedEnds = 0
		c.Queued++
		p.Status = Landing
		p.Work = cmd.Work.bounded()
		p.Place = c.Queued
		// This task has got its answers, so the vendor that holds others may be back.
		c.unpark(Progress.IsHeld)
	case cmd.Outcome == VendorOut:
		p.Parked = cmd.parking()
	case cmd.Outcome == Held:
		p.Status = Waiting
		c.troubled(Trouble{Ending: cmd.Ending})
	case cmd.Outcome == NothingToChange:
		p.Status = Skipped
		p.Unchanged = true
	case blamesBase:
		cmd.putBack(c, &p)
	default:
		p.Status = Failed
	}
	c.update(p)
	return nil
}

func (e End) parking() Parking {
	parking := Parking{For: threads.ObstacleOutage, AtFirstTurn: e.AtFirstTurn, Ending: e.Ending}
	parking.Ending.Status = threads.Paused
	parking.Ending.Detail = clip.Ellipsis(e.Detail, maxDetailSize)
	if e.Reason == threads.ReasonQuota {
		parking.For = threads.ObstacleQuota
	}
	return parking
}

// blamesBase reports whether a check that stayed red is no fault of the task. If the queue has seen the base pass,
// it takes a second such task to show that something has broken since.
func (cmd endedCommand) blamesBase(c *change) bool {
	return !c.Single && (cmd.Base != c.Passed || c.RedEnds > 0)
}

// putBack lets a task wait for a base that passes. Its work is then carried over, as in a repair.
func (cmd endedCommand) putBack(c *change, p *Progress) {
	p.Status = Waiting
	p.Detail = "the check failed before its work too"
	p.Fresh = true
	p.Repairs++
	if c.Tip != cmd.Base && c.Tip == c.Passed {
		// Another task has mended the base meanwhile.
		c.RedEnds = 0
		return
	}
	c.troubled(Trouble{Ending: c.redBase(cmd.Detail), RedBase: true})
}

func (c *change) redBase(output string) threads.Ending {
	detail := strings.TrimSpace("the check fails on the branch " + c.Into + " without any task's work, so mend that first\n" + output)
	return threads.Ending{Status: threads.Paused, Reason: ReasonRedBase, Detail: detail}
}

// ReasonRedBase is why a plan is paused whose check fails without any task's work.
const ReasonRedBase threads.Reason = "red_base"

func (w Work) bounded() *Work {
	w.Files = first(w.Files, mostFiles)
	w.ChangedTests = first(w.ChangedTests, mostFiles)
	w.Handoff = clip.Ellipsis(w.Handoff, maxDetailSize)
	return &w
}
