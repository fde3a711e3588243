package plans

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world is one plan, with its store, its branch and a holder's ways. Every command in it is audited.
type world struct {
	t failer
	*State
	stored []Record
	books  books
	// branch has the commits after the first. One of someone else's has no task.
	branch []Commit
	// made counts the commits and the holders so far.
	made int
}

var user = sender{address: address{Project: "shop", Plan: "p1"}, By: names.User}

func newWorld(t failer, parallel int, check string, tasks ...planfile.Task) *world {
	w := &world{t: t, State: &State{}, books: books{specs: map[string]planfile.Task{}, progress: map[string]Progress{}}}
	team := Team{Agents: []threads.Agent{{Runner: "script"}}, Rounds: 1, Until: check}
	w.must(createCommand{sender: user, Spec: Spec{Into: "night", Parallel: parallel, Team: team, Tasks: tasks}})
	w.must(w.takeOver())
	return w
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func describe(s *State) string { return encode([]any{s.Plan, s.Team, s.Tasks}) }

// submit also gives the command to a state that is rebuilt from the store, as a new coordinator's would be.
func (w *world) submit(cmd command) error {
	w.t.Helper()
	rebuilt := &State{}
	for _, r := range w.stored {
		rebuilt.Apply(r)
	}
	before := describe(w.State)
	if describe(rebuilt) != before {
		w.t.Fatalf("the records give\n%s\nand the live state is\n%s", describe(rebuilt), before)
	}
	record, err := w.decide(cmd, time.Time{})
	other, otherErr := rebuilt.decide(cmd, time.Time{})
	if encode(record) != encode(other) || fmt.Sprint(err) != fmt.Sprint(otherErr) {
		w.t.Fatalf("%#v gives\n%s, %v\nbut after a restart\n%s, %v", cmd, encode(record), err, encode(other), otherErr)
	}
	if err != nil {
		if describe(w.State) != before {
			w.t.Fatalf("%#v is refused with %v, and changes the state", cmd, err)
		}
		return err
	}
	var stored Record
	if err := json.Unmarshal([]byte(encode(record)), &stored); err != nil {
		panic(err)
	}
	w.Seq++
	stored.Seq = w.Seq
	w.stored = append(w.stored, stored)
	if err := w.books.enter(stored); err != nil {
		w.t.Fatalf("%v, after %#v\n%s", err, cmd, describe(w.State))
	}
	return nil
}

func (w *world) must(cmd command) {
	w.t.Helper()
	if err := w.submit(cmd); err != nil {
		w.t.Fatalf("%#v: %v", cmd, err)
	}
}

func (w *world) newName(kind string) string {
	w.made++
	return fmt.Sprint(kind, w.made)
}

func (w *world) tip() string {
	if len(w.branch) == 0 {
		return "first"
	}
	return w.branch[len(w.branch)-1].ID
}

func (w *world) sighting() Sighting {
	seen := Sighting{Tip: w.tip()}
	for _, task := range w.Tasks {
		i := slices.IndexFunc(w.branch, func(c Commit) bool { return c.Task == task.ID })
		if i >= 0 && w.branch[i].ID != task.Commit {
			seen.Found = append(seen.Found, w.branch[i])
		} else if i < 0 && task.Status == Landed {
			seen.Lost = append(seen.Lost, task.ID)
		}
	}
	return seen
}

func (w *world) holder() ticket { return ticket{address: user.address, Worker: w.Worker} }

func (w *world) takeOver() command {
	worker := w.newName("worker")
	return takeCommand{ticket: ticket{address: user.address, Worker: worker}, Since: uint64(w.made), Sighting: w.sighting()}
}

func (w *world) look() command {
	return seenCommand{ticket: w.holder(), Was: w.Tip, Sighting: w.sighting()}
}

func (w *world) ended(id string, end End) command {
	return endedCommand{ticket: w.holder(), Task: id, Starts: w.Task(id).Starts, End: end}
}

func (w *world) parked(id string, parking Parking) command {
	w.made++
	return parkCommand{ticket: w.holder(), Task: id, Starts: w.Task(id).Starts, AsOf: uint64(w.made), Parking: parking}
}

func (w *world) finished(id string, files ...string) command {
	return w.ended(id, End{Outcome: Finished, Work: &Work{Commit: "work", Files: files}})
}

// moveBranch is git's compare-and-swap.
func (w *world) moveBranch(b Batch) bool {
	if w.tip() != b.Base {
		return false
	}
	for _, candidate := range b.Candidates {
		if slices.ContainsFunc(w.branch, func(c Commit) bool { return c.Task == candidate.Task }) {
			w.t.Fatalf("%s lands twice", candidate.Task)
		}
		w.branch = append(w.branch, candidate)
	}
	return true
}

// A project says what comes of putting work on the branch. Its zero value has no conflict, and a check that passes.
type project struct {
	conflicts func(task string) []string
	// fails is given the tasks on top of the branch.
	fails func(tasks []string) bool
}

// queueStep does what the queue asks for, and returns the report. It returns nil if nothing is asked for.
func (w *world) queueStep(p project) command {
	b := w.Batch
	if b == nil && len(w.Landable()) == 0 {
		return nil
	}
	if b == nil {
		return beginCommand{ticket: w.holder(), After: w.Batches}
	}
	step := stepTicket{ticket: w.holder(), Batch: b.N, Step: b.Step}
	switch {
	case b.Step == Build && w.tip() != w.Tip:
		return w.look()
	case b.Step == Build:
		return builtCommand{stepTicket: step, Built: w.build(p)}
	case b.Step == Move:
		return movedCommand{stepTicket: step, Moved: w.moveBranch(*b)}
	}
	tasks := b.Tasks
	if b.Step == CheckBase {
		tasks = nil
	}
	return checkedCommand{stepTicket: step, Passed: p.fails == nil || !p.fails(tasks), Output: "what it printed"}
}

func (w *world) build(p project) Built {
	built := Built{Base: w.tip()}
	for _, id := range w.Batch.Tasks {
		var files []string
		if p.conflicts != nil {
			files = p.conflicts(id)
		}
		switch {
		case w.Task(id).Status != Landing:
		case len(files) == 0:
			built.Candidates = append(built.Candidates, Commit{Task: id, ID: w.newName("commit")})
		case len(built.Candidates) == 0:
			built.Conflicts = append(built.Conflicts, Conflict{Task: id, Files: files})
		}
	}
	return built
}

// drain finishes the tasks that run, and then takes the queue a step on, until the plan is idle.
func (w *world) drain(p project) {
	w.t.Helper()
	for range 50 * (len(w.Tasks) + 1) {
		next := w.queueStep
		if running := slices.DeleteFunc(w.InStatus(Running), Task.IsHeld); len(running) > 0 {
			next = func(project) command { return w.finished(running[0].ID) }
		}
		cmd := next(p)
		if (cmd == nil) != w.Idle() && w.Batch == nil {
			w.t.Fatalf("Idle is %t, and the holder has %#v to report", w.Idle(), cmd)
		}
		if cmd == nil && w.tip() == w.Tip {
			return
		}
		if cmd == nil {
			cmd = w.look()
		}
		if err := w.submit(cmd); errors.Is(err, errUnchanged) {
			w.t.Fatalf("the holder would send %#v for ever", cmd)
		}
	}
	w.t.Fatalf("the plan never becomes idle:\n%s", describe(w.State))
}
