package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// PlanCommands spell the commands that a user may want next.
type PlanCommands struct {
	// Spell gives a command of rota's, and Quote any other.
	Spell, Quote func(words ...string) string
	// Resume continues the plan.
	Resume string
}

const titleWidth = 60

// WritePlans writes a line for each plan.
func WritePlans(w io.Writer, all []view.PlanSummary) error {
	rows := [][]string{{"PLAN", "STATUS", "LEFT", "BRANCH", "UPDATED", "TITLE"}}
	for _, p := range all {
		rows = append(rows, []string{p.ID, planStanding(p), fmt.Sprintf("%d of %d", p.Undone, p.Total), p.Into, view.Minute(p.Updated), terminal.Line(p.Title, titleWidth)})
	}
	return WriteTable(w, rows)
}

func planStanding(p view.PlanSummary) string {
	if p.Reason == "" {
		return string(p.Status)
	}
	return fmt.Sprintf("%s (%s)", p.Status, p.Reason)
}

// WritePlan writes each task's outcome, why any has not landed, and what to do next.
func WritePlan(w io.Writer, p view.Plan, commands PlanCommands) error {
	if p.Status == view.PlanNew {
		return writeSource(w, p)
	}
	var b strings.Builder
	rows := [][]string{{"TASK", "STATUS", "COMMIT", "COST", "TITLE", "NEXT"}}
	for _, t := range p.Tasks {
		rows = append(rows, []string{t.ID, string(t.Status), fmt.Sprintf("%.8s", t.Commit), shortCost(t.Usage), terminal.Line(t.Title, titleWidth), nextFor(p.PlanSummary, t, commands)})
	}
	_ = WriteTable(&b, rows)
	var remarks []string
	for _, t := range p.Tasks {
		if t.Detail == p.Detail {
			// What has ended the plan is said once, below.
			t.Detail = ""
		}
		if remark := remarkOn(t); remark != "" && t.Commit+t.Thread+t.BlockedBy != "" {
			remarks = append(remarks, hanging(t.ID+": "+remark))
		}
	}
	_, err := io.WriteString(w, markdown.Paragraphs(trimLines(b.String()), strings.Join(remarks, "\n"), planClosing(p, commands))+"\n")
	return err
}

func writeSource(w io.Writer, p view.Plan) error {
	rows := [][]string{{"TASK", "STATUS", "NEEDS", "TITLE"}}
	for _, t := range p.Tasks {
		rows = append(rows, []string{t.ID, string(t.Status), terminal.Line(strings.Join(t.Needs, ", "), 40), terminal.Line(t.Title, 2*titleWidth)})
	}
	if err := WriteTable(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s (%s): %s, %d to do.\n", terminal.Line(p.Source, 300), p.Format, plural.Count(p.Total, "task"), p.Undone)
	return err
}

// trimLines drops the padding of a table's empty last cells.
func trimLines(table string) string {
	var lines []string
	for line := range strings.Lines(table) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return strings.Join(lines, "\n")
}

// hanging cleans text, and moves all its lines but the first off the margin.
func hanging(text string) string { return strings.TrimPrefix(terminal.Indent(text, "    "), "    ") }

func shortCost(u threads.Usage) string {
	switch {
	case u.CostUSD != nil:
		return fmt.Sprintf("$%.2f", *u.CostUSD)
	case u.AtLeastUSD > 0:
		return fmt.Sprintf("at least $%.2f", u.AtLeastUSD)
	case u.IsZero():
		return ""
	}
	return view.Count(u.Tokens()) + " tokens"
}

// remarkOn is what a person should know of a task beyond its status.
func remarkOn(t view.Task) string {
	var parts []string
	if t.AddedBy != "" {
		parts = append(parts, "proposed by "+t.AddedBy)
	}
	if t.Status == plans.Landed && t.Repairs > 0 {
		parts = append(parts, "landed after "+plural.Count(t.Repairs, "repair"))
	}
	if t.Flaky {
		parts = append(parts, "the check is flaky: it failed, and then passed on the same files")
	}
	if t.Detail != "" {
		parts = append(parts, t.Detail)
	}
	return strings.Join(parts, "; ")
}

func nextFor(p view.PlanSummary, t view.Task, commands PlanCommands) string {
	return view.NextForTask(p, t, commands.Spell, commands.Resume)
}

func planClosing(p view.Plan, commands PlanCommands) string {
	counts := plans.Counts{}
	for _, t := range p.Tasks {
		counts[t.Status]++
	}
	lines := []string{fmt.Sprintf("Plan %s is %s · %s · %s", p.ID, planStanding(p.PlanSummary), countsLine(counts), view.Cost(p.Usage))}
	if detail := strings.TrimSpace(p.Detail + "\n" + view.Resets(&threads.State{ResetsAt: p.ResetsAt})); detail != "" {
		lines = append(lines, hanging(detail))
	}
	if remarks := p.Run.Remarks(); remarks != "" {
		lines = append(lines, terminal.Indent(remarks, ""))
	}
	if counts[plans.Landed] > 0 && p.Until == "" {
		lines = append(lines, "No check has run on the work.")
	}
	if counts[plans.Landed] > 0 {
		lines = append(lines, terminal.Line("To take the work: "+commands.Quote("git", "merge", p.Into), 600))
	}
	switch {
	case p.Status == view.PlanRunning || p.Undone == 0:
	case counts[plans.Waiting]+counts[plans.Landing] > 0:
		lines = append(lines, "To continue: "+strings.Join(append([]string{commands.Resume}, p.Exhausted...), " "))
	default:
		lines = append(lines, "Retry or skip what is left, and then: "+strings.Join(append([]string{commands.Resume}, p.Exhausted...), " "))
	}
	if line := p.Patience.Line(commands.Resume); line != "" && p.Undone > 0 {
		lines = append(lines, line)
	}
	if p.Status != view.PlanRunning && slices.ContainsFunc(p.Tasks, func(t view.Task) bool { return t.RanOut }) {
		lines = append(lines, "To give the tasks that ran out of rounds another: "+commands.Resume+" --rounds 1")
	}
	return strings.Join(lines, "\n")
}

func countsLine(counts plans.Counts) string {
	var parts []string
	for _, status := range []plans.Status{plans.Landed, plans.Landing, plans.Running, plans.Waiting, plans.Failed, plans.Blocked, plans.Skipped} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	if counts[plans.Done] > 0 {
		parts = append(parts, fmt.Sprint(counts[plans.Done], " done before"))
	}
	return strings.Join(parts, ", ")
}

// WriteTask writes all that is known of one task.
func WriteTask(w io.Writer, p view.PlanSummary, t view.Task, commands PlanCommands) error {
	rows := []row{
		{label: "Task", value: t.ID + ": " + t.Title},
		{label: "Plan", value: p.ID + ", " + planStanding(p) + ", into " + p.Into},
		{label: "Status", value: strings.TrimSuffix(string(t.Status)+": "+remarkOn(t), ": ")},
		{label: "Needs", value: strings.Join(t.Needs, ", ")},
		{label: "Files", value: strings.Join(t.Files, ", ")},
		{label: "Commit", value: t.Commit},
		{label: "Threads", value: strings.Join(t.Threads, ", ")},
		{label: "Text", value: t.Text},
		{label: "Account", value: t.Handoff},
	}
	if t.File != "" {
		rows = slices.Insert(rows, 2, row{label: "Source", value: fmt.Sprintf("%s:%d", t.File, t.Line)})
	}
	if !t.Usage.IsZero() {
		rows = append(rows, row{label: "Used", value: view.Cost(t.Usage)})
	}
	if t.Undone && t.Thread != "" {
		rows = append(rows, row{label: "Work", value: commands.Spell("thread", "diff", t.Thread)})
	}
	_, err := io.WriteString(w, formatRows(append(rows, row{label: "Next", value: nextFor(p, t, commands)})))
	return err
}
