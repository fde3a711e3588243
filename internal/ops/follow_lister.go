package ops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A lister holds what a [Watcher] knows of the project. After the first read, it reads only what has changed.
type lister struct {
	*Follower
	// heads has the project's threads, sessions and roots of plans, by id.
	heads    map[string]threads.Record
	known    map[string]*knownPlan
	requests []asks.Request
	signs    map[string]askedSigns

	// mustLook is set if the files may have changed since the last look, from which asIs and needy are.
	mustLook bool
	// asIs has the threads that are stored as verified, with the evidence that still holds.
	asIs  map[string]threads.Record
	needy map[string]bool
	// aside has the keys of the needs that the user has put aside.
	aside map[string]bool
}

type knownPlan struct {
	latest plans.Record
	// state is nil until the tasks are wanted, and stays so if they are damaged.
	state     *plans.State
	isDamaged bool
	// described is nil if anything in the plan has changed since it was made.
	described *view.ListedPlan
}

func newLister(f *Follower) *lister {
	return &lister{Follower: f, heads: map[string]threads.Record{}, known: map[string]*knownPlan{}, mustLook: true}
}

func (l *lister) load(ctx context.Context) error {
	heads, threadsErr := threads.AllHeads(ctx, l.conn)
	latest, plansErr := l.plans.client.List(ctx)
	heads = slices.DeleteFunc(heads, func(h threads.Record) bool { return h.State.Project(l.threads.Project().ID) == nil })
	// From here on, the coordinator's own record tells of a run that has died.
	for _, head := range l.threads.runs.allAsIs(ctx, heads) {
		l.takeThread(head)
	}
	for _, record := range latest {
		l.takePlan(record)
	}
	return cmp.Or(threadsErr, plansErr)
}

// read decodes an event in the caller's goroutine, and leaves the rest to update.
func (l *lister) read(entry bus.Entry, update func(func())) error {
	if record, ok, err := l.plans.client.RecordIn(entry); ok || err != nil {
		if ok {
			update(func() { l.takePlan(record) })
		}
		return err
	}
	// The roots of plans count here too, and so do erasures, which the threads' own reader leaves out.
	var head threads.Record
	if !bus.Threads().Holds(entry) {
		return nil
	}
	if err := entry.Decode(&head); err != nil {
		return err
	}
	head.Seq = entry.Seq
	if head.State.Erased || head.State.Project(l.threads.Project().ID) != nil {
		update(func() { l.takeThread(head) })
	}
	return nil
}

func (l *lister) takeThread(head threads.Record) {
	s := &head.State
	if head.Seq <= l.heads[s.ID].Seq {
		return
	}
	if plan := l.known[s.Root]; plan != nil {
		plan.described = nil
	}
	if s.Erased {
		delete(l.heads, s.ID)
		return
	}
	mayMatter := head.Was != "" || s.Status != threads.Open || head.Turn != nil
	l.mustLook = l.mustLook || (mayMatter && l.known[s.Root] == nil)
	l.heads[s.ID] = threads.Record{Seq: head.Seq, Time: head.Time, State: head.State, Budget: head.Budget}
}

func (l *lister) takePlan(record plans.Record) {
	id := record.Plan.ID
	plan := cmp.Or(l.known[id], &knownPlan{})
	l.known[id] = plan
	if record.Seq > plan.latest.Seq {
		plan.latest = plans.Record{Seq: record.Seq, Time: record.Time, Plan: record.Plan}
		plan.described = nil
	}
	if plan.state != nil && record.Prev == plan.state.Seq {
		plan.state.Apply(record)
	}
}

// list returns the entries. opened has the plans whose tasks are wanted although they are over.
func (l *lister) list(ctx context.Context, opened map[string]bool) ([]view.Entry, error) {
	if l.mustLook {
		if err := l.look(ctx); err != nil {
			return nil, err
		}
	}
	var summaries []view.PlanSummary
	for id, plan := range l.known {
		if root, exists := l.heads[id]; exists {
			summaries = append(summaries, view.SummaryOf(plan.latest.Plan, plan.latest.Time, &root.State))
		}
	}
	slices.SortFunc(summaries, func(a, b view.PlanSummary) int {
		return cmp.Compare(l.known[b.ID].latest.Seq, l.known[a.ID].latest.Seq)
	})
	needy := maps.Clone(l.needy)
	for i, summary := range summaries {
		mayNeed := mayNeedUser(summary, summaries[:i])
		plan, err := l.describe(ctx, summary, mayNeed || summary.Status == view.PlanRunning || opened[summary.ID])
		if err != nil {
			return nil, err
		}
		if mayNeed {
			l.markNeeds(needy, plan.Plan)
		}
	}
	return l.arrange(needy), nil
}

// markNeeds adds the keys of the entries of a plan that a status would name.
func (l *lister) markNeeds(needy map[string]bool, plan view.Plan) {
	ofTasks, ofPlan := needsWithin(plan, l.heads)
	for _, need := range ofTasks {
		needy[plan.ID+"/"+need.ID] = !l.aside[need.Key]
	}
	needy[plan.ID] = len(ofPlan) > 0 && !l.aside[ofPlan[0].Key]
}

// look compares the finished threads with the files, and finds those that need the user.
func (l *lister) look(ctx context.Context) error {
	l.mustLook = false
	l.asIs = map[string]threads.Record{}
	current := l.threads.checkouts.Current(ctx)
	var heads []threads.Record
	for id, head := range l.heads {
		if head.State.Solo || head.State.Plan || head.State.Task != nil {
			continue
		}
		heads = append(heads, head)
		if head.State.Verified() {
			l.asIs[id] = current(head)
		}
	}
	needs, err := l.status.needsOfThreads(ctx, heads)
	l.needy = map[string]bool{}
	var asideErr error
	l.aside, asideErr = l.status.asideKeys(ctx)
	for _, need := range needs {
		l.needy[need.Thread] = l.needy[need.Thread] || !l.aside[need.Key]
	}
	return cmp.Or(err, asideErr)
}

func (l *lister) describe(ctx context.Context, summary view.PlanSummary, withTasks bool) (*view.ListedPlan, error) {
	plan := l.known[summary.ID]
	if withTasks && plan.state == nil && !plan.isDamaged {
		state, err := l.plans.client.Load(ctx, summary.ID)
		plan.isDamaged = isAny(err, bus.ErrDamaged, bus.ErrNotFound)
		if errors.Is(err, bus.ErrDamaged) {
			l.threads.settings.Warnf("%v", err)
		} else if err != nil && !plan.isDamaged {
			return nil, err
		}
		plan.state = state
		plan.described = nil
	}
	if plan.described != nil {
		return plan.described, nil
	}
	plan.described = &view.ListedPlan{Plan: view.Plan{PlanSummary: summary}}
	if state := plan.state; state != nil {
		family := maps.Clone(l.heads)
		maps.DeleteFunc(family, func(_ string, head threads.Record) bool { return head.State.Root != summary.ID })
		plan.described = &view.ListedPlan{Plan: view.PlanOf(state, family), Queue: state.InStatus(plans.Landing), Batch: state.Batch, Trouble: state.Trouble}
	}
	return plan.described, nil
}
