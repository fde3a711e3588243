package web

import (
	"cmp"
	"context"
	"net/http"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (c *console) addChangesTo(routes *router) {
	routes.alias("GET /threads/{id}/changes", c.changesPage)
	routes.alias("GET /threads/{id}/changes/files", part("changed-files", c.changedFiles))
	routes.add("GET /api/threads/{id}/changes", reading(c.changes))
	routes.add("POST /api/threads/{id}/comments", steering(c.comment))
}

// The page opens with this many files of each folder, and with the lines of those that this many rows hold.
// That is more than a screen shows.
const (
	firstFiles = 12
	firstRows  = 200
)

type changesPage struct {
	threadFrame
	Folders []shownFolder
	Route   commentRoute
}

type shownFolder struct {
	view.FolderDiff
	Thread string
	Shown  []shownFile
}

func (f shownFolder) IsWhole() bool { return len(f.Files) == f.FileCount }

// A commentRoute is what the form for a comment offers.
type commentRoute struct {
	Route       view.CommentRoute
	Label, Hint string
}

func offerFor(route view.CommentRoute, thread *threads.State) commentRoute {
	offer := commentRoute{Route: route, Label: "Send to the agents"}
	switch {
	case route == view.CommentReopens && thread.Rounds > 0 && thread.Round >= thread.Rounds:
		offer.Label = "Reopen with this comment"
		offer.Hint = "The thread has ended in its last round. Your comment gives it one more."
	case route == view.CommentReopens:
		offer.Label = "Reopen with this comment"
		offer.Hint = "The thread has ended. Your comment sets the agents to work again."
	case route == view.CommentRetries:
		offer.Label = "Retry with this comment"
		offer.Hint = "The task starts again from its work so far."
	case route == view.CommentAddsTask:
		offer.Label = "Add a task with this comment"
		offer.Hint = "This task has landed, so your comment becomes a new one in its plan."
	case route == "":
		offer.Hint = "The plan is going on with this task. Send your comment from its latest thread, or when it has landed or failed."
	case thread.Status == threads.Paused:
		offer.Hint = "The thread is paused, so your comment waits until it is resumed."
	}
	return offer
}

// changesPage has the first files with their lines. With ?heads it has all files, and no lines.
func (c *console) changesPage(w http.ResponseWriter, r *http.Request) error {
	return c.show(w, r, "changes", func() (string, any, error) {
		head, err := c.head(r)
		if err != nil {
			return "", nil, err
		}
		wanted := ops.Selection{Most: firstFiles}
		rows := firstRows
		if r.URL.Query().Has("heads") {
			wanted = ops.Selection{CountsOnly: true}
			rows = 0
		}
		diff, diffErr := c.Threads.Changes(r.Context(), head, wanted)
		frame, frameErr := c.frame(r, head, "changes")
		page := changesPage{threadFrame: frame, Route: offerFor(diff.Comments, &head.State)}
		for _, folder := range diff.Folders {
			shown := shownFolder{FolderDiff: folder, Thread: head.State.ID}
			for _, file := range folder.Files {
				s := shownFile{FileDiff: file, takesComments: true}
				s.HasLines = rows > 0 && !s.IsLong()
				if s.HasLines {
					rows -= rowsOf(file)
				}
				shown.Shown = append(shown.Shown, s)
			}
			page.Folders = append(page.Folders, shown)
		}
		return head.State.Subject, page, cmp.Or(diffErr, frameErr)
	})
}

// rowsOf is about how many rows a file takes on a screen.
func rowsOf(file view.FileDiff) int {
	const headRows, rowLength = 3, 200
	rows := headRows
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			rows += 1 + len(line.Text)/rowLength
		}
	}
	return rows
}

// changes returns all files, or those whose ids the query gives.
func (c *console) changes(r *http.Request) (view.ThreadDiff, error) {
	head, err := c.head(r)
	if err != nil {
		return view.ThreadDiff{}, err
	}
	query := r.URL.Query()
	return c.Threads.Changes(r.Context(), head, ops.Selection{IDs: query["file"], CountsOnly: query.Has("heads")})
}

func (c *console) changedFiles(r *http.Request) (files []shownFile, err error) {
	diff, err := c.changes(r)
	for _, folder := range diff.Folders {
		for _, file := range folder.Files {
			files = append(files, shownFile{FileDiff: file, HasLines: true, takesComments: true})
		}
	}
	return files, err
}

type commentForm struct {
	limitsForm
	view.Place
	Text  string            `json:"text"`
	Route view.CommentRoute `json:"route"`
	ID    string            `json:"id"`
}

type commentOutcome struct {
	Notice   string        `json:"notice"`
	Delivery view.Delivery `json:"delivery,omitzero"`
	// Task is the one that the comment has retried or added.
	Task string `json:"task,omitempty"`
}

func (c *console) comment(ctx context.Context, thread string, f commentForm) (commentOutcome, error) {
	add, err := f.limits()
	if err != nil {
		return commentOutcome{}, err
	}
	f.Path = view.UnquotePath(f.Path)
	result, err := c.Console.Comment(ctx, ops.CommentRequest{Thread: thread, Place: f.Place, Text: f.Text, Route: f.Route, Add: add, Key: f.ID})
	notice := sentences(cmp.Or(result.Confirmation, "Your comment is sent."), result.Delivery.Sentence(), redactionNotice(result.Redacted))
	return commentOutcome{Notice: notice, Delivery: result.Delivery, Task: result.Task}, err
}
