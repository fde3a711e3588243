package ops

import (
	"context"
	"fmt"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/keeper"
)

// A Doubt is a save or an append without brackets that may be just prose. A front that has a person
// asks the question. Any other sends the message whole, and gives the warning.
type Doubt struct {
	Question, Warning string
	// Confirmed is the message to send instead if the answer is yes.
	Confirmed Message
}

func mayBeProse(c keeper.Command) bool {
	return c.Phrasing == keeper.InQuestion || c.Phrasing == keeper.MidSentence
}

// weigh returns the message as it is if its command is beyond doubt, and otherwise the whole text with a [Doubt].
func weigh(ctx context.Context, message Message, whole string) (Message, error) {
	c := message.Command
	if c.Phrasing == keeper.Sure {
		return message, nil
	}
	tag := c.Tags[0]
	message.notes.takeIn(ctx, tag)
	latest, err := message.notes.Latest(ctx, tag)
	if err != nil {
		return Message{}, err
	}
	if c.Verb == keeper.VerbDelete {
		if latest.Exists() {
			message.Question = "Delete the note #" + tag + "?"
		}
		return message, nil
	}
	// The same text replaces nothing, so a message that is sent again is in no doubt.
	same := latest.Note.Content == message.notes.store.As(ChatAuthor).Redact(c.Text)
	replaces := c.Verb == keeper.VerbSave && latest.Exists() && !same
	var why string
	switch {
	case c.Phrasing == keeper.MidSentence:
		why = "is in mid-sentence"
	case c.Phrasing == keeper.InQuestion:
		why = "is in a question"
	case replaces:
		why = "would replace that note"
	default:
		message.onlyIfNew = !latest.Exists()
		return message, nil
	}
	text := terminal.Line(message.notes.store.As(ChatAuthor).Redact(c.Text), 60)
	doubt := &Doubt{
		Question:  fmt.Sprintf("Save “%s” to #%s?", text, tag),
		Warning:   fmt.Sprintf("#%s is not changed, since “%s #%[1]s” %[3]s; if you mean it as a command, write [%[2]s] #%[1]s", tag, c.Verb, why),
		Confirmed: message,
	}
	if replaces {
		doubt.Question = fmt.Sprintf("Replace the note #%s with “%s”?", tag, text)
	} else if c.Verb == keeper.VerbAppend {
		doubt.Question = fmt.Sprintf("Append “%s” to #%s?", text, tag)
	}
	return Message{Text: whole, Doubt: doubt}, nil
}
