package keeper

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/rota-agents/rota/internal/base/markdown"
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
		{
			Verb:        VerbSave,
			Syntax:      "TEXT save #tag",
			Description: "Store the rest of the message under the tag, and send it to the agent too",
		},
		{
			Verb:        VerbAppend,
			Syntax:      "TEXT append #tag",
			Description: "Add the rest of the message to the note, and send it to the agent too",
		},
		{Verb: VerbUpdate, Syntax: "update #tag", Description: "Edit the note, or start it"},
		{Verb: VerbView, Syntax: "view #tag", Description: "Show the note"},
		{Verb: VerbRead, Syntax: "read #tag... [TEXT]", Description: "Hand the agent these notes and all below them"},
		{Verb: VerbPull, Syntax: "pull #tag... [TEXT]", Description: "The same as read"},
		{Verb: VerbDoc, Syntax: "doc #tag", Description: "Have a model write up the conversation, for you to review"},
		{Verb: VerbLink, Syntax: "link #tag PATH", Description: "Relate the note to a document"},
		{Verb: VerbDelete, Syntax: "delete #tag", Description: "Remove the note"},
		{Verb: VerbInstruct, Syntax: "[instruct]", Description: "List these commands"},
	}
}

// A Command is what a message asks of Keeper.
type Command struct {
	Verb Verb
	// Tags are as they were typed, without the #, and may be invalid. Only read and pull have several.
	Tags []string
	// Text is the rest of the message. For link it is the document.
	Text string
	// Tentative marks a read in the midst of prose. Unless such notes exist, it is just prose. See also [ParseLink].
	Tentative bool
	// Phrasing says whether to ask before a save, an append or a delete.
	Phrasing Phrasing
	// Another is the verb of a second command in brackets, which this one does not carry out.
	Another Verb
}

// commandWord matches a command's word at the start of a line or after a space, so that args[read] and
// autosave are not commands. In brackets it may follow anything but a name in ASCII, another bracket
// or an opening quotation mark.
var commandWord = sync.OnceValue(func() *regexp.Regexp {
	const verbs = `save|append|update|view|read|pull|doc|link|delete`
	return regexp.MustCompile(`(?i)(?:^|[^\w\]\\"'“‘]|\S["'])(\[(?:` + verbs + `|instruct)\])|(?:^|[\s\p{Zs}])(` + verbs + `)\b`)
})

// ParseCommand finds the command in a message that the user typed. Code and quotations hold none.
//
// Without brackets, a word counts only before a tag that is not just a number, and a command that
// sends nothing to the agent must be the whole message. Of several, one in brackets wins, then a
// save or append that starts or ends the message, then the first. Heed [Command.Phrasing] before
// you change a note.
func ParseCommand(message string) (Command, bool) {
	m := newTyped(strings.TrimPrefix(message, "\ufeff"))
	var best phrase
	var another Verb
	for _, at := range commandWord().FindAllStringSubmatchIndex(m.prose, -1) {
		// Only one of the two groups has matched, and the other's offsets are -1.
		p := m.phraseAt(max(at[2], at[4]), at[1])
		if p.rank == inBrackets && best.rank == inBrackets {
			another = p.verb
		}
		if p.rank > best.rank {
			best = p
		}
	}
	if best.rank == noCommand {
		return Command{}, false
	}
	command := m.command(best)
	command.Another = another
	return command, true
}

// ParseLink reads a message of one line as a link whose document does not look like a path, such as Makefile or
// a name with a space. [ParseCommand] finds no command in it. Unless that document exists, it is just prose.
func ParseLink(message string) (Command, bool) {
	m := newTyped(strings.TrimPrefix(message, "\ufeff"))
	end := m.first + len(VerbLink)
	if end > m.last || !strings.EqualFold(m.prose[m.first:end], string(VerbLink)) {
		return Command{}, false
	}
	p := m.phraseAt(m.first, end)
	document := m.document(p)
	if len(p.tags) == 0 || isNumber(p.tags[0]) || document == "" || strings.Contains(document, "\n") {
		return Command{}, false
	}
	return Command{Verb: VerbLink, Tags: p.tags, Text: document, Tentative: true}, true
}

// typed is a message as the user typed it, in text, and with its code masked, in prose.
type typed struct {
	text, prose string
	// first and last bound what is not white space.
	first, last int
}

func newTyped(text string) typed {
	first := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	last := len(strings.TrimRightFunc(text, unicode.IsSpace))
	return typed{text: text, prose: markdown.Prose(text), first: first, last: last}
}

// A rank says how plainly a phrase is meant as a command.
type rank int

const (
	noCommand rank = iota
	amidProse
	atEdge
	inBrackets
)

// A phrase is a command's word and tags.
type phrase struct {
	verb Verb
	tags []string
	rank rank
	// The tags stop at end, and the punctuation right after them at resume.
	start, end, resume int
}

// phraseAt returns the phrase of the command word between start and end. It looks only near the word, since a
// long message may have very many.
func (m typed) phraseAt(start, end int) phrase {
	// The pattern matches the Unicode long s as an s. Only upper-casing maps it the same way.
	p := phrase{verb: Verb(strings.ToLower(strings.ToUpper(strings.Trim(m.text[start:end], "[]")))), start: start, end: end}
	for separators := spaces; len(p.tags) == 0 || p.reads(); separators = spaces + "," {
		rest := strings.TrimLeft(m.prose[p.end:], separators)
		touching := len(rest) == len(m.prose[p.end:])
		if touching && m.prose[p.end-1] != ']' {
			break
		}
		tag := tagAt(rest)
		if tag == "" || (len(p.tags) > 0 && isNumber(tag)) {
			break
		}
		p.tags = append(p.tags, tag)
		p.end = len(m.prose) - len(rest) + 1 + len(tag)
	}
	p.resume = len(m.text) - len(strings.TrimLeft(m.text[p.end:], punctuation))
	p.rank = m.rank(p)
	return p
}

const (
	spaces      = " \t\u00a0"
	punctuation = `.,;:!?)"'`
)

// tagAt returns the word after a leading #, without the punctuation that ends a clause.
func tagAt(text string) string {
	word, ok := strings.CutPrefix(text, "#")
	if !ok {
		return ""
	}
	for i, r := range word {
		if unicode.IsSpace(r) || strings.HasPrefix(word[i:], markdown.Hidden) || strings.HasPrefix(word[i:], ",#") {
			return strings.TrimRight(word[:i], punctuation)
		}
	}
	return strings.TrimRight(word, punctuation)
}

// isNumber reports whether a tag is just a number. Ranges and lists count too, such as 3-5 or 42's.
func isNumber(tag string) bool {
	return strings.Trim(strings.TrimSuffix(tag, "'s"), "0123456789-/,.#") == ""
}

func (p phrase) reads() bool { return p.verb == VerbRead || p.verb == VerbPull }

func (p phrase) saves() bool { return p.verb == VerbSave || p.verb == VerbAppend }

func (m typed) rank(p phrase) rank {
	opens := p.start == m.first
	closes := p.resume >= m.last
	when := func(holds bool, r rank) rank {
		if holds {
			return r
		}
		return noCommand
	}
	switch {
	case p.verb == VerbInstruct:
		// A bracketed word that is followed by an address is a Markdown link.
		return when(!strings.HasPrefix(m.text[p.end:], "("), inBrackets)
	case len(p.tags) == 0:
		return noCommand
	case m.text[p.start] == '[':
		return inBrackets
	case isNumber(p.tags[0]):
		return noCommand
	case p.saves() && (opens || closes), p.reads() && opens && closes:
		return atEdge
	case p.saves(), p.reads():
		return amidProse
	case p.verb == VerbLink:
		return when(opens && isPath(m.document(p)), atEdge)
	}
	// A question about a command is not a command.
	return when(opens && closes && !strings.Contains(m.text[p.end:], "?"), atEdge)
}

func (m typed) document(p phrase) string { return strings.TrimSpace(m.text[p.resume:]) }

func isPath(text string) bool {
	return !strings.ContainsFunc(text, unicode.IsSpace) && !strings.HasPrefix(text, "#") &&
		strings.ContainsAny(strings.TrimRight(text, punctuation), "./")
}

func (m typed) command(p phrase) Command {
	switch {
	case p.verb == VerbInstruct:
		return Command{Verb: p.verb}
	case p.verb == VerbLink:
		return Command{Verb: p.verb, Tags: p.tags, Text: m.document(p)}
	case p.reads() && p.rank == amidProse:
		// The sentence may need its verb, so it is kept whole.
		return Command{Verb: p.verb, Tags: p.tags, Text: m.text, Tentative: true}
	}
	return Command{Verb: p.verb, Tags: p.tags, Text: m.without(p), Phrasing: m.phrasing(p)}
}

// without returns the message with the phrase cut out, and the gap closed.
func (m typed) without(p phrase) string {
	before := strings.TrimRight(m.text[:p.start], spaces)
	after := m.text[p.end:]
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	if startsLine || strings.TrimRight(before, punctuation) != before {
		after = m.text[p.resume:]
	}
	if startsLine {
		after = strings.TrimPrefix(strings.TrimLeft(after, spaces+"\r"), "\n")
	}
	whole := strings.TrimRightFunc(before+after, unicode.IsSpace)
	text := strings.TrimLeftFunc(whole, unicode.IsSpace)
	if !strings.Contains(text, "\n") {
		return text
	}
	// The first line keeps its indentation, as the others do.
	return whole[strings.LastIndexByte(whole[:len(whole)-len(text)], '\n')+1:]
}
