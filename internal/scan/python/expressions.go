package python

import (
	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

// expressions reads one, or a tuple without its parentheses.
func (p *parser) expressions() *ir.Node { return p.tuple(p.item) }

func (p *parser) tuple(read func() *ir.Node) *ir.Node {
	first := read()
	if !p.Sees(",") {
		return first
	}
	all := ir.New(ir.List, "", first)
	for p.Take(",") && !p.seesEnd() && !p.Sees("=", ":", "in") {
		all.Kids = append(all.Kids, read())
	}
	return all
}

// targets reads what a loop assigns, and the word in.
func (p *parser) targets() *ir.Node {
	pattern := p.tuple(func() *ir.Node {
		p.Take("*")
		return p.unary()
	})
	p.Take("in")
	return pattern
}

// item is an expression that may be starred, be given a name, or start a comprehension.
func (p *parser) item() *ir.Node {
	if p.Sees("*", "**") {
		return ir.New(ir.Spread, p.Next().Text, p.expression())
	}
	value := p.expression()
	if p.Take("as") {
		return p.Bind(p.unary(), value)
	}
	return value
}

// comprehension returns the value alone, unless loops follow. What they collect is unknown.
func (p *parser) comprehension(value *ir.Node) *ir.Node {
	p.Take("async")
	if !p.Take("for") {
		return value
	}
	pattern := p.targets()
	collection := p.binary(1)
	for p.Take("if") {
		p.binary(1)
	}
	return p.Each(pattern, collection, p.Nested(func() *ir.Node { return p.comprehension(value) }))
}

func (p *parser) expression() *ir.Node {
	return p.Nested(func() *ir.Node {
		switch {
		case p.Take("lambda"):
			return p.lambda()
		case p.Take("yield"):
			p.Take("from")
			if p.seesEnd() {
				return nil
			}
			return ir.Statements(ir.Block, p.expressions())
		}
		value := p.binary(1)
		switch {
		case p.Take(":="):
			return ir.New(ir.Assign, "", value, p.expression())
		case p.Take("if"):
			p.binary(1)
			p.Take("else")
			return ir.New(ir.Either, "", value, p.expression())
		}
		return value
	})
}

// precedence tells apart only the operators whose values matter. It is 0 for what is no operator.
func precedence(t tokens.Token) int {
	switch {
	case t.Is("or", "and"):
		return 1
	case t.Is("==", "!=", "<", ">", "<=", ">=", "in", "is", "not", "|", "&", "^", "<<", ">>"):
		return 2
	case t.Is("+"):
		return 3
	case t.Is("-", "*", "/", "//", "%", "**", "@"):
		return 4
	}
	return 0
}

func (p *parser) binary(least int) *ir.Node {
	left := p.unary()
	for level := precedence(p.Peek(0)); level >= least; level = precedence(p.Peek(0)) {
		operator := p.Next()
		p.Take("in", "=") // As in "not in" and *=.
		right := p.binary(level + 1)
		switch operator.Text {
		case "or", "|": // The second is for types.
			left = ir.New(ir.Either, "", left, right)
		case "==":
			left = ir.Compare(left, right)
		case "+":
			left = ir.New(ir.Concat, "", left, right)
		case "%":
			left = ir.New(ir.Call, "", ir.Dot(left, "__mod__"), right)
		default:
			left = ir.Statements(ir.Block, left, right)
		}
	}
	return left
}

func (p *parser) unary() *ir.Node {
	for keepsValue := true; ; {
		switch {
		case p.Take("not", "-", "+", "~"):
			keepsValue = false
		case p.Take("await"):
		case p.Sees("lambda", "yield"):
			return p.expression()
		case keepsValue:
			return p.postfix(p.primary())
		default:
			return ir.Statements(ir.Block, p.postfix(p.primary()))
		}
	}
}

func (p *parser) postfix(value *ir.Node) *ir.Node {
	for {
		switch next := p.Peek(0); {
		case p.Take("."):
			value = ir.Dot(value, p.Next().Text)
		case next.Is("("):
			value = ir.New(ir.Call, "", append([]*ir.Node{value}, p.List(p.argument)...)...).At(next.Line)
		case next.Is("["):
			var parts []*ir.Node
			p.Inside(func() {
				if p.Take(":", ",") {
					parts = append(parts, nil)
				} else {
					parts = append(parts, p.comprehension(p.item()))
				}
			})
			value = ir.New(ir.Index, "", append([]*ir.Node{value}, parts...)...)
		default:
			return value
		}
	}
}

func (p *parser) argument() *ir.Node {
	if name := p.Peek(0); name.Kind == tokens.Word && p.Peek(1).Is("=") {
		p.At += 2
		return ir.New(ir.Field, name.Text, p.expression())
	}
	return p.comprehension(p.item())
}

func (p *parser) primary() *ir.Node {
	switch next := p.Peek(0); {
	case next.Kind == tokens.String, next.Is(tokens.Template):
		return p.text()
	case next.Kind == tokens.Opaque, next.Is("..."):
		p.Next()
	case next.Kind == tokens.Word:
		return ir.New(ir.Name, p.Next().Text).At(next.Line)
	case next.Is("(", "[", "{"):
		return p.collection()
	default:
		p.Unexpected()
	}
	return nil
}

// text joins strings that follow each other.
func (p *parser) text() *ir.Node {
	var parts []*ir.Node
	for p.Peek(0).Kind == tokens.String || p.Sees(tokens.Template) {
		if p.Sees(tokens.Template) {
			parts = append(parts, p.Template(func() *ir.Node { return p.comprehension(p.expressions()) }))
		} else {
			parts = append(parts, ir.Str(p.Next().Text))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return ir.New(ir.Concat, "", parts...)
}

// collection reads a tuple, a list, a set, a dictionary, or an expression in parentheses.
func (p *parser) collection() *ir.Node {
	opener := p.Peek(0)
	isDictionary := opener.Is("{") && p.Peek(1).Is("}", "**")
	isTuple := false
	items := p.List(func() *ir.Node {
		item := p.item()
		if p.Take(":") {
			item = ir.New(ir.Field, "", p.expression(), nil, item)
			isDictionary = true
		}
		isTuple = isTuple || p.Sees(",")
		return p.comprehension(item)
	})
	switch {
	case len(items) == 1 && (items[0].Is(ir.Loop) || (opener.Is("(") && !isTuple)):
		return items[0]
	case isDictionary:
		return ir.New(ir.Object, "", append([]*ir.Node{nil}, items...)...)
	}
	return ir.New(ir.List, "", items...)
}
