package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/keeper"
)

// Said is a message as agents get it.
type Said struct {
	Text string
	// Context holds the notes that the message asked for.
	Context string
}

// Heard is what a message that the user typed comes to. Nothing has been changed yet.
type Heard struct {
	// Said is empty if the message is for Keeper alone.
	Said
	// Command has no verb if there is none. Its tags are canonical.
	Command keeper.Command

	app *App
}

// Hear looks for a Keeper command in the user's own words.
func (a *App) Hear(ctx context.Context, message string) (Heard, error) {
	prose := Heard{Said: Said{Text: message}}
	command, found := keeper.ParseCommand(message)
	if !found {
		return prose, nil
	}
	h, err := a.understand(ctx, command)
	if command.Tentative && (errors.Is(err, bus.ErrNotFound) || errors.Is(err, bus.ErrInvalid)) {
		return prose, nil
	}
	return h, err
}

func (a *App) understand(ctx context.Context, c keeper.Command) (h Heard, err error) {
	for i := range c.Tags {
		if c.Tags[i], err = keeper.ParseTag(c.Tags[i]); err != nil {
			return h, err
		}
	}
	if h.Command = c; c.Verb == keeper.VerbInstruct {
		return h, nil
	}
	if h.app, err = a.Lasting(ctx); err != nil {
		return h, err
	}
	switch c.Verb {
	case keeper.VerbSave, keeper.VerbAppend:
		if h.Text = c.Text; c.Text == "" {
			return h, Usagef("there is nothing to %s: write the text in the same message, as in: the sky is blue %[1]s #%s", c.Verb, c.Tags[0])
		}
	case keeper.VerbRead, keeper.VerbPull:
		err = h.pull(ctx)
	case keeper.VerbLink:
	default:
		if c.Text != "" {
			return h, Usagef("%s sends nothing to the agent, so the rest of the message would be lost: send [%[1]s] #%s by itself", c.Verb, c.Tags[0])
		}
	}
	return h, err
}

// PullNotes returns the notes under these tags, and the tags that have any. It warns of the others.
func (a *App) PullNotes(ctx context.Context, tags []string) (notes []keeper.Note, found []string, err error) {
	if notes, err = a.Notes.Pull(ctx, tags...); err != nil {
		return nil, nil, err
	}
	missing := missingTags(tags, notes)
	if len(notes) == 0 {
		return nil, nil, bus.ErrNotFound.With("no memories found under %s: `rota keeper list` shows the notes", hashed(missing))
	}
	if len(missing) > 0 {
		a.Warn("no memories found under " + hashed(missing))
	}
	return notes, slices.DeleteFunc(tags, func(tag string) bool { return slices.Contains(missing, tag) }), nil
}

func (h *Heard) pull(ctx context.Context) error {
	notes, found, err := h.app.PullNotes(ctx, h.Command.Tags)
	if err != nil {
		return err
	}
	h.Command.Tags = found
	h.Text = cmp.Or(h.Command.Text, "Take note of "+hashed(h.Command.Tags)+".")
	h.Context = "My notes, from Keeper:\n\n" + keeper.Brief(notes)
	return nil
}

// Apply stores what save, append, link or delete asks for, and returns the confirmation.
// The commands that show something are the front end's, and have none.
func (h Heard) Apply(ctx context.Context) (confirmation string, err error) {
	c := h.Command
	if h.app == nil {
		return "", nil
	}
	switch notes := h.app.Notes.As(keeper.Author{Name: names.User, Via: "chat"}); c.Verb {
	case keeper.VerbRead, keeper.VerbPull:
		return "Sent " + hashed(c.Tags) + " to agent.", nil
	case keeper.VerbSave:
		confirmation = "Saved to #%s."
		_, err = notes.Save(ctx, c.Tags[0], c.Text)
	case keeper.VerbAppend:
		confirmation = "Appended to #%s."
		_, err = notes.Append(ctx, c.Tags[0], c.Text)
	case keeper.VerbLink:
		confirmation = "Linked #%s."
		_, err = notes.Link(ctx, c.Tags[0], c.Text)
	case keeper.VerbDelete:
		confirmation, err = "Deleted #%s.", notes.Delete(ctx, c.Tags[0])
	default:
		return "", nil
	}
	if err != nil {
		return "", err
	}
	h.app.WriteNotes(ctx, c.Tags[0])
	return fmt.Sprintf(confirmation, c.Tags[0]), nil
}
