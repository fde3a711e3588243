package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/editor"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) keeperCommand() *cobra.Command {
	list := c.keeperListCommand()
	cmd := defaultingTo(list, commandGroup("keeper", "Keep tagged notes for you and the agents",
		c.textCommand("save", "Store a text under a tag, in place of what was there", "Saved to", (*ops.Notes).Save),
		c.textCommand("append", "Add a text to a note, or start it", "Appended to", (*ops.Notes).Append),
		c.keeperUpdateCommand(), c.keeperDocCommand(),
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

func (c *cli) noteText(ctx context.Context, arg string) (string, error) {
	text, err := c.text(ctx, arg)
	c.warnOfKeys(text)
	if arg == "-" {
		text = strings.TrimRight(text, "\r\n")
	}
	return text, err
}

func (c *cli) textCommand(verb, short, did string, store noteOperation) *cobra.Command {
	return c.noteCommand(verb+" TAG TEXT", short, `design/api "REST, because the team knows it"`, 2, 2,
		func(ctx context.Context, r ops.NoteRequest, args []string) (note keeper.Note, _ string, err error) {
			if r.Text, err = c.noteText(ctx, args[1]); err != nil {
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
			if r.Text, err = c.noteText(ctx, args[1]); err != nil {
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
	reclaim := func() {}
	if terminal.Is(c.stdin) {
		// Editors have their own uses for Ctrl-C: in Emacs, C-g sends the same signal.
		reclaim = c.interrupts.cede()
	}
	defer reclaim()
	changed, err := editor.Edit(ctx, note.Tag, note.Content, func(text string) (err error) {
		reclaim()
		c.warnOfKeys(text)
		r.Text = text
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

func (c *cli) keeperDocCommand() *cobra.Command {
	var agent team.AgentFlags
	var thread, session string
	cmd := c.noteCommand("doc TAG", "Have a model write up the latest conversation, for you to review", "design/api --thread k3f9", 1, 1,
		func(ctx context.Context, r ops.NoteRequest, _ []string) (keeper.Note, string, error) {
			head, err := c.findConversation(ctx, thread, session)
			if err != nil {
				return keeper.Note{}, "", err
			}
			model, err := c.app.Planner.Writer(agent, nil)
			if err != nil {
				return keeper.Note{}, "", err
			}
			note, err := c.document(ctx, c.conn.Notes, r, head, model)
			return note, "Saved to", err
		})
	cmd.Flags().StringVar(&thread, "thread", "", "write up this `thread`")
	cmd.Flags().StringVar(&session, "session", "", "write up this `session`")
	cmd.Flags().StringVarP(&agent.Agent, "agent", "a", "", "the `agent` whose model writes it")
	cmd.Flags().StringVarP(&agent.Model, "model", "m", "", "the `model` that writes it")
	cmd.MarkFlagsMutuallyExclusive("thread", "session")
	return cmd
}

func (c *cli) findConversation(ctx context.Context, thread, session string) (threads.Record, error) {
	if _, err := c.connect(ctx); err != nil {
		return threads.Record{}, err
	}
	switch {
	case thread != "":
		return c.findThread(ctx, thread)
	case session != "":
		found, err := c.conn.Sessions.Find(ctx, session)
		return found.Thread, err
	}
	return c.conn.Threads.LatestConversation(ctx)
}

// document saves before it opens the editor, since the write-up has been paid for.
func (c *cli) document(ctx context.Context, notes *ops.Notes, r ops.NoteRequest, head threads.Record, model keeper.Model) (keeper.Note, error) {
	conversation, err := c.conn.Threads.Conversation(ctx, head)
	if err != nil {
		return keeper.Note{}, err
	}
	if model != nil && len(conversation) > 0 {
		c.screen.Notef("Generating doc...")
	}
	note, err := notes.Document(ctx, ops.DocumentRequest{By: r.By, Tag: r.Tag, Conversation: conversation, Model: model})
	if err != nil {
		return note, err
	}
	if model == nil {
		c.screen.Warn("no model is available, so the transcript is stored as it is")
	}
	if !editor.Available() {
		c.screen.Notef("To review it: %s", c.commandLine("keeper", "update", note.Tag))
		return note, nil
	}
	if note, _, err = c.editNote(ctx, notes, r); err != nil {
		err = fmt.Errorf("the write-up is stored, but not your review of it: %w", err)
	}
	return note, err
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
