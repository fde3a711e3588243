package keeper

import (
	"regexp"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/markdown"
)

// A Verb is the word of a chat command.
type Verb string

// The chat commands. VerbPull is another word for VerbRead.
const (
	VerbSave     Verb = "save"
	VerbAppend   Verb = "append"
	VerbUpdate   Verb = "update"
	VerbView     Verb = "view"
	VerbRead     Verb = "read"
	VerbPull     Verb = "pull"
	VerbDoc      Verb = "doc"
	VerbLink     Verb = "link"
	VerbDelete   Verb = "delete"
	VerbInstruct Verb = "instruct"
)

// Help describes a chat command.
type Help struct {
	Verb        Verb   `json:"-"`
	Syntax      string `json:"syntax"`
	Description string `json:"description"`
}

// Reference describes all chat commands.
func Reference() []Help {
	return []Help{
		{VerbSave, "TEXT save #tag", "Store the rest of the message under the tag, and send it to the agent too"},
		{VerbAppend, "TEXT append #tag", "Add the rest of the message to the note, and send it to the agent too"},
		{VerbUpdate, "update #tag", "Edit the note, or start it"},
		{VerbView, "view #tag", "Show the note"},
		{VerbRead, "read #tag... [TEXT]", "Hand the agent these notes and all below them"},
		{VerbPull, "pull #tag... [TEXT]", "The same as read"},
		{VerbDoc, "doc #tag", "Have a model write up the conversation, for you to review"},
		{VerbLink, "link #tag PATH", "Relate the note to a document"},
		{VerbDelete, "delete #tag", "Remove the note"},
		{VerbInstruct, "[instruct]", "List these commands"},
	}
}

// A Command is what a message asks of Keeper.
type Command struct {
	Verb Verb
	// Tags are as they were typed, without the #, and may be invalid. Only read and pull have several.
	Tags []string
	// Text is the rest of the message. For link it is the document.
	Text string
	// Tentative marks a read in the midst of prose. Unless such notes exist, it is just prose.
	Tentative bool
}

// The word starts a line or follows a space, so that args[read] and autosave are none.
var commandWord = sync.OnceValue(func() *regexp.Regexp {
	const verbs = `save|append|update|view|read|pull|doc|link|delete`
	return regexp.MustCompile(`(?i)(?:^|\s)(?:\[(` + verbs + `|instruct)\]|(` + verbs + `)\b)`)
})

// ParseCommand finds the command in a message that the user typed. Code and quotations hold none.
//
// One in brackets wins over any without. Without brackets, a word counts only before a tag that
// is not just a number, and a command that sends nothing to the agent must be the whole message.
func ParseCommand(message string) (Command, bool) {
	prose := markdown.Prose(message)
	var bare *Command
	for _, at := range commandWord().FindAllStringSubmatchIndex(prose, -1) {
		if at[2] >= 0 {
			if c, ok := newPhrase(message, prose, at[2]-1, at[3]+1).bracketed(); ok {
				return c, true
			}
		} else if bare == nil {
			if c, ok := newPhrase(message, prose, at[4], at[5]).bare(); ok {
				bare = &c
			}
		}
	}
	if bare == nil {
		return Command{}, false
	}
	return *bare, true
}

// A phrase is a command's word and tags, and the text on either side of them.
type phrase struct {
	Command
	message, before, after string
}

func newPhrase(message, prose string, start, end int) phrase {
	p := phrase{message: message, before: message[:start]}
	p.Verb = Verb(strings.ToLower(strings.Trim(message[start:end], "[]")))
	for len(p.Tags) == 0 || p.reads() {
		separators := " \t"
		if len(p.Tags) > 0 {
			separators += ","
		}
		rest := strings.TrimLeft(prose[end:], separators)
		tag := tagAt(rest)
		if tag == "" || len(rest) == len(prose[end:]) && prose[end-1] != ']' || len(p.Tags) > 0 && isNumber(tag) {
			break
		}
		p.Tags, end = append(p.Tags, tag), len(prose)-len(rest)+1+len(tag)
	}
	p.after = message[end:]
	return p
}

const punctuation = `.,;:!?)"'`

// tagAt returns the word after a leading #, without the punctuation that ends a clause.
func tagAt(text string) string {
	word, ok := strings.CutPrefix(text, "#")
	if !ok {
		return ""
	}
	if end := strings.IndexAny(word, " \t\r\n"+markdown.Hidden); end >= 0 {
		word = word[:end]
	}
	return strings.TrimRight(word, punctuation)
}

// isNumber also takes ranges and lists, such as 3-5 or 42's.
func isNumber(tag string) bool {
	return strings.Trim(strings.TrimSuffix(tag, "'s"), "0123456789-/,.#") == ""
}

func (p phrase) reads() bool { return p.Verb == VerbRead || p.Verb == VerbPull }

// rest closes the gap that the command leaves.
func (p phrase) rest() string {
	before, after := strings.TrimRight(p.before, " \t"), p.after
	if strings.TrimSpace(before) == "" || strings.HasSuffix(before, "\n") || strings.TrimRight(before, punctuation) != before {
		after = strings.TrimLeft(after, punctuation)
	}
	if strings.HasSuffix(before, "\n") {
		after = strings.TrimPrefix(strings.TrimLeft(after, " \t\r"), "\n")
	}
	return strings.TrimSpace(before + after)
}

func (p phrase) bracketed() (Command, bool) {
	switch p.Text = p.rest(); {
	case p.Verb == VerbInstruct:
		return Command{Verb: VerbInstruct}, !strings.HasPrefix(p.after, "(")
	case p.Verb == VerbLink:
		p.Text = strings.TrimSpace(p.after)
		return p.Command, len(p.Tags) > 0 && p.Text != ""
	}
	return p.Command, len(p.Tags) > 0
}

func (p phrase) bare() (Command, bool) {
	if len(p.Tags) == 0 || isNumber(p.Tags[0]) {
		return Command{}, false
	}
	switch p.Text = p.rest(); {
	case p.Verb == VerbSave, p.Verb == VerbAppend:
		return p.Command, true
	case p.reads() && p.Text != "":
		// The sentence may need its verb, so it is kept whole.
		p.Text, p.Tentative = p.message, true
		return p.Command, true
	case p.Verb == VerbLink:
		p.Text = strings.TrimSpace(p.after)
		isPath := len(strings.Fields(p.Text)) == 1 && p.Text[0] != '#' && strings.ContainsAny(strings.TrimRight(p.Text, punctuation), "./")
		return p.Command, isPath && strings.TrimSpace(p.before) == ""
	}
	// A question about a command is not one.
	return p.Command, p.Text == "" && (p.reads() || !strings.Contains(p.after, "?"))
}
