package attach

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A question is put before something that is hard to take back.
type question struct {
	text string
	yes  func()
}

// isOfPlan is true of a plan and of its tasks, but not of a thread that a task's agent has started.
func isOfPlan(e *view.Entry) bool { return e.IsPlan() || e.Task != nil }

func (m *model) pauseHint() string {
	switch e := m.list.selected(); {
	case isOfPlan(e) && e.Plan.Status == view.PlanRunning:
		return "pause plan"
	case !isOfPlan(e) && e.Head.State.Status == threads.Open:
		return "pause"
	}
	return ""
}

func (m *model) pause() {
	e := m.list.selected()
	m.act(action{do: func(ctx context.Context) (string, error) {
		if isOfPlan(e) {
			plan, err := m.Ops.Plans.Pause(ctx, ops.PlanRequest{Plan: e.Plan.ID, As: m.As})
			return fmt.Sprintf("Plan %s is %s.", plan.ID, plan.Status), err
		}
		_, err := m.Ops.Threads.Pause(ctx, ops.SteerRequest{Thread: e.ID, As: m.As})
		return "Thread " + e.ID + " is paused.", err
	}})
}

func (m *model) stopHint() string {
	e := m.list.selected()
	status := e.Head.State.Status
	if status == threads.Open || (status == threads.Paused && e.Task == nil) {
		return "stop"
	}
	return ""
}

func (m *model) askToStop() {
	e := m.list.selected()
	what := e.Kind() + " " + e.ID
	stop := func(ctx context.Context) (_ string, err error) {
		if e.IsPlan() {
			_, err = m.Ops.Plans.Stop(ctx, ops.PlanRequest{Plan: e.ID, As: m.As})
		} else {
			_, err = m.Ops.Threads.Stop(ctx, ops.SteerRequest{Thread: e.Head.State.ID, As: m.As})
		}
		return "Stopped " + what + ".", err
	}
	m.question = &question{
		text: fmt.Sprintf("Stop %s, %q? Its work so far is kept.", what, terminal.Line(e.Title, 60)),
		yes:  func() { m.act(action{do: stop}) },
	}
}

// hasGivenUp reports whether a task is tried again only if the user says so.
func hasGivenUp(t view.Task) bool { return t.Status == plans.Failed || t.Status == plans.Skipped }

func canGoOn(t view.Task) bool { return t.Status == plans.Waiting || t.Status == plans.Landing }

// retryHint is empty unless the key would set some work going.
func (m *model) retryHint() string {
	e := m.list.selected()
	s := &e.Head.State
	switch {
	case e.Task != nil && hasGivenUp(*e.Task):
		return "retry"
	case isOfPlan(e) && (e.Plan.Status == view.PlanRunning || e.Plan.Undone == 0):
	case e.Task != nil && canGoOn(*e.Task):
		return "continue plan"
	case e.IsPlan() && slices.ContainsFunc(e.Plan.Tasks, canGoOn):
		return "continue"
	case e.IsPlan() && len(e.Plan.Tasks) > 0:
		return "retry its tasks"
	case isOfPlan(e), !canContinue(e), s.Reason == threads.ReasonNeedsUser:
	case view.LacksRounds(e.Head):
		return "one more round"
	default:
		return "continue"
	}
	return ""
}

// canContinue reports whether an entry is a thread with work left, which nobody is doing.
func canContinue(e *view.Entry) bool {
	s := &e.Head.State
	if s.Status == threads.Open {
		return e.Activity.State == view.PhaseAwaitsWorker || e.Activity.State == view.PhaseRunDied
	}
	return s.Status != threads.Resolved && len(s.Members) > 0
}

func (m *model) retry() { m.act(action{do: m.retrying(m.list.selected(), "")}) }

// retrying returns the work of setting an entry going again, with a message for its agents if there is one.
func (m *model) retrying(e *view.Entry, message string) func(context.Context) (string, error) {
	if !isOfPlan(e) {
		return func(ctx context.Context) (string, error) {
			run := ops.Continuation{ID: e.ID, Message: message}
			if view.LacksRounds(e.Head) {
				run.Add.Rounds = 1
			}
			return "Thread " + e.ID + " goes on, detached.", m.Continue(ctx, run)
		}
	}
	var tasks []string
	switch {
	case e.Task != nil && (hasGivenUp(*e.Task) || message != ""):
		tasks = []string{e.ID}
	case !slices.ContainsFunc(e.Plan.Tasks, canGoOn):
		// Without a retry, the plan would end again at once.
		for _, t := range e.Plan.Tasks {
			if hasGivenUp(t) && t.Undone {
				tasks = append(tasks, t.ID)
			}
		}
	}
	return func(ctx context.Context) (string, error) {
		return m.retryInPlan(ctx, e.Plan.PlanSummary, tasks, message)
	}
}

func (m *model) retryInPlan(ctx context.Context, plan view.PlanSummary, tasks []string, note string) (string, error) {
	for _, task := range tasks {
		retried, err := m.Ops.Plans.Retry(ctx, ops.TaskRequest{Plan: plan.ID, Task: task, As: m.As, Note: note})
		if err != nil {
			return "", err
		}
		plan = retried.Plan
	}
	told := ""
	if len(tasks) > 0 {
		told = "To be tried again: " + terminal.Line(strings.Join(tasks, ", "), 60) + ". "
	}
	if plan.Status == view.PlanRunning {
		return told, nil
	}
	return told + "Plan " + plan.ID + " goes on, detached.", m.Continue(ctx, ops.Continuation{ID: plan.ID, IsPlan: true})
}
