package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
	"github.com/rota-agents/rota/internal/workspace/writelock"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// checkoutsFor names the checkouts that a member's turn has to do with: its own work tree, or else all of its project's.
func checkoutsFor(thread *threads.State, who threads.Speaker) []threads.Speaker {
	all := thread.CheckoutsOf(who.Project)
	if slices.Contains(all, who) {
		return []threads.Speaker{who}
	}
	return all
}

// Observe is for a reply that was stored before a crash.
func (r *roster) Observe(ctx context.Context, a agents.Assignment) ([]threads.Observation, error) {
	thread := &a.Floor.Head.State
	if !thread.Gated() {
		return nil, nil
	}
	looks, err := r.app.lookAtAll(ctx, thread, checkoutsFor(thread, a.Floor.Member.Speaker))
	return observationsOf(looks), err
}

// observe takes the snapshots before the turn, gives a reviewer the diff, and sees to the snapshots after it.
func (t *attempt) observe(ctx context.Context) error {
	err := t.observeWork(ctx)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case t.thread.Gated():
		return runners.Failf(runners.FailInvalid, "the files cannot be compared: %v", err)
	}
	// Nothing is verified in this thread, so it can do without.
	t.unobservable.Store(t.thread.ID, true)
	t.app.Warn("the thread's changes cannot be shown: " + err.Error())
	return nil
}

func (t *attempt) observeWork(ctx context.Context) error {
	member := t.Floor.Member
	checkouts := checkoutsFor(t.thread, member.Speaker)
	reviews := t.app.reviews(t.thread, member)
	lacksBase := !t.agent.ReadOnly && slices.ContainsFunc(checkouts, func(of threads.Speaker) bool { return t.thread.Checkout(of).Base == "" })
	_, gaveUp := t.unobservable.Load(t.thread.ID)
	needed := t.thread.Gated() || reviews || lacksBase
	if t.thread.Solo || gaveUp || !needed {
		return nil
	}
	if t.thread.Isolated {
		if _, err := t.app.ensureTrees(ctx, t.thread); err != nil {
			return err
		}
	}
	looks, err := t.app.lookAtAll(ctx, t.thread, checkouts)
	if err != nil {
		return err
	}
	if t.app.changesFiles(t.thread) {
		if err := t.app.setBases(ctx, t.Floor, looks); err != nil {
			return err
		}
	}
	if reviews {
		changes, err := t.app.changesIn(looks)
		if err != nil {
			return err
		}
		t.agent.Material = reviewText(t.thread, changes)
		t.agent.ShowsChanges = true
	}
	if t.thread.Gated() {
		t.agent.Before = observationsOf(looks)
		t.undo = append(t.undo, func() { t.observeAfter(ctx, checkouts) })
	}
	return nil
}

func (t *attempt) observeAfter(ctx context.Context, checkouts []threads.Speaker) {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	looks, err := t.app.lookAtAll(ctx, t.thread, checkouts)
	if err != nil {
		t.fault = runners.Failf(runners.FailInvalid, "the files cannot be compared: %v", err)
	}
	t.effects.After = observationsOf(looks)
}

// onItsHonour reports whether the agent is read-only, but runs a program that rota cannot hold to that.
func (t *attempt) onItsHonour() bool {
	return t.agent.ReadOnly && (t.settings.Runner == config.RunnerScript || t.settings.Runner == config.RunnerACP)
}

// holdToReading fails the turn of such an agent if its folder changes, and no other turn can have done that.
func (t *attempt) holdToReading(ctx context.Context) error {
	if !t.onItsHonour() || t.thread.Solo {
		return nil
	}
	wasHeld := writelock.Of(t.app.locks(), t.site.Root).Watch()
	workdir := t.app.workdir(t.thread, t.site.Root)
	before, err := workdir.Take(ctx)
	if err != nil {
		t.app.warnOnce("rota cannot see whether a read-only agent changes files: " + err.Error())
		return ctx.Err()
	}
	t.undo = append(t.undo, func() {
		ctx, cancel := grace.After(ctx)
		defer cancel()
		after, err := workdir.Take(ctx)
		if err != nil {
			t.fault = runners.Failf(runners.FailInvalid, "the files cannot be compared: %v", err)
		} else if after.ID != before.ID && (t.holds || !wasHeld()) {
			t.fault = errReaderWrote(snapshot.Compare(before, after))
		}
	})
	return nil
}

func errReaderWrote(changes []snapshot.Change) error {
	files := fmt.Sprintf("%q", changes[0].Path)
	if len(changes) > 1 {
		files += fmt.Sprintf(" and %d more", len(changes)-1)
	}
	return runners.Failf(runners.FailPermission, "it is read-only, but %s changed during its turn, so its reply does not count: "+
		"`rota undo` takes that back, and a .gitignore can list files that it may leave", files)
}
