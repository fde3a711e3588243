package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// An outcome is what came of a message or an action.
type outcome struct {
	// Thread is missing if the message was for Keeper alone.
	Thread *view.Thread `json:"thread,omitempty"`
	Notice string       `json:"notice,omitempty"`
	// Delivery says to whom a post goes, and when.
	Delivery view.Delivery `json:"delivery,omitzero"`
	// Show is a Keeper command that is the client's to finish: view, update, doc or instruct.
	Show keeper.Verb `json:"show,omitempty"`
	Note *view.Note  `json:"note,omitempty"`
	// Draft is a write-up that is not stored, since it would replace Note.
	Draft string `json:"draft,omitempty"`
	// Question is for the user, and nothing has been done. The request is to be sent again with the answer.
	Question string `json:"question,omitempty"`
	// Verb is the command that Question is about, if that would send nothing to an agent.
	Verb keeper.Verb `json:"verb,omitempty"`
	// Warning is set if the message seemed to ask something of Keeper that it did not get. It is also part of Notice.
	Warning string `json:"warning,omitempty"`
	// Undo takes back the deletion or the replacement of a note.
	Undo *view.NoteUndo `json:"undo,omitempty"`
}

// A doubtChoice says what to make of a save or an append that may be just prose. Without one it is
// prose, and the notice says so.
type doubtChoice string

const (
	askInDoubt     doubtChoice = "ask"
	commandInDoubt doubtChoice = "command"
	proseInDoubt   doubtChoice = "prose"
)

func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// redactionNotice is empty unless something was redacted.
func redactionNotice(redacted bool) string {
	if redacted {
		return ops.RedactionNotice
	}
	return ""
}

func (c *console) outcomeOf(ctx context.Context, result ops.Result, err error) (outcome, error) {
	if err != nil {
		return outcome{}, err
	}
	notice := sentences(result.Confirmation, redactionNotice(result.Redacted && !result.Repeat))
	return outcome{Thread: new(c.Threads.Formatter(ctx).Thread(result.Head, nil)), Notice: notice, Delivery: result.Delivery, Undo: result.Undo}, nil
}

// A sender is the operation that passes a message on to agents.
type sender func(ops.Message) (ops.Result, error)

func (c *console) parseMessage(ctx context.Context, f textForm) (ops.Message, error) {
	if !slices.Contains([]doubtChoice{"", askInDoubt, commandInDoubt, proseInDoubt}, f.Doubt) {
		return ops.Message{}, bus.ErrInvalid.With("doubt must be ask, command or prose, not %.40q", f.Doubt)
	}
	message, err := ops.ParseMessage(ctx, f.Text, func(context.Context) (*ops.Notes, error) { return c.Notes, nil })
	if message.Doubt != nil && f.Doubt == commandInDoubt {
		return message.Doubt.Confirmed, err
	}
	if message.Question != "" && f.Doubt == proseInDoubt {
		return ops.Message{Text: f.Text}, err
	}
	return message, err
}

// questionAbout returns what the user is to be asked first, if the client can ask.
func questionAbout(message ops.Message, f textForm) (out outcome, asks bool) {
	out = outcome{Question: message.Question}
	if message.Question != "" {
		out.Verb = message.Command.Verb
	}
	if message.Doubt != nil {
		out.Question = message.Doubt.Question
	}
	return out, out.Question != "" && f.Doubt == askInDoubt
}

// say sends what the user typed, or carries it out if it is a command for Keeper alone.
func (c *console) say(ctx context.Context, f textForm, send sender) (outcome, error) {
	if strings.TrimSpace(f.Text) == "" {
		return outcome{}, bus.ErrInvalid.With("the message is empty")
	}
	message, err := c.parseMessage(ctx, f)
	if err != nil {
		return outcome{}, err
	}
	if question, asks := questionAbout(message, f); asks {
		return question, nil
	}
	if message.ForKeeper() {
		return c.runCommand(ctx, message)
	}
	result, err := send(message)
	if errors.Is(err, threads.ErrNotOpen) && result.Confirmation != "" {
		const unsent = "The thread has ended, so no agent got the message."
		return outcome{Notice: sentences(result.Confirmation, unsent, redactionNotice(result.Redacted)), Undo: result.Undo}, nil
	}
	out, err := c.outcomeOf(ctx, result, err)
	if message.Context != "" && result.Delivery.Held != "" {
		out.Warning = result.Delivery.Sentence()
	}
	if message.Warning != "" {
		out.Warning = sentences(out.Warning, strings.ToUpper(message.Warning[:1])+message.Warning[1:]+".")
	}
	out.Notice = sentences(out.Notice, out.Warning)
	if message.Doubt != nil && f.Doubt != proseInDoubt {
		out.Notice = sentences(out.Notice, message.Doubt.Warning+".")
	}
	return out, err
}

// maySay is say for an action whose message is optional.
func (c *console) maySay(ctx context.Context, f textForm, send sender) (outcome, error) {
	if strings.TrimSpace(f.Text) != "" {
		return c.say(ctx, f, send)
	}
	result, err := send(ops.Message{})
	return c.outcomeOf(ctx, result, err)
}

func (c *console) runCommand(ctx context.Context, message ops.Message) (out outcome, err error) {
	switch verb := message.Command.Verb; verb {
	case keeper.VerbInstruct:
		out.Show = verb
	case keeper.VerbView, keeper.VerbUpdate, keeper.VerbDoc:
		tag := message.Command.Tags[0]
		note, getErr := c.Notes.Get(ctx, tag)
		note.Tag = tag
		if verb == keeper.VerbView || !errors.Is(getErr, bus.ErrNotFound) {
			err = reword(getErr, notFound, tag)
		}
		out.Show = verb
		out.Note = new(view.WholeNote(note))
	default:
		var applied ops.Applied
		applied, err = message.Apply(ctx)
		out = outcome{Notice: sentences(applied.Confirmation, redactionNotice(message.Redacts())), Undo: applied.Undo}
	}
	return out, err
}

// command takes a Keeper command where there is no agent to talk to.
func (c *console) command(r *http.Request, f textForm) (outcome, error) {
	message, err := c.parseMessage(r.Context(), f)
	question, asks := questionAbout(message, f)
	switch verb := message.Command.Verb; {
	case err != nil:
		return outcome{}, err
	case asks:
		return question, nil
	case message.Doubt != nil:
		return outcome{}, bus.ErrInvalid.With("%s", message.Doubt.Warning)
	case verb == "" && message.Warning != "":
		return outcome{}, bus.ErrInvalid.With("%s", message.Warning)
	case verb == "":
		return outcome{}, bus.ErrInvalid.With("that is no Keeper command: [instruct] lists them")
	case verb == keeper.VerbRead || verb == keeper.VerbPull:
		return outcome{}, bus.ErrInvalid.With("%s hands notes to agents: write it in a thread", verb)
	}
	return c.runCommand(r.Context(), message)
}
