package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/cli/editor"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/keeper"
)

func (c *cli) keeperDocCommand() *cobra.Command {
	var source ops.WriteUpSource
	var replace bool
	cmd := c.noteCommand("doc TAG", "Have a model write up the latest conversation, for you to review", "design/api --thread k3f9", 1, 1,
		func(ctx context.Context, r ops.NoteRequest, _ []string) (keeper.Note, string, error) {
			plan, err := c.planWriteUp(ctx, source)
			if err != nil {
				return keeper.Note{}, "", err
			}
			return c.document(ctx, c.conn.Notes, plan, ops.DocumentRequest{By: r.By, Tag: r.Tag, Replace: replace})
		})
	cmd.Flags().StringVar(&source.Thread, "thread", "", "write up this `thread`")
	cmd.Flags().StringVar(&source.Session, "session", "", "write up this `session`")
	cmd.Flags().StringVarP(&source.Agent.Agent, "agent", "a", "", "the `agent` whose model writes it (default: the conversation's own)")
	cmd.Flags().StringVarP(&source.Agent.Model, "model", "m", "", "the `model` that writes it")
	cmd.Flags().BoolVar(&replace, "replace", false, "replace a note that is there before you have reviewed the write-up")
	cmd.MarkFlagsMutuallyExclusive("thread", "session")
	return cmd
}

func (c *cli) planWriteUp(ctx context.Context, source ops.WriteUpSource) (ops.WriteUpPlan, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return ops.WriteUpPlan{}, err
	}
	return conn.WriteUps.Plan(ctx, source)
}

// document writes up a thread, and returns the note with the words for what it did. A write-up has been
// paid for, so one that replaces nothing is stored before the editor opens.
func (c *cli) document(ctx context.Context, notes *ops.Notes, plan ops.WriteUpPlan, r ops.DocumentRequest) (keeper.Note, string, error) {
	var err error
	if r.Conversation, err = c.conn.Threads.Conversation(ctx, plan.Head); err != nil {
		return keeper.Note{}, "", err
	}
	writing := c.conn.WriteUps.Writing(plan.Writer, r.Tag)
	r.Model = writing.Model
	if r.Model != nil && len(r.Conversation) > 0 {
		c.screen.Notef("%s Generating doc...", plan.Describe())
	}
	written, err := notes.Document(ctx, r)
	if account := writing.Account(); account != "" {
		c.screen.Notef("%s", account)
	}
	if err != nil {
		return keeper.Note{}, "", err
	}
	if r.Model == nil {
		c.screen.Warn("no model is available, so the write-up is the transcript as it is")
	}
	note := written.Note
	if written.Draft != "" {
		return c.reviewDraft(ctx, notes, r.By, written)
	}
	if !editor.Available() {
		c.screen.Notef("To review it: %s", c.commandLine("keeper", "update", note.Tag))
		return note, "Saved to", nil
	}
	if note, _, err = c.editNote(ctx, notes, ops.NoteRequest{By: r.By, Tag: r.Tag}); err != nil {
		err = fmt.Errorf("the write-up is stored, but not your review of it: %w", err)
	}
	return note, "Saved to", err
}

// reviewDraft replaces a note with a write-up that the user accepts. Any other write-up is kept in a file.
func (c *cli) reviewDraft(ctx context.Context, notes *ops.Notes, by keeper.Author, written ops.WriteUp) (keeper.Note, string, error) {
	tag := written.Note.Tag
	var accepted keeper.Note
	reply, err := c.offerDraft(ctx, written, func(text string) (err error) {
		request := ops.NoteRequest{By: by, Tag: tag, Text: text, Revision: written.Note.Revision}
		c.warnOfKeysIn(notes, request)
		accepted, err = notes.Accept(ctx, request)
		return err
	})
	if err == nil && reply == answeredYes {
		return accepted, "Saved to", nil
	}
	path, keepErr := keepDraft(written.Draft)
	if keepErr != nil {
		c.screen.Warn("the write-up cannot be kept in a file, so here it is")
		return keeper.Note{}, "", errors.Join(err, keepErr, c.printText(written.Draft))
	}
	howToAccept := "To store the write-up in its place: " + c.commandLine("keeper", "save", tag, "-") + " < " + quoted(path)
	if err == nil && reply == answeredNo {
		c.screen.Notef("%s", howToAccept)
		return written.Note, "No change to", nil
	}
	if err == nil {
		err = keeper.ErrStale.With("#%s has a note, which is kept, since nobody has accepted the write-up", tag)
	}
	return keeper.Note{}, "", fmt.Errorf("%w\n%s", err, howToAccept)
}

// offerDraft calls accept if the user edits the write-up, or leaves it as it is and says yes.
func (c *cli) offerDraft(ctx context.Context, written ops.WriteUp, accept func(text string) error) (answer, error) {
	if !editor.Available() {
		return nobodyToAsk, nil
	}
	tag := written.Note.Tag
	c.screen.Notef("#%s has a note. If you edit the write-up and save it, it takes that note's place.", tag)
	changed, err := c.edit(ctx, tag, written.Draft, accept)
	if err != nil {
		return answeredNo, err
	}
	if changed {
		return answeredYes, nil
	}
	reply, err := c.askYesOrNo(ctx, "Replace the note #"+tag+" with the write-up?")
	if reply == answeredYes {
		err = accept(written.Draft)
	}
	return reply, err
}

func keepDraft(draft string) (path string, err error) {
	file, err := os.CreateTemp("", "rota-write-up-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(draft + "\n")
	return file.Name(), errors.Join(err, file.Close())
}
