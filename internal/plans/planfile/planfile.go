// Package planfile reads the plans that people keep in files, and ticks a task in one. It runs nothing.
package planfile

// MaxTasks is the most tasks that a plan may have.
const MaxTasks = 10_000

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
	// Needs has the ids of the tasks that must land first. It may leave out those that these need in turn.
	Needs []string `json:"needs,omitempty"`
	// Files are the paths that the task names.
	Files []string `json:"files,omitempty"`
	// Project is set for a task that names a project, as in "(in shop-web)".
	Project string `json:"project,omitempty"`
	// Done is set if the source says so. Skip is why the source wants the task left out, if it does.
	Done bool   `json:"done,omitempty"`
	Skip string `json:"skip,omitempty"`
	// File and Line say where the task is written.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Key tells the task from the others of its source. It stays the same when tasks are ticked, added or moved.
	Key string `json:"key,omitempty"`
}
