package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A turn gathers what one attempt at a turn needs, and lets go of it afterwards.
type turn struct {
	*Worker
	agents.Assignment
	thread *threads.State
	member config.Agent
	label  checkpoint.Label

	workdir *workdir
	agent   agents.Agent
	effects threads.Effects
	// turnBus has the variables with which the turn's processes reach the bus, if they can.
	turnBus []string
	// locked is set if the turn has the lock on its folder from its start.
	locked bool
	// fault is what the turn has done to the files that makes its reply count for nothing.
	fault error
	// denied has the refused calls that the thread has been told of, as its keys.
	denied sync.Map
	// cleanUps run in reverse order when the turn ends.
	cleanUps []func()
}

// Staff prepares a turn. Package agents then runs it: it opens the session, builds the prompt, calls the
// runner and stores the reply. It calls the agent's Release before it commits the turn.
//
// The order of the steps matters, and their clean-ups run in reverse. So the tools are shut, and what they
// have left running is ended, before the last snapshot. That is taken while the folder is still locked.
func (w *Worker) Staff(ctx context.Context, a agents.Assignment) (agents.Agent, error) {
	member, err := w.memberFor(ctx, a.Floor)
	if err != nil {
		return agents.Agent{}, err
	}
	t := &turn{
		Worker: w, Assignment: a, thread: &a.Floor.Head.State, member: member.Agent,
		label: checkpoint.Label{Session: a.Session, Thread: a.Floor.Head.State.ID, Agent: a.Floor.Actor.Name, Nth: a.Floor.Member.Taken},
		agent: agents.Agent{ReadOnly: member.Approval == approval.ReadOnly, Instructions: member.Instructions, Price: w.models.Pricer(member.Agent)},
	}
	if a.Floor.Head.Budget.MaxCost > 0 {
		t.agent.GuessPrice = w.models.PriceGuesser(member.Agent)
	}
	steps := []func(context.Context) error{
		t.openWorkdir,       // The project's folder, or the member's work tree.
		t.chooseRunner,      // A runner belongs to a folder.
		t.lockAndCheckpoint, // From here on, no other turn writes in the folder.
		t.guardSettings,     // No CLI loads what an agent has planted.
		t.watchReader,       // A reader that rota cannot confine fails if files change.
		t.takeSnapshots,     // Evidence is about these files, and a reviewer gets their diff.
		t.addContext,        // The user's notes, and the latest hand-off.
		t.tidyAfterCommands, // No command leaves git pointed at settings of its own.
		t.admitProcesses,    // They reach the bus only as this member.
		t.openTools,         // Only now can a tool call come in.
		t.openLog,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			t.release()
			return agents.Agent{}, withKind(err)
		}
	}
	// A key from the keyring is known only once the runner has been built.
	t.agent.Secrets = w.settings.Secrets()
	t.agent.Release = t.release
	t.agent.Inspect = func() error { return t.fault }
	return t.agent, nil
}

// withKind keeps a turn from being tried again where only the user can help.
func withKind(err error) error {
	if gitcmd.IsForeign(err) {
		return runners.Failf(runners.FailInvalid, "%v", err)
	}
	return err
}

func (t *turn) atEnd(cleanUp func()) { t.cleanUps = append(t.cleanUps, cleanUp) }

func (t *turn) release() threads.Effects {
	for _, cleanUp := range slices.Backward(t.cleanUps) {
		cleanUp()
	}
	return t.effects
}

// memberFor returns a member as this turn has it: the team's settings, narrowed by the thread's.
func (w *Worker) memberFor(ctx context.Context, floor *threads.Floor) (team.Member, error) {
	actor := floor.Actor
	thread := &floor.Head.State
	if !w.Serves(actor) {
		return team.Member{}, runners.Failf(runners.FailInvalid, "this worker does not run %s with %s", actor.Name, actor.Runner)
	}
	member := w.members[actor.Name]
	member.Approval = actor.Approval.AtMost(member.Approval)
	if thread.Holder.Worker != floor.Grant.Worker {
		// A run has made its team from the thread, but `rota up` has its own.
		member.MaxTurns = lowerLimit(member.MaxTurns, actor.MaxSteps)
		member.MaxToolCalls = lowerLimit(member.MaxToolCalls, actor.MaxToolCalls)
	}
	starter := thread.Projects[0]
	switch {
	case starter.ID == actor.Project:
		member.Model = cmp.Or(actor.Model, member.Model)
	case thread.Holder.Worker != floor.Grant.Worker:
		// `rota run` may use an agent that is not exposed, because the user chose it. `rota up` may not.
		if err := w.mayServe(ctx, floor.Member.Name, starter); err != nil {
			return team.Member{}, runners.Failf(runners.FailPermission, "%v", err)
		}
	}
	return member, nil
}

// lowerLimit takes zero for no limit.
func lowerLimit(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (w *Worker) mayServe(ctx context.Context, name string, asker threads.Project) error {
	return w.Links.MayServe(ctx, name, w.members[name].Expose, asker)
}

func (t *turn) openWorkdir(ctx context.Context) error {
	workdir, closeWorkdir, err := t.workdirOf(ctx, t.Assignment, accessOf(t.member) != noGate)
	if err != nil {
		return runners.Failf(runners.FailInvalid, "%v", err)
	}
	t.workdir = workdir
	t.atEnd(closeWorkdir)
	if workdir.tree == nil {
		return nil
	}
	command := t.member.Command
	if len(command) == 0 {
		command = []string{t.member.Runner}
	}
	// Every program of the turn gets the member's variables: its runner, and the shell of a native agent.
	env := map[string]string{}
	maps.Copy(env, t.member.Env)
	maps.Copy(env, workdir.tree.Env(command))
	t.member.Env = env
	return nil
}

func (t *turn) chooseRunner(context.Context) (err error) {
	if t.Floor.Grant.StandIn {
		t.agent.Runner, err = t.standInRunner(t.member)
	} else {
		t.agent.Runner, err = t.runner(t.member)
	}
	if err == nil && t.workdir.tree != nil {
		// A runner in a work tree is not kept warm, since the folder may be removed between turns.
		t.agent.Runner, err = t.models.NewRunner(t.member, team.Workspace{Dir: t.workdir.dir, Sandbox: t.workdir.sandbox}, nil)
	}
	if err != nil {
		return runners.Failf(runners.FailInvalid, "%v", err)
	}
	return nil
}

func (t *turn) addContext(ctx context.Context) error {
	note, err := t.Ops.Handoffs.ForTurn(ctx, t.Assignment)
	if err != nil {
		return err
	}
	notes, err := ops.NotesContext(ctx, t.member.KeeperTags, t.OpenNotes, t.settings.WarnOnce)
	t.agent.Context = markdown.Paragraphs(notes, note)
	return err
}

func (t *turn) openLog(context.Context) error {
	log, closeLog := t.settings.OpenLog(t.Session, t.verbose)
	t.agent.Log = log
	t.atEnd(closeLog)
	return nil
}
