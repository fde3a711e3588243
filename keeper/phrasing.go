package keeper

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Phrasing says how surely a save, an append or a delete is meant as a command.
type Phrasing int

const (
	// Sure is a command in brackets, and any other than save, append and delete.
	Sure Phrasing = iota
	// AtEdge starts or ends its message. It is a command, but ask before it replaces or deletes a note.
	AtEdge
	// InQuestion starts or ends a message that is a question. Ask before it changes a note.
	InQuestion
	// MidSentence has text on both sides. Ask before it changes a note.
	MidSentence
)

func (m typed) phrasing(p phrase) Phrasing {
	switch {
	case p.verb == VerbDelete && p.rank != inBrackets:
		return AtEdge
	case !p.saves() || p.rank == inBrackets:
		return Sure
	case p.rank == amidProse:
		return MidSentence
	case m.isQuestion(p):
		return InQuestion
	}
	return AtEdge
}

// isQuestion judges the message by its last sentence, apart from the phrase at its edge.
func (m typed) isQuestion(p phrase) bool {
	if strings.ContainsAny(m.text[p.end:p.resume], questionMarks) || endsInQuestionMark(m.prose) {
		return true
	}
	rest := m.prose[:p.start]
	if p.start == m.first {
		rest = m.prose[p.resume:]
	}
	if endsInQuestionMark(rest) {
		return true
	}
	sentences := sentenceEnd().Split(strings.TrimSpace(rest), -1)
	return questionOpening().MatchString(sentences[len(sentences)-1])
}

const questionMarks = "?？؟"

func endsInQuestionMark(text string) bool {
	words := strings.TrimRightFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.ContainsAny(text[len(words):], questionMarks)
}

var sentenceEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[.!?]\s+|\n\s*\n`) })

// questionOpening matches the word order of an English question, since people often leave out its mark.
// "How to deploy" and "Do the tests first" do not have it.
var questionOpening = sync.OnceValue(func() *regexp.Regexp {
	const (
		not      = `(?:n?['’]t|not)?`
		auxVerb  = `(?:am|is|are|was|were|does|did|has|can|could|will|won|would|shall|should)` + not
		anyVerb  = `(?:` + auxVerb + `|(?:do|have)` + not + `)`
		person   = `(?:i|you|we|they)`
		subject  = `(?:` + person + `|he|she|it|this|that|there|the|my|our|your|anyone|someone)`
		question = `(?:why|how|what|when|where|who)(?:['’]s|\s+` + anyVerb + `)` +
			`|which\s+\w+\s+` + anyVerb + `|why\s+not|how\s+(?:many|much|long|often|come|about)|what\s+(?:if|about|happens)` +
			`|` + auxVerb + `\s+` + subject + `|` + anyVerb + `\s+` + person
	)
	return regexp.MustCompile(`(?i)(?:^|[,:]\s+)(?:(?:and|but|so)\s+)?(?:` + question + `)\b`)
})
