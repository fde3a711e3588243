package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
)

// A Pruning is what a prune removes, and what it keeps although that is old enough.
type Pruning struct {
	Threads     []Pruned     `json:"threads"`
	Plans       []Pruned     `json:"plans"`
	Sessions    []Pruned     `json:"sessions"`
	WorkTrees   []string     `json:"work_trees"`
	Checkpoints int          `json:"checkpoints"`
	Notes       []PrunedNote `json:"notes"`
	Kept        []Pruned     `json:"kept"`
	Removed     bool         `json:"removed"`
}

// Pruned is a thread, a plan or a session. Reason says why it is kept, if it is.
type Pruned struct {
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Updated time.Time `json:"updated"`
	Reason  string    `json:"reason,omitempty"`
}

// A PrunedNote is a deleted note, whose history is removed.
type PrunedNote struct {
	Tag string `json:"tag"`
	// Deleted is when the note left this tag.
	Deleted time.Time `json:"deleted"`
}

// Empty reports whether there is nothing to remove.
func (p Pruning) Empty() bool {
	return len(p.Plans)+len(p.Threads)+len(p.Sessions)+len(p.WorkTrees)+len(p.Notes)+p.Checkpoints == 0
}

// Summary counts what is removed.
func (p Pruning) Summary() string {
	summary := fmt.Sprintf("%s, %s, %s and %s", plural.Count(len(p.Threads), "thread"), plural.Count(len(p.Sessions), "session"),
		plural.Count(len(p.WorkTrees), "work tree"), plural.Count(p.Checkpoints, "checkpoint"))
	if len(p.Plans) > 0 {
		summary = plural.Count(len(p.Plans), "plan") + ", " + summary
	}
	if len(p.Notes) > 0 {
		summary += ", and the history of " + plural.Count(len(p.Notes), "deleted note")
	}
	return summary
}

func (p Pruning) String() string {
	var b strings.Builder
	list := func(verb string, items []Pruned) {
		for _, item := range items {
			fmt.Fprintf(&b, "%s %s  %s  %s\n", verb, item.ID, Minute(item.Updated), terminal.Line(item.Subject, 60))
			if item.Reason != "" {
				fmt.Fprintf(&b, "  because %s\n", item.Reason)
			}
		}
	}
	list("remove plan", p.Plans)
	list("remove thread", p.Threads)
	list("remove session", p.Sessions)
	for _, tree := range p.WorkTrees {
		fmt.Fprintf(&b, "remove work tree %s\n", tree)
	}
	if p.Checkpoints > 0 {
		fmt.Fprintf(&b, "remove %s, which undo then cannot take back\n", plural.Count(p.Checkpoints, "checkpoint"))
	}
	for _, note := range p.Notes {
		fmt.Fprintf(&b, "remove the history of #%s  %s  which then cannot be restored\n", note.Tag, Minute(note.Deleted))
	}
	list("keep", p.Kept)
	if p.Empty() {
		b.WriteString("There is nothing to remove.")
	}
	return strings.TrimSpace(b.String())
}
