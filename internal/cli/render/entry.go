package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// Sign returns how a list shows a tone. The sign alone tells them apart where there is no colour.
func Sign(tone view.Tone) (sign string, style terminal.Style) {
	switch tone {
	case view.ToneBusy:
		return "●", terminal.Cyan
	case view.ToneWaiting:
		return "○", terminal.Yellow
	case view.ToneNeedsUser:
		return "◆", terminal.Magenta
	case view.ToneGood:
		return "✓", terminal.Green
	case view.ToneBad:
		return "✗", terminal.Red
	}
	return "·", terminal.Faint
}

// Progress says how many of a plan's tasks are behind it.
func Progress(p view.PlanSummary) string { return fmt.Sprintf("%d/%d", p.Total-p.Undone, p.Total) }

// Facts is an entry's round, cost and id on one line.
func Facts(e view.Entry) string {
	s := &e.Head.State
	round := ""
	if s.Rounds > 0 && !e.IsPlan() {
		round = fmt.Sprintf("round %d of %d", s.Round, s.Rounds)
	}
	return joinFacts(round, shortCost(usageOf(e)), s.ID)
}

func usageOf(e view.Entry) threads.Usage {
	switch {
	case e.IsPlan():
		return e.Plan.Usage
	case e.Task != nil:
		return e.Task.Usage
	}
	return e.Head.State.Usage()
}

// ShowBudget shows what an entry has used, and how much of each limit is spent.
func ShowBudget(screen *terminal.Screen, e view.Entry) {
	s := &e.Head.State
	b := e.Budget
	rows := []row{{label: "Used", value: view.Cost(usageOf(e))}}
	if s.Rounds > 0 && !e.IsPlan() {
		rows = append(rows, row{label: "Rounds", value: gauge(float64(s.Round), float64(s.Rounds), func(n float64) string { return fmt.Sprint(n) })})
	}
	if s.Root != s.ID {
		rows = append(rows, row{label: "Shared", value: "The limits below are those of " + s.Root + ", with all that draws on it."})
	}
	if b.Running > 0 {
		b.Elapsed += time.Since(b.AsOf)
	}
	rows = append(rows,
		row{label: "Cost", value: gauge(b.Cost, b.MaxCost, func(usd float64) string { return fmt.Sprintf("$%.4f", usd) })},
		row{label: "Tokens", value: gauge(float64(b.Tokens), float64(b.MaxTokens), func(n float64) string { return view.Count(int64(n)) })},
		row{label: "Time", value: gauge(float64(b.Elapsed), float64(b.Timeout), func(d float64) string { return time.Duration(d).Round(time.Second).String() })},
		row{label: "Quota", value: view.Resets(s)},
	)
	screen.Println(strings.TrimSuffix(formatRows(rows), "\n"))
}

// gauge draws how much of a limit is spent. A limit of zero is none.
func gauge(spent, limit float64, words func(float64) string) string {
	const width = 20
	switch {
	case limit > 0:
		full := int(width * max(0, min(1, spent/limit)))
		return strings.Repeat("■", full) + strings.Repeat("·", width-full) + " " + words(spent) + " of " + words(limit)
	case spent > 0:
		return words(spent) + ", no limit"
	}
	return "no limit"
}

// ShowEvidence shows a thread's checks and verdicts, and then all that each check has printed.
func ShowEvidence(screen *terminal.Screen, d view.Details) {
	s := &d.Head.State
	var rows []row
	if s.Status != threads.Open && len(s.Members) > 0 {
		rows = append(rows, row{label: "Outcome", value: view.Outcome(s)})
	}
	if len(d.Checks) == 0 && s.Until != "" {
		rows = append(rows, row{label: "Check", value: "has not run yet: " + s.Until})
	} else if len(d.Checks) == 0 {
		rows = append(rows, row{label: "Check", value: "none is set"})
	}
	screen.Println(strings.TrimSuffix(formatRows(append(rows, evidenceRows(s, d.Checks, false)...)), "\n"))
	showOutput := func(heading, output string) {
		if strings.TrimSpace(output) != "" {
			screen.Println("\n" + screen.Paint(terminal.Bold, rule+" "+terminal.Line(heading, 200)) + "\n" + terminal.Indent(output, "  "))
		}
	}
	for _, r := range d.Checks {
		heading := strings.TrimSpace(s.CheckLabel(r.Of) + " output")
		showOutput(heading, r.Output)
		if r.Earlier != nil {
			showOutput(heading+" with the earlier tests", r.Earlier.Output)
		}
	}
}

// ShowDiff shows a whole patch.
func ShowDiff(screen *terminal.Screen, patch string) {
	if patch == "" {
		screen.Println("No file has changed.")
	}
	var painted strings.Builder
	// Between "diff" and the first hunk, a line that begins with + or - names a file.
	inHunk := false
	for line := range strings.Lines(terminal.Clean(patch)) {
		line = strings.TrimSuffix(line, "\n")
		inHunk = strings.HasPrefix(line, "@@") || (inHunk && !strings.HasPrefix(line, "diff "))
		switch {
		case !inHunk:
			line = screen.Paint(terminal.Bold, line)
		case strings.HasPrefix(line, "@@"):
			line = screen.Paint(terminal.Cyan, line)
		case strings.HasPrefix(line, "+"):
			line = screen.Paint(terminal.Green, line)
		case strings.HasPrefix(line, "-"):
			line = screen.Paint(terminal.Red, line)
		}
		painted.WriteString(line + "\n")
	}
	screen.Println(strings.TrimSuffix(painted.String(), "\n"))
}
