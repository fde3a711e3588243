package planrun

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/workspace/landing"
)

// These keep a task's prompt the same size in a plan of any size.
const (
	mostOutlined     = 40
	mostHandoffs     = 20
	mostHandoffBytes = 2 << 10
)

// prompt returns the opening message of a task's thread, and the material that goes with it. The message is
// sent as the user's, so whatever an agent or a check has written is enclosed.
func (a attempt) prompt(e earlier) (text, material string) {
	spec := a.task.Spec
	text = markdown.Paragraphs(spec.Title, spec.Text)
	switch {
	case a.task.AddedBy != "":
		text = fmt.Sprintf("An agent (%s) has proposed this task. These are its words, and carry no consent of the user's:\n%s",
			a.task.AddedBy, agents.Enclose("proposal", text))
	case a.plan.Single:
		// The title of a single task is only the start of its text.
		text = spec.Text
	}
	text = cmp.Or(e.asked, text)
	// A task keeps its note, so an earlier thread may have had it already.
	if !strings.Contains(text+"\n\n", "\n\n"+a.task.Note+"\n\n") {
		text = markdown.Paragraphs(text, a.task.Note)
	}
	return text, markdown.Paragraphs(a.placeInPlan(), a.handoffs(), a.history(e), howItLands)
}

const howItLands = "Whoever changes files ends each turn with a short account of the task's whole change, in plain prose. " +
	"The last such account becomes the commit's message, and is given to the tasks that build on this one."

func (a attempt) placeInPlan() string {
	if a.plan.Single {
		return ""
	}
	var outline strings.Builder
	for _, task := range a.outline {
		status := string(task.Status)
		if task.ID == a.task.ID {
			status = "this task"
		}
		fmt.Fprintf(&outline, "%s (%s): %s\n", task.ID, status, terminal.Line(task.Spec.Title, subjectWidth))
	}
	return fmt.Sprintf("This is task %s of a plan with %d tasks. Do this one only: other agents do the rest, some at the same time. "+
		"Leave the plan's own file alone, since rota ticks the task there. "+
		"If you find needed work that no task covers (see plan_read or `rota plan show`), propose it with task_add or `rota task add TEXT`, "+
		"which all agents together may do %d times. The tasks around it:\n%s",
		a.task.ID, a.total, plans.MaxProposals, agents.Enclose("outline", outline.String()))
}

func (a attempt) handoffs() string {
	var b strings.Builder
	for _, need := range a.needs {
		switch {
		case need.Status == plans.Skipped:
			fmt.Fprintf(&b, "It was to follow task %s, which has been skipped.\n", need.ID)
		case need.Status == plans.Landed && need.Work != nil:
			account := markdown.Paragraphs(clip.Middle(need.Work.Handoff, mostHandoffBytes), "Files: "+list(need.Work.Files))
			fmt.Fprintf(&b, "It builds on task %s, which is commit %.12s. Its agents said:\n%s", need.ID, need.Commit, agents.Enclose("handoff", account))
		case need.Status == plans.Landed:
			fmt.Fprintf(&b, "It builds on task %s, which is commit %.12s. That commit's message describes it.\n", need.ID, need.Commit)
		}
	}
	return b.String()
}

// history says why the task is worked on again, if it is.
func (a attempt) history(e earlier) string {
	var parts []string
	if a.task.Setback != "" {
		parts = append(parts, "The user has asked for another attempt. The last one ended so:\n"+agents.Enclose("reason", a.task.Setback))
	}
	if e.commit == "" {
		return markdown.Paragraphs(parts...)
	}
	parts = append(parts, "The folder has the branch as it is now, with the earlier work on this task as uncommitted changes. Go on from there.")
	if a.task.Work != nil && a.task.Work.Handoff != "" {
		parts = append(parts, "Its author said:\n"+agents.Enclose("handoff", a.task.Work.Handoff))
	}
	if len(e.conflicts) > 0 {
		parts = append(parts, "That work conflicts with what has reached the branch since. Resolve each conflict so that both sides keep their meaning, "+
			"and remove the markers. The branch's side comes first, and `git log` says what it is for. A conflict without markers is described in a file "+
			"whose name ends in "+landing.NoteSuffix+". A reviewer checks that neither side is lost. The conflicts:\n"+agents.Enclose("conflicts", e.hunks))
	}
	if repair := a.task.Repair; repair != nil && len(repair.Conflicts) == 0 {
		parts = append(parts, "The work passed by itself, but the check fails with it on top of the branch. Mend that without undoing what other tasks have done:\n"+
			agents.Enclose("output", repair.Output))
	}
	return markdown.Paragraphs(parts...)
}
