package team

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// ThreadFlags is a new thread as the command line describes it.
type ThreadFlags struct {
	MemberFlags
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
func (p *Planner) PlanThread(ctx context.Context, f ThreadFlags) (Team, threads.Spec, error) {
	if f.Verdict && f.NoVerdict {
		return nil, f.Spec, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ChooseVerdict}, "a verdict is both asked for and turned off")
	}
	for _, glob := range f.Protect {
		if err := checks.ValidateGlob(glob); err != nil {
			return nil, f.Spec, errOption("protect", "%v", err)
		}
	}
	if err := p.applyTeam(&f); err != nil {
		return nil, f.Spec, err
	}
	team, err := p.Team(ctx, f.MemberFlags)
	if err != nil {
		return nil, f.Spec, err
	}
	if f.To, err = p.recipients(ctx, f.Recipients); err != nil {
		return nil, f.Spec, err
	}
	if len(team) == 0 {
		return nil, f.Spec, nil
	}
	f.Policy = cmp.Or(f.Policy, threads.Policy(p.Settings.Config.Threads.Policy), threads.RoundRobin)
	if err := f.Policy.Validate(); err != nil {
		return nil, f.Spec, err
	}
	if f.Isolate {
		err = p.checkIsolable(ctx)
	} else if f.Policy.Traits().ReadOnly {
		p.makeReadOnly(team)
	}
	team.Bound(f.MaxTurns, f.MaxToolCalls)
	p.applyDefaultGoals(&f, team)
	p.applyPatience(&f, threads.Limits{WaitForQuota: p.Settings.Config.WaitForQuota})
	return team, p.spec(f, team), err
}

// applyDefaultGoals has work that changes files checked and reviewed, unless the user has said otherwise.
func (p *Planner) applyDefaultGoals(f *ThreadFlags, team Team) {
	reviews := func(m Member) bool { return m.judge || m.Name == names.Reviewer }
	mayWrite := func(m Member) bool { return m.Approval != approval.ReadOnly }
	works := func(m Member) bool { return mayWrite(m) && m.Runner != config.RunnerExternal }

	// A thread that an agent starts does one part of a task, and the check is for the whole.
	if !f.NoCheck && p.Settings.Grant == "" && (slices.ContainsFunc(team, works) || slices.ContainsFunc(team, Member.IsGuest)) {
		f.Until = cmp.Or(f.Until, p.Settings.Config.Check)
	}
	hasAuthor := slices.ContainsFunc(team, func(m Member) bool { return mayWrite(m) && !reviews(m) })
	takesTurns := team.takesTurns(f.Policy)
	if !f.NoVerdict && hasAuthor && takesTurns && slices.ContainsFunc(team, reviews) {
		f.Verdict = true
	}
}

func (p *Planner) applyTeam(f *ThreadFlags) error {
	if f.Team == "" {
		return nil
	}
	t, ok := p.Settings.Config.Teams[strings.ToLower(f.Team)]
	switch {
	case !ok && len(p.Settings.Config.Teams) == 0:
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.AddTeam}, "the settings have no teams")
	case !ok:
		return errOption("team", "%.40q is not a team; %s", f.Team, names.Hint(f.Team, slices.Sorted(maps.Keys(p.Settings.Config.Teams))))
	case len(t.Agents)+len(f.MemberFlags.Agents) == 0:
		return bus.ErrInvalid.With("the team %s has no agents: list them under teams.%[1]s.agents", f.Team)
	}
	f.MemberFlags.Agents = slices.Concat(t.Agents, f.MemberFlags.Agents)
	f.Judge = cmp.Or(f.Judge, t.Judge)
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
	p.applyPatience(f, threads.Limits{WaitForQuota: t.WaitForQuota, RetryFor: t.RetryFor})
	return nil
}

// applyPatience fills in how long to wait for a vendor. A thread that an agent starts waits as its root does.
func (p *Planner) applyPatience(f *ThreadFlags, defaults threads.Limits) {
	if p.Settings.Grant == "" {
		f.Limits = f.Limits.Or(defaults)
	}
}

// makeReadOnly does to a panel now what the coordinator would, so that a runner which cannot comply is refused at once.
func (p *Planner) makeReadOnly(team Team) {
	for i, m := range team {
		team[i].Approval = approval.ReadOnly
		if m.ApprovalChosen && m.Approval != approval.ReadOnly {
			p.Settings.WarnOnce("a panel runs read-only, whatever --approval says: add --isolate to let each agent write in a work tree of its own")
		}
	}
}

func (p *Planner) spec(f ThreadFlags, team Team) threads.Spec {
	spec := f.Spec
	spec.Agents = team.Members()
	for _, m := range team {
		if m.guest == nil {
			continue
		}
		spec.To = append(spec.To, m.guest.Project)
		if m.guest.Offer.Check && !f.NoCheck {
			spec.CheckedBy = append(spec.CheckedBy, m.guest.Project.ID)
		}
	}
	if spec.Policy.Traits().DefaultRounds == 0 && team.takesTurns(spec.Policy) {
		spec.Limits.Rounds = cmp.Or(spec.Limits.Rounds, p.Settings.Config.Threads.Rounds)
	}
	return spec
}

func (p *Planner) checkIsolable(ctx context.Context) error {
	repo, err := p.Settings.Repo(ctx)
	if err == nil {
		err = repo.CheckUsable(ctx)
	}
	if errors.Is(err, worktree.ErrNoGit) {
		return bus.ErrInvalid.With("%v", err)
	}
	return err
}

// PlanFork works out a thread that continues another. What the flags leave out is as in the other, whose check is given.
func (p *Planner) PlanFork(ctx context.Context, of threads.Record, check string, f ThreadFlags) (threads.Spec, error) {
	s := &of.State
	if err := p.applyTeam(&f); err != nil {
		return threads.Spec{}, err
	}
	keepsMembers := len(f.MemberFlags.Agents) == 0
	if keepsMembers && (f.Judge != "" || len(f.Roles)+len(f.Approvals) > 0) {
		return threads.Spec{}, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.NameAgentsAnew}, "a fork keeps its members as they are, unless you name them anew")
	}
	if keepsMembers || len(s.Members) > 0 {
		f.Policy = cmp.Or(f.Policy, s.Policy)
	}
	f.Team = ""
	f.Subject = cmp.Or(f.Subject, s.Subject)
	f.Isolate = f.Isolate || s.Isolated
	f.Verdict = f.Verdict || (!f.NoVerdict && slices.ContainsFunc(s.Members, func(m threads.Member) bool { return m.Votes }))
	f.Protect = slices.Concat(s.Protect, f.Protect)
	f.AllowTestChanges = f.AllowTestChanges || s.AllowTestChanges
	f.Limits.Rounds = cmp.Or(f.Limits.Rounds, s.Rounds)
	if p.Settings.Grant == "" && !f.NoCheck {
		f.Until = cmp.Or(f.Until, check)
	}
	if p.Settings.Grant == "" {
		f.Limits = f.Limits.Or(threads.Limits{MaxTokens: of.Budget.MaxTokens, MaxCost: of.Budget.MaxCost, Timeout: of.Budget.Timeout})
	}
	p.applyPatience(&f, threads.Limits{WaitForQuota: of.Budget.WaitForQuota, RetryFor: of.Budget.RetryFor})
	_, spec, err := p.PlanThread(ctx, f)
	if err != nil {
		return threads.Spec{}, err
	}
	spec.To = append(spec.To, s.Projects...)
	if keepsMembers {
		for _, m := range s.Members {
			spec.Agents = append(spec.Agents, m.Agent)
		}
		for _, k := range s.Checks {
			if !f.NoCheck {
				spec.CheckedBy = append(spec.CheckedBy, k.Of.Project)
			}
		}
	}
	return spec, nil
}

// takesTurns reports whether any member would be granted turns. Where anyone may post, only those that rota runs are.
func (t Team) takesTurns(policy threads.Policy) bool {
	isRun := func(m Member) bool { return m.Runner != config.RunnerExternal }
	return !policy.Traits().AnyoneMayPost || slices.ContainsFunc(t, isRun)
}
