package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
)

// shownResult is how much of a tool's result a person is shown. The export has all of it.
const shownResult = 2000

// WriteSessions writes a line for each session.
func WriteSessions(w io.Writer, sessions []agents.Session) error {
	rows := [][]string{{"ID", "AGENT", "TURNS", "UPDATED", "THREAD", "SUBJECT"}}
	for _, stored := range sessions {
		s := view.SessionOf(stored)
		rows = append(rows, []string{s.ID, describe(&stored.Thread.State, stored.Member.Agent), fmt.Sprint(s.Turns), view.Minute(s.Updated), s.Thread, s.Subject})
	}
	return WriteTable(w, rows)
}

// WriteMatches writes a line for each session that a search has found.
func WriteMatches(w io.Writer, sessions []view.Session) error {
	rows := [][]string{{"ID", "AGENT", "SUBJECT", "MATCH"}}
	for _, s := range sessions {
		rows = append(rows, []string{s.ID, s.Agent, terminal.Line(s.Subject, 40), terminal.Line(s.Match, 80)})
	}
	return WriteTable(w, rows)
}

// WriteSteps writes a session's transcript.
func WriteSteps(w io.Writer, s view.Session) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Session %s: %s\n", s.ID, terminal.Line(s.Subject, 200))
	fmt.Fprintln(&b, terminal.Line(fmt.Sprintf("%s (%s) %s", s.Agent, cmp.Or(s.Model, s.Runner), s.VendorSession), 400))
	said := ""
	for _, step := range s.Steps {
		if step.Type == "reply" && strings.TrimSpace(said) == step.Text {
			continue
		}
		fmt.Fprintf(&b, "\n%s %s · %s\n", rule, terminal.Line(string(step.Role), 40), step.Time.Local().Format(time.DateTime))
		said = step.Text
		if said != "" {
			fmt.Fprintln(&b, terminal.Indent(said, "  "))
		}
		for _, call := range step.Calls {
			fmt.Fprintln(&b, "→ "+terminal.Line(call.Name+" "+call.Arguments, 400))
		}
		if c := step.Compaction; c != nil {
			fmt.Fprintf(&b, "  From here on, the model is shown notes in place of the first %s.\n", plural.Count(c.From, "message"))
		}
		if step.Result != nil {
			fmt.Fprintln(&b, terminal.Indent(clip.Middle(step.Result.Output, shownResult), "  "))
		}
	}
	if s.Failure != "" {
		fmt.Fprintf(&b, "\nIts last turn failed:\n%s\n", terminal.Indent(s.Failure, "  "))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
