package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// Needs lists all that waits for the user. After an error, it has as much as could be read.
func (s *Status) Needs(ctx context.Context) (view.Needs, error) {
	heads, threadsErr := s.client.List(ctx)
	summaries, plansErr := s.plans.List(ctx)
	needs, err := s.needsIn(ctx, s.runs.allAsIs(ctx, heads), summaries)
	return needs, cmp.Or(threadsErr, plansErr, err)
}

// needsIn is [Status.Needs] for threads and plans that have been read. The requests come first, as agents wait on them.
func (s *Status) needsIn(ctx context.Context, heads []threads.Record, summaries []view.PlanSummary) (view.Needs, error) {
	requests, requestsErr := s.needsOfRequests(ctx, heads)
	ofThreads, threadsErr := s.needsOfThreads(ctx, heads)
	ofPlans, plansErr := s.needsOfPlans(ctx, summaries, heads)
	needs, asideErr := s.sortOut(ctx, slices.Concat(requests, ofThreads, s.unservedIn(ctx, heads), ofPlans))
	return needs, cmp.Or(requestsErr, threadsErr, plansErr, asideErr)
}

// named gives a need its key, and a command if it has none. state is whatever changes when the need comes about anew.
func named(n view.Need, state any) view.Need {
	n.Key = events.Hash(fmt.Sprintln(n.Kind, n.Plan, n.Thread, n.ID, state))[:16]
	n.Since = n.Since.Truncate(time.Second).UTC()
	if n.Command == "" {
		n.Command = commandFor(n)
	}
	return n
}

// lastEnd tells one end of a thread from the next. A run that has died has stored none, so its last record stands for that.
func lastEnd(head threads.Record) int64 {
	if head.State.EndedAt.IsZero() {
		return head.Time.UnixNano()
	}
	return head.State.EndedAt.UnixNano()
}

func (s *Status) needsOfRequests(ctx context.Context, heads []threads.Record) ([]view.Need, error) {
	pending, err := s.queue.Pending(ctx)
	var needs []view.Need
	for _, r := range pending {
		n := view.Need{Kind: view.NeedApproval, Cause: view.CauseApproval, ID: r.ID, Thread: r.Thread, Since: r.Time, Request: &r}
		n.Text = fmt.Sprintf("%s asks to use %s: %.200s", r.Agent, r.Name(), r.Preview)
		if r.Kind == asks.Question {
			n.Kind = view.NeedQuestion
			n.Cause = view.CauseQuestion
			n.Text = fmt.Sprintf("%s asks: %.200s", r.Agent, r.Preview)
		}
		if i := slices.IndexFunc(heads, func(h threads.Record) bool { return h.State.ID == r.Thread }); i >= 0 {
			n.Title = heads[i].State.Subject
		} else if session, found, _ := s.client.Solo(ctx, r.Thread); found {
			n.Title = session.State.Subject
		}
		needs = append(needs, named(n, r.ID))
	}
	return needs, err
}

// needsOfThreads lists the threads that wait for the user, other than for a worker or for the answer to a request.
func (s *Status) needsOfThreads(ctx context.Context, heads []threads.Record) ([]view.Need, error) {
	var needs []view.Need
	// What a task needs shows in its plan, which knows of retries and skips.
	heads = slices.DeleteFunc(slices.Clone(heads), func(h threads.Record) bool { return h.State.Task != nil })
	for _, head := range heads {
		thread := &head.State
		switch {
		case thread.Status == threads.Open && thread.Quiet():
			needs = append(needs, named(view.Need{
				Kind: view.NeedQuiet, Cause: view.CauseReply, Thread: thread.ID, Title: thread.Subject, Since: head.Time,
				Text: fmt.Sprintf("%q wakes nobody until you speak", thread.Subject),
			}, thread.Turns-thread.SinceUser))
		case endedUnmet(thread):
			n := view.NeedOf(head)
			n.Run = s.runs.Describe(thread.ID)
			n.Text = strings.TrimSpace(fmt.Sprintf("%q is %s. %s", thread.Subject, thread.Standing(), thread.Detail))
			n.Command = resumeCommand(head, n.Run)
			needs = append(needs, named(n, lastEnd(head)))
		}
	}
	unmerged, err := s.unmergedIn(ctx, heads)
	return append(needs, unmerged...), err
}

// unservedIn lists the threads that wait for the user to start a worker in this project.
func (s *Status) unservedIn(ctx context.Context, heads []threads.Record) []view.Need {
	own := s.client.Project().ID
	isUnclaimed := func(g threads.Grant) bool { return g.Worker == "" && g.Member.Project == own }
	workers := newInquiry(s.conn)
	var needs []view.Need
	for _, head := range heads {
		thread := &head.State
		if thread.Task != nil || thread.Projects[0].ID != own || !slices.ContainsFunc(thread.Grants, isUnclaimed) {
			continue
		}
		if view.ActivityOf(head, workers.signs(ctx, thread), time.Now()).State == view.PhaseAwaitsWorker {
			needs = append(needs, named(view.Need{
				Kind: view.NeedUnserved, Cause: view.CauseNoWorker, Thread: thread.ID, Title: thread.Subject, Since: head.Time,
				Text: fmt.Sprintf("%q waits for a worker", thread.Subject),
			}, head.Seq))
		}
	}
	return needs
}

// endedUnmet reports whether a thread has ended short of what was asked, other than by the user's wish.
func endedUnmet(thread *threads.State) bool {
	switch thread.Reason {
	case "", threads.ReasonUser, threads.ReasonCancelled:
		return false
	case threads.ReasonRounds:
		return thread.Shortcoming() != nil && thread.Parent == ""
	}
	// A thread that an agent started shows in its parent's outcome, unless an agent has failed in it.
	return thread.Status != threads.Resolved && (thread.Parent == "" || thread.Reason == threads.ReasonFailed)
}

func (s *Status) unmergedIn(ctx context.Context, heads []threads.Record) ([]view.Need, error) {
	if !slices.ContainsFunc(heads, func(h threads.Record) bool { return h.State.Isolated }) {
		return nil, nil
	}
	repo, err := s.settings.Repo(ctx)
	if errors.Is(err, worktree.ErrNoGit) {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	trees, err := repo.Trees(ctx, "")
	if err != nil {
		return nil, err
	}
	var needs []view.Need
	for _, head := range heads {
		thread := &head.State
		var agents []string
		for _, tree := range trees {
			if tree.Thread == thread.ID && thread.Status != threads.Open && tree.HasWork(ctx) {
				agents = append(agents, tree.Agent)
			}
		}
		if len(agents) == 0 {
			continue
		}
		needs = append(needs, named(view.Need{
			Kind: view.NeedUnmerged, Cause: view.CauseUnmerged, Thread: thread.ID, Title: thread.Subject, Since: head.Time, Agents: agents,
			Detail: view.Outcome(thread), Command: unmergedCommand(thread),
			Text: fmt.Sprintf("%q has unmerged work in %s (%s): merge or discard it", thread.Subject, plural.Count(len(agents), "work tree"), strings.Join(agents, ", ")),
		}, fmt.Sprint(thread.Turns, lastEnd(head))))
	}
	return needs, nil
}
