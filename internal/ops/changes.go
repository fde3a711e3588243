package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/threads"
)

// A Selection says how much of a thread's changes is wanted.
type Selection = checkouts.Selection

// commentedTurns is how many of a thread's latest turns are searched for comments.
const commentedTurns = 500

// Changes returns what a thread has changed, with the evidence about those very files and the comments on their lines.
func (t *Threads) Changes(ctx context.Context, head threads.Record, wanted Selection) (view.ThreadDiff, error) {
	head = t.runs.AsIs(ctx, head)
	task, err := t.storedTask(ctx, &head.State)
	if err != nil {
		return view.ThreadDiff{}, err
	}
	comments, err := t.comments(ctx, head, task)
	if err != nil {
		return view.ThreadDiff{}, err
	}
	works, err := t.checkouts.Folders(ctx, head, wanted, comments)
	return view.ThreadDiff{Folders: works, Comments: commentRoute(&head.State, task)}, err
}

// storedTask is nil unless the thread is a task's, and its plan is still stored.
func (t *Threads) storedTask(ctx context.Context, thread *threads.State) (*plans.Task, error) {
	if thread.Task == nil {
		return nil, nil
	}
	state, err := t.plans().Load(ctx, thread.Task.Plan)
	if errors.Is(err, bus.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return state.Task(thread.Task.ID), nil
}

func commentRoute(thread *threads.State, task *plans.Task) view.CommentRoute {
	switch {
	case !thread.Closed():
		return view.CommentPosts
	case thread.Task == nil:
		return view.CommentReopens
	case task == nil:
		return ""
	case slices.Contains([]plans.Status{plans.Failed, plans.Skipped, plans.Waiting}, task.Status) || task.IsHeld():
		return view.CommentRetries
	case task.Status == plans.Landed:
		return view.CommentAddsTask
	}
	return ""
}

// comments finds the user's comments among a thread's turns.
func (t *Threads) comments(ctx context.Context, head threads.Record, task *plans.Task) ([]view.Annotation, error) {
	page, err := t.client.Page(ctx, head, 0, commentedTurns)
	var found []view.Annotation
	for _, turn := range page.Turns {
		text := turn.Text
		// A retried task's opening message ends with the note, and may begin with an agent's words.
		if turn.N == 1 && task != nil && task.Note != "" && strings.HasSuffix(strings.TrimSpace(text), task.Note) {
			text = task.Note
		}
		if !turn.Author.IsUser() {
			continue
		}
		for _, comment := range view.CommentsIn(text) {
			comment.Turn = turn.N
			comment.Fate = fateOf(head, turn.N)
			found = append(found, comment)
		}
	}
	for _, comment := range view.CommentsIn(waitingNote(task)) {
		comment.Fate = "It waits for the task to start again."
		found = append(found, comment)
	}
	return found, err
}

// waitingNote is what the user has said with a retry that has not begun.
func waitingNote(task *plans.Task) string {
	if task == nil || task.Status != plans.Waiting || !task.Fresh {
		return ""
	}
	return task.Note
}

// fateOf says who has had the user's message n, or else how it is to reach them.
func fateOf(head threads.Record, n int) string {
	thread := &head.State
	var readers []string
	for _, m := range thread.Members {
		isReading := slices.ContainsFunc(thread.Grants, func(g threads.Grant) bool {
			return g.Kind == threads.GrantTurn && g.Member == m.Speaker && g.Worker != "" && g.Sees >= n
		})
		if isReading || max(m.Seen, m.Heard) >= n {
			readers = append(readers, thread.Label(m.Speaker))
		}
	}
	if len(readers) > 0 {
		return "It has reached " + strings.Join(readers, ", ") + "."
	}
	return view.DeliveryOf(head).Sentence()
}

// A CommentRequest sends the user's comment on some lines of a thread's changes.
type CommentRequest struct {
	Thread string
	Place  view.Place
	Text   string
	// Route is what the user has agreed to. If it is empty, the comment is posted.
	Route view.CommentRoute
	// Add is added to the limits of a thread that is reopened. One that has reached its last round gets one more unasked.
	Add threads.Limits
	// Key, if set, makes a repeat of a post add nothing.
	Key string
}

// A CommentResult is what came of a comment. One that has gone to a task of a plan has no [Result.Head].
type CommentResult struct {
	Result
	// Task is the one that was retried or added.
	Task string
}

// Comment sends a comment as the user's message. Nothing in it is a command for Keeper.
func (c Console) Comment(ctx context.Context, r CommentRequest) (CommentResult, error) {
	t := c.Threads
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return CommentResult{}, err
	}
	if err := checkComment(&head.State, r); err != nil {
		return CommentResult{}, err
	}
	message := Message{Text: view.CommentText(r.Place, strings.TrimSpace(r.Text))}
	var result Result
	switch r.Route {
	case "", view.CommentPosts:
		result, err = t.Post(ctx, PostRequest{Thread: head.State.ID, As: names.User, Message: message, Key: r.Key})
	case view.CommentReopens:
		if head.State.Rounds > 0 && head.State.Round >= head.State.Rounds {
			r.Add.Rounds = max(r.Add.Rounds, 1)
		}
		result, err = c.Continue(ctx, ResumeRequest{Thread: head.State.ID, As: names.User, Message: message, Add: r.Add})
		if err == nil {
			result.Delivery = view.DeliveryOf(result.Head)
		}
	case view.CommentRetries, view.CommentAddsTask:
		return t.commentOnTask(ctx, &head.State, r.Route, message.Text)
	default:
		err = bus.ErrInvalid.With("route must be post, reopen, retry or add_task, not %.40q", r.Route)
	}
	return CommentResult{Result: result}, err
}

// lastLine is the highest number of a line that a comment's message can hold.
const lastLine = 999_999_999

func checkComment(thread *threads.State, r CommentRequest) error {
	place := r.Place
	isCandidate := func(m threads.Member) bool { return m.Name == place.Agent }
	switch {
	case strings.TrimSpace(r.Text) == "":
		return bus.ErrInvalid.With("the comment is empty")
	case place.Path == "":
		return bus.ErrInvalid.With("path is missing: name the file that the comment is about")
	case place.Side != view.OldSide && place.Side != view.NewSide:
		return bus.ErrInvalid.With("side must be old or new, not %.40q", place.Side)
	case place.Line < 1 || place.Line > lastLine || place.StartLine < 0 || place.StartLine > place.Line:
		return bus.ErrInvalid.With("line must be the number of a line, from 1, and start_line at most that")
	case place.Agent != "" && !slices.ContainsFunc(thread.Candidates(), isCandidate):
		return bus.ErrInvalid.With("%.40q has no work tree in thread %s", place.Agent, thread.ID)
	}
	return nil
}

// commentOnTask retries a thread's task with a message, or adds a task that consists of it.
func (t *Threads) commentOnTask(ctx context.Context, thread *threads.State, route view.CommentRoute, message string) (CommentResult, error) {
	task, err := t.storedTask(ctx, thread)
	if err != nil {
		return CommentResult{}, err
	}
	if task == nil {
		return CommentResult{}, bus.ErrInvalid.With("thread %s is no task of a plan", thread.ID)
	}
	plan := thread.Task.Plan
	result := CommentResult{Task: task.ID}
	if route == view.CommentRetries {
		err = t.plans().Retry(ctx, plan, names.User, *task, message)
		result.Confirmation = fmt.Sprintf("Task %s is tried again with your comment", task.ID)
	} else {
		title := "Follow up on a comment on task " + task.ID
		added, addErr := t.plans().Add(ctx, plan, names.User, planfile.Task{Title: title, Text: message, Needs: []string{task.ID}})
		err = addErr
		result.Task = added.ID
		result.Confirmation = fmt.Sprintf("Your comment is the new task %s, which runs", added.ID)
	}
	if err != nil {
		return CommentResult{}, err
	}
	result.Redacted = t.client.RedactAs(names.User, message) != message
	if root, err := t.plans().Root(ctx, plan); err == nil && t.runs.AsIs(ctx, root).State.Status == threads.Open {
		result.Confirmation += " at the plan’s next free place."
	} else {
		result.Confirmation += " once the plan is resumed."
	}
	return result, nil
}
