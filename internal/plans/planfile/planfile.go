// Package planfile reads the plans that people keep in files, and ticks a task in one. It runs nothing.
//
// [Read] takes a file or a folder, and [ReadMarkdown] a text. Both return only what [Validate] accepts.
// [Tick] marks one of those tasks as done, in any version of the file that holds it.
//
// Needs and Skip are written for a runner that takes a done task as satisfied at once, and a skipped one as
// satisfied once its own needs are. docs/plan-files.md describes the formats.
package planfile

import "github.com/rota-agents/rota/internal/base/bounded"

// The limits of a plan.
const (
	// MaxTasks is the most tasks that a plan may have.
	MaxTasks = 10_000
	// MaxNeeds is the most dependencies that all its tasks may have together.
	MaxNeeds = 100_000
	// MaxText is the most bytes in the title and the text of one task.
	MaxText = 256 << 10
	// MaxSize is the most bytes in a plan's file, or in all its files together.
	MaxSize = bounded.Text

	maxID    = 64
	maxFiles = 50
)

// A Plan is the tasks of one source, in the source's order.
type Plan struct {
	// Format is the name of the source's format, for people to read.
	Format string
	// Title is empty if the source has none.
	Title string
	Tasks []Task
	// Notices say, in a sentence each, what was left out or guessed that the user would want to know.
	Notices []string
}

// A Task is one piece of work, which lands as one commit.
type Task struct {
	// ID is the source's own, or else is made from the task's place.
	ID string `json:"id"`
	// Title is one line, without the id and the markers.
	Title string `json:"title"`
	// Text is all else that the source says of the task.
	Text string `json:"text,omitempty"`
	// Needs has the ids of the tasks that must land first, without those that an open one of them waits for in turn.
	Needs []string `json:"needs,omitempty"`
	// Files are the paths that the task names.
	Files []string `json:"files,omitempty"`
	// Project is set for a task that names a project, as in "(in shop-web)".
	Project string `json:"project,omitempty"`
	// Priority is above zero for a task that its tracker calls urgent, and below zero for one that can wait.
	Priority int `json:"priority,omitempty"`
	// Done is set if the source says so. Skip is why the source wants the task left out, if it does.
	Done bool   `json:"done,omitempty"`
	Skip string `json:"skip,omitempty"`
	// File and Line say where the task is written.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Key tells the task from the others of its source. It is made of the task's own words, so ticking it or
	// changing another task keeps it. In a checklist, the headings above a task count as its own words.
	Key string `json:"key,omitempty"`
	// Anchor lets [Tick] find the task after its text or its headings have changed. It is empty if another task
	// of the source has the same title.
	Anchor string `json:"anchor,omitempty"`
	// DoneStatus is what [Tick] sets the status to, for a task that has a status in place of a box.
	DoneStatus string `json:"done_status,omitempty"`
}
