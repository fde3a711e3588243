package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

type planSources struct {
	Sources []string `json:"sources"`
}

func (c *console) planSources(*http.Request) (planSources, error) {
	paths, err := c.Plans.LikelySources()
	return planSources{Sources: paths}, err
}

type newPlanForm struct {
	planLimitsForm
	Path      string   `json:"path"`
	Text      string   `json:"text"`
	Team      string   `json:"team"`
	Agents    []string `json:"agents"`
	Judge     string   `json:"judge"`
	Until     string   `json:"until"`
	NoCheck   bool     `json:"no_check"`
	Verdict   bool     `json:"verdict"`
	NoVerdict bool     `json:"no_verdict"`
	Protect   []string `json:"protect"`
	Into      string   `json:"into"`
	Previewed string   `json:"previewed"`
}

func (f newPlanForm) request() (ops.NewPlanRequest, error) {
	limits, parallel, err := f.planLimits()
	spec := threads.Spec{Limits: limits, Verdict: f.Verdict, Protect: f.Protect, AllowTestChanges: f.AllowTestChanges}
	if !f.NoCheck {
		spec.Until = strings.TrimSpace(f.Until)
	}
	return ops.NewPlanRequest{
		Source: ops.SourceChoice{Path: f.Path, Text: f.Text}, Into: strings.TrimSpace(f.Into), Parallel: parallel, Previewed: f.Previewed,
		Flags: team.ThreadFlags{
			MemberFlags: team.MemberFlags{Agents: f.Agents, Judge: f.Judge}, Team: f.Team, NoCheck: f.NoCheck, NoVerdict: f.NoVerdict, Spec: spec,
		},
	}, err
}

func (c *console) previewPlan(r *http.Request, f newPlanForm) (view.Preview, error) {
	request, err := f.request()
	if err != nil {
		return view.Preview{}, err
	}
	return c.Console.PreviewPlan(r.Context(), request)
}

func (c *console) startPlan(r *http.Request, f newPlanForm) (view.Plan, error) {
	request, err := f.request()
	if err != nil {
		return view.Plan{}, err
	}
	return c.Console.StartPlan(r.Context(), request)
}

type newPlanPage struct {
	view.AvailableAgents
	planSources
	// Check and Parallel are the defaults.
	Check                 string
	Parallel, MaxParallel int
}

func (c *console) newPlanPage(r *http.Request) (newPlanPage, error) {
	offering, offeringErr := c.Console.AvailableAgents(r.Context())
	sources, sourcesErr := c.planSources(r)
	page := newPlanPage{AvailableAgents: offering, planSources: sources, Check: c.App.Config.Check, Parallel: ops.DefaultParallel, MaxParallel: plans.MaxParallel}
	return page, cmp.Or(offeringErr, sourcesErr)
}

type shownPreview struct {
	view.Preview
	Ordered []shownStep
	// Settled has the tasks that will not be worked on.
	Settled []view.Task
}

type shownStep struct {
	N     int
	Tasks []view.Task
}

func (c *console) shownPreview(r *http.Request) (shownPreview, error) {
	var form newPlanForm
	if err := readJSON(r, &form); err != nil {
		return shownPreview{}, err
	}
	preview, err := c.previewPlan(r, form)
	shown := shownPreview{Preview: preview}
	byID := map[string]view.Task{}
	for _, task := range preview.Tasks {
		byID[task.ID] = task
		if !task.Undone {
			shown.Settled = append(shown.Settled, task)
		}
	}
	for i, ids := range preview.Steps {
		shown.Ordered = append(shown.Ordered, shownStep{N: i + 1, Tasks: formsOf(ids, func(id string) view.Task { return byID[id] })})
	}
	return shown, err
}
