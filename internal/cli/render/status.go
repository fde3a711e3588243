package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
)

// WriteStatus writes a status for people.
func WriteStatus(w io.Writer, s view.Status) error {
	if err := writeAttention(w, s); err != nil {
		return err
	}
	if err := writeOpenThreads(w, s.Open); err != nil {
		return err
	}
	if len(s.Plans) > 0 {
		if err := WritePlans(w, s.Plans); err != nil {
			return err
		}
		if _, err := fmt.Fprintln(w); err != nil {
			return err
		}
	}
	rows := [][]string{{"PROJECT", "ID", "STATE", "SHARES", "AS OF", "PATH"}, projectRow(s.Project)}
	for _, l := range s.Links {
		row := projectRow(l.Project)
		if l.Pending {
			row[2] = "has not agreed yet"
			row[3] = ""
			row[4] = ""
		}
		rows = append(rows, row)
	}
	if err := WriteTable(w, rows); err != nil {
		return err
	}
	text := fmt.Sprintf("\nThreads: %d open, %d paused, %d resolved, %d stopped\n", s.Threads.Open, s.Threads.Paused, s.Threads.Resolved, s.Threads.Stopped)
	if s.Checkpoints != nil && s.Checkpoints.Bytes > 0 {
		text += "Checkpoints: " + s.Checkpoints.String() + "\n"
	}
	if len(s.Links) == 0 {
		text += "No project is linked. `rota link PATH` links one.\n"
	}
	if s.SessionNote != "" {
		text += "Latest session note: " + terminal.Line(s.SessionNote, 400) + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

func projectRow(p view.Project) []string {
	row := []string{p.Name, p.ID, "not listening", "nothing yet", "never synced", p.Path}
	if p.Listening {
		row[2] = "listening"
	}
	if !p.Scanned.IsZero() {
		row[3] = view.Stats(p.Shared)
		row[4] = view.Minute(p.Scanned)
	}
	if !p.Local && p.Path != "" {
		row[5] += " (moved, or on another machine)"
	}
	return row
}

func writeOpenThreads(w io.Writer, open []view.OpenThread) error {
	if len(open) == 0 {
		return nil
	}
	rows := [][]string{{"THREAD", "STATE", "SUBJECT"}}
	for _, t := range open {
		rows = append(rows, []string{t.ID, t.Activity.Text, t.Subject})
	}
	if err := WriteTable(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w)
	return err
}

func writeAttention(w io.Writer, status view.Status) error {
	needs := status.Needs
	agents := status.Agents
	var b strings.Builder
	if len(needs) == 0 {
		b.WriteString("Nothing needs you.\n")
	} else {
		b.WriteString("Needs you:\n")
	}
	for _, n := range needs {
		fmt.Fprintf(&b, "  %s\n    %s\n", terminal.Line(n.Text, 300), n.Command)
		if remarks := n.Run.Remarks(); remarks != "" {
			fmt.Fprintln(&b, terminal.Indent(remarks, "    "))
		}
	}
	if len(status.Aside) > 0 {
		fmt.Fprintf(&b, "Put aside in the console's Inbox: %d.\n", len(status.Aside))
	}
	if _, err := fmt.Fprintln(w, b.String()); err != nil || len(agents) == 0 {
		return err
	}
	rows := [][]string{{"AGENT", "RUNNER", "STATE", "UNSEEN", "THREAD"}}
	for _, p := range agents {
		if p.Harness != "" {
			p.Runner = "live " + p.Harness
		}
		rows = append(rows, []string{p.Name, p.Runner, p.Activity.Text, fmt.Sprint(p.Unseen), p.Thread})
	}
	if err := WriteTable(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w)
	return err
}
