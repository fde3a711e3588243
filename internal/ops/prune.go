package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// A Pruner removes what a project no longer needs.
type Pruner struct {
	settings  *settings.Project
	conn      *bus.Conn
	client    *threads.Client
	mirror    *mirror.Mirror
	checkouts *checkouts.Service
	notes     *keeper.Store
	plans     plans.Client
	runs      *Runs
}

// A PrunePlan is what a project can do without.
type PrunePlan struct {
	view.Pruning
	*Pruner
	before time.Time
	heads  []threads.Record
	trees  []worktree.Tree
	// stored has the latest record of each of the project's plans, by id.
	stored        map[string]plans.Record
	planIsRunning bool
	// deleted has the last change of each note whose history is to go.
	deleted []keeper.Change
}

// Plan finds what this project started, and has been left alone since before. It removes nothing.
func (pruner *Pruner) Plan(ctx context.Context, before time.Time) (*PrunePlan, error) {
	// Text that waits in a file may be what keeps a thread in use. A full disk must not keep the user
	// from making room, and a file that was edited stays either way.
	if _, err := pruner.mirror.Sync(ctx, false); err != nil && !paths.IsDiskFull(err) {
		return nil, err
	}
	heads, err := threads.AllHeads(ctx, pruner.conn)
	if err != nil {
		return nil, err
	}
	p := &PrunePlan{Pruner: pruner, before: before, Pruning: view.Pruning{Plans: []view.Pruned{}, Threads: []view.Pruned{}, Sessions: []view.Pruned{}, Kept: []view.Pruned{}, WorkTrees: []string{}}}
	if err := p.readPlans(ctx); err != nil {
		return nil, err
	}
	doomed := map[string]bool{}
	for _, head := range heads {
		if doomed[head.State.ID], err = p.isOld(ctx, head); err != nil {
			return nil, err
		}
	}
	reasons := p.sparePlans(ctx, heads, doomed)
	if err := p.spareWork(ctx, heads, doomed, reasons); err != nil {
		return nil, err
	}
	spareRelatives(heads, doomed, reasons)
	slices.SortStableFunc(heads, func(a, b threads.Record) int { return b.State.Created.Compare(a.State.Created) })
	for _, head := range heads {
		s := &head.State
		item := view.Pruned{ID: s.ID, Subject: s.Subject, Updated: head.Time, Reason: reasons[s.ID]}
		if plan, isStored := p.stored[s.ID]; isStored {
			item.Subject = plan.Plan.Title
		}
		switch {
		case item.Reason != "" && !s.Erased:
			p.Kept = append(p.Kept, item)
		case doomed[s.ID] && s.Plan:
			p.Plans = append(p.Plans, item)
			p.heads = append(p.heads, head)
		case doomed[s.ID] && s.Solo:
			p.Sessions = append(p.Sessions, item)
			p.heads = append(p.heads, head)
		case doomed[s.ID]:
			p.Threads = append(p.Threads, item)
			p.heads = append(p.heads, head)
		}
	}
	if err := p.planNotes(ctx); err != nil {
		return nil, err
	}
	p.planTrees(doomed)
	return p, p.planCheckpoints()
}

func (p *PrunePlan) isOld(ctx context.Context, head threads.Record) (bool, error) {
	switch s := &head.State; {
	case s.Projects[0].ID != p.client.Project().ID:
		return false, nil
	case s.Erased:
		return p.hasRemains(ctx, head)
	case s.Solo:
		return head.Time.Before(p.before) && s.Status != threads.Open && !holderAnswers(ctx, p.conn, s), nil
	default:
		return head.Time.Before(p.before) && s.Prunable(), nil
	}
}

// hasRemains reports whether the removal of an erased thread, session or plan was cut short.
func (p *PrunePlan) hasRemains(ctx context.Context, head threads.Record) (bool, error) {
	s := &head.State
	if _, isStored := p.stored[s.ID]; isStored {
		return true, nil
	}
	if first, err := p.conn.Next(ctx, bus.Thread(s.Root, s.ID), 0); err != nil || first.Seq < head.Seq || !s.Solo {
		return first.Seq < head.Seq, err
	}
	return p.conn.Load(ctx, bus.Session(s.Projects[0].ID, s.ID), new(struct{}))
}

// spareRelatives keeps what a thread that stays depends on: the source of its first turns, and the
// threads with which it shares a budget.
func spareRelatives(heads []threads.Record, doomed map[string]bool, reasons map[string]string) {
	families := map[string][]string{}
	byID := map[string]*threads.State{}
	var staying []string
	for i := range heads {
		s := &heads[i].State
		byID[s.ID] = s
		families[s.Root] = append(families[s.Root], s.ID)
		if !doomed[s.ID] && !s.Erased {
			staying = append(staying, s.ID)
		}
	}
	spare := func(id, why string) {
		if doomed[id] {
			doomed[id] = false
			reasons[id] = why
			staying = append(staying, id)
		}
	}
	for i := 0; i < len(staying); i++ {
		s := byID[staying[i]]
		if s.Fork != nil {
			spare(s.Fork.Thread, "its fork "+s.ID+" has its first turns from it")
		}
		for _, id := range families[s.Root] {
			spare(id, "it shares a budget with "+s.ID)
		}
	}
}

// Apply removes what the plan names, unless that has been used since, and returns what it removed.
func (p *PrunePlan) Apply(ctx context.Context, as string) (view.Pruning, error) {
	now, err := p.Plan(ctx, p.before)
	if err != nil {
		return view.Pruning{}, err
	}
	for _, head := range now.heads {
		if !slices.ContainsFunc(p.heads, func(shown threads.Record) bool { return shown.Seq == head.Seq }) {
			return view.Pruning{}, threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PruneAgain}, "the threads have changed since the list was made, so nothing was removed")
		}
	}
	now.keepUnlistedNotes(p)
	err = now.remove(ctx, as)
	return now.Pruning, err
}

func (p *PrunePlan) remove(ctx context.Context, as string) error {
	if err := p.removeTrees(ctx); err != nil {
		return err
	}
	if err := p.removePlans(ctx, as); err != nil {
		return err
	}
	if err := p.removeSessions(ctx, as); err != nil {
		return err
	}
	if err := p.client.Prune(ctx, as, slices.DeleteFunc(slices.Clone(p.heads), func(r threads.Record) bool { return r.State.Solo })...); err != nil {
		return err
	}
	if err := p.removeNotes(ctx); err != nil {
		return err
	}
	if err := p.removeSnapshots(ctx); err != nil {
		return err
	}
	checkpointsErr := p.removeCheckpoints(ctx)
	err := p.mirror.CatchUp(ctx)
	if paths.IsDiskFull(err) {
		p.settings.Warnf("the disk is still full, so the threads' files are not up to date: %v", err)
		return checkpointsErr
	}
	return errors.Join(checkpointsErr, err)
}

// removeSnapshots deletes the copies of files that no remaining thread began from.
func (p *PrunePlan) removeSnapshots(ctx context.Context) error {
	if p.planIsRunning {
		// A task's snapshot is kept before its thread exists, so it would look unused.
		return nil
	}
	heads, err := p.client.List(ctx)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, head := range heads {
		for _, checkout := range head.State.Checkouts {
			needed[checkout.Base] = true
		}
	}
	return p.checkouts.Snapshots().Prune(ctx, p.before, needed)
}

// removeSessions deletes the transcripts of the plan's threads, in every project that they reached.
func (p *PrunePlan) removeSessions(ctx context.Context, as string) error {
	byThread, err := p.sessionsByThread(ctx)
	if err != nil {
		return err
	}
	for _, head := range p.heads {
		s := &head.State
		// The thread may have been resumed since the plan was made, so check again.
		if now, err := p.conn.Last(ctx, bus.Thread(s.Root, s.ID)); err != nil {
			return err
		} else if now.Seq != head.Seq {
			return threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PruneAgain, Detail: " for the rest"}, "%s has been used since the list was made, and is kept", s.ID)
		}
		if err := p.runs.Remove(s.ID); err != nil {
			return err
		}
		if s.Solo && s.Erased {
			// A half-deleted session is missing from the list of sessions, so its entry is built from the thread.
			byThread[s.ID] = []ownedSession{{Session: agents.Session{ID: s.ID, Thread: head}, owner: p.sessionsOf(s.Projects[0])}}
		}
		for _, session := range byThread[s.ID] {
			if err := session.owner.Delete(ctx, session.Session, as); err != nil {
				return err
			}
			if err := p.settings.RemoveLog(session.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

type ownedSession struct {
	agents.Session
	owner agents.Sessions
}

func (p *PrunePlan) sessionsOf(project threads.Project) agents.Sessions {
	return agents.Sessions{Conn: p.conn, Client: threads.NewClient(p.conn, project)}
}

func (p *PrunePlan) sessionsByThread(ctx context.Context) (map[string][]ownedSession, error) {
	owners := map[string]agents.Sessions{}
	for _, head := range p.heads {
		for _, project := range head.State.Projects {
			owners[project.ID] = p.sessionsOf(project)
		}
	}
	byThread := map[string][]ownedSession{}
	for _, owner := range owners {
		all, err := owner.List(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range all {
			byThread[s.Thread.State.ID] = append(byThread[s.Thread.State.ID], ownedSession{Session: s, owner: owner})
		}
	}
	return byThread, nil
}
