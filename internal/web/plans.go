package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (c *console) addPlanRoutes(routes *router) {
	routes.alias("GET /plans", showing(c, "plans", "Plans", c.listPlans))
	routes.alias("GET /plans/new", showing(c, "plan-new", "New plan", c.newPlanPage))
	routes.alias("POST /plans/preview", part("plan-preview", c.shownPreview))
	routes.alias("GET /plans/{id}", showingPlan(c, "plan", arrangeBoard))
	routes.alias("GET /plans/{id}/graph", showingPlan(c, "plan-graph", arrangeGraph))
	routes.alias("GET /plans/{id}/tasks", showingPlan(c, "plan-tasks", arrangeTasks))
	routes.alias("GET /plans/{id}/tasks/{task}", c.taskPage)
	routes.alias("GET /report", showing(c, "report", "Report", c.reportPage))

	routes.add("GET /api/plans", reading(c.listPlans))
	routes.add("POST /api/plans", changing(c.startPlan))
	routes.add("GET /api/plans/sources", reading(c.planSources))
	routes.add("POST /api/plans/preview", answering(c.previewPlan))
	routes.add("GET /api/plans/{id}", reading(c.plan))
	routes.add("POST /api/plans/{id}/pause", steering(c.pausePlan))
	routes.add("POST /api/plans/{id}/stop", steering(c.stopPlan))
	routes.add("POST /api/plans/{id}/resume", c.ifNeeded(steering(c.resumePlan)))
	routes.add("POST /api/plans/{id}/tasks", steering(c.addTask))
	routes.add("GET /api/plans/{id}/tasks/{task}", reading(c.task))
	routes.add("POST /api/plans/{id}/tasks/{task}/retry", c.ifNeeded(changing(c.retryTask)))
	routes.add("POST /api/plans/{id}/tasks/{task}/skip", c.ifNeeded(changing(c.skipTask)))
	routes.add("GET /api/report", reading(c.report))
}

type planList struct {
	Plans []view.PlanSummary `json:"plans"`
}

func (c *console) listPlans(r *http.Request) (planList, error) {
	all, err := c.Plans.List(r.Context())
	return planList{Plans: all}, err
}

func (c *console) plan(r *http.Request) (view.Plan, error) {
	board, err := c.Plans.Board(r.Context(), r.PathValue("id"))
	if err != nil {
		return view.Plan{}, err
	}
	return board.Plan, nil
}

func (c *console) pausePlan(ctx context.Context, plan string, _ struct{}) (view.Plan, error) {
	return c.Plans.Pause(ctx, ops.PlanRequest{Plan: plan, As: names.User})
}

func (c *console) stopPlan(ctx context.Context, plan string, _ struct{}) (view.Plan, error) {
	return c.Plans.Stop(ctx, ops.PlanRequest{Plan: plan, As: names.User})
}

// planLimitsForm has what both a new plan and a resumed one take.
type planLimitsForm struct {
	limitsForm
	Parallel         *int   `json:"parallel"`
	WaitForQuota     string `json:"wait_for_quota"`
	RetryFor         string `json:"retry_for"`
	AllowTestChanges bool   `json:"allow_test_changes"`
}

func (f planLimitsForm) planLimits() (limits threads.Limits, parallel int, err error) {
	if limits, err = f.limits(); err != nil {
		return limits, 0, err
	}
	if f.Parallel != nil {
		parallel = *f.Parallel
		if parallel < 1 || parallel > plans.MaxParallel {
			return limits, 0, bus.ErrInvalid.With("between 1 and %d tasks can run at once", plans.MaxParallel)
		}
	}
	if limits.WaitForQuota, err = waitingTime("a quota", f.WaitForQuota); err != nil {
		return limits, 0, err
	}
	limits.RetryFor, err = waitingTime("an outage to end", f.RetryFor)
	return limits, parallel, err
}

// waitingTime reads how long to wait for something. Zero takes back a stored time, or that of the settings.
func waitingTime(what, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	period, err := time.ParseDuration(strings.ToLower(strings.TrimSpace(text)))
	if err != nil || period < 0 {
		return 0, bus.ErrInvalid.With("the time to wait for %s needs a unit, such as 30m or 8h, or is 0 for no waiting", what)
	}
	return cmp.Or(period, threads.Never), nil
}

func (c *console) resumePlan(ctx context.Context, plan string, f planLimitsForm) (view.Plan, error) {
	add, parallel, err := f.planLimits()
	if err != nil {
		return view.Plan{}, err
	}
	return c.Console.ResumePlan(ctx, ops.Continuation{ID: plan, Add: add, Parallel: parallel, AllowTestChanges: f.AllowTestChanges})
}

// followUpForm says whether a change to a task also resumes a plan that is not running.
type followUpForm struct {
	Resume bool `json:"resume"`
}

func (c *console) followUp(ctx context.Context, f followUpForm, task ops.TaskResult, err error) (ops.SteeredTask, error) {
	if err != nil {
		return ops.SteeredTask{}, err
	}
	return c.Console.FollowUp(ctx, task, f.Resume)
}

type addTaskForm struct {
	followUpForm
	ID    string   `json:"id"`
	Text  string   `json:"text"`
	Needs []string `json:"needs"`
}

func (c *console) addTask(ctx context.Context, plan string, f addTaskForm) (ops.SteeredTask, error) {
	task, err := c.Plans.Add(ctx, ops.AddRequest{Plan: plan, As: names.User, ID: f.ID, Text: f.Text, Needs: f.Needs})
	return c.followUp(ctx, f.followUpForm, task, err)
}

// taskIn names the task in a request's path.
func taskIn(r *http.Request) ops.TaskRequest {
	return ops.TaskRequest{Plan: r.PathValue("id"), Task: r.PathValue("task"), As: names.User}
}

func (c *console) task(r *http.Request) (ops.TaskResult, error) {
	return c.Plans.Task(r.Context(), taskIn(r))
}

type retryForm struct {
	followUpForm
	Text string `json:"text"`
}

func (c *console) retryTask(r *http.Request, f retryForm) (ops.SteeredTask, error) {
	request := taskIn(r)
	request.Note = f.Text
	task, err := c.Plans.Retry(r.Context(), request)
	return c.followUp(r.Context(), f.followUpForm, task, err)
}

func (c *console) skipTask(r *http.Request, f followUpForm) (ops.SteeredTask, error) {
	task, err := c.Plans.Skip(r.Context(), taskIn(r))
	return c.followUp(r.Context(), f, task, err)
}
