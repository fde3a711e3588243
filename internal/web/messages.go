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
	return outcome{Thread: new(c.Threads.Formatter(ctx).Thread(result.Head, nil)), Notice: notice, Delivery: result.Delivery}, nil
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
	return message, err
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
	if message.Doubt != nil && f.Doubt == askInDoubt {
		return outcome{Question: message.Doubt.Question}, nil
	}
	if message.ForKeeper() {
		return c.runCommand(ctx, message)
	}
	result, err := send(message)
	out, err := c.outcomeOf(ctx, result, err)
	if len(message.MissingTags) > 0 {
		out.Notice += " No memories were found under " + ops.Hashtags(message.MissingTags) + "."
	}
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
		out.Notice, err = message.Apply(ctx)
		out.Notice = sentences(out.Notice, redactionNotice(message.Redacts()))
	}
	return out, err
}

// command takes a Keeper command where there is no agent to talk to.
func (c *console) command(r *http.Request, f textForm) (outcome, error) {
	message, err := c.parseMessage(r.Context(), f)
	switch verb := message.Command.Verb; {
	case err != nil:
		return outcome{}, err
	case message.Doubt != nil && f.Doubt == askInDoubt:
		return outcome{Question: message.Doubt.Question}, nil
	case message.Doubt != nil:
		return outcome{}, bus.ErrInvalid.With("%s", message.Doubt.Warning)
	case verb == "":
		return outcome{}, bus.ErrInvalid.With("that is no Keeper command: [instruct] lists them")
	case verb == keeper.VerbRead || verb == keeper.VerbPull:
		return outcome{}, bus.ErrInvalid.With("%s hands notes to agents: write it in a thread", verb)
	}
	return c.runCommand(r.Context(), message)
}
