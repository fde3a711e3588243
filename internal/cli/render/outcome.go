package render

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

const mostListedFiles = 10

// A row is a labelled line of a summary. One without a value is left out.
type row struct{ label, value string }

func formatRows(rows []row) string {
	const width = 9
	var b strings.Builder
	for _, r := range rows {
		if r.value != "" {
			fmt.Fprintf(&b, "%-*s%s\n", width, r.label, terminal.Indent(r.value, strings.Repeat(" ", width))[width:])
		}
	}
	return b.String()
}

// evidenceRows has the checks, the verdicts and the denied calls. withOutput adds what a failed check printed.
func evidenceRows(s *threads.State, results []threads.CheckResult, withOutput bool) []row {
	var rows []row
	for _, r := range results {
		rows = append(rows, row{label: "Check", value: checkLine(s, r, view.StateOf(s, r))})
		if withOutput && r.ExitCode != 0 {
			rows = append(rows, row{label: "Output", value: view.LastLines(r.Output)})
		}
	}
	for _, m := range s.Members {
		if m.Votes {
			rows = append(rows, row{label: "Review", value: s.Label(m.Speaker) + " " + view.VerdictWords(m)})
		}
	}
	if s.EarlierDenials > 0 {
		rows = append(rows, row{label: "Denied", value: plural.Count(s.EarlierDenials, "earlier call") + ", listed by: rota thread show " + s.ID + " --json"})
	}
	for _, denial := range s.Denials {
		rows = append(rows, row{label: "Denied", value: terminal.Line(s.Label(denial.By)+": "+denial.Call, 300)})
	}
	return rows
}

// partialRows has the turns that changed files and were cut off.
func partialRows(s *threads.State) []row {
	var rows []row
	for _, m := range s.Members {
		p := m.Partial
		if p == nil {
			continue
		}
		line := terminal.Line(s.Label(m.Speaker), 200) + " did not finish its turn · " + turnFacts(view.TurnCost{Usage: p.Usage}, threads.Turn{Files: p.Files, MoreFiles: p.MoreFiles})
		if !s.Isolated {
			line += "\nTo take back the thread's latest changes: rota undo --thread " + s.ID
		}
		rows = append(rows, row{label: "Partial", value: line})
	}
	return rows
}

func diffstat(files []view.FileChange) string {
	if files == nil {
		return ""
	}
	if len(files) == 0 {
		return "no file"
	}
	added := 0
	removed := 0
	var lines []string
	for _, file := range files {
		added += file.Added
		removed += file.Removed
		line := fmt.Sprintf("%s +%d -%d", terminal.Line(file.Path, 200), file.Added, file.Removed)
		if file.Agent != "" {
			line = file.Agent + ": " + line
		}
		if file.Test {
			line += " (the check rests on it)"
		}
		lines = append(lines, "  "+line)
	}
	if more := len(lines) - mostListedFiles; more > 0 {
		lines = append(lines[:mostListedFiles], fmt.Sprintf("  and %d more", more))
	}
	return fmt.Sprintf("%s, +%d -%d\n%s", plural.Count(len(files), "file"), added, removed, strings.Join(lines, "\n"))
}

// NeedsAcceptance reports whether changed tests are all that keeps a thread from its check.
func NeedsAcceptance(s *threads.State) bool {
	return errors.Is(s.Shortcoming(), threads.ErrTestsChanged)
}

func checkLine(s *threads.State, r threads.CheckResult, k threads.Check) string {
	return terminal.Line(strings.TrimSpace(s.CheckLabel(r.Of)+" check "+view.CheckWords(s, r, k)+": "+r.Command), 600)
}

func breachLine(s *threads.State, b threads.Breach) string {
	return terminal.Line(fmt.Sprintf("%s changed %s, which %s had claimed", s.Label(b.By), b.Path, b.Holder), 600)
}

// turnFacts is a turn's duration, usage and files on one line.
func turnFacts(cost view.TurnCost, t threads.Turn) string {
	var parts []string
	if cost.Inherited {
		parts = append(parts, "inherited")
	}
	if cost.Attempts > 1 {
		parts = append(parts, plural.Count(cost.Attempts, "attempt"))
	}
	if cost.Duration > 0 {
		parts = append(parts, cost.Duration.Round(10*time.Millisecond).String())
	}
	if !cost.Usage.IsZero() {
		parts = append(parts, view.Usage(cost.Usage))
	}
	if shown := t.Files[:min(len(t.Files), 20)]; len(shown) > 0 {
		files := "changed " + strings.Join(shown, ", ")
		if more := len(t.Files) - len(shown) + t.MoreFiles; more > 0 {
			files += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, files)
	}
	if t.Missed > 0 {
		parts = append(parts, fmt.Sprintf("written without having seen turn %d", t.Missed))
	}
	return terminal.Line(strings.Join(parts, " · "), 2000)
}
