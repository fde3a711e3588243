package python

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/tokens"
)

// An indented block is a pair of brackets, and each statement ends with a mark.
const (
	indent    = "an indent"
	dedent    = "the end of a block"
	endOfLine = "the end of a line"
)

type lexer struct {
	tokens.Lexer
	// columns has the indentation of each open block.
	columns []int
}

func lex(text string) tokens.Cursor {
	l := lexer{Lexer: tokens.Lexer{Text: text}}
	for l.startLine(); l.Rest() != ""; {
		if l.Rest()[0] == '\n' && l.Depth() <= len(l.columns) {
			l.Emit(tokens.Mark, endOfLine, 1)
			l.startLine()
		} else {
			l.token()
		}
	}
	l.indentTo(0)
	return l.Cursor()
}

// startLine moves to the first token of a line that has one.
func (l *lexer) startLine() {
	for column := 0; l.Rest() != ""; l.At++ {
		switch l.Rest()[0] {
		case ' ', '\t':
			column++
		case '#':
			l.SkipLine()
			l.At--
		case '\n', '\f':
			column = 0
		default:
			l.indentTo(column)
			return
		}
	}
}

func (l *lexer) indentTo(column int) {
	for len(l.columns) > 0 && l.columns[len(l.columns)-1] > column {
		l.columns = l.columns[:len(l.columns)-1]
		l.Close(dedent, 0)
	}
	if column > 0 && (len(l.columns) == 0 || l.columns[len(l.columns)-1] < column) {
		l.columns = append(l.columns, column)
		l.Open(indent, dedent, 0)
	}
}

func (l *lexer) token() {
	rest := l.Rest()
	length := tokens.WordLength(rest)
	switch c := rest[0]; {
	case c <= ' ':
		l.At++
	case strings.HasPrefix(rest, "\\\n"):
		l.At += 2
	case c == '#':
		l.SkipLine()
	case length <= 2 && length < len(rest) && (rest[length] == '"' || rest[length] == '\'') && strings.Trim(rest[:length], "rRbBuUfFtT") == "":
		l.quoted(rest[:length], rest[length:])
	default:
		l.Plain("->", ":=", "==", "!=", "<=", ">=", "<<", ">>", "**", "//", "+=", "...")
	}
}

func (l *lexer) quoted(prefix, rest string) {
	quote := rest[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(rest, triple) {
		quote = triple
	}
	opening := len(prefix) + len(quote)
	isRaw := strings.ContainsAny(prefix, "rR")
	if strings.ContainsAny(prefix, "fFtT") {
		l.formatted(opening, quote, isRaw)
		return
	}
	body := rest[len(quote):]
	end := plainPart(body, quote, false)
	if !strings.HasPrefix(body[end:], quote) {
		l.Emit(tokens.Opaque, "", opening+end)
		l.Fail("a string is never closed")
		return
	}
	l.Emit(tokens.String, unescape(body[:end], isRaw), opening+end+len(quote))
}

func unescape(text string, isRaw bool) string {
	if isRaw {
		return text
	}
	return tokens.Unescape(text)
}

// plainPart returns the length of a string's text up to its end or its next expression.
func plainPart(text, quote string, hasFields bool) (end int) {
	for ; end < len(text); end++ {
		switch rest := text[end:]; {
		case hasFields && strings.HasPrefix(rest, `\{`):
		case rest[0] == '\\', hasFields && strings.HasPrefix(rest, "{{"):
			end++
		case strings.HasPrefix(rest, quote), rest[0] == '\n' && len(quote) == 1, hasFields && rest[0] == '{':
			return end
		}
	}
	return len(text)
}

func (l *lexer) formatted(opening int, quote string, isRaw bool) {
	l.Open(tokens.Template, tokens.Template, opening)
	for {
		end := plainPart(l.Rest(), quote, true)
		text := strings.ReplaceAll(strings.ReplaceAll(l.Rest()[:end], "{{", "{"), "}}", "}")
		l.Emit(tokens.String, unescape(text, isRaw), end)
		switch {
		case strings.HasPrefix(l.Rest(), "{"):
			l.field()
		case strings.HasPrefix(l.Rest(), quote):
			l.Close(tokens.Template, len(quote))
			return
		default:
			l.Fail("a string is never closed")
			l.Close(tokens.Template, 0)
			return
		}
	}
}

// field reads an expression in an f-string. A conversion or a format becomes part of its closing brace.
func (l *lexer) field() {
	depth := l.Depth()
	for l.Open("{", "}", 1); l.Depth() > depth && l.Rest() != ""; {
		rest := l.Rest()
		if l.Depth() > depth+1 || strings.IndexByte(":!=", rest[0]) < 0 || (rest[0] != ':' && strings.HasPrefix(rest[1:], "=")) {
			l.token()
			continue
		}
		end := 0
		for open := 1; open > 0 && end < len(rest); end++ {
			open += strings.Count(rest[end:end+1], "{") - strings.Count(rest[end:end+1], "}")
		}
		l.Close("}", end)
	}
}
