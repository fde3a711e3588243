package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	markdown "github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
)

func (c *console) report(r *http.Request) (view.Report, error) {
	query := r.URL.Query()
	request := ops.ReportRequest{Of: query.Get("of")}
	if query.Has("since") {
		var err error
		if request.Period, err = ops.ParsePeriod(query.Get("since")); err != nil {
			return view.Report{}, err
		}
	}
	return c.Reports.Report(r.Context(), request)
}

// A period is one that the report's page offers. One without a value is the default.
type period struct{ Value, Label string }

type reportPage struct {
	view.Report
	Headline, Markdown string
	// Of and Chosen are what the address asks for.
	Of, Chosen string
	Periods    []period
}

func (c *console) reportPage(r *http.Request) (reportPage, error) {
	report, err := c.report(r)
	if err != nil {
		return reportPage{}, err
	}
	page := reportPage{Report: report, Headline: markdown.Headline(report), Of: r.URL.Query().Get("of"), Chosen: r.URL.Query().Get("since")}
	page.Periods = []period{{Value: "12h", Label: "The last 12 hours"}, {Label: "The last 24 hours"}, {Value: "3d", Label: "The last 3 days"},
		{Value: "1w", Label: "The last week"}, {Value: "30d", Label: "The last 30 days"}}
	if page.Of != "" {
		page.Periods[1].Value = "24h"
		page.Periods = append(page.Periods, period{Label: "From its start"})
	}
	if !slices.ContainsFunc(page.Periods, func(p period) bool { return p.Value == page.Chosen }) {
		page.Periods = append(page.Periods, period{Value: page.Chosen, Label: "The last " + page.Chosen})
	}
	var text strings.Builder
	err = markdown.WriteReport(&text, report)
	page.Markdown = text.String()
	return page, err
}

// PageOf returns the address at which the user can deal with a need.
func (reportPage) PageOf(need view.Need) string {
	switch {
	case need.Kind == view.NeedTask:
		return "/plans/" + url.PathEscape(need.Plan) + "/tasks/" + url.PathEscape(need.ID)
	case need.Kind == view.NeedPlan, need.Branch != "":
		return "/plans/" + url.PathEscape(need.Plan)
	case need.Thread != "" && need.ID == "":
		return "/threads/" + url.PathEscape(need.Thread)
	}
	return "/inbox"
}

// reportedTasks are those of a plan that were worked on in the period.
type reportedTasks struct {
	// Shown has first those that have not landed. More counts the ones that it leaves out, and Idle all other tasks.
	Shown      []view.TaskReport
	More, Idle int
}

// TasksOf chooses the tasks of a plan that the page lists.
func (reportPage) TasksOf(plan view.PlanReport) reportedTasks {
	var active []view.TaskReport
	for _, landed := range []bool{false, true} {
		for _, task := range plan.Tasks {
			if task.Active && (task.Status == plans.Landed) == landed {
				active = append(active, task)
			}
		}
	}
	shown := active[:min(len(active), tasksOnPage)]
	return reportedTasks{Shown: shown, More: len(active) - len(shown), Idle: len(plan.Tasks) - len(active)}
}
