package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/team"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// An attempt gathers what one attempt at a turn needs, and lets go of it afterwards.
type attempt struct {
	*roster
	agents.Assignment
	thread   *threads.State
	settings config.Agent
	label    checkpoint.Label

	site    *site
	agent   agents.Agent
	effects threads.Effects
	// holds is set if the turn has the hold on its checkout from its start.
	holds bool
	// fault is what the turn has done to the files that makes its reply count for nothing.
	fault error
	// denying guards effects.Denied.
	denying sync.Mutex
	// undo is run backwards.
	undo []func()
}

func (r *roster) Staff(ctx context.Context, a agents.Assignment) (agents.Agent, error) {
	recruit, err := r.settingsFor(ctx, a.Floor)
	if err != nil {
		return agents.Agent{}, err
	}
	t := &attempt{
		roster: r, Assignment: a, thread: &a.Floor.Head.State, settings: recruit.Agent,
		label: checkpoint.Label{Session: a.Session, Thread: a.Floor.Head.State.ID, Agent: a.Floor.Actor.Name, Nth: a.Floor.Member.Taken},
		agent: agents.Agent{ReadOnly: recruit.Approval == approval.ReadOnly, Instructions: recruit.Instructions, Price: r.app.pricer(recruit.Agent)},
	}
	for _, step := range []func(context.Context) error{t.settleIn, t.chooseRunner, t.guard, t.holdToReading, t.observe, t.inform, t.equip} {
		if err := step(ctx); err != nil {
			t.release()
			return agents.Agent{}, err
		}
	}
	log, closeLog := r.app.openLog(a.Session, r.verbose)
	t.agent.Log, t.agent.Release, t.undo = log, t.release, append(t.undo, closeLog)
	t.agent.Inspect = func() error { return t.fault }
	return t.agent, nil
}

func (t *attempt) release() threads.Effects {
	for _, step := range slices.Backward(t.undo) {
		step()
	}
	return t.effects
}

func (r *roster) settingsFor(ctx context.Context, floor *threads.Floor) (Recruit, error) {
	actor, thread := floor.Actor, &floor.Head.State
	if !r.Serves(actor) {
		return Recruit{}, runners.Failf(runners.FailInvalid, "this worker does not run %s with %s", actor.Name, actor.Runner)
	}
	settings := r.team[actor.Name]
	settings.Approval = actor.Approval.AtMost(settings.Approval)
	if thread.Holder.Worker != floor.Grant.Worker {
		// A run has made its team from the thread, but `rota up` has its own.
		settings.MaxTurns = lowerLimit(settings.MaxTurns, actor.MaxSteps)
		settings.MaxToolCalls = lowerLimit(settings.MaxToolCalls, actor.MaxToolCalls)
	}
	starter := thread.Projects[0]
	switch {
	case starter.ID == actor.Project:
		settings.Model = cmp.Or(actor.Model, settings.Model)
	case thread.Holder.Worker != floor.Grant.Worker:
		// A run is the user's own choice, and needs no exposure.
		if err := r.app.mayServe(ctx, r.team[floor.Member.Name], starter); err != nil {
			return Recruit{}, runners.Failf(runners.FailPermission, "%v", err)
		}
	}
	return settings, nil
}

// lowerLimit takes zero for no limit.
func lowerLimit(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (t *attempt) settleIn(ctx context.Context) error {
	site, closeSite, err := t.openSite(ctx, t.thread, t.Floor.Member.Name, reachOf(t.settings) != noService)
	if err != nil {
		return runners.Failf(runners.FailInvalid, "%v", err)
	}
	t.site, t.undo = site, append(t.undo, closeSite)
	return nil
}

func (t *attempt) chooseRunner(context.Context) (err error) {
	if t.Floor.Grant.StandIn {
		t.agent.Runner, err = t.standInRunner(t.settings)
	} else {
		t.agent.Runner, err = t.runner(t.settings)
	}
	if err == nil && t.site.tree != nil {
		// It is not kept warm, since the folder may be removed between turns.
		t.agent.Runner, err = t.site.newRunner(t.settings, nil)
	}
	if err != nil {
		return runners.Failf(runners.FailInvalid, "%v", err)
	}
	return nil
}

// holdsLate is true of a native agent's session, which most often only reads. It holds the checkout
// from its first call with effects.
func (t *attempt) holdsLate() bool { return t.thread.Solo && t.settings.Runner == config.RunnerNative }

// guard takes the hold on the checkout, and sees to it that what the turn does there is recorded.
func (t *attempt) guard(ctx context.Context) error {
	onPanel := t.thread.Policy.Traits().Concurrent && t.agent.ReadOnly
	mayWrite := !t.agent.ReadOnly || t.onItsHonour()
	// Another thread's writing would void a verdict on this one's work.
	needsHold := !t.agent.ReadOnly || (t.Floor.Member.Votes && !onPanel && t.app.changesFiles(t.thread))
	if t.holdsLate() {
		return nil
	}
	if needsHold {
		release, err := t.site.hold(ctx, t.Assignment)
		if err != nil {
			return err
		}
		t.undo = append(t.undo, release)
		t.holds = true
	}
	if !mayWrite {
		return nil
	}
	what := "a turn of " + t.settings.Runner
	if onPanel {
		end, err := t.site.checkpoints.beginShared(ctx, t.label, what, nil)
		if err == nil {
			t.undo = append(t.undo, end)
		}
		return err
	}
	if !t.thread.Solo {
		claimed, err := t.site.claimsIn(t.thread.ID).List(ctx)
		if err != nil {
			return err
		}
		t.undo = append(t.undo, func() { t.account(ctx, claimed) })
	}
	if t.settings.Runner == config.RunnerNative {
		return nil
	}
	end, err := t.site.checkpoints.begin(ctx, t.label, what, nil)
	if err == nil {
		t.undo = append(t.undo, end)
	}
	return err
}

// account notes what the turn has changed. The work is done, so trouble is only a warning.
func (t *attempt) account(ctx context.Context, claimed claims.List) {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	var err error
	if t.effects.Files, err = t.site.storeChanges(ctx, t.label, t.thread.Created); err != nil {
		t.app.Warn(fmt.Sprintf("the changes of %s's turn are not recorded: %v", t.label.Agent, err))
	}
	for _, file := range t.effects.Files {
		if c := claimed.Against(t.Floor.Member.Name, file); c != nil {
			t.effects.Breaches = append(t.effects.Breaches, threads.Breach{Path: file, Holder: c.Owner()})
		}
	}
	if tree := t.site.tree; tree != nil && !t.agent.ReadOnly {
		if _, err := tree.Commit(ctx, fmt.Sprintf("Work of %s, round %d", tree.Agent, t.thread.Round)); err != nil {
			t.app.Warn(fmt.Sprintf("the work of %s is in %s, but not on its branch: %v", tree.Agent, tree.Dir(), err))
		}
	}
}

func (t *attempt) inform(ctx context.Context) (err error) {
	t.agent.Context, err = t.app.standingContext(ctx, t.settings.KeeperTags, t.Assignment)
	return err
}

func (t *attempt) noteDenied(call string) {
	t.denying.Lock()
	defer t.denying.Unlock()
	t.effects.Denied = append(t.effects.Denied, call)
}

// equip opens the gate for the attempt.
func (t *attempt) equip(ctx context.Context) error {
	reach, name := reachOf(t.settings), t.Floor.Member.Name
	if reach == noService {
		return nil
	}
	var release func()
	scope := tools.Scope{
		Floor: t.Floor, Session: t.Session, Approval: t.settings.Approval, Allow: t.settings.Allow,
		Bench: t.site.bench.Bench, Shared: reach == allTools, Check: t.app.trustedCheck(t.thread), Denied: t.noteDenied,
		Env: append(t.app.withoutKeys(t.site.environment(t.settings.Env)), t.Env...),
		Claimed: func(ctx context.Context, files ...string) error {
			list, err := t.site.claimsIn(t.thread.ID).List(ctx)
			return cmp.Or(err, list.Permit(name, files...))
		},
		// Calls with effects do not overlap.
		Checkpoint: func(ctx context.Context, what string, paths []string) (_ func(), err error) {
			if t.holdsLate() && release == nil {
				if release, err = t.site.hold(ctx, t.Assignment); err != nil {
					release = nil
					return nil, err
				}
			}
			return t.site.checkpoints.begin(ctx, t.label, what, paths)
		},
	}
	if !t.app.Private {
		scope.Own = t.app.teamTools(t.app.Threads.Under(t.Floor.Grant.ID), t.site.claimsIn(t.thread.ID), name, t.thread)
	}
	if !t.thread.Solo {
		signals := &team.Signals{Thread: t.thread}
		scope.Own = append(scope.Own, signals.Tool())
		t.agent.Signals = signals.Take
	}
	client, shut := t.service.Open(ctx, scope)
	t.undo = append(t.undo, func() {
		if shut(); release != nil {
			release()
		}
	})
	if t.agent.Gate = client; reach != permitsOnly {
		t.agent.Tools = client
	}
	if reach == teamTools && t.settings.Tools != config.ToolsFence {
		t.agent.MCP = t.app.mcpServer(t.LastingEnv, tools.Names(scope.Own))
	}
	return nil
}
