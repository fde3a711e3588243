package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
)

// A Message is what is sent to agents, with the Keeper command that the user typed in it.
// Its zero Command means that there is none, so Message{Text: text} is a plain one.
type Message struct {
	// Text is empty if the message is for Keeper alone.
	Text string
	// Context holds the notes that the message asked for.
	Context string
	// Command has canonical tags.
	Command keeper.Command
	// Warning says what the message seems to ask of Keeper, and does not get, as with a tag that has no note.
	Warning string
	// Question, if set, is for a person to answer before a command for Keeper alone is applied. With nobody to ask, it is applied.
	Question string
	// Doubt is set if the text may hold a command. Until the user confirms that, the message is a plain one.
	Doubt *Doubt

	notes *Notes
	// onlyIfNew keeps a save from replacing a note that has appeared since the message was read.
	onlyIfNew bool
}

// ForKeeper reports whether nothing of the message goes to an agent.
func (m Message) ForKeeper() bool { return m.Command.Verb != "" && m.Text == "" }

// ParseMessage looks for a Keeper command in the user's own words, and changes nothing.
// It calls openNotes only if there is a command.
func ParseMessage(ctx context.Context, text string, openNotes func(context.Context) (*Notes, error)) (Message, error) {
	command, found := keeper.ParseCommand(text)
	if !found {
		command, found = keeper.ParseLink(text)
	}
	if !found {
		return Message{Text: text}, nil
	}
	if command.Another != "" {
		return Message{}, bus.ErrInvalid.With("a message can hold one Keeper command, so nothing was sent or stored: send [%s] and [%s] one after the other", command.Verb, command.Another)
	}
	message, err := resolveCommand(ctx, command, openNotes)
	namesNoNote := errors.Is(err, bus.ErrNotFound) || errors.Is(err, bus.ErrInvalid)
	if command.Tentative && namesNoNote {
		return Message{Text: text, Warning: message.Warning}, nil
	}
	if mayBeProse(command) && (errors.Is(err, bus.ErrInvalid) || command.Text == "") {
		// Nothing could be stored, so there is nothing to ask.
		return Message{Text: text}, nil
	}
	if err != nil {
		return Message{}, err
	}
	if err := checkCommand(message.Command); err != nil {
		return Message{}, err
	}
	return weigh(ctx, message, text)
}

func resolveCommand(ctx context.Context, command keeper.Command, openNotes func(context.Context) (*Notes, error)) (Message, error) {
	var err error
	for i := range command.Tags {
		if command.Tags[i], err = keeper.ParseTag(command.Tags[i]); err != nil {
			return Message{}, err
		}
	}
	message := Message{Command: command}
	if command.Verb == keeper.VerbInstruct {
		return message, nil
	}
	if message.notes, err = openNotes(ctx); err != nil {
		return Message{}, err
	}
	switch command.Verb {
	case keeper.VerbSave, keeper.VerbAppend:
		message.Text = command.Text
	case keeper.VerbLink:
		if _, err := message.notes.findDocument(command.Text); err != nil && command.Tentative {
			file := terminal.Line(message.notes.store.As(ChatAuthor).Redact(command.Text), 60)
			return Message{Warning: fmt.Sprintf("#%s is not linked, since there is no file “%s”", command.Tags[0], file)}, err
		}
	case keeper.VerbRead, keeper.VerbPull:
		pulled, err := message.notes.Read(ctx, command.Tags)
		if errors.Is(err, bus.ErrNotFound) {
			return Message{Warning: pulled.Warning + ", so the message has no notes with it"}, err
		}
		if err != nil {
			return Message{}, err
		}
		message.Command.Tags = pulled.Found
		message.Warning = pulled.Warning
		message.Text = cmp.Or(command.Text, "Take note of "+Hashtags(pulled.Found)+".")
		message.Context = "My notes, from Keeper:\n\n" + keeper.Brief(pulled.Notes)
	}
	return message, nil
}

// checkCommand refuses a command that lacks its text, or that would lose some.
func checkCommand(c keeper.Command) error {
	switch c.Verb {
	case keeper.VerbInstruct, keeper.VerbRead, keeper.VerbPull:
	case keeper.VerbLink:
		if c.Text == "" {
			return bus.ErrInvalid.With("there is nothing to link to: write the document after the tag, as in: [link] #%s docs/plan.md", c.Tags[0])
		}
	case keeper.VerbSave, keeper.VerbAppend:
		if c.Text == "" {
			return bus.ErrInvalid.With("there is nothing to %s: write the text in the same message, as in: the sky is blue %[1]s #%s", c.Verb, c.Tags[0])
		}
	default:
		if c.Text != "" {
			return bus.ErrInvalid.With("%s sends nothing to the agent, so the rest of the message would be lost: send [%[1]s] #%s by itself", c.Verb, c.Tags[0])
		}
	}
	return nil
}

// SubjectAs is the subject that a thread gets from its opening message, if that is sent under this name.
// The text is redacted first, as a cut key would not be recognised.
func (t *Threads) SubjectAs(as, text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(t.client.RedactAs(as, text)), "\n")
	return terminal.Line(first, 72)
}

// ChatAuthor is who changes a note through a command in a message.
var ChatAuthor = keeper.Author{Name: names.User, Via: "chat"}

// Redacts reports whether what [Message.Apply] stores holds a key.
func (m Message) Redacts() bool {
	return m.notes != nil && m.notes.Redacts(NoteRequest{By: ChatAuthor, Text: m.Command.Text})
}

// Applied is what a message's Keeper command has done.
type Applied struct {
	Confirmation string
	// Undo is set if the command has deleted a note, or replaced its text.
	Undo *view.NoteUndo
}

func (m Message) reads() bool {
	return m.Command.Verb == keeper.VerbRead || m.Command.Verb == keeper.VerbPull
}

func (m Message) saves() bool {
	return m.Command.Verb == keeper.VerbSave || m.Command.Verb == keeper.VerbAppend
}

// Apply stores what save, append, link or delete asks for.
// The commands that show something are the front's to carry out, and have no confirmation.
func (m Message) Apply(ctx context.Context) (Applied, error) {
	if m.notes == nil {
		return Applied{}, nil
	}
	request := NoteRequest{By: ChatAuthor, Tag: m.Command.Tags[0], Text: m.Command.Text}
	var applied Applied
	var err error
	switch m.Command.Verb {
	case keeper.VerbRead, keeper.VerbPull:
		applied.Confirmation = "Sent " + Hashtags(m.Command.Tags) + " to agent."
	case keeper.VerbSave:
		applied, err = m.save(ctx, request)
	case keeper.VerbAppend:
		applied.Confirmation = "Appended to #" + request.Tag + "."
		_, err = m.notes.Append(ctx, request)
	case keeper.VerbLink:
		applied.Confirmation = "Linked #" + request.Tag + "."
		_, err = m.notes.Link(ctx, request)
	case keeper.VerbDelete:
		applied = Applied{Confirmation: "Deleted #" + request.Tag + ".", Undo: &view.NoteUndo{Tag: request.Tag}}
		_, applied.Undo.Revision, err = m.notes.remove(ctx, request)
	}
	if err != nil {
		return Applied{}, err
	}
	return applied, nil
}

func (m Message) save(ctx context.Context, request NoteRequest) (Applied, error) {
	applied := Applied{Confirmation: "Saved to #" + request.Tag + "."}
	if m.onlyIfNew {
		_, err := m.notes.Update(ctx, request)
		return applied, err
	}
	m.notes.takeIn(ctx, request.Tag)
	before, err := m.notes.Latest(ctx, request.Tag)
	if err != nil {
		return Applied{}, err
	}
	note, err := m.notes.Save(ctx, request)
	if before.Exists() && before.Note.Content != note.Content {
		applied.Undo = &view.NoteUndo{Tag: note.Tag, Revision: note.Revision}
	}
	return applied, err
}

// applyUnsent stores the note of a message that no thread has taken. Such a message has no key that would
// tell a repeat, so a text with which the note ends already is not added again.
func (m Message) applyUnsent(ctx context.Context) (Applied, error) {
	latest, err := m.notes.Latest(ctx, m.Command.Tags[0])
	if err != nil {
		return Applied{}, err
	}
	added := keeper.Separator + m.notes.store.As(ChatAuthor).Redact(m.Command.Text)
	if m.Command.Verb == keeper.VerbAppend && strings.HasSuffix(keeper.Separator+latest.Note.Content, added) {
		return Applied{Confirmation: "#" + latest.Note.Tag + " ends with that text already."}, nil
	}
	return m.Apply(ctx)
}
