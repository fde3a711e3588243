package ops

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// commandFor returns the command that deals with a need, where that follows from the need alone.
func commandFor(n view.Need) string {
	switch {
	case n.Kind == view.NeedApproval:
		return "rota approvals"
	case n.Kind == view.NeedQuestion:
		return "rota answer " + n.ID + " TEXT"
	case n.Kind == view.NeedQuiet:
		return "rota post " + n.Thread + " TEXT"
	case n.Kind == view.NeedUnserved:
		return "rota run --resume " + n.Thread
	case n.Cause == view.CauseNoChange:
		return fmt.Sprintf("rota task skip %s --plan %s", n.ID, n.Plan)
	case n.Kind == view.NeedTask:
		return fmt.Sprintf("rota task retry %s --plan %s", n.ID, n.Plan)
	case n.Branch != "":
		return mergeBranchCommand(n.Branch)
	}
	return "rota plan show " + n.Plan
}

// resumeCommand is the command that continues a thread.
func resumeCommand(head threads.Record, run *view.Run) string {
	return strings.Join(slices.Concat([]string{"rota run --resume", head.State.ID}, run.Flags(), view.ResumeFlags(head), view.PatienceFor(head, time.Now()).NeededFlag()), " ")
}

// resumePlanCommand is the command that continues a plan.
func resumePlanCommand(plan view.Plan) string {
	return strings.Join(slices.Concat([]string{"rota plan run --resume", plan.ID}, plan.Run.Flags(), plan.Exhausted, plan.Patience.NeededFlag()), " ")
}

// unmergedCommand merges a thread's work, or shows it if the user should look first.
func unmergedCommand(thread *threads.State) string {
	if thread.Shortcoming() != nil || slices.ContainsFunc(thread.Checkouts, func(c threads.Checkout) bool { return c.Merged }) {
		return "rota thread diff " + thread.ID
	}
	return "rota thread merge " + thread.ID
}

func mergeBranchCommand(name string) string {
	branch, _ := syntax.Quote(name, syntax.LangBash)
	return "git merge " + branch
}
