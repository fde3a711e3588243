package cli

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/editor"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
)

func (c *cli) keeperCommand() *cobra.Command {
	list := c.keeperListCommand()
	cmd := defaultingTo(list, commandGroup("keeper", "Keep tagged notes for you and the agents",
		c.textCommand("save", "Store a text under a tag, in place of what was there", "Saved to", (*ops.Notes).Save),
		c.textCommand("append", "Add a text to a note, or start it", "Appended to", (*ops.Notes).Append),
		c.keeperUpdateCommand(), c.keeperDocCommand(), c.keeperRestoreCommand(), c.keeperUndoCommand(),
		c.keeperViewCommand(), c.keeperReadCommand(), list, c.keeperTreeCommand(), c.keeperSearchCommand(), c.keeperLogCommand(),
		c.noteCommand("link TAG DOCUMENT", "Relate a note to a document", "design docs/plan.md", 2, 2, c.calling((*ops.Notes).Link, "Linked")),
		c.noteCommand("unlink TAG DOCUMENT", "Remove a note's link to a document", "design docs/plan.md", 2, 2, c.calling((*ops.Notes).Unlink, "Unlinked")),
		c.noteCommand("delete TAG", "Remove a note, and leave those below it", "old-idea", 1, 1, c.calling((*ops.Notes).Delete, "Deleted")),
		c.keeperMoveCommand(),
	))
	cmd.Long = cmd.Short + ". Leave out a tag's #, which the shell takes for a comment.\n\nIn the REPL, a prompt, rota run and rota post, you can also write:\n\n" + view.KeeperReference()
	cmd.Example = `  rota keeper save design/api "REST, because the team knows it"
  rota keeper read design`
	return cmd
}

// A noteChange gets the tag and the next argument as a request. It returns the note, and the words for what it did.
type noteChange func(ctx context.Context, r ops.NoteRequest, args []string) (note keeper.Note, did string, err error)

type noteOperation func(*ops.Notes, context.Context, ops.NoteRequest) (keeper.Note, error)

func (c *cli) calling(operation noteOperation, did string) noteChange {
	return func(ctx context.Context, r ops.NoteRequest, _ []string) (keeper.Note, string, error) {
		c.warnOfKeysIn(c.conn.Notes, r)
		note, err := operation(c.conn.Notes, ctx, r)
		return note, did, err
	}
}

// noteCommand makes a command that changes one note.
func (c *cli) noteCommand(use, short, example string, least, most int, change noteChange) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: takes(least, most)}
	cmd.Example = "  rota keeper " + cmd.Name() + " " + example
	as := addAsFlag(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := onlyForPeople("change the user's notes except through keeper_save"); err != nil {
			return err
		}
		name, err := c.poster(*as)
		if err != nil {
			return err
		}
		if _, err := c.connect(cmd.Context()); err != nil {
			return err
		}
		request := ops.NoteRequest{By: keeper.Author{Name: name, Via: "cli"}, Tag: args[0], Text: append(args, "")[1]}
		note, did, err := change(cmd.Context(), request, args)
		if err != nil {
			return err
		}
		if *asJSON {
			return c.printJSON(view.NoteOf(note))
		}
		c.screen.Notef("%s #%s.", did, note.Tag)
		return nil
	}
	return cmd
}

// noteText returns the request's text, or stdin if that is "-".
func (c *cli) noteText(ctx context.Context, r ops.NoteRequest) (string, error) {
	text, err := c.text(ctx, r.Text)
	if r.Text == "-" {
		text = strings.TrimRight(text, "\r\n")
	}
	c.warnOfKeysIn(c.conn.Notes, ops.NoteRequest{By: r.By, Text: text})
	return text, err
}

func (c *cli) warnOfKeysIn(notes *ops.Notes, r ops.NoteRequest) {
	if notes.Redacts(r) {
		c.screen.Warn(keyWarning)
	}
}

func (c *cli) textCommand(verb, short, did string, store noteOperation) *cobra.Command {
	return c.noteCommand(verb+" TAG TEXT", short, `design/api "REST, because the team knows it"`, 2, 2,
		func(ctx context.Context, r ops.NoteRequest, _ []string) (note keeper.Note, _ string, err error) {
			if r.Text, err = c.noteText(ctx, r); err != nil {
				return note, "", err
			}
			note, err = store(c.conn.Notes, ctx, r)
			return note, did, err
		})
}

func (c *cli) keeperUpdateCommand() *cobra.Command {
	var revision int64
	cmd := c.noteCommand("update TAG [TEXT]", "Edit a note in $EDITOR, or replace its text unless it has changed", "design/api", 1, 2,
		func(ctx context.Context, r ops.NoteRequest, args []string) (keeper.Note, string, error) {
			if len(args) == 1 && revision != 0 {
				return keeper.Note{}, "", bus.ErrInvalid.With("--revision is for a TEXT: the editor always opens the latest")
			}
			if len(args) == 1 {
				note, did, err := c.editNote(ctx, c.conn.Notes, r)
				if err == nil && note.Content == "" {
					err = bus.ErrInvalid.With("nothing was written, so #%s is not started", note.Tag)
				}
				return note, did, err
			}
			note, err := c.conn.Notes.Get(ctx, r.Tag)
			if err != nil {
				return note, "", err
			}
			if r.Text, err = c.noteText(ctx, r); err != nil {
				return note, "", err
			}
			r.Revision = cmp.Or(uint64(revision), note.Revision)
			note, err = c.conn.Notes.Update(ctx, r)
			return note, "Updated", err
		})
	addCount(cmd, &revision, "revision", "refuse TEXT unless the note is still at this revision, which --json shows")
	return cmd
}

func (c *cli) editNote(ctx context.Context, notes *ops.Notes, r ops.NoteRequest) (keeper.Note, string, error) {
	latest, err := notes.Latest(ctx, r.Tag)
	note := latest.Note
	if err != nil {
		return note, "", err
	}
	if latest.Exists() {
		r.Revision = note.Revision
	}
	changed, err := c.edit(ctx, note.Tag, note.Content, func(text string) (err error) {
		r.Text = text
		c.warnOfKeysIn(notes, r)
		note, err = notes.Update(ctx, r)
		return err
	})
	if errors.Is(err, editor.ErrNone) {
		err = bus.ErrInvalid.With("%v, or give the new text: rota keeper update %s TEXT", err, note.Tag)
	}
	if !changed {
		return note, "No change to", err
	}
	return note, "Updated", err
}

// edit is [editor.Edit] with Ctrl-C left to the editor.
func (c *cli) edit(ctx context.Context, tag, text string, save func(string) error) (changed bool, err error) {
	reclaim := func() {}
	if terminal.Is(c.stdin) {
		// Editors have their own uses for Ctrl-C: in Emacs, C-g sends the same signal.
		reclaim = c.interrupts.cede()
	}
	defer reclaim()
	terminal.Lend(ctx, func() {
		changed, err = editor.Edit(ctx, tag, text, func(edited string) error {
			reclaim()
			return save(edited)
		})
	})
	return changed, err
}

func (c *cli) keeperRestoreCommand() *cobra.Command {
	var revision int64
	cmd := c.noteCommand("restore TAG", "Bring back a note's earlier text, also after a delete", "design/api --revision 12", 1, 1,
		func(ctx context.Context, r ops.NoteRequest, _ []string) (keeper.Note, string, error) {
			r.Revision = uint64(revision)
			note, err := c.conn.Notes.Restore(ctx, r)
			return note, "Restored", err
		})
	addCount(cmd, &revision, "revision", "the revision to bring back, as rota keeper log shows it (default: the text before the last change)")
	return cmd
}

func (c *cli) keeperUndoCommand() *cobra.Command {
	return c.noteCommand("undo TAG REVISION", "Take back one change to a note, unless another has followed", "design/api 12", 2, 2,
		func(ctx context.Context, r ops.NoteRequest, _ []string) (note keeper.Note, _ string, err error) {
			if r.Revision, err = strconv.ParseUint(r.Text, 10, 64); err != nil {
				return note, "", bus.ErrInvalid.With("the revision must be a number, as `rota keeper log` shows it, not %.40q", r.Text)
			}
			note, err = c.conn.Notes.Undo(ctx, r)
			return note, "Undid the change to", err
		})
}

func (c *cli) keeperMoveCommand() *cobra.Command {
	return c.noteCommand("move TAG NEW-TAG", "Rename a tag and all below it", "design archive/design", 2, 2,
		func(ctx context.Context, r ops.NoteRequest, _ []string) (keeper.Note, string, error) {
			moved, err := c.conn.Notes.Move(ctx, r)
			if err != nil {
				return keeper.Note{}, "", err
			}
			return moved[0], "Moved " + plural.Count(len(moved), "note") + ", starting with", nil
		})
}
