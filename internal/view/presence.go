package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// What an agent is doing.
const (
	Working = "working"
	Waiting = "waiting"
	Away    = "away"
)

// A Presence is the JSON form of an agent as it is now.
type Presence struct {
	Name   string `json:"name"`
	Runner string `json:"runner"`
	// Harness is the interactive CLI behind an external agent, if that is known.
	Harness string `json:"harness,omitempty"`
	State   string `json:"state"`
	// Thread is the one in which a worker has its turn.
	Thread string `json:"thread,omitempty"`
	// Unseen counts turns in the threads that are not closed.
	Unseen int `json:"unseen"`
}

// A Need is the JSON form of something that waits for the user.
type Need struct {
	// Kind is approval, question, paused, stopped, unmerged or quiet.
	Kind    string `json:"kind"`
	ID      string `json:"id,omitempty"`
	Thread  string `json:"thread,omitempty"`
	Text    string `json:"text"`
	Command string `json:"command"`
}

func writeAttention(w io.Writer, needs []Need, agents []Presence) error {
	var b strings.Builder
	if len(needs) == 0 {
		b.WriteString("Nothing needs you.\n")
	} else {
		b.WriteString("Needs you:\n")
	}
	for _, n := range needs {
		fmt.Fprintf(&b, "  %s\n    %s\n", terminal.Line(n.Text, 300), n.Command)
	}
	if _, err := fmt.Fprintln(w, b.String()); err != nil || len(agents) == 0 {
		return err
	}
	rows := [][]string{{"AGENT", "RUNNER", "STATE", "UNSEEN", "THREAD"}}
	for _, p := range agents {
		if p.Harness != "" {
			p.Runner = "live " + p.Harness
		}
		rows = append(rows, []string{p.Name, p.Runner, p.State, fmt.Sprint(p.Unseen), p.Thread})
	}
	if err := WriteTable(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w)
	return err
}
