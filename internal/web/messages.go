package web

import (
	"context"
	"errors"
	"net/http"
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
	// Show is a Keeper command that is the client's to finish: view, update, doc or instruct.
	Show keeper.Verb `json:"show,omitempty"`
	Note *view.Note  `json:"note,omitempty"`
}

func (c *console) outcomeOf(ctx context.Context, result ops.Result, err error) (outcome, error) {
	if err != nil {
		return outcome{}, err
	}
	notice := result.Confirmation
	if result.Redacted && !result.Repeat {
		notice = strings.TrimSpace(notice + " What looked like a key was replaced with [REDACTED].")
	}
	return outcome{Thread: new(c.Threads.Formatter(ctx).Thread(result.Head, nil)), Notice: notice}, nil
}

// A sender is the operation that passes a message on to agents.
type sender func(ops.Message) (ops.Result, error)

func (c *console) parseMessage(ctx context.Context, text string) (ops.Message, error) {
	return ops.ParseMessage(ctx, text, func(context.Context) (*ops.Notes, error) { return c.Notes, nil })
}

// say sends what the user typed, or carries it out if it is a command for Keeper alone.
func (c *console) say(ctx context.Context, text string, send sender) (outcome, error) {
	if strings.TrimSpace(text) == "" {
		return outcome{}, bus.ErrInvalid.With("the message is empty")
	}
	message, err := c.parseMessage(ctx, text)
	if err != nil {
		return outcome{}, err
	}
	if message.ForKeeper() {
		return c.runCommand(ctx, message)
	}
	result, err := send(message)
	out, err := c.outcomeOf(ctx, result, err)
	if len(message.MissingTags) > 0 {
		out.Notice += " No memories were found under " + ops.Hashtags(message.MissingTags) + "."
	}
	return out, err
}

// maySay is say for an action whose message is optional.
func (c *console) maySay(ctx context.Context, text string, send sender) (outcome, error) {
	if strings.TrimSpace(text) != "" {
		return c.say(ctx, text, send)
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
	}
	return out, err
}

// command takes a Keeper command where there is no agent to talk to.
func (c *console) command(r *http.Request, f textForm) (outcome, error) {
	message, err := c.parseMessage(r.Context(), f.Text)
	switch verb := message.Command.Verb; {
	case err != nil:
		return outcome{}, err
	case verb == "":
		return outcome{}, bus.ErrInvalid.With("that is no Keeper command: [instruct] lists them")
	case verb == keeper.VerbRead || verb == keeper.VerbPull:
		return outcome{}, bus.ErrInvalid.With("%s hands notes to agents: write it in a thread", verb)
	}
	return c.runCommand(r.Context(), message)
}
