package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// These bound the lists in a report's text. Its JSON has them whole.
const (
	mostReportedFiles = 5
	mostReportedCalls = 5
	mostNamedTasks    = 10
	mostSessions      = 5
	// mostSaid is the characters of one title, detail or problem.
	mostSaid = 300
)

// WriteReport writes a report as Markdown that fits a terminal of 80 columns.
func WriteReport(w io.Writer, r view.Report) error {
	d := &document{}
	d.heading(1, own("Report on"), said(r.Project, 60))
	if r.Since.IsZero() {
		d.paragraph(own("As of " + view.Minute(r.Until) + "."))
	} else {
		d.paragraph(own("From " + view.Minute(r.Since) + " to " + view.Minute(r.Until) + "."))
		d.paragraph(own(Headline(r)))
	}
	writeNeeds(d, r)
	for _, plan := range r.Plans {
		writePlanReport(d, plan)
	}
	for _, thread := range r.Threads {
		writeThreadReport(d, thread)
	}
	writeSessionReports(d, r.Sessions)
	if !isEmpty(r) {
		writeTotals(d, r.Totals)
	}
	_, err := io.WriteString(w, strings.TrimRight(d.String(), "\n")+"\n")
	return err
}

func isEmpty(r view.Report) bool { return len(r.Plans)+len(r.Threads)+len(r.Sessions) == 0 }

// Headline is a report in a sentence or two.
func Headline(r view.Report) string {
	if isEmpty(r) && len(r.Problems) > 0 {
		return "Nothing that can be read was active."
	}
	if isEmpty(r) {
		return "No plan, thread or session was active."
	}
	var tasks, landed, verified, outdated int
	for _, plan := range r.Plans {
		for _, task := range plan.Tasks {
			// A task that never started counts too, or a plan that was cut short would read as finished.
			if task.Active || task.Undone {
				tasks++
			}
			if task.Active && task.Status == plans.Landed {
				landed++
			}
		}
	}
	for _, thread := range r.Threads {
		if thread.Verified {
			verified++
		}
		if thread.WasVerified {
			outdated++
		}
	}
	var facts []string
	if tasks > 0 {
		facts = append(facts, fmt.Sprintf("%d of %s landed", landed, plural.Count(tasks, "task")))
	}
	if len(r.Threads) > 0 {
		facts = append(facts, fmt.Sprintf("%d of %s verified", verified, plural.Count(len(r.Threads), "thread")))
	}
	if outdated > 0 {
		facts[len(facts)-1] += fmt.Sprintf(", and %d more until the files changed", outdated)
	}
	if len(r.Sessions) > 0 {
		facts = append(facts, plural.Count(len(r.Sessions), "session"))
	}
	if !r.Totals.InPeriod.IsZero() {
		facts = append(facts, "spent "+spent(r.Totals.InPeriod))
	}
	if len(facts) == 0 {
		return "No task was worked on."
	}
	return capital(strings.Join(facts, "; ")) + "."
}

func writeNeeds(d *document, r view.Report) {
	if len(r.Needs)+len(r.Problems) == 0 {
		d.paragraph(own("Nothing needs you."))
		return
	}
	d.heading(2, own("Needs you"))
	for _, need := range r.Needs {
		d.item(0, said(need.Text, mostSaid))
		d.item(1, command(need.Command))
	}
	writeProblems(d, 0, r.Problems)
}

func writeProblems(d *document, depth int, problems []string) {
	for _, problem := range problems {
		d.item(depth, own("Problem:"), said(problem, mostSaid))
	}
}

func writePlanReport(d *document, p view.PlanReport) {
	d.heading(2, own("Plan "+p.ID+":"), said(p.Title, mostSaid))
	counts := plans.Counts{}
	for _, task := range p.Tasks {
		counts[task.Status]++
	}
	d.item(0, said(capital(strings.TrimSuffix(planStanding(p.PlanSummary)+": "+countsLine(counts), ": ")), mostSaid))
	if detail := strings.TrimSpace(p.Detail + " " + view.Resets(&threads.State{ResetsAt: p.ResetsAt})); detail != "" {
		d.item(0, own("Why:"), said(detail, mostSaid))
	}
	writeProblems(d, 0, p.Problems)
	writeCost(d, 0, p.Spending, 0, p.ElapsedMS)
	if p.Merge != "" {
		d.item(0, own("To take the work:"), command(p.Merge))
	}
	if p.Next != "" {
		d.item(0, own("Next:"), command(p.Next))
	}
	if len(p.Tasks) == 0 {
		return
	}
	d.heading(3, own("Tasks"))
	// What has not landed comes first, since that is what the reader has to decide on.
	for _, landed := range []bool{false, true} {
		for _, task := range p.Tasks {
			if task.Active && (task.Status == plans.Landed) == landed {
				writeTaskReport(d, task)
			}
		}
	}
	writeIdleTasks(d, p.Tasks)
}

func writeTaskReport(d *document, t view.TaskReport) {
	d.item(0, said(t.ID, 64), own("**"+string(t.Status)+"**:"), said(t.Title, mostSaid))
	if remark := remarkOn(t.Task); remark != "" {
		label := "Note:"
		if t.Status == plans.Failed {
			label = "Why:"
		}
		d.item(1, own(label), said(remark, mostSaid))
	}
	// A failed task's detail is most often the reason why its thread is not verified.
	if t.Outcome != "" && (t.Status != plans.Failed || t.Detail == "") {
		d.item(1, said(t.Outcome, mostSaid))
	}
	writeWork(d, 1, t.Work, view.Spending{Usage: t.Usage, BeforePeriod: t.BeforePeriod}, 0)
}

// writeIdleTasks names the tasks that nobody has worked on in the period, by their status.
func writeIdleTasks(d *document, tasks []view.TaskReport) {
	var labels []string
	ids := map[string][]string{}
	for _, task := range tasks {
		if task.Active {
			continue
		}
		label := capital(string(task.Status))
		switch task.Status {
		case plans.Done:
			label = "Done in the source"
		case plans.Landed, plans.Failed:
			label += " earlier"
		case plans.Blocked:
			label += " by " + task.BlockedBy
		}
		if ids[label] == nil {
			labels = append(labels, label)
		}
		ids[label] = append(ids[label], task.ID)
	}
	for _, label := range labels {
		shown := ids[label][:min(len(ids[label]), mostNamedTasks)]
		d.item(0, said(label, mostSaid), own(":"), listOf(shown, len(ids[label]), said))
	}
}

// listOf joins the first few of a total number of names with commas.
func listOf(names []string, total int, as func(string, int) phrase) phrase {
	var list phrase
	for i, name := range names {
		if i > 0 {
			list = append(list, own(",")...)
		}
		list = append(list, as(name, mostSaid)...)
	}
	if more := total - len(names); more > 0 {
		list = append(list, own(fmt.Sprintf("and %d more", more))...)
	}
	return list
}

func writeThreadReport(d *document, t view.ThreadReport) {
	d.heading(2, own("Thread "+t.ID+":"), said(t.Subject, mostSaid))
	d.item(0, said(t.Outcome, mostSaid))
	endedByItself := t.Status == threads.Resolved || t.Reason == threads.ReasonRounds
	if t.Status != threads.Open && !endedByItself {
		standing := (&threads.State{Status: t.Status, Reason: t.Reason}).Standing()
		d.item(0, said(strings.TrimSuffix(capital(standing)+": "+t.Detail, ": "), mostSaid))
	}
	if t.Fork != nil {
		d.item(0, own(fmt.Sprintf("A fork of %s at turn %d", t.Fork.Thread, t.Fork.Turn)))
	}
	if len(t.Merged) > 0 {
		d.item(0, own("Merged: the work of"), listOf(t.Merged, 0, said))
	}
	if len(t.Discarded) > 0 {
		d.item(0, own("Discarded: the work of"), listOf(t.Discarded, 0, said))
	}
	writeWork(d, 0, t.Work, t.Spending, t.ElapsedMS)
}

func writeWork(d *document, depth int, w view.Work, spending view.Spending, elapsedMS int64) {
	if w.Changes != nil {
		d.item(depth, own("Changed:"), changesPhrase(w.Changes))
	}
	for _, e := range w.Evidence {
		switch {
		case e.Kind == "verdict":
			d.item(depth, own("Review:"), said(e.By+" "+e.Says, mostSaid))
		case e.By != "":
			d.item(depth, own("Check of"), said(e.By, 64), own(":"), verbatim(e.Command, 120), said(e.Says, mostSaid))
		default:
			d.item(depth, own("Check:"), verbatim(e.Command, 120), said(e.Says, mostSaid))
		}
	}
	writeDenied(d, depth, w.Denied)
	for _, child := range w.Children[:min(len(w.Children), mostSessions)] {
		kind := "Started thread " + child.ID + ", " + child.State.Label() + ":"
		if child.Session {
			kind = "Started session " + child.ID + ":"
		}
		d.item(depth, own(kind), said(child.Subject, 60))
	}
	if more := len(w.Children) - mostSessions; more > 0 {
		d.item(depth, own(fmt.Sprintf("Started %d more", more)))
	}
	writeProblems(d, depth, w.Problems)
	writeCost(d, depth, spending, w.Rounds, elapsedMS)
	if w.Next != "" {
		d.item(depth, own("Next:"), command(w.Next))
	}
}

func writeDenied(d *document, depth int, denied []view.Denial) {
	for _, denial := range denied[:min(len(denied), mostReportedCalls)] {
		d.item(depth, own("Denied to"), said(denial.Agent, 64), own(":"), verbatim(denial.Call, mostSaid))
	}
	if more := len(denied) - mostReportedCalls; more > 0 {
		d.item(depth, own("Denied: "+plural.Count(more, "more call")+", which"), command("--json"), own("lists"))
	}
}

func changesPhrase(stat *view.Diffstat) phrase {
	if len(stat.Files) == 0 {
		return own("no file")
	}
	// Tests that the check rests on are the files that a reader must not miss.
	files := slices.Clone(stat.Files)
	slices.SortStableFunc(files, func(a, b view.FileChange) int { return cmp.Compare(weightOf(b), weightOf(a)) })
	summary := fmt.Sprintf("%s, +%d -%d", plural.Count(len(files), "file"), stat.Added, stat.Removed)
	if stat.Source == view.FromTurns {
		summary += " over its turns"
	}
	hasTrees := slices.ContainsFunc(files, func(f view.FileChange) bool { return f.Agent != files[0].Agent })
	list := own(summary + ":")
	for i, file := range files[:min(len(files), mostReportedFiles)] {
		if i > 0 {
			list = append(list, own(",")...)
		}
		list = append(list, verbatim(file.Path, 120)...)
		if hasTrees {
			list = slices.Concat(list, own("by"), said(file.Agent, 64))
		}
		if file.Test {
			list = append(list, own("(the check rests on it)")...)
		}
	}
	return append(list, listOf(nil, len(files)-mostReportedFiles, said)...)
}

func weightOf(file view.FileChange) int {
	const beyondAnyCount = 1 << 30
	if file.Test {
		return beyondAnyCount
	}
	return file.Added + file.Removed
}

func writeCost(d *document, depth int, s view.Spending, rounds int, elapsedMS int64) {
	var facts []string
	if !s.Usage.IsZero() {
		facts = append(facts, spent(s.Usage))
	}
	if rounds > 0 {
		facts = append(facts, plural.Count(rounds, "round"))
	}
	if elapsedMS > 0 {
		facts = append(facts, took(elapsedMS))
	}
	text := strings.Join(facts, ", ")
	if !s.BeforePeriod.IsZero() {
		text += "; of that before the period, " + spent(s.BeforePeriod)
	}
	if text != "" {
		d.item(depth, own("Spent: "+text))
	}
}

// writeSessionReports lists the sessions that have spent the most, and counts the others.
func writeSessionReports(d *document, sessions []view.SessionReport) {
	if len(sessions) == 0 {
		return
	}
	d.heading(2, own("Sessions of one agent"))
	sessions = slices.Clone(sessions)
	slices.SortStableFunc(sessions, func(a, b view.SessionReport) int { return cmp.Compare(b.Usage.Tokens(), a.Usage.Tokens()) })
	var others view.Spending
	counted := 0
	for i, s := range sessions {
		if i >= mostSessions && len(s.Denied)+len(s.Problems) == 0 {
			others.Usage = others.Usage.Add(s.Usage)
			others.BeforePeriod = others.BeforePeriod.Add(s.BeforePeriod)
			counted++
			continue
		}
		d.item(0, own(s.ID+" with"), verbatim(s.Label(), 64), own(":"), said(s.Subject, 120))
		writeDenied(d, 1, s.Denied)
		writeProblems(d, 1, s.Problems)
		writeCost(d, 1, s.Spending, 0, 0)
	}
	if counted > 0 {
		d.item(0, own(plural.Count(counted, "more session")))
		writeCost(d, 1, others, 0, 0)
	}
}

// capital is for a text that starts with a word of rota's own.
func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func took(milliseconds int64) string {
	switch d := time.Duration(milliseconds) * time.Millisecond; {
	case d < time.Second:
		return d.String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	default:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
}
