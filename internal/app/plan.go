package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/threads"
)

// ThreadFlags is a new thread as the command line describes it.
type ThreadFlags struct {
	TeamFlags
	threads.Spec
	// Team names one of the settings' teams, which fills in what is not given.
	Team string
	// Recipients are projects by name, or all.
	Recipients []string
	// NoCheck and NoVerdict turn off the defaults of Until and Verdict.
	NoCheck, NoVerdict bool
	// MaxTurns and MaxToolCalls, if set, replace the agents' own limits on one turn.
	MaxTurns, MaxToolCalls int
}

// PlanThread works out a new thread and its team.
func (a *App) PlanThread(ctx context.Context, f ThreadFlags) (Team, threads.Spec, error) {
	if f.Verdict && f.NoVerdict {
		return nil, f.Spec, Usagef("give either --verdict or --no-verdict")
	}
	for _, glob := range f.Protect {
		if err := checks.ValidateGlob(glob); err != nil {
			return nil, f.Spec, Usagef("--protect: %w", err)
		}
	}
	if err := a.applyTeam(&f); err != nil {
		return nil, f.Spec, err
	}
	team, err := a.Team(ctx, f.TeamFlags)
	if err != nil {
		return nil, f.Spec, err
	}
	if f.To, err = a.Recipients(ctx, f.Recipients); err != nil {
		return nil, f.Spec, err
	}
	if len(team) == 0 {
		return nil, f.Spec, nil
	}
	if f.Policy = cmp.Or(f.Policy, threads.Policy(a.Config.Threads.Policy), threads.RoundRobin); f.Policy.Validate() != nil {
		return nil, f.Spec, f.Policy.Validate()
	}
	if f.Isolate {
		_, err = a.repo(ctx)
	} else if f.Policy.Traits().ReadOnly {
		a.makeReadOnly(team)
	}
	team.Bound(f.MaxTurns, f.MaxToolCalls)
	a.applyDefaultGoals(&f, team)
	return team, a.spec(f, team), err
}

// applyDefaultGoals has work that changes files checked and reviewed, unless the user has said otherwise.
func (a *App) applyDefaultGoals(f *ThreadFlags, team Team) {
	reviews := func(r Recruit) bool { return r.judge || r.Name == names.Reviewer }
	mayWrite := func(r Recruit) bool { return r.Approval != approval.ReadOnly }
	works := func(r Recruit) bool { return mayWrite(r) && r.Runner != config.RunnerExternal }
	isGuest := func(r Recruit) bool { return r.guest != nil }

	// A thread that an agent starts does one part of a task, and the check is for the whole.
	if !f.NoCheck && a.Grant == "" && (slices.ContainsFunc(team, works) || slices.ContainsFunc(team, isGuest)) {
		f.Until = cmp.Or(f.Until, a.Config.Check)
	}
	hasAuthor := slices.ContainsFunc(team, func(r Recruit) bool { return mayWrite(r) && !reviews(r) })
	takesTurns := !f.Policy.Traits().AnyoneMayPost || slices.ContainsFunc(team, func(r Recruit) bool { return r.Runner != config.RunnerExternal })
	if !f.NoVerdict && hasAuthor && takesTurns && slices.ContainsFunc(team, reviews) {
		f.Verdict = true
	}
}

func (a *App) applyTeam(f *ThreadFlags) error {
	if f.Team == "" {
		return nil
	}
	t, ok := a.Config.Teams[strings.ToLower(f.Team)]
	switch {
	case !ok && len(a.Config.Teams) == 0:
		return Usagef("--team: the settings have no teams; add one, as in `rota config set --workspace teams.review.agents '[coder, reviewer]'`")
	case !ok:
		return Usagef("--team: %.40q is not a team; %s", f.Team, names.Hint(f.Team, slices.Sorted(maps.Keys(a.Config.Teams))))
	case len(t.Agents)+len(f.TeamFlags.Agents) == 0:
		return Usagef("the team %s has no agents: list them under teams.%[1]s.agents", f.Team)
	}
	f.TeamFlags.Agents, f.Judge = slices.Concat(t.Agents, f.TeamFlags.Agents), cmp.Or(f.Judge, t.Judge)
	f.Policy = cmp.Or(f.Policy, threads.Policy(t.Policy))
	f.Isolate = f.Isolate || t.Isolate
	if f.Until == "" && !f.NoCheck {
		f.Until = t.Until
		f.NoCheck = t.NoCheck
	}
	if !f.Verdict && !f.NoVerdict {
		f.Verdict = t.Verdict
		f.NoVerdict = t.NoVerdict
	}
	f.Limits = f.Limits.Or(threads.Limits{Rounds: t.Rounds, MaxTokens: int64(t.MaxTokens), MaxCost: t.MaxCost, Timeout: t.Timeout})
	return nil
}

// makeReadOnly does to a panel now what the coordinator would, so that a runner which cannot comply is refused at once.
func (a *App) makeReadOnly(team Team) {
	for i, r := range team {
		if team[i].Approval = approval.ReadOnly; r.approvalChosen && r.Approval != approval.ReadOnly {
			a.warnOnce("a panel runs read-only, whatever --approval says: add --isolate to let each agent write in a work tree of its own")
		}
	}
}

func (a *App) spec(f ThreadFlags, team Team) threads.Spec {
	spec := f.Spec
	spec.Agents = team.Members()
	for _, r := range team {
		if r.guest == nil {
			continue
		}
		spec.To = append(spec.To, r.guest.project)
		if r.guest.offer.Check && !f.NoCheck {
			spec.CheckedBy = append(spec.CheckedBy, r.guest.project.ID)
		}
	}
	if spec.Policy.Traits().DefaultRounds == 0 && (!spec.Policy.Traits().AnyoneMayPost || slices.ContainsFunc(team, func(r Recruit) bool { return r.Runner != config.RunnerExternal })) {
		spec.Limits.Rounds = cmp.Or(spec.Limits.Rounds, a.Config.Threads.Rounds)
	}
	return spec
}

// StartThread creates a planned thread.
func (a *App) StartThread(ctx context.Context, as string, spec threads.Spec) (threads.Record, error) {
	if err := a.addBase(ctx, &spec); err != nil {
		return threads.Record{}, err
	}
	head, err := a.Threads.Create(ctx, as, spec)
	if err == nil {
		a.prepareTrees(ctx, &head.State)
	}
	return head, err
}

// addBase takes the first snapshot at once if an external member could write before any worker does.
func (a *App) addBase(ctx context.Context, spec *threads.Spec) error {
	writesByHand := func(m threads.Agent) bool { return m.Runner == threads.External && m.Approval != approval.ReadOnly }
	if spec.Base != "" || spec.Isolate || (!spec.Verdict && spec.Until == "") || !slices.ContainsFunc(spec.Agents, writesByHand) {
		return nil
	}
	planned := &threads.State{Projects: []threads.Project{a.Threads.Project()}, Until: spec.Until, Protect: spec.Protect}
	workdir := a.workdir(planned, a.Root)
	files, err := workdir.Take(ctx)
	if err != nil {
		return err
	}
	spec.Base = files.ID
	return workdir.Keep(ctx, files)
}

// prepareTrees takes the user's files as they are now. If it fails, the first turn tries again and reports that.
func (a *App) prepareTrees(ctx context.Context, thread *threads.State) {
	if thread.Isolated {
		_, _ = a.ensureTrees(ctx, thread)
	}
}

// Fork starts a thread from a turn of another. What the flags leave out is as in that one.
func (a *App) Fork(ctx context.Context, as string, of threads.Record, at int, f ThreadFlags) (threads.Record, error) {
	s := &of.State
	if err := a.applyTeam(&f); err != nil {
		return threads.Record{}, err
	}
	keepsMembers := len(f.TeamFlags.Agents) == 0
	if keepsMembers && (f.Judge != "" || len(f.Roles)+len(f.Approvals) > 0) {
		return threads.Record{}, Usagef("a fork keeps its members as they are, unless you name them anew with -a")
	}
	if keepsMembers || len(s.Members) > 0 {
		f.Policy = cmp.Or(f.Policy, s.Policy)
	}
	f.Team, f.Subject, f.Isolate = "", cmp.Or(f.Subject, s.Subject), f.Isolate || s.Isolated
	f.Verdict = f.Verdict || (!f.NoVerdict && slices.ContainsFunc(s.Members, func(m threads.Member) bool { return m.Votes }))
	f.Protect = slices.Concat(s.Protect, f.Protect)
	f.AllowTestChanges = f.AllowTestChanges || s.AllowTestChanges
	f.Limits.Rounds = cmp.Or(f.Limits.Rounds, s.Rounds)
	if a.Grant == "" && !f.NoCheck {
		f.Until = cmp.Or(f.Until, a.trustedCheck(s))
	}
	if a.Grant == "" {
		f.Limits = f.Limits.Or(threads.Limits{MaxTokens: of.Budget.MaxTokens, MaxCost: of.Budget.MaxCost, Timeout: of.Budget.Timeout})
	}
	_, spec, err := a.PlanThread(ctx, f)
	if err != nil {
		return threads.Record{}, err
	}
	if spec.To = append(spec.To, s.Projects...); keepsMembers {
		for _, m := range s.Members {
			spec.Agents = append(spec.Agents, m.Agent)
		}
		for _, k := range s.Checks {
			if !f.NoCheck {
				spec.CheckedBy = append(spec.CheckedBy, k.Of.Project)
			}
		}
	}
	spec.Base = a.unfinishedBase(s)
	if err := a.addBase(ctx, &spec); err != nil {
		return threads.Record{}, err
	}
	head, err := a.Threads.Fork(ctx, as, of, at, spec)
	if err == nil {
		a.prepareTrees(ctx, &head.State)
	}
	return head, err
}

// unfinishedBase returns the snapshot that a thread began from, unless it is resolved or that is not on this machine.
// A fork takes it over, so that changes which nobody has accepted stay under review.
func (a *App) unfinishedBase(thread *threads.State) string {
	base := thread.Checkout(threads.Speaker{Project: a.Threads.Project().ID}).Base
	if thread.Status == threads.Resolved || base == "" {
		return ""
	}
	if _, err := a.snapshots().Load(base); err != nil {
		return ""
	}
	return base
}
