package view

import (
	"fmt"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/threads"
)

// A Status is the JSON form of `rota status`. Scripts rely on it: fields may be added, never changed.
type Status struct {
	Needs []Need `json:"needs_user"`
	// Aside has the needs that the user has put aside.
	Aside   []Need       `json:"put_aside,omitempty"`
	Agents  []Presence   `json:"agents"`
	Project Project      `json:"project"`
	Threads ThreadCounts `json:"threads"`
	Links   []Link       `json:"links"`
	// Open has the open threads in which a turn or a check is under way or due, but for those of plans.
	Open []OpenThread `json:"open_threads"`
	// Plans has those that are running.
	Plans []PlanSummary `json:"plans,omitempty"`
	// SessionNote is the path of the latest.
	SessionNote string `json:"session_note,omitempty"`
	// Checkpoints are this checkout's, and missing outside git.
	Checkpoints *Checkpoints `json:"checkpoints,omitempty"`
}

// An OpenThread is the JSON form of a thread in a status.
type OpenThread struct {
	ID       string   `json:"id"`
	Subject  string   `json:"subject"`
	Activity Activity `json:"activity"`
}

// Checkpoints is the JSON form of what undo keeps. The limit is on the earlier steps alone.
type Checkpoints struct {
	checkpoint.Usage
	LimitBytes int64 `json:"limit_bytes"`
}

func (c Checkpoints) String() string {
	text := fmt.Sprintf("%s to undo, in %.1f MiB; earlier steps may take %d MiB", plural.Count(c.Steps, "step"), float64(c.Bytes)/(1<<20), c.LimitBytes>>20)
	if c.DroppedTurns > 0 {
		text += ", and those of " + plural.Count(c.DroppedTurns, "turn") + " were dropped or pruned"
	}
	if c.Saved != "" {
		text += "; what undo has replaced is in " + terminal.Line(c.Saved, 4096)
	}
	return text
}

// A Project is the JSON form of a project.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Path string `json:"path"`
	// Local says that it is at that path on this machine, and Listening that its watcher runs.
	Local     bool         `json:"local"`
	Listening bool         `json:"listening"`
	Shared    shared.Stats `json:"shared"`
	// Scanned is when what it shares last changed.
	Scanned time.Time `json:"scanned,omitzero"`
}

// A Link is the JSON form of a link.
type Link struct {
	Project
	Linked  time.Time `json:"linked"`
	Pending bool      `json:"pending"`
}

// LinkOf describes a link.
func LinkOf(l links.Link) Link {
	return Link{Project: Project{ID: l.ID, Name: l.Name, Path: l.Root}, Linked: l.Since, Pending: l.Pending}
}

// ThreadCounts is how many threads have each status.
type ThreadCounts struct {
	Open     int `json:"open"`
	Paused   int `json:"paused"`
	Resolved int `json:"resolved"`
	Stopped  int `json:"stopped"`
}

// CountThreads counts threads by their heads.
func CountThreads(heads []threads.Record) ThreadCounts {
	n := map[threads.Status]int{}
	for _, head := range heads {
		n[head.State.Status]++
	}
	return ThreadCounts{Open: n[threads.Open], Paused: n[threads.Paused], Resolved: n[threads.Resolved], Stopped: n[threads.Stopped]}
}

// Stats words what a project shares.
func Stats(s shared.Stats) string {
	return plural.Count(s.Routes, "route") + ", " + plural.Count(s.Types, "type") + " and " + plural.Count(s.Schemas, "schema")
}
