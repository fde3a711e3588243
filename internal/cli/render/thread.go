package render

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// rule starts the lines that say who speaks.
const rule = "──"

func describe(s *threads.State, m threads.Agent) string {
	runner := m.Runner
	if m.Model != "" {
		runner += ":" + m.Model
	}
	return terminal.Line(fmt.Sprintf("%s (%s)", s.Label(m.Speaker), runner), 200)
}

// WriteTurn writes a turn under a heading. A line of its text that looks like a heading or an event is indented.
func WriteTurn(w io.Writer, s *threads.State, account *threads.Account, t threads.Turn) error {
	body := strings.ReplaceAll("\n"+strings.TrimRight(terminal.Clean(t.Text), "\n"), "\n"+rule, "\n  "+rule)
	body = strings.ReplaceAll(body, "\n"+eventMark, "\n  "+eventMark)
	author := s.Label(t.Author)
	if t.StandIn != "" {
		author += " (by its fallback " + t.StandIn + ")"
	}
	if t.Continues > 0 {
		author += fmt.Sprintf(" (continuing %d)", t.Continues)
	}
	_, err := fmt.Fprintf(w, "%s %d · %s · %s%s\n\n", rule, t.N, terminal.Line(author, 200), strings.TrimSuffix(t.Time.Local().Format(time.DateTime)+" · "+turnFacts(view.CostOf(s, account, t), t), " · "), body)
	return err
}

// WriteThread writes a thread's state, which its turns may follow. resume is the command that continues it.
func WriteThread(w io.Writer, d view.Details, activity view.Activity, resume string) error {
	s := &d.Head.State
	var rows []row
	field := func(label, value string) { rows = append(rows, row{label: label, value: value}) }
	var members []string
	for i := range s.Members {
		members = append(members, describe(s, s.Members[i].Agent))
	}
	policy := string(s.Policy)
	if s.Rounds > 0 {
		policy += fmt.Sprintf(", round %d of %d", s.Round, s.Rounds)
	}
	field("Thread", s.ID)
	field("Subject", s.Subject)
	field("Status", s.Standing())
	field("State", stateLines(s, activity))
	field("Detail", s.Detail)
	field("Quota", view.Resets(s))
	field("Run", d.Run.Remarks())
	if s.Reason == threads.ReasonInterrupted {
		field("Next", resume)
	}
	field("Policy", policy)
	field("Members", strings.Join(members, ", "))
	if !s.Usage().IsZero() {
		field("Usage", view.Cost(s.Usage()))
	}
	field("Limits", limitsLine(d.Head.Budget))
	if s.Fork != nil {
		field("Fork of", fmt.Sprintf("%s at turn %d", s.Fork.Thread, s.Fork.Turn))
	}
	if s.Status != threads.Open && len(s.Members) > 0 {
		field("Outcome", view.Outcome(s))
	}
	rows = append(rows, evidenceRows(s, d.Checks, true)...)
	rows = append(rows, partialRows(s)...)
	for _, breach := range s.Breaches {
		field("Breach", breachLine(s, breach))
	}
	if s.Task != nil {
		field("Task", s.Task.ID+" of plan "+s.Task.Plan)
	}
	merged, discarded := view.Disposals(s)
	field("Merged", strings.Join(merged, ", "))
	field("Deleted", strings.Join(discarded, ", "))
	field("Work", view.Candidates(d.Candidates))
	if _, err := fmt.Fprintln(w, formatRows(rows)); err != nil || d.Account == nil {
		return err
	}
	return writeAttempts(w, s, d.Account)
}

// writeAttempts lists the attempts and checks. A turn that took one attempt is left out, since its heading has the same figures.
func writeAttempts(w io.Writer, s *threads.State, account *threads.Account) error {
	rows := [][]string{{"ATTEMPT BY", "FOR TURN", "OUTCOME", "TIME", "USAGE"}}
	for _, a := range account.Attempts {
		if len(account.OfTurn(a.Turn)) == 1 {
			continue
		}
		row := []string{view.Taker(s, a), "", view.Fate(a), a.Duration.Round(10 * time.Millisecond).String(), ""}
		if a.Turn > 0 {
			row[1] = fmt.Sprint(a.Turn)
		}
		if !a.Usage.IsZero() {
			row[4] = view.Cost(a.Usage)
		}
		if a.Estimated > 0 {
			row[4] += " · " + view.Count(a.Estimated) + " estimated"
		}
		rows = append(rows, row)
	}
	if len(rows) == 1 {
		return nil
	}
	var table strings.Builder
	_ = WriteTable(&table, rows)
	_, err := fmt.Fprint(w, trimLines(table.String())+"\n\n")
	return err
}

// stateLines has a line for each agent that is doing something. Without any, it has the thread's own state.
func stateLines(s *threads.State, thread view.Activity) string {
	var lines []string
	if thread.Agent == "" {
		lines = append(lines, thread.Text)
	}
	for _, a := range thread.Agents {
		if a.State != view.PhaseIdle {
			lines = append(lines, terminal.Line(a.Agent+": "+a.Explained(), 300))
		}
	}
	if thread.Unanswered > 0 && s.Status != threads.Resolved {
		lines = append(lines, fmt.Sprintf("your message, turn %d, has no answer yet", thread.Unanswered))
	}
	return strings.Join(lines, "\n")
}

func limitsLine(b threads.Budget) string {
	var parts []string
	if b.MaxTokens > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d tokens", b.Tokens, b.MaxTokens))
	}
	if b.MaxCost > 0 {
		parts = append(parts, fmt.Sprintf("$%.4f of $%.4f", b.Cost, b.MaxCost))
	}
	if b.Timeout > 0 {
		parts = append(parts, fmt.Sprintf("%s of %s", b.Elapsed.Round(time.Second), b.Timeout))
	}
	if b.WaitForQuota > 0 {
		parts = append(parts, "waits for a quota until "+view.Minute(b.WaitsUntil))
	}
	if b.RetryFor > 0 {
		parts = append(parts, fmt.Sprint("waits out an outage for ", b.RetryFor))
	}
	return strings.Join(parts, ", ")
}

// WriteList writes a line for each thread.
func WriteList(w io.Writer, heads []threads.Record, formatter view.Formatter) error {
	rows := [][]string{{"ID", "STATUS", "TURNS", "STATE", "UPDATED", "SUBJECT"}}
	for _, head := range heads {
		s := &head.State
		rows = append(rows, []string{s.ID, s.Standing(), fmt.Sprint(s.Turns), formatter.Activity(head).Brief(), view.Minute(head.Time), s.Subject})
	}
	return WriteTable(w, rows)
}
