package view

import (
	"fmt"
	"iter"
	"strings"
	"time"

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

// A NoteUndo is the JSON form of a change to a note that can be taken back.
type NoteUndo struct {
	Tag      string `json:"tag"`
	Revision uint64 `json:"revision"`
}

// A DeletedNote is the JSON form of a note as it was before it was deleted.
type DeletedNote struct {
	Note
	Deleted Change `json:"deleted"`
}

// DeletedNotes describes deletions, without the notes' content.
func DeletedNotes(deletions []keeper.Deletion) []DeletedNote {
	all := make([]DeletedNote, len(deletions))
	for i, d := range deletions {
		all[i] = DeletedNote{Note: NoteOf(d.Last), Deleted: ChangeOf(d.Change)}
	}
	return all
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
		all[i] = (Branch{Tag: b.Tag, Virtual: b.Note == nil, Children: Branches(b.Children)})
		if b.Note != nil {
			all[i].Note = new(NoteOf(*b.Note))
		}
	}
	return all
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
	return Change{
		Revision: c.Note.Revision,
		Time:     c.Time,
		Action:   c.Action,
		Tag:      c.Note.Tag,
		Other:    c.Other,
		By:       c.By.Name,
		Via:      c.By.Via,
		Content:  c.Note.Content,
	}
}

// Changes describes a history.
func Changes(history iter.Seq2[keeper.Change, error]) ([]Change, error) {
	changes := []Change{}
	for change, err := range history {
		if err != nil {
			return nil, err
		}
		changes = append(changes, ChangeOf(change))
	}
	return changes, nil
}

// KeeperReference lists the chat commands.
func KeeperReference() string {
	var b strings.Builder
	for _, help := range keeper.Reference() {
		fmt.Fprintf(&b, "  %-22s%s\n", help.Syntax, help.Description)
	}
	return b.String() + `In brackets, as in [save] #tag, a command counts anywhere. Without them, rota asks before it replaces
or deletes a note, or takes a command from a question or from mid-sentence. A tag has letters, digits, - and _,
and / nests it: reading #design also reads #design/api. A manual note is your words; a doc is a model's write-up.`
}
