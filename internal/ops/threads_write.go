package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A Result is what came of a change to a thread.
type Result struct {
	// Head is the record that the change made.
	Head threads.Record
	// Repeat is set if a post with this key was stored before, so that nothing was added.
	Repeat bool
	// Redacted is set if the text held what looks like a key.
	Redacted bool
	// Applied says what the message's Keeper command did.
	Applied
	// NotListening names the linked projects in which a new thread waits until somebody syncs.
	NotListening []string
	// Delivery says to whom a post of the user's goes, and when. It is zero for any other change.
	Delivery view.Delivery
}

// afterChange writes the thread's file, and makes the result.
func (t *Threads) afterChange(ctx context.Context, head threads.Record, as, text string) Result {
	// A run that holds the thread keeps its file in step, without making the first turn wait for that.
	if head.State.Holder.Worker == "" || head.Turn != nil || head.State.Status != threads.Open {
		t.writeFile(ctx, head.State.ID)
	}
	return Result{Head: head, Redacted: t.client.RedactAs(as, text) != text}
}

// withNote saves the note of a message that has been sent, so that a refused message changes no note.
// If saving fails, the error comes with the result.
func withNote(ctx context.Context, result Result, message Message) (Result, error) {
	var err error
	if result.Applied, err = message.Apply(ctx); err != nil {
		return result, fmt.Errorf("the turn is posted, but the note is not saved: %w", err)
	}
	if !message.reads() {
		return result, nil
	}
	switch delivery := view.DeliveryOf(result.Head); {
	case delivery.Held != "":
		result.Confirmation = "No agent has read " + Hashtags(message.Command.Tags) + " yet: the notes wait with your message."
	case len(delivery.To) == 0:
		result.Confirmation = "Attached " + Hashtags(message.Command.Tags) + " to your message."
	}
	return result, nil
}

// keepUnsent saves the note of a message that came after its thread's end, since a note needs no agent.
// The refusal comes with the result.
func keepUnsent(ctx context.Context, message Message, refusal error) (Result, error) {
	applied, err := message.applyUnsent(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{Applied: applied, Redacted: message.Redacts()}
	return result, fmt.Errorf("#%s has the text, but the message is not sent: %w", message.Command.Tags[0], refusal)
}

// A PostRequest adds a turn.
type PostRequest struct {
	Thread, As string
	Message    Message
	// Key, if set, makes a repeat of the request add nothing.
	Key string
	// Interrupt ends the turns under way, and starts them again with the message in sight. It is for the user only.
	Interrupt bool
}

// Post adds a turn to a thread.
func (t *Threads) Post(ctx context.Context, r PostRequest) (Result, error) {
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return Result{}, err
	}
	post := threads.Post{Text: r.Message.Text, Context: r.Message.Context, Key: r.Key, Interrupt: r.Interrupt}
	posted, repeat, err := t.client.Post(ctx, head.State.ID, r.As, post)
	if errors.Is(err, threads.ErrNotOpen) && r.Message.saves() {
		return keepUnsent(ctx, r.Message, err)
	}
	if err != nil {
		return Result{}, err
	}
	result := t.afterChange(ctx, posted, r.As, r.Message.Text)
	if repeat {
		result.Repeat = true
		return result, nil
	}
	if r.As == names.User {
		result.Delivery = view.DeliveryOf(t.runs.AsIs(ctx, posted))
	}
	return withNote(ctx, result, r.Message)
}

// A ResumeRequest opens a thread again.
type ResumeRequest struct {
	Thread, As string
	// Message, if it has a text, is the next turn.
	Message Message
	// Add is added to the thread's limits.
	Add threads.Limits
	// Reopen includes a thread that is resolved.
	Reopen           bool
	AllowTestChanges bool
	// Worker, if set, is to hold the thread.
	Worker string
}

// Resume opens a thread again, with today's knowledge of its members' prices. If the user asks, none of them rests any longer.
func (t *Threads) Resume(ctx context.Context, r ResumeRequest) (Result, error) {
	find := t.Find
	if r.Worker != "" {
		// The holder takes the file in once the thread is open. Until then a member's text would be refused.
		find = t.locate
	}
	before, err := find(ctx, r.Thread)
	if err != nil {
		return Result{}, err
	}
	// If the team cannot be built from today's settings, the stored prices stay as they are.
	members, _ := t.planner.TeamOf(&before.State, t.Project().ID)
	head, err := t.client.Resume(ctx, before.State.ID, r.As, threads.Resumption{
		Add: r.Add, Text: r.Message.Text, Context: r.Message.Context, Reopen: r.Reopen,
		AllowTestChanges: r.AllowTestChanges, Worker: r.Worker, Priced: members.Priced(),
	})
	if err != nil {
		return Result{}, err
	}
	if r.As == names.User && r.Worker == "" {
		t.wakeMembers(ctx, &head.State)
	}
	return withNote(ctx, t.afterChange(ctx, head, r.As, r.Message.Text), r.Message)
}

// A SteerRequest pauses, stops or resolves a thread.
type SteerRequest struct {
	Thread, As string
	// Text is the resolution, for [Threads.Resolve].
	Text string
}

// Pause cancels the turn under way, and starts no other until the thread is resumed.
func (t *Threads) Pause(ctx context.Context, r SteerRequest) (Result, error) {
	return t.steer(ctx, r, func(ctx context.Context, thread *threads.State) (threads.Record, error) {
		if thread.Task != nil && thread.Status == threads.Open {
			return threads.Record{}, errOfTask(thread, nextstep.PausePlan, "cannot be paused by itself")
		}
		if thread.Task != nil {
			return threads.Record{}, errOfTask(thread, nextstep.SeeTask, "is "+thread.Standing())
		}
		return t.client.Pause(ctx, thread.ID, r.As)
	})
}

// Stop cancels the turn under way, and closes the thread.
func (t *Threads) Stop(ctx context.Context, r SteerRequest) (Result, error) {
	return t.steer(ctx, r, func(ctx context.Context, thread *threads.State) (threads.Record, error) {
		return t.client.Stop(ctx, thread.ID, r.As)
	})
}

// Resolve closes a thread as done. If an agent asks during its turn, the thread stays open until that has ended.
func (t *Threads) Resolve(ctx context.Context, r SteerRequest) (Result, error) {
	return t.steer(ctx, r, func(ctx context.Context, thread *threads.State) (threads.Record, error) {
		return t.client.Resolve(ctx, thread.ID, r.As, r.Text)
	})
}

func (t *Threads) steer(ctx context.Context, r SteerRequest, change func(context.Context, *threads.State) (threads.Record, error)) (Result, error) {
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return Result{}, err
	}
	if head, err = change(ctx, &head.State); err != nil {
		return Result{}, err
	}
	if head.State.Closed() {
		t.settle(ctx, &head.State)
	}
	return t.afterChange(ctx, head, r.As, r.Text), nil
}

// settle tidies a thread's work trees after its end. The thread has ended either way, so trouble is only a warning.
func (t *Threads) settle(ctx context.Context, thread *threads.State) {
	if thread.Task != nil {
		// The plan's run is freezing, landing or removing that tree.
		return
	}
	if err := t.checkouts.Settle(ctx, thread); err != nil && ctx.Err() == nil {
		t.settings.Warnf("the work trees cannot be tidied: %v", err)
	}
}

// SettleWhenClosed tidies the work trees of each thread that closes from now on, until ctx ends.
func (t *Threads) SettleWhenClosed(ctx context.Context) error {
	reader, err := t.conn.Reader(ctx, "", "", nil)
	if err != nil {
		return err
	}
	return reader.Each(ctx, func(entry bus.Entry) (bus.Delivery, error) {
		head, isOurs, err := t.client.RecordIn(entry)
		if isOurs && head.State.Isolated && head.State.Closed() {
			t.settle(ctx, &head.State)
		}
		return bus.Skipped, err
	})
}

// Conclude ends a run. It takes a last look at the files, and returns all that the run's summary shows.
func (t *Threads) Conclude(ctx context.Context, last threads.Record, as string) (view.Details, error) {
	last, err := t.checkouts.Confirm(ctx, last, as)
	if err != nil {
		return view.Details{}, err
	}
	t.writeFile(ctx, last.State.ID)
	t.settle(ctx, &last.State)
	return t.Outcome(ctx, last)
}

// Outcome is [Threads.Conclude] for anyone but the run itself. It too looks at the files, but stores nothing.
func (t *Threads) Outcome(ctx context.Context, last threads.Record) (view.Details, error) {
	details, err := t.Details(ctx, last, nil)
	if err != nil {
		return details, err
	}
	if details.Changes, err = t.ChangedFiles(ctx, &last.State); err != nil {
		t.settings.Warnf("the thread's changes cannot be shown: %v", err)
	}
	return details, nil
}

// A TickRequest checks or clears a box in a turn's task list.
type TickRequest struct {
	Thread, As string
	// Seq names the turn, and Box counts its boxes from 0.
	Seq  uint64
	Box  int
	Done bool
}

// Tick checks or clears a box.
func (t *Threads) Tick(ctx context.Context, r TickRequest) error {
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return err
	}
	turn, err := t.TurnAt(ctx, head, r.Seq)
	if err != nil {
		return err
	}
	boxes := len(markdown.Boxes(turn.Text))
	if r.Box < 0 || r.Box >= boxes {
		return bus.ErrInvalid.With("turn %d has no box %d: it has %d, counted from 0", turn.N, r.Box, boxes)
	}
	_, err = t.client.Tick(ctx, &head.State, r.As, threads.Ticks{turn.N: {r.Box: r.Done}})
	return err
}
