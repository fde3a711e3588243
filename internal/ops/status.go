package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// Status tells what is going on in a project.
type Status struct {
	settings *settings.Project
	conn     *bus.Conn
	client   *threads.Client
	mirror   *mirror.Mirror
	links    *linking.Service
	queue    asks.Queue
	plans    *Plans
	runs     *Runs
	failures failureLog
}

// Overview describes what needs the user, and the project's agents, threads, plans and links.
func (s *Status) Overview(ctx context.Context) (view.Status, error) {
	heads, err := s.client.List(ctx)
	if err != nil {
		return view.Status{}, err
	}
	heads = s.runs.allAsIs(ctx, heads)
	status := view.Status{Threads: view.CountThreads(heads)}
	if status.Project, status.Links, err = s.links.Describe(ctx); err != nil {
		return status, err
	}
	if err := s.addNeeds(ctx, &status, heads); err != nil {
		return status, err
	}
	if status.Agents, status.Open, err = s.presenceIn(ctx, heads); err != nil {
		return status, err
	}
	if note, err := s.mirror.SessionNote(""); err == nil {
		status.SessionNote = note.Path
	}
	if worktree.MergeLeftFiles(s.settings.Root) {
		s.settings.Warn(unfinishedMerge)
	}
	status.Checkpoints = s.checkpoints()
	return status, nil
}

// addNeeds adds all that waits for the user to a status, and the running plans. After an error, the status has
// as much as could be read.
func (s *Status) addNeeds(ctx context.Context, status *view.Status, heads []threads.Record) error {
	summaries, plansErr := s.plans.List(ctx)
	for _, summary := range summaries {
		if summary.Status == view.PlanRunning {
			status.Plans = append(status.Plans, summary)
		}
	}
	needs, err := s.needsIn(ctx, heads, summaries)
	status.Needs = abridged(needs.Open)
	status.Aside = needs.Aside
	return cmp.Or(err, plansErr)
}

// checkpoints returns nil outside git. The rest of a status is of use without them, so trouble is only a warning.
func (s *Status) checkpoints() *view.Checkpoints {
	store, err := checkpoint.Open(s.settings.Root)
	if errors.Is(err, checkpoint.ErrNoGit) {
		return nil
	}
	var usage checkpoint.Usage
	if err == nil {
		usage, err = store.Usage()
	}
	if err != nil {
		s.settings.Warnf("the checkpoints cannot be read: %v", err)
		return nil
	}
	return &view.Checkpoints{Usage: usage, LimitBytes: int64(s.settings.Config.CheckpointLimitMiB) << 20}
}

// Sharers returns this project and then the linked ones, each with what it has published.
func (s *Status) Sharers(ctx context.Context) ([]view.Sharer, error) {
	own, linked, err := s.links.Describe(ctx)
	if err != nil {
		return nil, err
	}
	all := []view.Sharer{{Link: view.Link{Project: own}, Own: true}}
	for _, link := range linked {
		all = append(all, view.Sharer{Link: link})
	}
	freshness, err := s.links.Freshness(ctx)
	if err != nil {
		return nil, err
	}
	for i, sharer := range all {
		if sharer.Pending {
			continue
		}
		all[i].Freshness = freshness[sharer.ID]
		if all[i].Context, err = shared.Load(ctx, s.conn, threads.Project{ID: sharer.ID, Name: sharer.Name}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

const (
	failureWindow = 2000
	mostFailures  = 50
)

// A failureLog remembers the failed attempts that were found, so that each event is read once.
type failureLog struct {
	mu    sync.Mutex
	after uint64
	found []view.Failure
}

// Failures returns the failed attempts among the latest events, the latest first.
func (s *Status) Failures(ctx context.Context) ([]view.Failure, error) {
	l := &s.failures
	l.mu.Lock()
	defer l.mu.Unlock()
	end, err := s.conn.End(ctx, bus.Events())
	if err != nil {
		return nil, err
	}
	for entry, err := range s.conn.Scan(ctx, bus.Threads(), max(l.after, end-min(end, failureWindow))) {
		if err != nil {
			return nil, err
		}
		r, ours, err := s.client.RecordIn(entry)
		if err != nil {
			return nil, err
		}
		l.after = entry.Seq
		if ours && r.Failure != nil {
			l.found = slices.Insert(l.found[:min(len(l.found), mostFailures-1)], 0, view.FailureIn(r))
		}
	}
	return append([]view.Failure{}, l.found...), nil
}
