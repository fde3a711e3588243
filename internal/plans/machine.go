package plans

import (
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
)

// The limits of a plan.
const (
	// MaxParallel is the most tasks that may run at once.
	MaxParallel = 64
	// MaxRepairs is how often a task's work goes back to its agents before the task fails.
	MaxRepairs = 3
	// MaxProposals is how many tasks the agents of one plan may add.
	MaxProposals = 10
	// MaxBatch is the most tasks that are checked together.
	MaxBatch = 16

	maxDetailSize = 8 << 10
	maxTitleSize  = 200
	mostFiles     = 200
)

// A command is a request to change one plan.
type command interface {
	target() address
	// apply edits c, or returns a refusal or errUnchanged before it has edited anything. It reads no clock and does no I/O.
	apply(c *change) error
}

// An address names a plan.
type address struct {
	Project string `json:"project"`
	Plan    string `json:"plan"`
}

func (a address) target() address { return a }

// errUnchanged is the success of a command that leaves nothing to store, such as a repeated one.
var errUnchanged = errors.New("nothing to change")

func errNoPlan(id string) error { return bus.ErrNotFound.With("there is no plan %.40q", id) }

// A change is a state that a command is editing, with the record that says how.
type change struct {
	*State
	record Record
	// touched has the tasks whose progress goes into the record.
	touched map[int]bool
	// holderGone is set if the plan's worker is known to have ended its run.
	holderGone bool
}

// decide is the state machine: it applies a command, and returns the one record to append. A refusal leaves the state as it was.
func (s *State) decide(cmd command, now time.Time) (Record, error) {
	if _, creates := cmd.(createCommand); !creates && s.ID == "" {
		return Record{}, errNoPlan(cmd.target().Plan)
	}
	c := &change{State: s, record: Record{Time: now, Prev: s.Seq}, touched: map[int]bool{}}
	if err := cmd.apply(c); err != nil {
		return Record{}, err
	}
	c.withdrawFromQueue()
	c.startReadyTasks()
	c.record.Plan = s.Plan
	c.record.Plan.Counts = maps.Clone(s.Counts)
	for _, i := range slices.Sorted(maps.Keys(c.touched)) {
		c.record.Changed = append(c.record.Changed, s.Tasks[i].Progress)
	}
	return c.record, nil
}

// update replaces the progress of the task that p names.
func (c *change) update(p Progress) {
	i, _ := c.indexOf(p.ID)
	p.Detail = clip.Ellipsis(p.Detail, maxDetailSize)
	if p.Status != Running {
		p.Parked = Parking{}
	}
	if task := c.Tasks[i]; task.Status != p.Status {
		c.record.Moves = append(c.record.Moves, StatusChange{Task: task.ID, Title: clip.Ellipsis(task.Spec.Title, maxTitleSize), Status: p.Status})
	}
	c.set(i, p)
	c.touched[i] = true
}

// withdrawFromQueue takes out the work that may no longer land. A batch that has passed is beyond recall.
func (c *change) withdrawFromQueue() {
	isMoving := c.Batch != nil && c.Batch.Step == Move
	for _, t := range c.InStatus(Landing) {
		i, _ := c.indexOf(t.ID)
		if c.nodes[i].unmet == 0 || (isMoving && c.inBatch(t.ID)) {
			continue
		}
		// A need has been retried, or taken off the branch. In the queue, the task would keep its files from that need.
		p := t.Progress
		p.Status = Waiting
		p.Detail = "a task that it needs is open again"
		p.Fresh = true
		p.Repair = nil
		c.update(p)
	}
	hasLeft := func(id string) bool { return c.Task(id).Status != Landing }
	if c.Batch != nil && !isMoving && slices.ContainsFunc(c.Batch.Tasks, hasLeft) {
		c.Batch = nil
		c.Suspects = 0
	}
}

// startReadyTasks fills the free places. It starts none while a full batch waits, since that work would only grow stale.
func (c *change) startReadyTasks() {
	if c.Worker == "" || c.holderGone || c.Trouble != nil || len(c.Landable()) >= max(MaxBatch, c.Parallel) {
		return
	}
	for range c.freePlaces() {
		i, found := c.nextReady()
		if !found {
			return
		}
		p := c.Tasks[i].Progress
		p.Status = Running
		p.Detail = ""
		p.Starts++
		if p.Fresh || len(p.Threads) == 0 {
			p.Threads = append(slices.Clone(p.Threads), c.threadID(p))
			p.Fresh = false
		}
		c.update(p)
	}
}

// threadID names a task's next thread. The machine has no chance to draw on, so the id is a hash.
func (c *change) threadID(p Progress) string {
	sum := sha256.Sum256(fmt.Append(nil, c.ID, "/", p.ID, "/", len(p.Threads)))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:10])
}

// troubled records trouble. The first one stands, unless the new one is graver.
func (c *change) troubled(t Trouble) {
	t.Detail = clip.Ellipsis(t.Detail, maxDetailSize)
	if c.Trouble == nil || (t.StopsQueue && !c.Trouble.StopsQueue) || (c.Trouble.RedBase && !c.Trouble.StopsQueue && !t.RedBase) {
		c.Trouble = &t
	}
}

func first[T any](items []T, most int) []T { return items[:min(len(items), most)] }
