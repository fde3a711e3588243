// Package tokens is what the parsers of TypeScript and Python share: a list of tokens whose brackets
// are paired beforehand. A parser that loses its way inside a pair carries on behind it.
package tokens

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is a sort of token. The zero kind is what a Cursor sees at its end.
type Kind uint8

const (
	// Word is a name or a keyword.
	Word Kind = iota + 1
	// String has its value for a text. It is also a plain part of a Template.
	String
	// Mark is an operator or a bracket.
	Mark
	// Opaque is a number, a regular expression or markup.
	Opaque
)

// Template is the bracket on both sides of a string with expressions in it. Those are in braces.
const Template = "`"

// deepest bounds the recursion of lexers.
const deepest = 200

// A Token is a piece of source. Comments make none.
type Token struct {
	Kind Kind
	// First is set if a line end that can end a statement comes before.
	First bool
	Text  string
	Line  int

	from, to int
	// closer is the index of the token that closes a bracket, or 0.
	closer int
}

// A Lexer collects the tokens that a language's rules find.
type Lexer struct {
	Text string
	// At is the offset of what is not yet read.
	At int
	// NewLine becomes the next token's First.
	NewLine bool

	tokens []Token
	open   []bracket
	// lines is the number of line ends before the offset counted.
	lines, counted int
	err            error
}

type bracket struct {
	index  int
	closer string
}

// Rest returns what is not yet read.
func (l *Lexer) Rest() string { return l.Text[l.At:] }

// Depth returns the number of open brackets.
func (l *Lexer) Depth() int { return len(l.open) }

// Back returns the n-th token from the end, where 1 is the last.
func (l *Lexer) Back(n int) Token {
	if n > len(l.tokens) {
		return Token{}
	}
	return l.tokens[len(l.tokens)-n]
}

// Emit makes a token of the next bytes.
func (l *Lexer) Emit(kind Kind, text string, length int) {
	l.lines += strings.Count(l.Text[l.counted:l.At], "\n")
	from := l.At
	l.counted = from
	l.At = from + length
	l.tokens = append(l.tokens, Token{Kind: kind, First: l.NewLine, Text: text, Line: l.lines + 1, from: from, to: l.At})
	l.NewLine = false
}

// Open emits an opening bracket.
func (l *Lexer) Open(opener, closer string, length int) {
	l.open = append(l.open, bracket{index: len(l.tokens), closer: closer})
	l.Emit(Mark, opener, length)
	if len(l.open) > deepest {
		l.Fail("brackets are nested too deeply")
		l.At = len(l.Text)
	}
}

// Close emits a closing bracket, which also closes any that were left open inside it.
func (l *Lexer) Close(closer string, length int) {
	i := len(l.open) - 1
	for i >= 0 && l.open[i].closer != closer {
		i--
	}
	l.Emit(Mark, closer, length)
	if i < 0 {
		l.Fail("unexpected " + closer)
		return
	}
	l.unwind(i + 1)
	l.tokens[l.open[i].index].closer = len(l.tokens) - 1
	l.open = l.open[:i]
}

// unwind gives up on the brackets from that depth on.
func (l *Lexer) unwind(depth int) {
	for _, b := range slices.Backward(l.open[depth:]) {
		opener := &l.tokens[b.index]
		opener.closer = len(l.tokens)
		if l.err == nil {
			l.err = fmt.Errorf("line %d: %s is never closed", opener.Line, opener.Text)
		}
	}
}

// Fail notes a fault on the line of the last token, if it is the first.
func (l *Lexer) Fail(reason string) {
	if l.err == nil {
		l.err = fmt.Errorf("line %d: %s", l.lines+1, reason)
	}
}

// SkipLine moves to the next line end.
func (l *Lexer) SkipLine() {
	line, _, _ := strings.Cut(l.Rest(), "\n")
	l.At += len(line)
}

// Plain emits a word, a number, a bracket, the first of the operators that fits, or else one byte.
func (l *Lexer) Plain(operators ...string) {
	rest := l.Rest()
	length := WordLength(rest)
	switch c := rest[0]; {
	case (c >= '0' && c <= '9') || (c == '.' && len(rest) > 1 && rest[1] >= '0' && rest[1] <= '9'):
		if strings.HasPrefix(rest[length:], ".") {
			length += 1 + WordLength(rest[length+1:])
		}
		l.Emit(Opaque, rest[:length], length)
	case length > 0:
		l.Emit(Word, rest[:length], length)
	case c == '(' || c == '[' || c == '{':
		i := strings.IndexByte("([{", c)
		l.Open(rest[:1], ")]}"[i:i+1], 1)
	case c == ')' || c == ']' || c == '}':
		l.Close(rest[:1], 1)
	default:
		mark := rest[:1]
		if i := slices.IndexFunc(operators, func(op string) bool { return op[0] == c && strings.HasPrefix(rest, op) }); i >= 0 {
			mark = operators[i]
		}
		l.Emit(Mark, mark, len(mark))
	}
}

// WordLength returns the length of the name that starts the text. Whatever is not ASCII is a letter.
func WordLength(text string) int {
	for i := range len(text) {
		c := text[i]
		if letter := (c|0x20 >= 'a' && c|0x20 <= 'z') || c >= 0x80; !letter && (c < '0' || c > '9') && c != '_' && c != '$' && (c != '#' || i > 0) {
			return i
		}
	}
	return len(text)
}

// Unescape resolves the escapes that can occur in a path, and leaves the others as they are.
func Unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte("\\/'\"`$", text[i+1]) >= 0 {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
