package web

import (
	"context"
	"net/http"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
)

type planList struct {
	Plans []view.PlanSummary `json:"plans"`
}

func (c *console) listPlans(r *http.Request) (planList, error) {
	all, err := c.Plans.List(r.Context())
	return planList{Plans: all}, err
}

func (c *console) plan(r *http.Request) (view.Plan, error) {
	return c.Plans.Show(r.Context(), r.PathValue("id"))
}

func (c *console) pausePlan(ctx context.Context, plan string, _ struct{}) (view.Plan, error) {
	return c.Plans.Pause(ctx, ops.PlanRequest{Plan: plan, As: names.User})
}

func (c *console) stopPlan(ctx context.Context, plan string, _ struct{}) (view.Plan, error) {
	return c.Plans.Stop(ctx, ops.PlanRequest{Plan: plan, As: names.User})
}

type addTaskForm struct {
	ID    string   `json:"id"`
	Text  string   `json:"text"`
	Needs []string `json:"needs"`
}

func (c *console) addTask(ctx context.Context, plan string, f addTaskForm) (ops.TaskResult, error) {
	return c.Plans.Add(ctx, ops.AddRequest{Plan: plan, As: names.User, ID: f.ID, Text: f.Text, Needs: f.Needs})
}

// taskIn names the task in a request's path.
func taskIn(r *http.Request) ops.TaskRequest {
	return ops.TaskRequest{Plan: r.PathValue("id"), Task: r.PathValue("task"), As: names.User}
}

func (c *console) task(r *http.Request) (ops.TaskResult, error) {
	return c.Plans.Task(r.Context(), taskIn(r))
}

type retryForm struct {
	Text string `json:"text"`
}

func (c *console) retryTask(r *http.Request, f retryForm) (ops.TaskResult, error) {
	request := taskIn(r)
	request.Note = f.Text
	return c.Plans.Retry(r.Context(), request)
}

func (c *console) skipTask(r *http.Request, _ struct{}) (ops.TaskResult, error) {
	return c.Plans.Skip(r.Context(), taskIn(r))
}
