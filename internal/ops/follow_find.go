package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A Follower has the operations that follow a thread or a plan alike from outside its run. None of them changes it.
type Follower struct {
	conn      *bus.Conn
	threads   *Threads
	plans     *Plans
	approvals *Approvals
	status    *Status
}

// Find returns the head of the thread, or of the root of the plan, that has this id or an id that starts so.
// A thread may also be named by its file.
func (f *Follower) Find(ctx context.Context, name string) (threads.Record, error) {
	head, threadErr := f.threads.locate(ctx, name)
	if threadErr != nil && !errors.Is(threadErr, bus.ErrNotFound) {
		return head, threadErr
	}
	roots, err := f.planRoots(ctx)
	if err != nil {
		return head, err
	}
	prefix := strings.ToLower(strings.TrimSpace(name))
	if !slices.ContainsFunc(roots, func(root threads.Record) bool { return strings.HasPrefix(root.State.ID, prefix) }) {
		return head, threadErr
	}
	heads, err := f.threads.List(ctx)
	if err != nil {
		return head, err
	}
	heads = append(heads, roots...)
	var ids []string
	for _, head := range heads {
		ids = append(ids, head.State.ID)
	}
	id, err := names.ByPrefix("thread or plan", prefix, ids)
	if err != nil {
		return head, bus.ErrNotFound.With("%v", err)
	}
	return heads[slices.Index(ids, id)], nil
}

// planRoots returns the head of each plan's root thread, with the plan's title as its subject.
func (f *Follower) planRoots(ctx context.Context) ([]threads.Record, error) {
	all, err := f.plans.client.List(ctx)
	var roots []threads.Record
	for _, latest := range all {
		root, err := f.plans.client.Root(ctx, latest.Plan.ID)
		if errors.Is(err, bus.ErrNotFound) {
			// A prune has removed the root, and the plan's records go next.
			continue
		}
		if err != nil {
			return nil, err
		}
		root.State.Subject = latest.Plan.Title
		roots = append(roots, root)
	}
	return roots, err
}

// Current returns the head of the one thread or plan that is running, or else of the one that changed last.
// Threads that belong to another run, or have no agents, are left out.
func (f *Follower) Current(ctx context.Context) (threads.Record, error) {
	heads, threadsErr := f.threads.List(ctx)
	roots, plansErr := f.planRoots(ctx)
	if err := cmp.Or(threadsErr, plansErr); err != nil {
		return threads.Record{}, err
	}
	heads = slices.DeleteFunc(heads, func(h threads.Record) bool { return h.State.Root != h.State.ID || len(h.State.Members) == 0 })
	heads = append(heads, roots...)
	slices.SortFunc(heads, func(a, b threads.Record) int { return cmp.Compare(b.Seq, a.Seq) })
	running := slices.DeleteFunc(slices.Clone(heads), func(h threads.Record) bool { return !view.IsRunning(&h.State) })
	switch {
	case len(running) > 1:
		var list strings.Builder
		for _, head := range running {
			fmt.Fprintf(&list, "\n%s  %.100s", head.State.ID, head.State.Subject)
		}
		return threads.Record{}, bus.ErrInvalid.With("several runs are under way, so name one:%s", &list)
	case len(running) == 1:
		return running[0], nil
	case len(heads) == 0:
		return threads.Record{}, bus.ErrNotFound.With("%s has had no run yet", f.threads.settings.Config.Name)
	}
	return heads[0], nil
}
