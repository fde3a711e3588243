package script

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/tokens"
)

type lexer struct {
	tokens.Lexer
	// markup is nil in a file that cannot have JSX.
	markup *markup
}

func lex(text string, allowsMarkup bool) tokens.Cursor {
	l := lexer{Lexer: tokens.Lexer{Text: text}}
	if allowsMarkup {
		l.markup = &markup{text: text, patience: 4*len(text) + 1<<12}
	}
	if strings.HasPrefix(text, "#!") {
		l.SkipLine()
	}
	for l.Rest() != "" {
		l.token()
	}
	return l.Cursor()
}

func (l *lexer) token() {
	rest := l.Rest()
	switch c := rest[0]; {
	case c <= ' ':
		l.At++
		l.NewLine = l.NewLine || c == '\n'
	case strings.HasPrefix(rest, "//"):
		l.SkipLine()
	case strings.HasPrefix(rest, "/*"):
		comment, after, _ := strings.Cut(rest[2:], "*/")
		l.At = len(l.Text) - len(after)
		l.NewLine = l.NewLine || strings.Contains(comment, "\n")
	case c == '"' || c == '\'':
		l.quoted(rest)
	case c == '`':
		l.template()
	case c == '/' && l.wantsOperand():
		l.regexp(rest)
	case c == '<' && l.markup != nil && l.wantsOperand() && l.element():
	default:
		// Each < and > stands alone, since they may be the brackets of a type.
		l.Plain("=>", "===", "==", "!==", "!=", "...", "?.", "??=", "??", "||=", "||", "&&=", "&&", "++", "--", "+=", "**")
	}
}

// wantsOperand tells a regular expression from a division, and markup from a comparison.
func (l *lexer) wantsOperand() bool {
	switch last := l.Back(1); {
	case last.Kind == tokens.Word:
		return last.Is("return", "typeof", "case", "default", "in", "of", "else", "void", "await", "yield", "throw") && !l.Back(2).Is(".", "?.")
	case last.Is("}"):
		return l.NewLine
	case last.Is("!"): // In TypeScript it can follow a value.
		return strings.HasSuffix(l.Text[:l.At], "!")
	case last.Is("<"):
		return !strings.HasPrefix(l.Rest(), "<")
	default:
		return last.Kind == 0 || (last.Kind == tokens.Mark && !last.Is(")", "]", tokens.Template, "++", "--"))
	}
}

func (l *lexer) quoted(rest string) {
	end := 1
	for ; end < len(rest) && rest[end] != rest[0] && rest[end] != '\n'; end++ {
		if rest[end] == '\\' {
			end++
		}
	}
	if end >= len(rest) || rest[end] == '\n' {
		l.Emit(tokens.Opaque, "", min(end, len(rest)))
		l.Fail("a string is never closed")
		return
	}
	l.Emit(tokens.String, tokens.Unescape(rest[1:end]), end+1)
}

func (l *lexer) regexp(rest string) {
	end := 1
	for inClass := false; end < len(rest) && rest[end] != '\n' && (inClass || rest[end] != '/'); end++ {
		inClass = rest[end] == '[' || (inClass && rest[end] != ']')
		if rest[end] == '\\' {
			end++
		}
	}
	if end >= len(rest) || rest[end] == '\n' {
		l.Emit(tokens.Opaque, "", min(end, len(rest)))
		l.Fail("a regular expression is never closed")
		return
	}
	l.Emit(tokens.Opaque, "", end+1+tokens.WordLength(rest[end+1:]))
}

func (l *lexer) template() {
	l.Open(tokens.Template, tokens.Template, 1)
	for l.Rest() != "" {
		rest := l.Rest()
		end := 0
		for ; end < len(rest) && rest[end] != '`' && !strings.HasPrefix(rest[end:], "${"); end++ {
			if rest[end] == '\\' && end+1 < len(rest) {
				end++
			}
		}
		l.Emit(tokens.String, tokens.Unescape(rest[:end]), end)
		if strings.HasPrefix(rest[end:], "`") {
			l.Close(tokens.Template, 1)
			return
		}
		if end < len(rest) {
			l.braces(2)
		}
	}
}

// braces reads code from an opening brace of that length to its end.
func (l *lexer) braces(length int) {
	depth := l.Depth()
	for l.Open("{", "}", length); l.Depth() > depth && l.Rest() != ""; {
		l.token()
	}
}

// element emits JSX as one token, if that is what comes next.
func (l *lexer) element() bool {
	if l.markup.patience < 0 {
		return false
	}
	end, ok := l.markup.element(l.At)
	if ok {
		l.Emit(tokens.Opaque, "", end-l.At)
	} else {
		l.markup.patience -= end - l.At
	}
	return ok
}
