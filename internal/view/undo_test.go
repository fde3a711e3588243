package view

import (
	"testing"

	"github.com/rota-agents/rota/internal/workspace/checkpoint"
)

func TestUndoNamesMovesAndTheSavedFolder(t *testing.T) {
	plan := &checkpoint.Plan{
		Moves:   []checkpoint.Move{{From: ".env.bak", To: ".env"}},
		Changes: []checkpoint.Change{{Path: "new", Action: checkpoint.Remove}},
		Saved:   "/saved",
	}
	const changes = "  move     .env (back from .env.bak)\n  remove   new"
	for done, want := range map[bool]string{false: changes, true: changes + "\nWhat was removed is in /saved"} {
		if got := UndoOf(plan, done).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
