package plans

import (
	"maps"
	"slices"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/threads"
)

// MaxParked is how many tasks may be open beyond [Plan.Parallel]. Each has a work tree, and perhaps its agents' processes.
const MaxParked = 8

// A Parking says why a running task leaves its place to another. It keeps its thread, its tree and its files.
//
// The plan only decides when a further task starts. That no more than [Plan.Parallel] work at once when parked
// tasks wake is up to the threads, which share [threads.Budget.Places].
type Parking struct {
	For threads.Obstacle `json:"for"`
	// AtFirstTurn is set if a vendor keeps the task from its first turn. It would do so with any further task.
	AtFirstTurn bool `json:"at_first_turn,omitempty"`
	// Ending is set if its thread has ended at a quota or an outage, and so does not go on by itself.
	Ending threads.Ending `json:"ending,omitzero"`
}

// IsHeld reports whether a task waits for its plan to be resumed, although it counts as running.
func (p Progress) IsHeld() bool { return p.Parked.Ending.Status != "" }

// ParkingOf says what an open thread waits for, or is zero if it works or only needs a place.
func ParkingOf(thread *threads.State) Parking {
	for _, g := range thread.Grants {
		if g.WaitingFor.IsPerson() {
			return Parking{For: g.WaitingFor}
		}
	}
	if w := thread.NextWait(); w != nil && w.For != threads.ObstaclePlace {
		return Parking{For: w.For, AtFirstTurn: hasNoTurn(thread)}
	}
	return Parking{}
}

func hasNoTurn(thread *threads.State) bool {
	return !slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Taken > 0 })
}

// parkCommand reports that a task's thread has begun or ceased to wait.
type parkCommand struct {
	ticket
	Task   string `json:"task"`
	Starts int    `json:"starts"`
	// AsOf is the thread's record that shows it.
	AsOf    uint64  `json:"as_of"`
	Parking Parking `json:"parking,omitzero"`
}

func (cmd parkCommand) apply(c *change) error {
	t := c.Task(cmd.Task)
	if err := cmd.check(c); err != nil || !t.runsAs(cmd.Starts) || cmd.AsOf <= t.ParkedAsOf {
		return errUnchangedUnless(err)
	}
	p := t.Progress
	p.Parked = Parking{For: threads.Obstacle(clip.Ellipsis(string(cmd.Parking.For), maxTitleSize)), AtFirstTurn: cmd.Parking.AtFirstTurn}
	p.ParkedAsOf = cmd.AsOf
	c.update(p)
	return nil
}

// runsAs reports whether a report on this start of a task still counts. The task may be nil.
func (t *Task) runsAs(starts int) bool {
	return t != nil && t.Status == Running && t.Starts == starts && !t.IsHeld()
}

// unpark lets the parked tasks that match go on. A thread whose vendor is still out then parks again, without a call.
func (c *change) unpark(matches func(Progress) bool) {
	for _, t := range c.parkedTasks() {
		p := t.Progress
		if !matches(p) {
			continue
		}
		if p.IsHeld() {
			p.Starts++
			p.Detail = ""
		}
		p.Parked = Parking{}
		c.update(p)
	}
}

func (s *State) parkedTasks() []Task {
	var tasks []Task
	for _, i := range slices.Sorted(maps.Keys(s.active)) {
		if s.Tasks[i].Parked.For != "" {
			tasks = append(tasks, s.Tasks[i])
		}
	}
	return tasks
}

// Working counts the running tasks that are not parked.
func (s *State) Working() int { return s.Counts[Running] - len(s.parkedTasks()) }

// freePlaces is how many further tasks may start.
func (s *State) freePlaces() int {
	parked := s.parkedTasks()
	if slices.ContainsFunc(parked, func(t Task) bool { return t.Parked.AtFirstTurn }) {
		return 0
	}
	return s.Parallel + min(len(parked), MaxParked) - s.Counts[Running]
}

func (s *State) heldTasks() []Task {
	return slices.DeleteFunc(s.parkedTasks(), func(t Task) bool { return !t.IsHeld() })
}

// firstToReturn returns the ending of the held task that can go on soonest, as far as that is known.
func firstToReturn(held []Task) threads.Ending {
	first := held[0].Parked.Ending
	for _, t := range held[1:] {
		resets := t.Parked.Ending.ResetsAt
		if !resets.IsZero() && (first.ResetsAt.IsZero() || resets.Before(first.ResetsAt)) {
			first = t.Parked.Ending
		}
	}
	return first
}
