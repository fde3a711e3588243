package cli

import (
	"context"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
)

func (c *cli) keeperViewCommand() *cobra.Command {
	return c.readCommand("view TAG", "Print a note", "rota keeper view design/api", 1, 1, func(ctx context.Context, args []string, asJSON bool) error {
		note, err := c.conn.Notes.Get(ctx, args[0])
		switch {
		case err != nil:
			return err
		case asJSON:
			return c.printJSON(view.WholeNote(note))
		case len(note.Links) > 0:
			c.screen.Notef("Linked to %s", strings.Join(note.Links, ", "))
		}
		return c.printText(note.Content)
	})
}

func (c *cli) keeperReadCommand() *cobra.Command {
	cmd := c.readCommand("read TAG...", "Print the notes under these tags, and all below them", "rota keeper read design style", 1, math.MaxInt,
		func(ctx context.Context, tags []string, asJSON bool) error {
			read, err := c.conn.Notes.Read(ctx, tags)
			if err != nil {
				return err
			}
			c.warnIfAny(read.Warning)
			notes := read.Notes
			if !asJSON {
				return c.printText(keeper.Brief(notes))
			}
			all := make([]view.Note, len(notes))
			for i, note := range notes {
				all[i] = view.WholeNote(note)
			}
			return c.printJSON(all)
		})
	cmd.Aliases = []string{"pull"}
	return cmd
}

func (c *cli) keeperListCommand() *cobra.Command {
	return c.listingCommand("list", "List the notes, the latest first", "rota keeper list --json", 0, 0)
}

func (c *cli) keeperSearchCommand() *cobra.Command {
	return c.listingCommand("search WORD...", "List the notes whose tag or text has all these words", "rota keeper search graphql schema", 1, math.MaxInt)
}

func (c *cli) listingCommand(use, short, example string, least, most int) *cobra.Command {
	var deleted bool
	cmd := c.readCommand(use, short, example, least, most, func(ctx context.Context, words []string, asJSON bool) error {
		if deleted {
			return c.listDeletedNotes(ctx, strings.Join(words, " "), asJSON)
		}
		return c.listNotes(ctx, strings.Join(words, " "), asJSON)
	})
	cmd.Flags().BoolVar(&deleted, "deleted", false, "list the deleted notes that can be restored")
	return cmd
}

func (c *cli) listDeletedNotes(ctx context.Context, query string, asJSON bool) error {
	deletions, err := c.conn.Notes.Deleted(ctx, query)
	switch {
	case err != nil:
		return err
	case asJSON:
		return c.printJSON(view.DeletedNotes(deletions))
	case len(deletions) == 0:
		c.screen.Notef("No deleted note was found.")
		return nil
	}
	c.screen.Notef("`rota keeper restore TAG` brings one back.")
	return render.WriteDeletedNotes(c.stdout, deletions)
}

func (c *cli) listNotes(ctx context.Context, query string, asJSON bool) error {
	matches, err := c.conn.Notes.Search(ctx, query)
	switch {
	case err != nil:
		return err
	case asJSON:
		all := make([]view.Note, len(matches))
		for i, m := range matches {
			all[i] = view.NoteOf(m.Note)
			all[i].MatchType = m.In
		}
		return c.printJSON(all)
	case len(matches) == 0:
		c.screen.Notef("No note was found. `rota keeper save TAG TEXT` makes one.")
		return nil
	}
	return render.WriteNotes(c.stdout, matches)
}

func (c *cli) keeperTreeCommand() *cobra.Command {
	return c.readCommand("tree", "Show the tags by their levels", "rota keeper tree", 0, 0, func(ctx context.Context, _ []string, asJSON bool) error {
		notes, err := c.conn.Notes.List(ctx)
		switch {
		case err != nil:
			return err
		case asJSON:
			return c.printJSON(view.Branches(keeper.Tree(notes)))
		}
		_, err = io.WriteString(c.stdout, render.Tree(keeper.Tree(notes)))
		return err
	})
}

func (c *cli) keeperLogCommand() *cobra.Command {
	return c.readCommand("log [TAG]", "Show who changed what, with the earlier texts", "rota keeper log design/api", 0, 1,
		func(ctx context.Context, args []string, asJSON bool) error {
			history := c.conn.Notes.History(ctx, "")
			if len(args) > 0 {
				history = c.conn.Notes.Lineage(ctx, args[0])
			}
			if !asJSON {
				return render.WriteHistory(c.stdout, history, len(args) > 0)
			}
			changes, err := view.Changes(history)
			if err != nil {
				return err
			}
			return c.printJSON(changes)
		})
}
