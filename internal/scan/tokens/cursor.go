package tokens

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/scan/ir"
)

// A Cursor reads tokens up to the end of the innermost bracket that it has entered.
type Cursor struct {
	// At is the index of the next token. A parser may set it back.
	At int

	text       string
	tokens     []Token
	end, depth int
	err        error
}

// Cursor ends the lexer's work.
func (l *Lexer) Cursor() Cursor {
	l.unwind(0)
	return Cursor{text: l.Text, tokens: l.tokens, end: len(l.tokens), err: l.err}
}

// Err returns the first fault in the source.
func (c *Cursor) Err() error { return c.err }

// More reports whether a token is left.
func (c *Cursor) More() bool { return c.At < c.end }

// Peek returns the token that comes n after the next.
func (c *Cursor) Peek(n int) Token {
	if c.At+n >= c.end {
		return Token{}
	}
	return c.tokens[c.At+n]
}

// Is reports whether the token is one of those words or marks.
func (t Token) Is(texts ...string) bool {
	return (t.Kind == Word || t.Kind == Mark) && slices.Contains(texts, t.Text)
}

// Sees reports whether the next token is one of those words or marks.
func (c *Cursor) Sees(texts ...string) bool { return c.Peek(0).Is(texts...) }

// Next returns the next token and moves on. It passes a bracket with all that is in it.
func (c *Cursor) Next() Token {
	t := c.Peek(0)
	c.At = min(max(c.At, t.closer)+1, c.end)
	return t
}

// Take moves on if the next token is one of those.
func (c *Cursor) Take(texts ...string) bool {
	found := c.Sees(texts...)
	if found {
		c.Next()
	}
	return found
}

// Unexpected notes a fault at the next token, and passes it.
func (c *Cursor) Unexpected() {
	if c.err == nil && len(c.tokens) > 0 {
		t := c.tokens[min(c.At, len(c.tokens)-1)]
		if t.Kind != Mark { // A string or a name could be a secret.
			t.Text = "text"
		}
		c.err = fmt.Errorf("line %d: unexpected %q", t.Line, t.Text)
	}
	c.Next()
}

// Repeat calls read until no token is left.
func (c *Cursor) Repeat(read func()) {
	for c.More() {
		before := c.At
		read()
		if c.At == before {
			c.Unexpected()
		}
	}
}

// Inside repeats read for the contents of the bracket that comes next.
func (c *Cursor) Inside(read func()) {
	closer := c.Peek(0).closer
	end := c.end
	if closer == 0 {
		c.Unexpected()
		return
	}
	c.At++
	c.end = min(closer, end)
	c.Repeat(read)
	c.At = min(closer+1, end)
	c.end = end
}

// List returns what read gives for each item in the bracket that comes next.
func (c *Cursor) List(read func() *ir.Node) (items []*ir.Node) {
	c.Inside(func() {
		items = append(items, read())
		if !c.Take(",") && c.More() {
			c.Unexpected()
		}
	})
	return items
}

// Nested calls read, unless the recursion is already deeper than real source goes.
func (c *Cursor) Nested(read func() *ir.Node) *ir.Node {
	if c.depth > 5*deepest {
		c.Unexpected()
		c.At = c.end
		return nil
	}
	c.depth++
	defer func() { c.depth-- }()
	return read()
}

// Template returns the Template that comes next. Read reads each expression in it.
func (c *Cursor) Template(read func() *ir.Node) *ir.Node {
	parts := []*ir.Node{ir.Str("")}
	c.Inside(func() {
		if c.Sees("{") {
			c.Inside(func() { parts = append(parts, read()) })
		} else {
			parts = append(parts, ir.Str(c.Next().Text))
		}
	})
	return ir.New(ir.Concat, "", parts...)
}

// Source returns the tokens from one index up to another, on one line and without comments.
func (c *Cursor) Source(from, to int) string {
	var out strings.Builder
	for i := from; i < to; i++ {
		t := c.tokens[i]
		if i > from {
			out.WriteString(c.gap(c.tokens[i-1], t))
		}
		if !t.Is(",", ";") || (i+1 < to && !c.tokens[i+1].Is(")", "]", "}")) {
			out.WriteString(strings.ReplaceAll(c.text[t.from:t.to], "\n", " "))
		}
	}
	return out.String()
}

func (c *Cursor) gap(before, after Token) string {
	switch {
	case before.to == after.from, before.Is("(", "[", "<") && before.Line < after.Line, after.Is(")", "]", ".", ",", ";"):
		return ""
	case after.First && (before.Kind != Mark || before.Is(")", "]", "}", ">", Template)) && (after.Kind != Mark || after.Is("[", "(")) &&
		!before.Is("extends") && !after.Is("extends", "else", "catch", "finally"):
		return "; "
	}
	return " "
}
