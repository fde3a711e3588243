package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
)

// WriteNotes writes a line for each note.
func WriteNotes(w io.Writer, matches []keeper.Match) error {
	rows := [][]string{{"TAG", "TYPE", "UPDATED", "SIZE", "LINKS", "TEXT"}}
	for _, n := range matches {
		rows = append(rows, []string{"#" + n.Tag, string(n.Type), view.Minute(n.Updated), fmt.Sprint(n.Size), fmt.Sprint(len(n.Links)), terminal.Line(n.Content, 60)})
	}
	return WriteTable(w, rows)
}

// Tree draws a tree of notes. A virtual parent ends with a slash.
func Tree(tree []keeper.Branch) string {
	var b strings.Builder
	for _, branch := range tree {
		b.WriteString(strings.Repeat("  ", strings.Count(branch.Tag, "/")) + "#" + branch.Tag)
		if branch.Note == nil {
			b.WriteString("/")
		}
		b.WriteString("\n" + Tree(branch.Children))
	}
	return b.String()
}

// WriteChanges writes a line for each change.
func WriteChanges(w io.Writer, changes []view.Change) error {
	rows := [][]string{{"REVISION", "TIME", "ACTION", "TAG", "BY", "VIA"}}
	for _, c := range changes {
		tag := "#" + c.Tag
		if c.Other != "" {
			tag += " (#" + c.Other + ")"
		}
		rows = append(rows, []string{fmt.Sprint(c.Revision), view.Minute(c.Time), string(c.Action), tag, c.By, c.Via})
	}
	return WriteTable(w, rows)
}
