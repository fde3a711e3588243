package cli

import (
	"context"
	"strings"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// hear finds the Keeper command in a task, if the user typed it. What came through a pipe has none.
func (c *cli) hear(ctx context.Context, t *task, as string) (err error) {
	t.heard = app.Heard{Said: app.Said{Text: t.words}}
	if as != names.User || t.fromStdin || c.app.Grant != "" {
		return nil
	}
	if t.heard, err = c.app.Hear(ctx, t.words); err != nil {
		return err
	}
	if t.forKeeper() && strings.TrimSpace(t.piped) != "" {
		c.screen.Warn("the piped input is not used, because nothing goes to an agent")
	}
	t.words = t.heard.Text
	return nil
}

func (t task) forKeeper() bool { return t.heard.Command.Verb != "" && t.heard.Text == "" }

// said is the task as agents get it.
func (t task) said() app.Said { return app.Said{Text: t.text(), Context: t.heard.Context} }

// keep carries out the part that Keeper has in a message which goes to agents too.
func (c *cli) keep(ctx context.Context, t task) error {
	confirmation, err := t.heard.Apply(ctx)
	if confirmation != "" {
		c.screen.Notef("%s", confirmation)
	}
	return err
}

// A docSource says what `doc` writes up, and who does.
type docSource func(context.Context) (threads.Record, keeper.Model, error)

// byDefault has the default agent write up what find returns.
func (c *cli) byDefault(find func(context.Context) (threads.Record, error)) docSource {
	return func(ctx context.Context) (threads.Record, keeper.Model, error) {
		head, err := find(ctx)
		if err != nil {
			return head, nil, err
		}
		model, err := c.app.Writer(ctx, app.AgentFlags{})
		return head, model, err
	}
}

func known(head threads.Record) func(context.Context) (threads.Record, error) {
	return func(context.Context) (threads.Record, error) { return head, nil }
}

// obey carries out a command that is for Keeper alone, and returns what to show.
func (c *cli) obey(ctx context.Context, h app.Heard, source docSource) (string, error) {
	if h.Command.Verb == keeper.VerbInstruct {
		return view.KeeperReference(), nil
	}
	a, err := c.app.Lasting(ctx)
	if err != nil {
		return "", err
	}
	var note keeper.Note
	did, notes, tag := "Saved to", a.Notes.As(keeper.Author{Name: names.User, Via: "chat"}), h.Command.Tags[0]
	switch h.Command.Verb {
	case keeper.VerbView:
		note, err = notes.Get(ctx, tag)
		return note.Content, err
	case keeper.VerbUpdate:
		_, did, err = c.editNote(ctx, notes, tag)
	case keeper.VerbDoc:
		head, model, sourceErr := source(ctx)
		if err = sourceErr; err == nil {
			_, err = c.document(ctx, notes, tag, head, model)
		}
	default:
		return h.Apply(ctx)
	}
	a.WriteNotes(ctx, tag)
	return did + " #" + tag + ".", err
}

// obeyAndPrint is obey for a command that then ends.
func (c *cli) obeyAndPrint(ctx context.Context, h app.Heard, source docSource, asJSON bool) error {
	shown, err := c.obey(ctx, h, source)
	switch {
	case err != nil:
		return err
	case asJSON:
		return c.printResult(shown, false)
	}
	return c.printText(shown)
}
