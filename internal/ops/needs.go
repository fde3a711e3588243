package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// needsIn lists what is waiting for the user.
func (s *Status) needsIn(ctx context.Context, heads []threads.Record) ([]view.Need, error) {
	pending, err := s.queue.Pending(ctx)
	if err != nil {
		return nil, err
	}
	needs := []view.Need{}
	for _, r := range pending {
		n := view.Need{Kind: string(r.Kind), ID: r.ID, Thread: r.Thread, Text: fmt.Sprintf("%s asks to use %s: %.200s", r.Agent, r.Name(), r.Preview), Command: "rota approvals"}
		if r.Kind == asks.Question {
			n.Text = fmt.Sprintf("%s asks: %.200s", r.Agent, r.Preview)
			n.Command = "rota answer " + r.ID + " TEXT"
		}
		needs = append(needs, n)
	}
	ofThreads, err := s.needsOfThreads(ctx, heads)
	return slices.Concat(needs, ofThreads, s.unservedIn(ctx, heads)), err
}

// unservedIn lists the threads that wait for the user to start a worker in this project.
func (s *Status) unservedIn(ctx context.Context, heads []threads.Record) []view.Need {
	project := s.client.Project().ID
	isUnclaimed := func(g threads.Grant) bool { return g.Worker == "" && g.Member.Project == project }
	workers := newInquiry(s.conn)
	var needs []view.Need
	for _, head := range heads {
		thread := &head.State
		if thread.Task != nil || thread.Projects[0].ID != project || !slices.ContainsFunc(thread.Grants, isUnclaimed) {
			continue
		}
		if view.ActivityOf(head, workers.signs(ctx, thread), time.Now()).State == view.PhaseAwaitsWorker {
			text := fmt.Sprintf("%q waits for a worker", thread.Subject)
			needs = append(needs, view.Need{Kind: "unserved", Thread: thread.ID, Text: text, Command: "rota run --resume " + thread.ID})
		}
	}
	return needs
}

// needsOfThreads lists the threads that wait for the user, other than for the answer to a request.
func (s *Status) needsOfThreads(ctx context.Context, heads []threads.Record) ([]view.Need, error) {
	var needs []view.Need
	// What a task needs shows in its plan, which knows of retries and skips.
	heads = slices.DeleteFunc(slices.Clone(heads), func(h threads.Record) bool { return h.State.Task != nil })
	for _, head := range heads {
		thread := &head.State
		switch {
		case thread.Status == threads.Open && thread.Quiet():
			needs = append(needs, view.Need{Kind: "quiet", Thread: thread.ID, Text: fmt.Sprintf("%q wakes nobody until you speak", thread.Subject), Command: "rota post " + thread.ID + " TEXT"})
		case endedUnmet(thread):
			run := s.runs.Describe(thread.ID)
			needs = append(needs, view.Need{
				Kind: string(thread.Status), Thread: thread.ID, Text: strings.TrimSpace(fmt.Sprintf("%q is %s. %s", thread.Subject, thread.Standing(), thread.Detail)),
				Command: resumeCommand(head, run), Run: run,
			})
		}
	}
	unmerged, err := s.unmergedIn(ctx, heads)
	return append(needs, unmerged...), err
}

// resumeCommand is the command that continues a thread.
func resumeCommand(head threads.Record, run *view.Run) string {
	return strings.Join(slices.Concat([]string{"rota run --resume", head.State.ID}, run.Flags(), view.ResumeFlags(head), view.PatienceFor(head, time.Now()).NeededFlag()), " ")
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
		verb := "merge"
		if thread.Shortcoming() != nil || slices.ContainsFunc(thread.Checkouts, func(c threads.Checkout) bool { return c.Merged }) {
			verb = "diff"
		}
		needs = append(needs, view.Need{
			Kind: "unmerged", Thread: thread.ID, Command: "rota thread " + verb + " " + thread.ID,
			Text: fmt.Sprintf("%q has unmerged work in %s (%s): merge or discard it", thread.Subject, plural.Count(len(agents), "work tree"), strings.Join(agents, ", ")),
		})
	}
	return needs, nil
}
