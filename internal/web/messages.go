package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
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

func (c *console) outcomeOf(ctx context.Context, head threads.Record, err error) (outcome, error) {
	if err != nil {
		return outcome{}, err
	}
	return outcome{Thread: new(c.Formatter(ctx).Thread(head, nil))}, nil
}

// A sender passes a message on to agents, and reports whether it had done so before.
type sender func(app.Said) (head threads.Record, repeat bool, err error)

// say carries out the Keeper command in what the user typed, and sends the rest.
func (c *console) say(ctx context.Context, text string, send sender) (outcome, error) {
	if strings.TrimSpace(text) == "" {
		return outcome{}, bus.ErrInvalid.With("the message is empty")
	}
	heard, err := c.Hear(ctx, text)
	if err != nil {
		return outcome{}, err
	}
	if heard.Text == "" {
		return c.obey(ctx, heard)
	}
	head, repeat, err := send(heard.Said)
	out, err := c.outcomeOf(ctx, head, err)
	if err != nil || repeat {
		return out, err
	}
	if out.Notice, err = heard.Apply(ctx); err != nil {
		return out, fmt.Errorf("the message is sent, but the note is not saved: %w", err)
	}
	if c.Redact(heard.Text) != heard.Text {
		out.Notice = strings.TrimSpace(out.Notice + " What looked like a key was replaced with [REDACTED].")
	}
	return out, nil
}

// maySay is say for an action whose message is optional.
func (c *console) maySay(ctx context.Context, text string, send sender) (outcome, error) {
	if strings.TrimSpace(text) != "" {
		return c.say(ctx, text, send)
	}
	head, _, err := send(app.Said{})
	return c.outcomeOf(ctx, head, err)
}

func (c *console) obey(ctx context.Context, heard app.Heard) (out outcome, err error) {
	switch verb := heard.Command.Verb; verb {
	case keeper.VerbInstruct:
		out.Show = verb
	case keeper.VerbView, keeper.VerbUpdate, keeper.VerbDoc:
		tag := heard.Command.Tags[0]
		note, getErr := c.notes.Get(ctx, tag)
		if note.Tag = tag; verb == keeper.VerbView || !errors.Is(getErr, bus.ErrNotFound) {
			err = reword(getErr, notFound, tag)
		}
		out.Show, out.Note = verb, new(view.WholeNote(note))
	default:
		out.Notice, err = heard.Apply(ctx)
	}
	return out, err
}

// command takes a Keeper command where there is no agent to talk to.
func (c *console) command(r *http.Request, f textForm) (outcome, error) {
	heard, err := c.Hear(r.Context(), f.Text)
	switch verb := heard.Command.Verb; {
	case err != nil:
		return outcome{}, err
	case verb == "":
		return outcome{}, bus.ErrInvalid.With("that is no Keeper command: [instruct] lists them")
	case verb == keeper.VerbRead || verb == keeper.VerbPull:
		return outcome{}, bus.ErrInvalid.With("%s hands notes to agents: write it in a thread", verb)
	}
	return c.obey(r.Context(), heard)
}
