package plans

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/threads"
)

// A Client reads and steers the plans of one project. It is safe for concurrent use.
type Client struct {
	Conn *bus.Conn
	// Threads says which project, in whose turn the client is, and how text is redacted.
	Threads *threads.Client
}

func (c Client) address(plan string) address {
	return address{Project: c.Threads.Project().ID, Plan: plan}
}

func (c Client) topic(plan string) bus.Topic { return bus.Plan(c.Threads.Project().ID, plan) }

func (c Client) sender(plan, as string) sender {
	return sender{address: c.address(plan), By: as, Under: c.Threads.Inside()}
}

func (c Client) send(ctx context.Context, verb string, cmd command) error {
	return c.Conn.Request(ctx, bus.Command(verb), cmd, nil)
}

// Create stores a new plan under a root thread with these limits, which the worker holds. It returns the root's record.
func (c Client) Create(ctx context.Context, id, worker string, spec Spec, limits threads.Limits) (threads.Record, error) {
	spec.Title = c.Threads.RedactAs(names.User, spec.Title)
	spec.Tasks = slices.Clone(spec.Tasks)
	for i, task := range spec.Tasks {
		spec.Tasks[i] = c.redacted(names.User, task)
	}
	if c.Threads.RedactAs(names.User, spec.Team.Until) != spec.Team.Until {
		return threads.Record{}, bus.ErrInvalid.With("the check holds what looks like a key, and would be stored: put that in a variable")
	}
	cmd := createCommand{sender: c.sender(id, names.User), Spec: spec}
	if err := cmp.Or(cmd.onlyUser("start a plan"), spec.validate()); err != nil {
		return threads.Record{}, err
	}
	limits.Rounds = 0
	limits.Places = spec.Parallel
	// The root comes first, since one without a plan is in no list, while a plan without a root could not run.
	root, err := c.Threads.Create(ctx, names.User, threads.Spec{ID: id, Subject: "Plan " + id, Plan: true, Limits: limits, Worker: worker})
	if err == nil {
		err = c.send(ctx, verbCreate, cmd)
	}
	return root, err
}

// Resume makes a worker the holder of a plan's root thread, adds to the plan's budget, and returns the root's record.
func (c Client) Resume(ctx context.Context, plan, worker string, add threads.Limits, a Amendment) (threads.Record, error) {
	if err := a.validate(); err != nil {
		return threads.Record{}, err
	}
	add.Rounds = 0
	add.Places = a.Parallel
	root, err := c.Threads.Resume(ctx, plan, names.User, threads.Resumption{Add: add, Reopen: true, Worker: worker})
	if errors.Is(err, threads.ErrHeld) {
		return root, threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PausePlan, Thread: plan}, "another run is working on plan %s", plan)
	}
	if err == nil {
		err = c.send(ctx, verbAmend, amendCommand{sender: c.sender(plan, names.User), Amendment: a})
	}
	return root, err
}

func (c Client) redacted(as string, task planfile.Task) planfile.Task {
	task.Title = c.Threads.RedactAs(as, task.Title)
	task.Text = c.Threads.RedactAs(as, task.Text)
	return task
}

// Add adds a task to the end of a plan, and returns it. From inside a turn it is that agent's proposal.
func (c Client) Add(ctx context.Context, plan, as string, task planfile.Task) (Task, error) {
	cmd := addCommand{sender: c.sender(plan, as), Key: names.NewID(20), Task: c.redacted(as, task)}
	if err := c.send(ctx, verbAdd, cmd); err != nil {
		return Task{}, err
	}
	state, err := c.Load(ctx, plan)
	if err != nil {
		return Task{}, err
	}
	return *state.addedWith(cmd.Key), nil
}

// Retry gives a task that has failed, or was skipped, a new thread that has its work so far. Its agents are told the note.
func (c Client) Retry(ctx context.Context, plan, as string, task Task, note string) error {
	return c.send(ctx, verbRetry, retryCommand{sender: c.sender(plan, as), Task: task.ID, Starts: task.Starts, Note: c.Threads.RedactAs(as, note)})
}

// Skip lets a plan go on without a task, also with the tasks that need it.
func (c Client) Skip(ctx context.Context, plan, as, task string) error {
	return c.send(ctx, verbSkip, skipCommand{sender: c.sender(plan, as), Task: task})
}

// Load reads the plan with exactly this id.
func (c Client) Load(ctx context.Context, id string) (*State, error) {
	state := &State{}
	if err := state.catchUp(ctx, c.Conn, c.topic(id), nil); err != nil {
		return nil, err
	}
	if state.ID == "" {
		return nil, errNoPlan(id)
	}
	return state, nil
}

// CatchUp applies the records that have been stored since a state was read, and calls applied after each.
func (c Client) CatchUp(ctx context.Context, state *State, applied func(Record)) error {
	return state.catchUp(ctx, c.Conn, c.topic(state.ID), applied)
}

// List returns the latest record of each of the project's plans, the one that changed last first.
func (c Client) List(ctx context.Context) ([]Record, error) {
	var heads []Record
	for entry, err := range c.Conn.Heads(ctx, bus.Plans(c.Threads.Project().ID)) {
		head, err := decode(entry, err)
		if err != nil {
			return nil, err
		}
		heads = append(heads, Record{Seq: head.Seq, Time: head.Time, Plan: head.Plan})
	}
	slices.SortFunc(heads, func(a, b Record) int { return cmp.Compare(b.Seq, a.Seq) })
	return heads, nil
}

// Identify returns the id of the plan whose id is this, or starts so.
func (c Client) Identify(ctx context.Context, prefix string) (string, error) {
	heads, err := c.List(ctx)
	if err != nil {
		return "", err
	}
	ids := make([]string, len(heads))
	for i, head := range heads {
		ids[i] = head.Plan.ID
	}
	id, err := names.ByPrefix("plan", strings.ToLower(strings.TrimSpace(prefix)), ids)
	if err != nil {
		return "", bus.ErrNotFound.With("%v", err)
	}
	return id, nil
}

// Root returns the head of a plan's root thread, which has its status and its budget.
func (c Client) Root(ctx context.Context, plan string) (threads.Record, error) {
	return c.Threads.HeadUnder(ctx, plan, plan)
}

// Follow yields every record of a plan after the sequence, as it is stored. It ends only with an error, which is its last item.
func (c Client) Follow(ctx context.Context, plan string, after uint64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for entry, err := range c.Conn.Follow(ctx, c.topic(plan), after) {
			r, err := decode(entry, err)
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// RecordIn returns the record that an entry of [bus.Events] holds, if it is of one of the project's plans.
func (c Client) RecordIn(entry bus.Entry) (r Record, ok bool, err error) {
	if !bus.Plans(c.Threads.Project().ID).Holds(entry) {
		return Record{}, false, nil
	}
	r, err = decode(entry, nil)
	return r, err == nil, err
}
