package ops

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/planrun"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A NewPlanRequest is a plan as a console describes it.
type NewPlanRequest struct {
	Source   SourceChoice
	Flags    team.ThreadFlags
	Into     string
	Parallel int
	// Previewed, if set, is the [view.Preview.Digest] that the plan must still have.
	Previewed string
}

// PreviewPlan makes every check that starting the plan would, and describes it. It stores nothing and calls no model.
func (c Console) PreviewPlan(ctx context.Context, r NewPlanRequest) (view.Preview, error) {
	_, preview, err := c.previewPlan(ctx, r)
	return preview, err
}

// StartPlan starts a plan whose agents are among those served here.
func (c Console) StartPlan(ctx context.Context, r NewPlanRequest) (view.Plan, error) {
	request, preview, err := c.previewPlan(ctx, r)
	switch {
	case err != nil:
		return view.Plan{}, err
	case r.Previewed != "" && r.Previewed != preview.Digest:
		return view.Plan{}, threads.ErrNotOpen.With("the plan has changed since its preview, so nothing was started: look at it again")
	case preview.Undone == 0:
		return view.Plan{}, threads.ErrNotOpen.With("no task is left to do")
	}
	if err := c.Launcher.StartPlan(ctx, request); err != nil {
		return view.Plan{}, err
	}
	return c.Plans.Show(ctx, request.ID)
}

func (c Console) previewPlan(ctx context.Context, r NewPlanRequest) (request StartPlanRequest, _ view.Preview, err error) {
	switch {
	case c.Launcher == nil || len(c.Served) == 0:
		return request, view.Preview{}, bus.ErrInvalid.With("no agents are served here, so no plan can be started")
	case len(r.Flags.MemberFlags.Agents) == 0 && r.Flags.Team == "":
		return request, view.Preview{}, bus.ErrInvalid.With("a plan needs a team: choose at least one agent")
	}
	request = StartPlanRequest{ID: NewPlanID(), Into: r.Into, Parallel: r.Parallel}
	if request.Source, err = c.Plans.readChoice(r.Source); err != nil {
		return request, view.Preview{}, err
	}
	if err := CheckRepository(ctx, c.Plans.settings); err != nil {
		return request, view.Preview{}, err
	}
	r.Flags.Isolate = true
	if request.Thread, err = c.plan(ctx, r.Flags); err != nil {
		return request, view.Preview{}, err
	}
	preview, err := c.Plans.preview(ctx, request)
	return request, preview, err
}

func (p *Plans) preview(ctx context.Context, r StartPlanRequest) (view.Preview, error) {
	start, err := p.prepare(ctx, r)
	if err != nil {
		return view.Preview{}, err
	}
	spec := start.spec
	preview := view.Preview{
		Plan: view.SourceOf(r.Source.Path, r.Source.Plan), NewBranch: !start.branch.Exists(ctx), Verdict: spec.Team.Verdict, Rounds: spec.Team.Rounds,
		Warnings: append([]string{}, r.Source.Notices...),
	}
	preview.SetLimits(r.Thread.Limits)
	preview.Title = spec.Title
	preview.Until = spec.Team.Until
	preview.Parallel = spec.Parallel
	if spec.Into != usualBranch(r.ID) {
		preview.Into = spec.Into
	}
	for _, warning := range p.warningsOfStart(ctx, start) {
		preview.Warnings = append(preview.Warnings, warning.Error())
	}
	for _, agent := range spec.Team.Agents {
		preview.Agents = append(preview.Agents, view.Member{
			Name: agent.Name, Project: p.settings.Config.Name, Runner: agent.Runner, Model: agent.Model, Approval: string(agent.Approval), Judge: agent.Judge,
		})
	}
	landed, err := planrun.LandedEarlier(ctx, start.branch, r.ID, spec)
	if err != nil {
		return view.Preview{}, err
	}
	markLanded(&preview.Plan, landed)
	preview.Arrange()

	// The plan's id is new each time, and so is a branch that is named after it.
	spec.Into = preview.Into
	identity, err := json.Marshal([]any{spec, r.Thread.Limits, landed, preview.NewBranch})
	digest := sha256.Sum256(identity)
	preview.Digest = hex.EncodeToString(digest[:16])
	return preview, err
}

func markLanded(plan *view.Plan, landed []plans.Commit) {
	for _, commit := range landed {
		task := &plan.Tasks[slices.IndexFunc(plan.Tasks, func(t view.Task) bool { return t.ID == commit.Task })]
		if task.Undone {
			plan.Undone--
		}
		task.Status = plans.Landed
		task.Commit = commit.ID
		task.Detail = "in an earlier run"
		task.Undone = false
	}
}
