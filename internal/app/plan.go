package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/approval"
	"github.com/rota-agents/rota/internal/names"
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
}

// PlanThread works out a new thread and its team.
func (a *App) PlanThread(ctx context.Context, f ThreadFlags) (Team, threads.Spec, error) {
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
	} else if f.Policy == threads.Panel {
		a.makeReadOnly(team)
	}
	return team, a.spec(f.Spec, team), err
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
	f.Policy, f.Until = cmp.Or(f.Policy, threads.Policy(t.Policy)), cmp.Or(f.Until, t.Until)
	f.Verdict, f.Isolate = f.Verdict || t.Verdict, f.Isolate || t.Isolate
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

func (a *App) spec(spec threads.Spec, team Team) threads.Spec {
	spec.Agents = team.Members()
	for _, r := range team {
		if r.guest == nil {
			continue
		}
		spec.To, spec.Until = append(spec.To, r.guest.project), cmp.Or(spec.Until, a.Config.Check)
		if r.guest.offer.Check {
			spec.CheckedBy = append(spec.CheckedBy, r.guest.project.ID)
		}
	}
	if spec.Policy != threads.Panel && (spec.Policy != threads.OpenFloor || slices.ContainsFunc(team, func(r Recruit) bool { return r.Runner != config.RunnerExternal })) {
		spec.Limits.Rounds = cmp.Or(spec.Limits.Rounds, a.Config.Threads.Rounds)
	}
	return spec
}

// StartThread creates a planned thread.
func (a *App) StartThread(ctx context.Context, as string, spec threads.Spec) (threads.Record, error) {
	head, err := a.Threads.Create(ctx, as, spec)
	if err == nil {
		a.prepareTrees(ctx, &head.State)
	}
	return head, err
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
	f.Verdict = f.Verdict || slices.ContainsFunc(s.Members, func(m threads.Member) bool { return m.Votes })
	f.Limits.Rounds = cmp.Or(f.Limits.Rounds, s.Rounds)
	if a.Grant == "" {
		f.Until = cmp.Or(f.Until, a.trustedCheck(s))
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
			spec.CheckedBy = append(spec.CheckedBy, k.Of.Project)
		}
	}
	head, err := a.Threads.Fork(ctx, as, of, at, spec)
	if err == nil {
		a.prepareTrees(ctx, &head.State)
	}
	return head, err
}
