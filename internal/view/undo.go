package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
)

// An Undo is the JSON form of an undo.
type Undo struct {
	// Done is false after a dry run or a refusal.
	Done    bool                `json:"done"`
	Steps   []checkpoint.Record `json:"steps"`
	Changes []UndoChange        `json:"changes"`
	// Saved is the folder with the files that the undo removed or overwrote, if there were any.
	Saved string `json:"saved,omitempty"`
}

// An UndoChange is what happens to one path. The action is restore, recreate, remove, move or skip.
type UndoChange struct {
	Path     string `json:"path"`
	Action   string `json:"action"`
	From     string `json:"from,omitempty"`
	Conflict bool   `json:"conflict,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// UndoOf describes a plan.
func UndoOf(plan *checkpoint.Plan, done bool) Undo {
	u := Undo{Done: done, Steps: plan.Steps, Changes: []UndoChange{}}
	if done {
		u.Saved = plan.Saved
	}
	for _, m := range plan.Moves {
		u.Changes = append(u.Changes, UndoChange{Path: m.To, Action: "move", From: m.From, Conflict: slices.Contains(plan.Conflicts, m.To)})
	}
	for _, c := range plan.Changes {
		u.Changes = append(u.Changes, UndoChange{Path: c.Path, Action: string(c.Action), Conflict: slices.Contains(plan.Conflicts, c.Path)})
	}
	for _, s := range plan.Skipped {
		u.Changes = append(u.Changes, UndoChange{Path: s.Path, Action: "skip", Reason: s.Reason.String()})
	}
	return u
}

func (u Undo) String() string {
	verb := "Would undo"
	if u.Done {
		verb = "Undid"
	}
	var lines []string
	for _, step := range u.Steps {
		lines = append(lines, terminal.Line(fmt.Sprintf("%s %s, by %s at %s", verb, step.What, step.Agent, Minute(step.Began)), 300))
	}
	for _, c := range u.Changes {
		line := fmt.Sprintf("  %-9s%s", c.Action, terminal.Line(c.Path, 4096))
		switch {
		case c.Conflict:
			line += " (changed since)"
		case c.From != "":
			line += " (back from " + terminal.Line(c.From, 4096) + ")"
		case c.Reason != "":
			line += " (" + c.Reason + ")"
		}
		lines = append(lines, line)
	}
	saved := func(action checkpoint.Action, fate string) {
		if u.Saved != "" && slices.ContainsFunc(u.Changes, func(c UndoChange) bool { return c.Action == string(action) }) {
			lines = append(lines, "What was "+fate+" is in "+terminal.Line(u.Saved, 4096))
		}
	}
	saved(checkpoint.Restore, "overwritten")
	saved(checkpoint.Remove, "removed")
	return strings.Join(lines, "\n")
}
