package plans

import (
	"time"

	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

// A Record is the outcome of one command.
type Record struct {
	// Seq is the record's place among all events on the bus.
	Seq  uint64    `json:"seq,omitempty"`
	Time time.Time `json:"time"`
	// Prev is the Seq of the plan's record before it. A state is the sum of all records, so a gap must show.
	Prev uint64 `json:"prev,omitempty"`
	// Plan is as it stands after the command.
	Plan Plan `json:"plan"`
	// Team is set in the first record, and whenever it changes.
	Team *Team `json:"team,omitempty"`
	// Added has the new tasks, and Changed the progress of each task that the command has touched.
	Added   []planfile.Task `json:"added,omitempty"`
	Changed []Progress      `json:"changed,omitempty"`
	// Moves has each change of a task's status, in order.
	Moves []StatusChange `json:"moves,omitempty"`
	// Checked is set if the command reported a check in the landing queue.
	Checked *CheckRun `json:"checked,omitempty"`
}

// A StatusChange says that a task has got another status. It lets a watcher tell that from one record.
type StatusChange struct {
	Task   string `json:"task"`
	Title  string `json:"title"`
	Status Status `json:"status"`
}

// A Plan is all of a plan's state that does not grow with its tasks.
type Plan struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	Title   string `json:"title"`
	// Source is the file or folder that the tasks were read from, as a path from the project's folder.
	Source string `json:"source,omitempty"`
	// Folder leads from the repository's top to the project's folder.
	Folder string `json:"folder,omitempty"`
	// Into is the branch that the tasks land on.
	Into     string `json:"into"`
	Parallel int    `json:"parallel"`
	// Single is set for the one task of `rota run --branch`.
	Single  bool      `json:"single,omitempty"`
	Created time.Time `json:"created"`

	// Worker is the only one whose reports count. HeldSince is the record of the root thread that made it the holder.
	Worker    string `json:"worker,omitempty"`
	HeldSince uint64 `json:"held_since,omitempty"`
	// Tip is the branch's commit when it was last seen, and Passed the latest that the queue has checked and landed.
	Tip    string `json:"tip,omitempty"`
	Passed string `json:"passed,omitempty"`

	// Batch is the one that is being landed. Batches counts all so far, and Checks the runs of the check for them.
	Batch   *Batch `json:"batch,omitempty"`
	Batches int    `json:"batches,omitempty"`
	Checks  int    `json:"checks,omitempty"`
	// Suspects is how many tasks at the front of the queue have failed the check together.
	Suspects int `json:"suspects,omitempty"`
	// Queued counts the times that a task has joined the queue.
	Queued int `json:"queued,omitempty"`
	// RedEnds counts the tasks in a row whose check failed both before and after their work.
	RedEnds int `json:"red_ends,omitempty"`
	// Trouble, if set, keeps further tasks from starting.
	Trouble *Trouble `json:"trouble,omitempty"`

	Counts Counts `json:"counts"`
	// Undone counts the tasks that are still to be done.
	Undone int `json:"undone"`
	// Proposals counts the tasks that agents have added.
	Proposals int `json:"proposals,omitempty"`
}

// Counts has the number of a plan's tasks in each status. A blocked task counts as waiting.
type Counts map[Status]int

// Total is the number of all tasks.
func (c Counts) Total() int {
	total := 0
	for _, n := range c {
		total += n
	}
	return total
}

// Trouble is something that is no task's fault. The work that is under way goes on, and then the plan ends so.
type Trouble struct {
	threads.Ending
	// RedBase is set if the check fails without any task's work. A task that lands shows that to be over.
	RedBase bool `json:"red_base,omitempty"`
	// StopsQueue is set if nothing can land either.
	StopsQueue bool `json:"stops_queue,omitempty"`
}

// A Team is how each task's thread is made.
type Team struct {
	Agents           []threads.Agent `json:"agents"`
	Policy           threads.Policy  `json:"policy,omitempty"`
	Rounds           int             `json:"rounds"`
	Until            string          `json:"until,omitempty"`
	Verdict          bool            `json:"verdict,omitempty"`
	Protect          []string        `json:"protect,omitempty"`
	AllowTestChanges bool            `json:"allow_test_changes,omitempty"`
}

// Status says how far a task has got.
type Status string

// The statuses of a task.
const (
	// Done is a task that was done in the source already.
	Done    Status = "done"
	Waiting Status = "waiting"
	Running Status = "running"
	Landing Status = "landing"
	Landed  Status = "landed"
	Failed  Status = "failed"
	// Blocked is never stored. [State.Blockers] works it out.
	Blocked Status = "blocked"
	Skipped Status = "skipped"
)

// Progress is what has become of one task.
type Progress struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
	// Starts counts the times that it has become [Running] or gone on after being held, so that a late report changes nothing.
	Starts int `json:"starts,omitempty"`
	// Parked is set while it is running and waits. ParkedAsOf is the thread's record that was reported last.
	Parked     Parking `json:"parked,omitzero"`
	ParkedAsOf uint64  `json:"parked_as_of,omitempty"`
	// Threads has one for the first attempt, and one for each repair and retry. The last is the present one.
	Threads []string `json:"threads,omitempty"`
	// Weighed counts the first of those threads whose repairs have been compared with both sides.
	Weighed int `json:"weighed,omitempty"`
	// Fresh is set if its next start needs a new thread.
	Fresh bool `json:"fresh,omitempty"`
	// RanOut is set if it has failed for lack of rounds.
	RanOut bool `json:"ran_out,omitempty"`
	// Setback is why its latest attempt failed, if the user has retried it since. Note is what they said then.
	Setback string `json:"setback,omitempty"`
	Note    string `json:"note,omitempty"`

	// Work is the latest that its agents have finished.
	Work *Work `json:"work,omitempty"`
	// Repair is why that work has gone back to them, and Repairs how often that has happened.
	Repair  *Repair `json:"repair,omitempty"`
	Repairs int     `json:"repairs,omitempty"`
	// Place orders the landing queue.
	Place  int    `json:"place,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Flaky is set if the check failed on it in the queue, and then passed on the same files.
	Flaky bool `json:"flaky,omitempty"`
	// Unchanged is set for a task that is skipped because its agents found nothing to change. It counts as undone.
	Unchanged bool `json:"unchanged,omitempty"`

	// AddedBy is the agent that proposed it, and AddKey identifies the command that added it.
	AddedBy string `json:"added_by,omitempty"`
	AddKey  string `json:"add_key,omitempty"`
}

// Thread is the id of the task's present thread, or "".
func (p Progress) Thread() string {
	if len(p.Threads) == 0 {
		return ""
	}
	return p.Threads[len(p.Threads)-1]
}

// Work is a task's change, as one commit on top of the one that its thread began from.
type Work struct {
	Commit string `json:"commit"`
	// Files has the first of the changed files, from the project's folder.
	Files []string `json:"files,omitempty"`
	// Handoff is what its author said of it last.
	Handoff string `json:"handoff,omitempty"`
	// Agents describes those who took turns, and Approvers names those who approved the work.
	Agents    []string `json:"agents,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	// ChangedTests has the first of the tests without whose changes the check fails.
	ChangedTests []string `json:"changed_tests,omitempty"`
}

// A Repair is why finished work could not land.
type Repair struct {
	// Conflicts has the first of the files in conflict. If there are none, the check has failed with Output.
	Conflicts []string `json:"conflicts,omitempty"`
	Output    string   `json:"output,omitempty"`
}

// A Step is what a batch needs next.
type Step string

// The steps of a batch.
const (
	// Build makes the candidates on the branch's tip.
	Build Step = "build"
	// Check runs the check on the last candidate, and Recheck does so again after a failure.
	Check   Step = "check"
	Recheck Step = "recheck"
	// CheckBase runs it on the base, without any candidate.
	CheckBase Step = "check_base"
	// Move moves the branch from the base to the last candidate.
	Move Step = "move"
)

// A Batch is tasks that are checked and landed together.
type Batch struct {
	N     int      `json:"n"`
	Step  Step     `json:"step"`
	Tasks []string `json:"tasks"`
	// Base is the branch's tip, and Candidates the commits on top of it, in order. They are stored before the branch moves.
	Base       string   `json:"base,omitempty"`
	Candidates []Commit `json:"candidates,omitempty"`
	// Output is that of the latest failure on the candidates.
	Output string `json:"output,omitempty"`
	Flaky  bool   `json:"flaky,omitempty"`
}

// Top is the commit that the branch would move to.
func (b *Batch) Top() Commit { return b.Candidates[len(b.Candidates)-1] }

// A Commit is the one that holds a task.
type Commit struct {
	Task string `json:"task"`
	ID   string `json:"id"`
}

// A CheckRun is one run of the check in the landing queue.
type CheckRun struct {
	Step   Step   `json:"step"`
	Passed bool   `json:"passed"`
	Output string `json:"output,omitempty"`
}
