package threads

import (
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// A plan's tasks and its queue have records of their own. All that this package knows of a plan is a root
// thread without members, which has the plan's id, budget, status and holder. The tasks' threads descend from it.

// A Task ties a thread to one task of a plan. Its members share one work tree.
type Task struct {
	Plan string `json:"plan"`
	ID   string `json:"id"`
	// Commit is the one that the work tree starts from.
	Commit string `json:"commit"`
	// Carried, if set, is the commit of an earlier thread's work, whose changes the tree has from the start.
	Carried string `json:"carried,omitempty"`
	// Repair is set if that work was finished, and could not land.
	Repair bool `json:"repair,omitempty"`
}

// CarriesWork reports whether the thread began with the work of an earlier thread of its task.
func (s *State) CarriesWork() bool { return s.Task != nil && s.Task.Carried != "" }

// joinPlan makes a new thread that of a task. Only the plan's holder can start one.
func (c *change) joinPlan(cmd createCommand) error {
	plan := c.family.heads[cmd.Task.Plan].State
	switch {
	case !plan.Plan || plan.Project(cmd.By.Project) == nil:
		return bus.ErrNotFound.With("there is no plan %.40q", cmd.Task.Plan)
	case cmd.Under != "" || !cmd.Isolate || max(len(cmd.Task.ID), len(cmd.Task.Commit), len(cmd.Task.Carried)) > maxLabelSize:
		return bus.ErrInvalid.With("a task's thread is isolated, names its task and its commit, and is not started by an agent")
	case cmd.Worker == "" || plan.Holder.Worker != cmd.Worker:
		return ErrRevoked.With("this run no longer holds plan %s", plan.ID)
	}
	c.State.Root = plan.ID
	c.State.Task = cmd.Task
	c.Budget.Children++
	return nil
}

// endPlanCommand is how a plan's holder ends its run.
type endPlanCommand struct {
	Thread string `json:"thread"`
	Worker string `json:"worker"`
	Ending
}

func (cmd endPlanCommand) thread() string { return cmd.Thread }

func (cmd endPlanCommand) apply(c *change) error {
	s := &c.State
	switch {
	case !s.Plan || (cmd.Status != Paused && cmd.Status != Resolved && cmd.Status != Stopped) || len(cmd.Reason) > maxLabelSize:
		return bus.ErrInvalid.With("only a plan is ended this way, as paused, resolved or stopped")
	case cmd.Worker == "" || s.Holder.Worker != cmd.Worker:
		return errUnchanged
	}
	cmd.Detail = clip.Ellipsis(cmd.Detail, maxDetailSize)
	cmd.FailureKind = clip.Ellipsis(cmd.FailureKind, maxLabelSize)
	c.end(cmd.Ending)
	return nil
}

// EndPlan ends the run of a plan, if the worker still holds it. It is exported for rota's own packages only.
func (c *Client) EndPlan(ctx context.Context, plan, worker string, e Ending) (Record, error) {
	e.Detail = c.redact(e.Detail)
	return c.send(ctx, verbEndPlan, endPlanCommand{Thread: plan, Worker: worker, Ending: e})
}

// HeadUnder returns the latest record of a thread whose root is known, which may be the root of a plan.
// It is exported for rota's own packages only.
func (c *Client) HeadUnder(ctx context.Context, root, id string) (Record, error) {
	head, err := decode(c.conn.Last(ctx, bus.Thread(root, id)))
	if err == nil && !c.inProject(&head.State) {
		return Record{}, errNoThread(id)
	}
	return head, err
}

// Family returns the heads of a root thread and of all that draw on its budget, by id. It is exported for
// rota's own packages only.
func (c *Client) Family(ctx context.Context, root string) (map[string]Record, error) {
	f, err := busStore{conn: c.conn}.family(ctx, root, family{})
	return f.heads, err
}

// PlanBudget returns a plan's budget as it stands, and how a task's thread would end if that lets no work start.
// It is exported for rota's own packages only.
func (c *Client) PlanBudget(ctx context.Context, plan string) (Budget, *Ending, error) {
	latest, err := decode(c.conn.Last(ctx, bus.Family(plan)))
	return latest.Budget, latest.Budget.forbidsWork(&State{Root: plan, Task: &Task{}}), err
}

// errOfTask refuses a change to a task's thread that would go past its plan, and names what to do instead.
func errOfTask(s *State, problem string) error {
	advice := bus.Advice{Kind: nextstep.RetryTask, Thread: s.Task.Plan, Name: s.Task.ID}
	switch {
	case s.Status == Open:
		advice.Kind = nextstep.SkipTask
	case s.Status == Resolved:
		advice.Kind = nextstep.SeeTask
	case slices.Contains([]Reason{ReasonInterrupted, ReasonBudget, ReasonTimeout}, s.Reason):
		advice.Kind = nextstep.ResumePlan
	}
	return ErrNotOpen.Advising(advice, "thread %s is task %s of plan %s, and %s", s.ID, s.Task.ID, s.Task.Plan, problem)
}

// checkRunByPlan refuses to open a plan's root or a task's thread without a holder. Any worker could then take
// the thread's turns, and nobody would land its work.
func (cmd resumeCommand) checkRunByPlan(s *State) error {
	switch {
	case cmd.Worker != "":
		return nil
	case s.Plan:
		return ErrNotOpen.Advising(bus.Advice{Kind: nextstep.ResumePlan, Thread: s.ID}, "%s is a plan, which only a run can resume", s.ID)
	case s.Task != nil && s.Status != Open:
		return errOfTask(s, "cannot be resumed by itself")
	case s.Task != nil:
		return errUnchanged
	}
	return nil
}

// isLeftByPlan reports whether a thread is a task's, and has ended in a way that a resumed plan may not continue.
func (s *State) isLeftByPlan() bool {
	return s.Task != nil && s.Status != Open && s.Reason != ReasonInterrupted
}

// checkingCommand starts or stops a plan's clock for a check in its landing queue.
type checkingCommand struct {
	Thread string `json:"thread"`
	Worker string `json:"worker"`
	On     bool   `json:"on"`
}

func (cmd checkingCommand) thread() string { return cmd.Thread }

func (cmd checkingCommand) apply(c *change) error {
	s := &c.State
	if !s.Plan || cmd.Worker == "" || s.Holder.Worker != cmd.Worker {
		return ErrRevoked.With("this run no longer holds plan %s", s.ID)
	}
	s.Checker = ""
	if cmd.On {
		s.Checker = cmd.Worker
	}
	return nil
}

// isChecking reports whether the holder of a plan is running a check in the landing queue.
func (s *State) isChecking() bool { return s.Checker != "" && s.Checker == s.Holder.Worker }

// SetChecking says whether a plan's holder is running a check, whose time counts against the budget.
// It is exported for rota's own packages only.
func (c *Client) SetChecking(ctx context.Context, plan, worker string, on bool) (Record, error) {
	return c.send(ctx, verbChecking, checkingCommand{Thread: plan, Worker: worker, On: on})
}

// FamilyHeads are what [Client.Family] returns, as of the record Seq. It is exported for rota's own packages only.
type FamilyHeads struct {
	ByID map[string]Record
	Seq  uint64
}

// CatchUpFamily brings a family's heads up to date, and reads only what is new if that is less. The heads may be
// the zero value. It is exported for rota's own packages only.
func (c *Client) CatchUpFamily(ctx context.Context, root string, heads *FamilyHeads) error {
	latest, err := decode(c.conn.Last(ctx, bus.Family(root)))
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return err
	}
	// A store that has been restored from a backup may end before the heads do.
	if heads.Seq > 0 && heads.Seq <= latest.Seq {
		for range len(heads.ByID) {
			if heads.Seq >= latest.Seq {
				return nil
			}
			r, err := decode(c.conn.Next(ctx, bus.Family(root), heads.Seq))
			if err != nil {
				return err
			}
			heads.Seq = r.Seq
			if r.Seq > heads.ByID[r.State.ID].Seq {
				heads.ByID[r.State.ID] = r.withoutText()
			}
		}
	}
	f, err := busStore{conn: c.conn}.family(ctx, root, family{})
	*heads = FamilyHeads{ByID: f.heads, Seq: f.latest.Seq}
	return err
}
