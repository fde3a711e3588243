package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/keeper"
)

// A Note is the JSON form of a note. Scripts rely on it: fields may be added, never changed.
type Note struct {
	keeper.Meta
	Revision  uint64 `json:"revision"`
	Content   string `json:"content,omitempty"`
	MatchType string `json:"matchType,omitempty"`
}

// NoteOf describes a note without its content.
func NoteOf(n keeper.Note) Note { return Note{Meta: n.Meta, Revision: n.Revision} }

// WholeNote describes a note with its content.
func WholeNote(n keeper.Note) Note {
	return Note{Meta: n.Meta, Revision: n.Revision, Content: n.Content}
}

// WriteNotes writes a line for each note.
func WriteNotes(w io.Writer, matches []keeper.Match) error {
	rows := [][]string{{"TAG", "TYPE", "UPDATED", "SIZE", "LINKS", "TEXT"}}
	for _, n := range matches {
		rows = append(rows, []string{"#" + n.Tag, string(n.Type), Minute(n.Updated), fmt.Sprint(n.Size), fmt.Sprint(len(n.Links)), terminal.Line(n.Content, 60)})
	}
	return WriteTable(w, rows)
}

// A Branch is the JSON form of a tag with all below it.
type Branch struct {
	Tag string `json:"tag"`
	*Note
	Virtual  bool     `json:"virtual,omitempty"`
	Children []Branch `json:"children"`
}

// Branches describes a tree of notes.
func Branches(tree []keeper.Branch) []Branch {
	all := make([]Branch, len(tree))
	for i, b := range tree {
		if all[i] = (Branch{Tag: b.Tag, Virtual: b.Note == nil, Children: Branches(b.Children)}); b.Note != nil {
			all[i].Note = new(NoteOf(*b.Note))
		}
	}
	return all
}

// Tree draws a tree of notes. A virtual parent ends with a slash.
func Tree(tree []keeper.Branch) string {
	var b strings.Builder
	for _, branch := range tree {
		if b.WriteString(strings.Repeat("  ", strings.Count(branch.Tag, "/")) + "#" + branch.Tag); branch.Note == nil {
			b.WriteString("/")
		}
		b.WriteString("\n" + Tree(branch.Children))
	}
	return b.String()
}

// A Change is the JSON form of a step in the notes' history.
type Change struct {
	Revision uint64        `json:"revision"`
	Time     time.Time     `json:"time"`
	Action   keeper.Action `json:"action"`
	Tag      string        `json:"tag"`
	Other    string        `json:"other,omitempty"`
	By       string        `json:"by"`
	Via      string        `json:"via"`
	Content  string        `json:"content,omitempty"`
}

// ChangeOf describes a change.
func ChangeOf(c keeper.Change) Change {
	return Change{c.Note.Revision, c.Time, c.Action, c.Note.Tag, c.Other, c.By.Name, c.By.Via, c.Note.Content}
}

// WriteChanges writes a line for each change.
func WriteChanges(w io.Writer, changes []Change) error {
	rows := [][]string{{"REVISION", "TIME", "ACTION", "TAG", "BY", "VIA"}}
	for _, c := range changes {
		tag := "#" + c.Tag
		if c.Other != "" {
			tag += " (#" + c.Other + ")"
		}
		rows = append(rows, []string{fmt.Sprint(c.Revision), Minute(c.Time), string(c.Action), tag, c.By, c.Via})
	}
	return WriteTable(w, rows)
}

// KeeperReference lists the chat commands.
func KeeperReference() string {
	var b strings.Builder
	for _, help := range keeper.Reference() {
		fmt.Fprintf(&b, "  %-22s%s\n", help.Syntax, help.Description)
	}
	return b.String() + `Brackets are optional: [save] #tag is save #tag. A tag has letters, digits, - and _, and / nests it:
reading #design also reads #design/api. A manual note is your words; a doc is a model's write-up.`
}
