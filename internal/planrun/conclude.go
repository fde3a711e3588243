package planrun

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/directive"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/threads"
)

// conclude works out what the end of its thread means for the task.
func (a attempt) conclude(ctx context.Context, head threads.Record) (plans.End, error) {
	thread := &head.State
	end := plans.EndOf(thread)
	if end.Outcome == plans.StayedRed && thread.CarriesWork() {
		// The thread's first check was on the earlier work, and so says nothing of the base.
		passed, _, err := a.Checkouts.CheckCommit(ctx, a.plan.ID, a.task.ID, thread.Task.Commit, a.team.Until)
		if passed || err != nil {
			end.Outcome = plans.Unfinished
		}
	}
	if end.Outcome != plans.Finished {
		a.settle(ctx, thread)
		return a.withCheckOutput(ctx, head, end)
	}
	work, err := a.freeze(ctx, head)
	switch {
	case err != nil:
		return end, failure(err.Error())
	case work.Commit == "":
		return a.withoutChange(ctx, thread, work), nil
	case !work.Verified:
		return end, failure("its files have changed since they were checked and reviewed")
	}
	if i := slices.IndexFunc(work.SetAside, a.isOwnWork); i >= 0 {
		return end, failure("it edits " + work.SetAside[i] + ", where a commit may only tick the task: move the plan into a file of its own")
	}
	if end.Detail, err = a.weighSides(ctx, work.Commit, len(approvers(thread)) > 0); err != nil {
		return end, err
	}
	if len(work.SetAside) > 0 {
		end.Detail = strings.TrimPrefix(fmt.Sprintf("%s; its edits to %s are left out", end.Detail, list(work.SetAside)), "; ")
	}
	end.Weighed = true
	end.Work = describe(thread, work)
	if repair := a.task.Repair; repair != nil && a.task.Work != nil && a.task.Work.Handoff != work.handoff {
		end.Work.Handoff = markdown.Paragraphs(a.task.Work.Handoff, work.handoff)
	}
	return end, nil
}

// withCheckOutput adds what the check printed, if that is what the task has failed on.
func (a attempt) withCheckOutput(ctx context.Context, head threads.Record, end plans.End) (plans.End, error) {
	if head.State.Reason != threads.ReasonRounds || !errors.Is(head.State.Shortcoming(), threads.ErrCheckFails) {
		return end, nil
	}
	results, err := a.threads.CheckResults(ctx, head)
	for _, result := range results {
		end.Detail = strings.TrimSpace(end.Detail + "\n" + view.LastLines(result.Output))
	}
	return end, err
}

// frozen is a thread's work, with what its author said of it last.
type frozen struct {
	checkouts.FrozenTask
	handoff string
}

func (a attempt) freeze(ctx context.Context, head threads.Record) (work frozen, _ error) {
	thread := &head.State
	turns, err := a.threads.Turns(ctx, head, 1)
	if err != nil {
		return work, err
	}
	opts := checkouts.FreezeOptions{IsSource: func(name string) bool { return a.sources[name] }}
	for _, turn := range turns {
		opts.Edited = append(opts.Edited, turn.Files...)
		author := thread.Member(turn.Author)
		if account := directive.Without(turn.Text); author != nil && isAuthor(*author) && account != "" {
			work.handoff = account
		}
	}
	release, err := a.Checkouts.LockTask(ctx, thread)
	if err != nil {
		return work, err
	}
	defer release()
	work.FrozenTask, err = a.Checkouts.FreezeTask(ctx, thread, opts)
	work.handoff = redact.NewForKeys(work.Secrets...).String(work.handoff)
	return work, err
}

func isAuthor(m threads.Member) bool { return !m.Votes && !m.Judge && m.Approval != approval.ReadOnly }

// withoutChange is the end of a thread that has met its goals and changed nothing. That never counts as done.
func (a attempt) withoutChange(ctx context.Context, thread *threads.State, work frozen) plans.End {
	end := plans.End{Outcome: plans.NothingToChange}
	end.Detail = strings.TrimSpace("no file was changed\n" + work.handoff)
	agreed := len(approvers(thread)) > 0 && slices.ContainsFunc(thread.Members, func(m threads.Member) bool { return m.Done })
	if !agreed {
		end.Outcome = plans.Unfinished
	}
	a.settle(ctx, thread)
	return end
}

// settle keeps the work of a thread that has fallen short, and removes its tree if there is none.
func (a attempt) settle(ctx context.Context, thread *threads.State) {
	if err := a.Checkouts.Settle(ctx, thread); err != nil && ctx.Err() == nil {
		a.Checkouts.Settings.Warnf("the work tree of task %s cannot be tidied: %v", a.task.ID, err)
	}
}

// isOwnWork reports whether edits to a file of the plan are likely to be the task itself, and not notes on it.
func (a attempt) isOwnWork(file string) bool {
	name := path.Base(file)
	isNamed := strings.Contains(a.task.Spec.Title+"\n"+a.task.Spec.Text, name)
	return a.sources[file] && (isNamed || strings.HasPrefix(strings.ToUpper(name), "README"))
}

func describe(thread *threads.State, work frozen) *plans.Work {
	described := &plans.Work{Commit: work.Commit, Files: work.Files, Handoff: work.handoff, Approvers: approvers(thread)}
	for _, m := range thread.Members {
		if m.Taken > 0 {
			described.Agents = append(described.Agents, m.Name+"="+strings.TrimSuffix(m.Runner+":"+m.Model, ":"))
		}
	}
	for _, check := range thread.Checks {
		described.ChangedTests = append(described.ChangedTests, check.NeedsTests...)
	}
	return described
}

func approvers(thread *threads.State) []string {
	var approving []string
	for _, m := range thread.Members {
		if m.Votes && m.Verdict == threads.Approve {
			approving = append(approving, m.Name)
		}
	}
	return approving
}

// list names the first few files.
func list(files []string) string {
	text := strings.Join(files[:min(len(files), mostShownFiles)], ", ")
	if more := len(files) - mostShownFiles; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
