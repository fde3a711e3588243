package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
)

// parseMessage finds the Keeper command in a task, if the user typed it. What came through a pipe has none.
func (c *cli) parseMessage(ctx context.Context, t *task, as string) (err error) {
	t.message = ops.Message{Text: t.words}
	if as != names.User || t.fromStdin || c.app.Grant != "" {
		return nil
	}
	if t.message, err = ops.ParseMessage(ctx, t.words, c.app.OpenNotes); err != nil {
		return err
	}
	if t.message, err = c.settleDoubt(ctx, t.message); err != nil {
		return err
	}
	c.warnIfAny(t.message.Warning)
	if t.message.ForKeeper() && strings.TrimSpace(t.piped) != "" {
		c.screen.Warn("the piped input is not used, because nothing goes to an agent")
	}
	t.words = t.message.Text
	return nil
}

// settleDoubt asks whether words that may be prose are a command. With nobody to ask, they are prose.
func (c *cli) settleDoubt(ctx context.Context, message ops.Message) (ops.Message, error) {
	doubt := message.Doubt
	if doubt == nil {
		return message, nil
	}
	reply, err := c.askYesOrNo(ctx, doubt.Question+" If not, your message is sent as it is.")
	switch reply {
	case answeredYes:
		return doubt.Confirmed, nil
	case nobodyToAsk:
		c.screen.Warn(doubt.Warning)
	}
	return message, err
}

func (c *cli) warnIfAny(warning string) {
	if warning != "" {
		c.screen.Warn(warning)
	}
}

// outgoing is the task as agents get it.
func (t task) outgoing() ops.Message {
	message := t.message
	message.Text = t.text()
	return message
}

// saveNote carries out the part that Keeper has in a prompt.
func (c *cli) saveNote(ctx context.Context, t task) error {
	applied, err := t.message.Apply(ctx)
	if applied.Confirmation != "" {
		c.screen.Notef("%s", applied.Confirmation)
	}
	c.tellHowToUndo(applied.Undo)
	return err
}

func (c *cli) tellHowToUndo(undo *view.NoteUndo) {
	if undo != nil {
		c.screen.Notef("To bring back what #%s had: %s", undo.Tag, c.commandLine("keeper", "undo", undo.Tag, fmt.Sprint(undo.Revision)))
	}
}

// A docSource says what `doc` writes up, and who does.
type docSource func(context.Context) (ops.WriteUpPlan, error)

// threadSource has a thread written up by its own agent, or with no name the latest conversation.
func (c *cli) threadSource(name string) docSource {
	return func(ctx context.Context) (ops.WriteUpPlan, error) {
		return c.planWriteUp(ctx, ops.WriteUpSource{Thread: name})
	}
}

// runKeeperCommand carries out a command that is for Keeper alone, and returns what to show.
func (c *cli) runKeeperCommand(ctx context.Context, message ops.Message, source docSource) (string, error) {
	if message.Command.Verb == keeper.VerbInstruct {
		return view.KeeperReference(), nil
	}
	notes, err := c.app.OpenNotes(ctx)
	if err != nil {
		return "", err
	}
	request := ops.NoteRequest{By: ops.ChatAuthor, Tag: message.Command.Tags[0]}
	switch message.Command.Verb {
	case keeper.VerbView:
		note, err := notes.Get(ctx, request.Tag)
		return note.Content, err
	case keeper.VerbUpdate:
		_, did, err := c.editNote(ctx, notes, request)
		return did + " #" + request.Tag + ".", err
	case keeper.VerbDoc:
		plan, err := source(ctx)
		if err != nil {
			return "", err
		}
		_, did, err := c.document(ctx, notes, plan, ops.DocumentRequest{By: request.By, Tag: request.Tag})
		return did + " #" + request.Tag + ".", err
	}
	if message.Redacts() {
		c.screen.Warn(keyWarning)
	}
	if message.Question != "" {
		if reply, err := c.askYesOrNo(ctx, message.Question); reply == answeredNo {
			return "No change to #" + request.Tag + ".", err
		}
	}
	applied, err := message.Apply(ctx)
	c.tellHowToUndo(applied.Undo)
	return applied.Confirmation, err
}

// runAndPrint is runKeeperCommand for a command that then ends.
func (c *cli) runAndPrint(ctx context.Context, message ops.Message, source docSource, asJSON bool) error {
	shown, err := c.runKeeperCommand(ctx, message, source)
	switch {
	case err != nil:
		return err
	case asJSON:
		return c.printResult(shown, false)
	}
	return c.printText(shown)
}

// runInThread is runAndPrint for a message that was meant for a thread, which must exist.
func (c *cli) runInThread(ctx context.Context, message ops.Message, thread string, asJSON bool) error {
	if _, err := c.findThread(ctx, thread); err != nil {
		return err
	}
	return c.runAndPrint(ctx, message, c.threadSource(thread), asJSON)
}
