package ops

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

const (
	// mostKeptPlans bounds the memory of a process that is asked about many plans.
	mostKeptPlans = 32
	// plansReadAhead is how many of the latest plans [Plans.ReadAhead] keeps current, and readAheadPause how often.
	plansReadAhead = 8
	readAheadPause = 30 * time.Second
)

// keptPlans are the plans that this process has read. A plan is the sum of thousands of records, so each
// further look reads only those that are new.
type keptPlans struct {
	mu sync.Mutex
	// all has the one that was used last at its end.
	all []*keptPlan
}

type keptPlan struct {
	id string

	mu     sync.Mutex
	state  *plans.State
	family threads.FamilyHeads
}

func (k *keptPlans) get(id string) *keptPlan {
	k.mu.Lock()
	defer k.mu.Unlock()
	plan := &keptPlan{id: id}
	if i := slices.IndexFunc(k.all, func(kept *keptPlan) bool { return kept.id == id }); i >= 0 {
		plan = k.all[i]
		k.all = slices.Delete(k.all, i, i+1)
	} else if len(k.all) == mostKeptPlans {
		k.all = slices.Delete(k.all, 0, 1)
	}
	k.all = append(k.all, plan)
	return plan
}

func (k *keptPlan) catchUp(ctx context.Context, client plans.Client) error {
	latest, err := client.Latest(ctx, k.id)
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return err
	}
	isCurrent := k.state != nil && k.state.Seq == latest.Seq && k.state.Updated.Equal(latest.Time)
	// After a prune or a restore, the stored records no longer continue those that were read.
	canCatchUp := k.state != nil && k.state.Seq < latest.Seq
	if !isCurrent && (!canCatchUp || client.CatchUp(ctx, k.state, nil) != nil) {
		k.family = threads.FamilyHeads{}
		if k.state, err = client.Load(ctx, k.id); err != nil {
			return err
		}
	}
	return client.Threads.CatchUpFamily(ctx, k.id, &k.family)
}

// A planLook is given a plan as it is now, with the heads of its threads by id. It must not keep the state.
type planLook func(state *plans.State, family map[string]threads.Record) error

// look calls read for the plan with exactly this id.
func (p *Plans) look(ctx context.Context, id string, read planLook) error {
	kept := p.kept.get(id)
	kept.mu.Lock()
	defer kept.mu.Unlock()
	if err := kept.catchUp(ctx, p.client); err != nil {
		return err
	}
	family := maps.Clone(kept.family.ByID)
	for _, head := range p.runs.allAsIs(ctx, slices.Collect(maps.Values(family))) {
		family[head.State.ID] = head
	}
	return read(kept.state, family)
}

// ReadAhead keeps the latest plans current until ctx ends, so that even the first look at a large one is quick.
func (p *Plans) ReadAhead(ctx context.Context) error {
	for {
		// Whoever looks at a plan meets the same error, and reports it.
		heads, _ := p.client.List(ctx)
		for _, head := range heads[:min(len(heads), plansReadAhead)] {
			kept := p.kept.get(head.Plan.ID)
			kept.mu.Lock()
			_ = kept.catchUp(ctx, p.client)
			kept.mu.Unlock()
		}
		if err := pause.For(ctx, readAheadPause); err != nil {
			return err
		}
	}
}
