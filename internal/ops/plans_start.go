package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/planrun"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/landing"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// A Source is the tasks of a plan before it is started. Its paths are from the project's folder.
type Source struct {
	// Path is empty for tasks that are in no file.
	Path string
	*planfile.Plan
	single bool
}

// ReadSource reads the plan in a file or a folder. It needs no bus.
func ReadSource(project *settings.Project, path string) (Source, error) {
	read, err := planfile.Read(path)
	if err != nil {
		return Source{}, bus.ErrInvalid.With("%v", err)
	}
	fromRoot := map[string]string{}
	for i, task := range read.Tasks {
		if fromRoot[task.File] == "" {
			fromRoot[task.File] = relativeTo(project.Root, task.File)
		}
		read.Tasks[i].File = fromRoot[task.File]
	}
	return Source{Path: relativeTo(project.Root, path), Plan: read}, nil
}

func relativeTo(root, path string) string {
	absolute, _ := filepath.Abs(path)
	relative, _ := filepath.Rel(root, paths.Real("/", absolute))
	return relative
}

// SingleTask is the source of `rota run --branch`.
func SingleTask(title string, message Message) Source {
	task := planfile.Task{ID: "T1", Title: title, Text: threads.Turn{Text: message.Text, Context: message.Context}.Whole()}
	return Source{Plan: &planfile.Plan{Title: title, Tasks: []planfile.Task{task}}, single: true}
}

// A StartPlanRequest starts a plan.
type StartPlanRequest struct {
	// ID, if set, is from [NewPlanID].
	ID     string
	Source Source
	// Thread says how each task is worked on. Its rounds are for each task, and its other limits for all together.
	Thread threads.Spec
	// Into and Parallel have defaults.
	Into     string
	Parallel int
	// Worker is to hold the plan.
	Worker string
}

// DefaultParallel is how many tasks run at once unless the user says otherwise.
const DefaultParallel = 3

// NewPlanID returns an id that no plan has.
func NewPlanID() string { return "p" + names.NewID(7) }

// usualBranch is where a plan lands unless the user or an earlier plan has another branch.
func usualBranch(plan string) string { return "rota/plan-" + plan }

// Start checks all that can be checked before a model is paid, and stores a plan. It returns the record for [Plans.Run].
func (p *Plans) Start(ctx context.Context, r StartPlanRequest) (threads.Record, error) {
	r.ID = cmp.Or(r.ID, NewPlanID())
	start, err := p.prepare(ctx, r)
	if err != nil {
		return threads.Record{}, err
	}
	root, err := p.client.Create(ctx, r.ID, r.Worker, start.spec, r.Thread.Limits)
	if err == nil {
		for _, warning := range p.warningsOfStart(ctx, start) {
			p.settings.Warnf("%v", warning)
		}
	}
	return root, err
}

// A planStart is a plan that has been checked, and is not stored yet.
type planStart struct {
	spec   plans.Spec
	branch *landing.Branch
	// earlier has the plans of the same source, the latest first.
	earlier []plans.Plan
}

func (p *Plans) prepare(ctx context.Context, r StartPlanRequest) (none planStart, _ error) {
	spec := plans.Spec{
		Title: cmp.Or(r.Source.Title, r.Source.Path), Source: r.Source.Path, Into: r.Into, Parallel: cmp.Or(r.Parallel, DefaultParallel),
		Single: r.Source.single, Tasks: r.Source.Tasks,
		Team: plans.Team{
			Agents: r.Thread.Agents, Policy: r.Thread.Policy, Rounds: cmp.Or(r.Thread.Limits.Rounds, threads.DefaultRounds), Until: r.Thread.Until,
			Verdict: r.Thread.Verdict, Protect: r.Thread.Protect, AllowTestChanges: r.Thread.AllowTestChanges,
		},
	}
	if err := cmp.Or(checkTaskTeam(r.Thread), p.checkProjects(spec.Tasks)); err != nil {
		return none, err
	}
	earlier, err := p.plansOf(ctx, spec.Source)
	if err != nil {
		return none, err
	}
	if err := p.checkNotRunning(ctx, earlier, r.ID, r.Into); err != nil {
		return none, err
	}
	repo, err := p.checkouts.Repo(ctx)
	if err != nil {
		return none, err
	}
	spec.Folder = repo.Prefix()
	if spec.Into == "" {
		spec.Into = cmp.Or(p.unmergedBranch(ctx, earlier), usualBranch(r.ID))
	}
	branch, err := p.openBranch(ctx, spec.Into)
	return planStart{spec: spec, branch: branch, earlier: earlier}, err
}

// checkTaskTeam refuses a team that could not work on a task.
func checkTaskTeam(spec threads.Spec) error {
	traits := spec.Policy.Traits()
	if traits.Concurrent || traits.AnyoneMayPost {
		return bus.ErrInvalid.With("the agents of a task share one work tree and take turns, which the policy %s does not: choose round-robin, mention or lead", spec.Policy)
	}
	if len(spec.To) > 0 {
		return bus.ErrInvalid.With("work that lands on a branch is done within one project: leave out the agents of %s", spec.To[0].Name)
	}
	writes := false
	for _, agent := range spec.Agents {
		mayWrite := agent.Approval != approval.ReadOnly && !agent.Judge
		if agent.Runner == threads.External && mayWrite && agent.Name != names.Reviewer {
			return bus.ErrInvalid.With("%s is external, and would not work in the task's tree: make it read_only, or leave it out", agent.Name)
		}
		writes = writes || (mayWrite && agent.Runner != threads.External)
	}
	if !writes {
		return bus.ErrInvalid.With("no agent may change files, so nothing could land: add one that is not read_only")
	}
	return checkPriced(spec.Agents, spec.Limits.MaxCost)
}

func checkPriced(agents []threads.Agent, maxCost float64) error {
	for _, agent := range agents {
		if agent.Unpriced != "" && maxCost > 0 {
			return bus.ErrInvalid.With("a limit on cost cannot be kept for %s, because %s", agent.Name, agent.Unpriced)
		}
	}
	return nil
}

func (p *Plans) checkProjects(tasks []planfile.Task) error {
	for _, task := range tasks {
		if task.Project != "" && !strings.EqualFold(task.Project, p.settings.Config.Name) && !task.Done && task.Skip == "" {
			return bus.ErrInvalid.With("%s:%d: task %s is for the project %.80q, and a plan works in one project: move the task to a plan there, or reword it",
				cmp.Or(task.File, pastedName), task.Line, task.ID, task.Project)
		}
	}
	return nil
}

// plansOf returns the plans that were started from a source, the latest first.
func (p *Plans) plansOf(ctx context.Context, source string) ([]plans.Plan, error) {
	if source == "" {
		return nil, nil
	}
	heads, err := p.client.List(ctx)
	var same []plans.Plan
	for _, head := range heads {
		if head.Plan.Source == source {
			same = append(same, head.Plan)
		}
	}
	return same, err
}

// unmergedBranch returns the branch of the latest of these plans, if it has work that HEAD lacks. A new one would do that work again.
func (p *Plans) unmergedBranch(ctx context.Context, earlier []plans.Plan) string {
	if len(earlier) == 0 || !p.isUnmerged(ctx, earlier[0].Into) {
		return ""
	}
	return earlier[0].Into
}

// isUnmerged reports whether a branch has work that HEAD lacks.
func (p *Plans) isUnmerged(ctx context.Context, branch string) bool {
	repo, err := p.checkouts.Repo(ctx)
	return err == nil && landing.IsUnmerged(ctx, repo.Top(), branch)
}

// CheckRepository returns an error if a project has no repository to land work in.
func CheckRepository(ctx context.Context, project *settings.Project) error {
	repo, err := project.Repo(ctx)
	if err == nil {
		err = repo.CheckUsable(ctx)
	}
	if errors.Is(err, worktree.ErrNoGit) {
		return bus.ErrInvalid.With("work lands on a branch, and %s is not in a git repository: run git init there, and commit your files", project.Root)
	}
	return err
}

func (p *Plans) openBranch(ctx context.Context, name string) (*landing.Branch, error) {
	repo, err := p.checkouts.Repo(ctx)
	if err != nil {
		return nil, err
	}
	branch, err := landing.Open(ctx, repo.Top(), name)
	if err != nil && ctx.Err() == nil {
		err = bus.ErrInvalid.With("%v", err)
	}
	return branch, err
}

// checkNotRunning refuses to pay twice for the same tasks, unless the user has named another branch for them.
func (p *Plans) checkNotRunning(ctx context.Context, ofSource []plans.Plan, own, into string) error {
	for _, other := range ofSource {
		if other.ID == own || (into != "" && other.Into != into) {
			continue
		}
		root, err := p.client.Root(ctx, other.ID)
		if err != nil && !errors.Is(err, bus.ErrNotFound) {
			return err
		}
		if holderAnswers(ctx, p.client.Conn, &root.State) {
			return threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PausePlan, Thread: other.ID}, "plan %s is working on %s already", other.ID, other.Source)
		}
	}
	return nil
}

// warningsOfStart are errors, so that each front can word their advice.
func (p *Plans) warningsOfStart(ctx context.Context, start planStart) (warnings []error) {
	spec := start.spec
	repo, _ := p.checkouts.Repo(ctx)
	own := []string{filepath.Join(repo.Prefix(), projects.Dir)}
	if source := filepath.Join(repo.Prefix(), spec.Source); spec.Source != "" && filepath.IsLocal(source) && paths.IsFile(filepath.Join(repo.Top(), source)) {
		own = append(own, source)
	}
	if start.branch.HasUncommittedChanges(ctx, own...) {
		warnings = append(warnings, errors.New("the work starts from the plan's branch, so the agents do not see your uncommitted changes"))
	}
	if remote := start.branch.OnlyRemote(ctx); remote != "" {
		warnings = append(warnings, fmt.Errorf("the new branch %s starts at HEAD, and not at %s: to build on that, make the branch yourself first", spec.Into, remote))
	}
	if earlier := start.earlier; len(earlier) > 0 && earlier[0].Undone > 0 && earlier[0].Into == spec.Into {
		see := bus.Advice{Kind: nextstep.SeePlan, Thread: earlier[0].ID}
		warnings = append(warnings, bus.ErrInvalid.Advising(see, "the tasks that plan %s left undone start afresh; what its agents wrote for them stays with it", see.Thread))
	}
	return warnings
}

// A Resumable is a plan that can go on.
type Resumable struct {
	ID     string
	Single bool
	// IsDone is set if its last run has left nothing to do.
	IsDone bool
	// Team has the plan's agents with today's commands and environment.
	Team team.Team

	state *plans.State
}

// FindResumable returns the plan that a run is to continue: the one named, or else the latest that has tasks left.
func (p *Plans) FindResumable(ctx context.Context, name string) (Resumable, error) {
	if name == "" {
		all, err := p.List(ctx)
		if err != nil {
			return Resumable{}, err
		}
		if i := slices.IndexFunc(all, func(s view.PlanSummary) bool { return s.Undone > 0 && !s.Single }); i >= 0 {
			name = all[i].ID
		}
	}
	state, err := p.find(ctx, name)
	if err != nil {
		return Resumable{}, err
	}
	members, err := p.planner.TeamOfAgents(state.Team.Agents)
	root, rootErr := p.client.Root(ctx, state.ID)
	isDone := state.Undone == 0 && root.State.Status == threads.Resolved
	return Resumable{ID: state.ID, Single: state.Single, IsDone: isDone, Team: members, state: state}, cmp.Or(err, rootErr)
}

// A ResumePlanRequest lets a plan go on.
type ResumePlanRequest struct {
	Plan Resumable
	// Add is added to the plan's limits. Its rounds are for each task.
	Add threads.Limits
	// Parallel, if set, replaces the plan's.
	Parallel         int
	AllowTestChanges bool
	// Worker is to hold the plan.
	Worker string
}

// Resume makes a worker the holder of a plan. It returns the record for [Plans.Run].
func (p *Plans) Resume(ctx context.Context, r ResumePlanRequest) (none threads.Record, _ error) {
	state := r.Plan.state
	budget, _, err := p.client.Threads.PlanBudget(ctx, state.ID)
	if err != nil {
		return none, err
	}
	if err := checkPriced(r.Plan.Team.Members(), max(budget.MaxCost, r.Add.MaxCost)); err != nil {
		return none, err
	}
	if _, err := p.openBranch(ctx, state.Into); err != nil {
		return none, err
	}
	others, err := p.plansOf(ctx, state.Source)
	if err == nil {
		err = p.checkNotRunning(ctx, others, state.ID, state.Into)
	}
	if err != nil {
		return none, err
	}
	amendment := plans.Amendment{Parallel: cmp.Or(r.Parallel, state.Parallel), Rounds: state.Team.Rounds + r.Add.Rounds, AllowTestChanges: r.AllowTestChanges}
	return p.client.Resume(ctx, state.ID, r.Worker, r.Add, amendment)
}

// A RunPlanRequest runs a plan whose holder is the caller's worker.
type RunPlanRequest struct {
	Root threads.Record
	Team team.Team
	// Hold and Observe are those of a [planrun.Runner].
	Hold    func(context.Context, threads.Record) (threads.Record, error)
	Observe func(*plans.State, plans.Record)
}

// Run works on a plan until nothing is left to do, or it is paused.
func (p *Plans) Run(ctx context.Context, r RunPlanRequest) error {
	runner := planrun.Runner{Plans: p.client, Checkouts: p.checkouts, Priced: r.Team.Priced(), Hold: r.Hold, Observe: r.Observe}
	return runner.Run(ctx, r.Root)
}
