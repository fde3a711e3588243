package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// needsIn lists what only the user can move on.
func (a *App) needsIn(ctx context.Context, heads []threads.Record) ([]view.Need, error) {
	pending, err := a.Desk().Pending(ctx)
	if err != nil {
		return nil, err
	}
	needs := []view.Need{}
	for _, r := range pending {
		n := view.Need{Kind: string(r.Kind), ID: r.ID, Thread: r.Thread, Text: fmt.Sprintf("%s asks to use %s: %.200s", r.Agent, r.Tool, r.Preview), Command: "rota approvals"}
		if r.Kind == asks.Question {
			n.Text = fmt.Sprintf("%s asks: %.200s", r.Agent, r.Preview)
			n.Command = "rota answer " + r.ID + " TEXT"
		}
		needs = append(needs, n)
	}
	for _, head := range heads {
		s := &head.State
		switch {
		case s.Status == threads.Open && s.Quiet():
			needs = append(needs, view.Need{Kind: "quiet", Thread: s.ID, Text: fmt.Sprintf("%q wakes nobody until you speak", s.Subject), Command: "rota post " + s.ID + " TEXT"})
		case endedUnmet(s):
			needs = append(needs, view.Need{
				Kind: string(s.Status), Thread: s.ID, Text: strings.TrimSpace(fmt.Sprintf("%q is %s. %s", s.Subject, s.Standing(), s.Detail)),
				Command: strings.Join(append([]string{"rota run --resume", s.ID}, view.ResumeFlags(head)...), " "),
			})
		}
	}
	unmerged, err := a.unmergedIn(ctx, heads)
	return append(needs, unmerged...), err
}

// endedUnmet reports whether a thread has ended short of what was asked, other than by the user's wish.
func endedUnmet(s *threads.State) bool {
	switch s.Reason {
	case "", threads.ReasonUser, threads.ReasonCancelled:
		return false
	case threads.ReasonRounds:
		return s.Shortcoming() != nil && s.Parent == ""
	}
	// A thread that an agent started shows in its parent's outcome, unless an agent has failed in it.
	return s.Status != threads.Resolved && (s.Parent == "" || s.Reason == threads.ReasonFailed)
}

func (a *App) unmergedIn(ctx context.Context, heads []threads.Record) ([]view.Need, error) {
	if !slices.ContainsFunc(heads, func(h threads.Record) bool { return h.State.Isolated }) {
		return nil, nil
	}
	repo, err := worktree.Open(ctx, a.Root)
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
		s := &head.State
		var agents []string
		for _, tree := range trees {
			if tree.Thread == s.ID && s.Status != threads.Open && tree.HasCommits(ctx) {
				agents = append(agents, tree.Agent)
			}
		}
		if len(agents) == 0 {
			continue
		}
		verb := "merge"
		if s.Shortcoming() != nil || slices.ContainsFunc(s.Checkouts, func(c threads.Checkout) bool { return c.Merged }) {
			verb = "diff"
		}
		needs = append(needs, view.Need{
			Kind: "unmerged", Thread: s.ID, Command: "rota thread " + verb + " " + s.ID,
			Text: fmt.Sprintf("%q has unmerged work in %s (%s): merge or discard it", s.Subject, plural.Count(len(agents), "work tree"), strings.Join(agents, ", ")),
		})
	}
	return needs, nil
}
