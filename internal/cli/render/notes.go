package render

import (
	"fmt"
	"io"
	"iter"
	"slices"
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

// WriteDeletedNotes writes a line for each deleted note.
func WriteDeletedNotes(w io.Writer, deletions []keeper.Deletion) error {
	rows := [][]string{{"TAG", "DELETED", "BY", "TEXT"}}
	for _, d := range deletions {
		rows = append(rows, []string{"#" + d.Last.Tag, view.Minute(d.Change.Time), d.Change.By.Name, terminal.Line(d.Last.Content, 60)})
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

// WriteHistory writes a line for each change, with its text below: whole, or else cut to one line.
// Of an append it shows only what was added, and of a change that left the text alone, nothing.
func WriteHistory(w io.Writer, history iter.Seq2[keeper.Change, error], whole bool) error {
	rows := [][]string{{"REVISION", "TIME", "ACTION", "TAG", "BY", "VIA"}}
	texts := []string{""}
	before := map[string]string{}
	for c, err := range history {
		if err != nil {
			return err
		}
		tag := "#" + c.Note.Tag
		if c.Other != "" {
			tag += " (#" + c.Other + ")"
		}
		rows = append(rows, []string{fmt.Sprint(c.Note.Revision), view.Minute(c.Time), string(c.Action), tag, c.By.Name, c.By.Via})
		text := newText(c, before[c.Note.Tag])
		if !whole {
			text = terminal.Line(text, 76)
		}
		// A part of a string would keep all of it in memory.
		texts = append(texts, strings.Clone(text))
		before[c.Note.Tag] = c.Note.Content
	}
	var table, out strings.Builder
	if err := WriteTable(&table, rows); err != nil {
		return err
	}
	for i, line := range slices.Collect(strings.Lines(table.String())) {
		out.WriteString(line)
		if texts[i] != "" {
			out.WriteString(terminal.Indent(texts[i], "    ") + "\n")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func newText(c keeper.Change, before string) string {
	switch {
	case c.Note.Content == before:
		return ""
	case c.Action == keeper.Append && before != "":
		return strings.TrimPrefix(c.Note.Content, before+keeper.Separator)
	}
	return c.Note.Content
}
