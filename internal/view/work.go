package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/plural"
	"github.com/rota-agents/rota/internal/terminal"
	"github.com/rota-agents/rota/threads"
)

// A Candidate is the JSON form of an agent's unmerged work.
type Candidate struct {
	Agent  string   `json:"agent"`
	Branch string   `json:"branch"`
	Path   string   `json:"path"`
	Files  []string `json:"files"`
	// Passed is missing if no check has run on it, or its pass is out of date.
	Passed *bool `json:"check_passed,omitempty"`
	Best   bool  `json:"best,omitempty"`
}

// Candidates has a line for each.
func Candidates(all []Candidate) string {
	lines := make([]string, len(all))
	for i, c := range all {
		lines[i] = fmt.Sprintf("%s: %s on the branch %s", c.Agent, plural.Count(len(c.Files), "file"), c.Branch)
		if c.Passed != nil && *c.Passed {
			lines[i] += ", check passes"
		} else if c.Passed != nil {
			lines[i] += ", check fails"
		}
		if c.Best {
			lines[i] += ", the judge's choice"
		}
	}
	return strings.Join(lines, "\n")
}

// A Check is the JSON form of a check's latest result.
type Check struct {
	Project string `json:"project"`
	// Agent is set if it ran in that one's work tree.
	Agent    string `json:"agent,omitempty"`
	Command  string `json:"command"`
	Passed   bool   `json:"passed"`
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output"`
}

func checkOf(s *threads.State, r threads.CheckResult) Check {
	return Check{s.ProjectName(r.Of), r.Of.Name, r.Command, r.ExitCode == 0, r.ExitCode, r.Output}
}

func checkLine(s *threads.State, r threads.CheckResult) string {
	line := strings.TrimSpace(s.CheckLabel(r.Of) + " check passes")
	if r.ExitCode != 0 {
		line = strings.TrimSpace(fmt.Sprintf("%s check fails with exit code %d", s.CheckLabel(r.Of), r.ExitCode))
	}
	return terminal.Line(line+": "+r.Command, 300)
}

// lastLines is the end of a check's output, where the cause usually is.
func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	lines = lines[max(0, len(lines)-10):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.300s", line)
	}
	return strings.Join(lines, "\n")
}

// A Breach is the JSON form of a change to a path that another had claimed.
type Breach struct {
	Path   string `json:"path"`
	Holder string `json:"holder"`
	Agent  string `json:"agent"`
	Turn   int    `json:"turn,omitempty"`
}

func breachLine(s *threads.State, b threads.Breach) string {
	return terminal.Line(fmt.Sprintf("%s changed %s, which %s had claimed", s.Label(b.By), b.Path, b.Holder), 600)
}

// account is a turn's duration, usage and files on one line.
func account(t threads.Turn) string {
	var parts []string
	if t.Duration > 0 {
		parts = append(parts, t.Duration.Round(10*time.Millisecond).String())
	}
	if !t.Usage.IsZero() {
		parts = append(parts, Usage(t.Usage))
	}
	if shown := t.Files[:min(len(t.Files), 20)]; len(shown) > 0 {
		files := "changed " + strings.Join(shown, ", ")
		if more := len(t.Files) - len(shown) + t.MoreFiles; more > 0 {
			files += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, files)
	}
	return terminal.Line(strings.Join(parts, " · "), 2000)
}

// Details is what is shown of a thread beyond its head and turns.
type Details struct {
	Checks []threads.CheckResult
	// Patches is by the turn's number.
	Patches    map[int]string
	Candidates []Candidate
}
