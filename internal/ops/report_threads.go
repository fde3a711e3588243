package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/threads"
)

func (rep *reporter) addSession(top threads.Record) {
	session := &top.State
	family := rep.survey.under(session.ID)
	b := rep.book(family)
	b.Usage = b.Usage.Add(rep.bookUnreadable(family))
	rep.Sessions = append(rep.Sessions, view.SessionReport{
		ID: session.ID, Subject: session.Subject, Engine: view.EngineOf(session.Members[0].Agent),
		Updated: top.Time.Truncate(time.Second), Spending: b.Spending, Denied: b.denied, Problems: b.problems,
	})
}

func (rep *reporter) addThread(ctx context.Context, stored threads.Record) {
	head := rep.asIs(stored)
	thread := &head.State
	family := rep.survey.under(thread.ID)
	b := rep.book(family)
	b.Usage = b.Usage.Add(rep.bookUnreadable(family))
	activity := view.ActivityOf(head, view.Signs{}, rep.Until)
	entry := view.ThreadReport{
		ID: thread.ID, Subject: thread.Subject, Status: thread.Status, Reason: thread.Reason, Detail: thread.Detail, State: activity.State,
		Updated: head.Time.Truncate(time.Second), Fork: thread.Fork, Spending: b.Spending, Work: rep.workOf(ctx, head, b, family[1:]),
	}
	entry.Merged, entry.Discarded = view.Disposals(thread)
	entry.Verified = thread.Verified()
	entry.WasVerified = stored.State.Verified() && !entry.Verified
	switch {
	case entry.WasVerified:
		entry.Outcome = "Not verified now: it was when it ended, but the files have changed since."
	case thread.Status == threads.Open || len(thread.Members) == 0:
		entry.Outcome = outcomeSoFar(thread, activity)
	default:
		entry.Outcome = view.Outcome(thread)
	}
	if thread.ID == thread.Root {
		entry.ElapsedMS = budgetOf(family).Elapsed.Milliseconds()
	}
	rep.addThreadChanges(ctx, &entry.Work, stored)
	needed := rep.commandFor(func(n view.Need) bool { return n.Thread == thread.ID })
	entry.Next = cmp.Or(needed, rep.nextForThread(head, entry.Changes))
	rep.Threads = append(rep.Threads, entry)
	rep.Totals.AddTrial(view.Trial{
		Team: thread, Attempts: rep.attemptsIn(ctx, family[:1]), Succeeded: stored.State.Verified(), UnderWay: thread.Status == threads.Open,
		Rounds: thread.Round, Usage: b.Usage,
	})
}

// outcomeSoFar is for a thread that is open, or that has no agents whose work could be verified.
func outcomeSoFar(thread *threads.State, activity view.Activity) string {
	if thread.Status != threads.Open {
		return "It is " + string(thread.Status) + ", and has no agents."
	}
	return "Still open: " + activity.Text + "."
}

// workOf has what threads and tasks show alike. head is the thread whose evidence counts.
func (rep *reporter) workOf(ctx context.Context, head threads.Record, b bill, descendants []threads.Record) view.Work {
	work := view.Work{Rounds: head.State.Round, Denied: b.denied, Problems: b.problems}
	results, err := rep.threads.CheckResults(ctx, head)
	rep.note(&work.Problems, "the result of its check cannot be read", err)
	work.Evidence = view.EvidenceOf(&head.State, results)
	for _, descendant := range descendants {
		s := &descendant.State
		if s.Erased {
			continue
		}
		child := view.Child{ID: s.ID, Subject: s.Subject, Session: s.Solo, Usage: s.Usage()}
		if !s.Solo {
			child.State = view.ActivityOf(rep.asIs(descendant), view.Signs{}, rep.Until).State
		}
		work.Children = append(work.Children, child)
	}
	return work
}

// addThreadChanges compares a thread's files if it can, and otherwise adds up its turns.
func (rep *reporter) addThreadChanges(ctx context.Context, work *view.Work, head threads.Record) {
	var err error
	work.Changes, err = rep.changesOf(ctx, head)
	if work.Changes == nil && rep.threads.checkouts.ChangesFiles(&head.State) {
		work.Changes = rep.sumOfTurns(ctx, &work.Problems, head)
	}
	wasEmpty := errors.Is(err, checkouts.ErrTreeGone) && work.Changes == nil
	if !wasEmpty {
		rep.note(&work.Problems, "its files cannot be compared", err)
	}
}

// changesOf returns nil if only a thread's turns can tell what it has changed.
func (rep *reporter) changesOf(ctx context.Context, head threads.Record) (*view.Diffstat, error) {
	i := slices.IndexFunc(head.State.Checkouts, func(c threads.Checkout) bool { return c.Landed != "" })
	if i < 0 {
		return rep.differ.Left(ctx, &head.State)
	}
	commit := head.State.Checkouts[i].Landed
	commits, err := rep.threads.checkouts.CommitChanges(ctx, []string{commit})
	if files, found := commits[commit]; found {
		return view.DiffstatOf(view.FromCommit, files), nil
	}
	return nil, err
}

func (rep *reporter) sumOfTurns(ctx context.Context, problems *[]string, heads ...threads.Record) *view.Diffstat {
	changes, err := rep.threads.checkouts.SumOfTurns(ctx, heads...)
	rep.note(problems, "its changes cannot be read", err)
	return changes
}

// nextForThread is for a thread that needs nothing of the user.
func (rep *reporter) nextForThread(head threads.Record, changes *view.Diffstat) string {
	thread := &head.State
	hasChanges := changes != nil && len(changes.Files) > 0
	switch {
	case thread.Task != nil:
		return "rota task show " + thread.Task.ID + " --plan " + thread.Task.Plan
	case thread.Status == threads.Paused && len(thread.Members) > 0:
		return resumeCommand(head, rep.threads.runs.Describe(thread.ID))
	case thread.Holder.Worker != "":
		return "rota attach " + thread.ID
	case hasChanges:
		// The turns' patches stay right when the folder changes, or a work tree is removed.
		return "rota thread show " + thread.ID + " --diff"
	}
	return "rota thread show " + thread.ID
}
