package script

import (
	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

func (p *parser) expression() *ir.Node {
	var earlier []*ir.Node
	for {
		value := p.assignment()
		if !p.Take(",") {
			return after(value, earlier...)
		}
		earlier = append(earlier, value)
	}
}

// after returns a value, with the effects of other expressions before it.
func after(value *ir.Node, others ...*ir.Node) *ir.Node {
	if effects := ir.Statements(ir.Block, others...); effects != nil {
		return ir.New(ir.Either, "", effects, value)
	}
	return value
}

func (p *parser) assignment() *ir.Node {
	return p.Nested(func() *ir.Node {
		if p.seesArrow() {
			return p.arrow()
		}
		left := p.binary(1)
		switch {
		case p.Take("?"):
			then := p.assignment()
			p.Take(":")
			return after(ir.New(ir.Either, "", then, p.assignment()), left)
		case p.Take("="):
			return ir.New(ir.Assign, "", left, p.assignment())
		case left.Is(ir.Name) && p.Take("+="):
			return ir.New(ir.Assign, "", left, ir.New(ir.Concat, "", left, p.assignment()))
		case p.Take("+=", "&&="):
			return ir.Statements(ir.Block, left, p.assignment())
		case p.Take("||=", "??="):
			return ir.New(ir.Assign, "", left, ir.New(ir.Either, "", left, p.assignment()))
		}
		return left
	})
}

// precedence tells apart only the operators whose values matter. It is 0 for what is no operator.
func precedence(t tokens.Token) int {
	switch {
	case t.Is("||", "??"):
		return 1
	case t.Is("&&"):
		return 2
	case t.Is("===", "==", "!==", "!=", "<", ">", "|", "&", "^", "in", "instanceof"):
		return 3
	case t.Is("+"):
		return 4
	case t.Is("-", "*", "/", "%", "**"):
		return 5
	}
	return 0
}

func (p *parser) binary(least int) *ir.Node {
	left := p.unary()
	for level := precedence(p.Peek(0)); level >= least; level = precedence(p.Peek(0)) {
		operator := p.Next()
		for operator.Is("<", ">") && p.Sees(operator.Text) {
			p.Next()
		}
		p.Take("=") // As in <= and *=.
		right := p.binary(level + 1)
		switch operator.Text {
		case "||", "??":
			left = ir.New(ir.Either, "", left, right)
		case "&&":
			left = after(right, left)
		case "===", "==":
			left = ir.Compare(left, right)
		case "+":
			left = ir.New(ir.Concat, "", left, right)
		default:
			left = ir.Statements(ir.Block, left, right)
		}
	}
	return left
}

func (p *parser) unary() *ir.Node {
	for keepsValue := true; ; {
		switch {
		case p.Take("!", "-", "+", "~", "++", "--", "typeof", "void", "delete", "throw"):
			keepsValue = false
		case p.Take("yield"):
			p.Take("*")
			if !p.More() || p.Sees(";") {
				return nil
			}
		case !p.Peek(1).Is(".") && p.Take("await", "new"), p.typeArguments():
		case keepsValue:
			return p.postfix(p.operand())
		default:
			return ir.Statements(ir.Block, p.postfix(p.operand()))
		}
	}
}

func (p *parser) operand() *ir.Node {
	if p.seesArrow() {
		return p.Nested(p.arrow)
	}
	return p.Nested(p.primary)
}

func (p *parser) postfix(value *ir.Node) *ir.Node {
	for line := 0; ; {
		switch next := p.Peek(0); {
		case p.Take(".", "?."):
			if name := p.name(); name.Text != "" {
				value = ir.Dot(value, name.Text)
				line = name.Line
			}
		case next.Is("("):
			value = p.call(value, max(line, next.Line))
		case next.Is("["):
			value = p.index(value)
		case next.Is(tokens.Template):
			value = ir.Statements(ir.Block, value, p.Template(p.expression))
		case next.Is("<") && p.callsWithTypes():
		case !next.First && p.Take("!", "++", "--"):
		case !next.First && p.Take("as", "satisfies"):
			p.skipType()
		default:
			return value
		}
	}
}

func (p *parser) index(owner *ir.Node) *ir.Node {
	if key := p.Peek(1); key.Kind == tokens.Opaque && p.Peek(2).Is("]") {
		p.Next()
		return ir.Dot(owner, key.Text)
	}
	return ir.New(ir.Index, "", append([]*ir.Node{owner}, p.List(p.assignment)...)...)
}

func (p *parser) call(callee *ir.Node, line int) *ir.Node {
	args := p.List(p.item)
	if callee.Is(ir.Name) && callee.Text == "require" && len(args) > 0 && args[0].Is(ir.String) {
		return ir.New(ir.Import, args[0].Text)
	}
	return ir.New(ir.Call, "", append([]*ir.Node{callee}, args...)...).At(line)
}

// item is an argument or an element of an array.
func (p *parser) item() *ir.Node {
	switch {
	case p.Sees(","):
		return nil
	case p.Take("..."):
		return ir.New(ir.Spread, "", p.assignment())
	}
	return p.assignment()
}

func (p *parser) primary() *ir.Node {
	switch next := p.Peek(0); {
	case next.Kind == tokens.String:
		return ir.Str(p.Next().Text)
	case next.Kind == tokens.Opaque, next.Is("null", "undefined"):
		p.Next()
	case next.Is(tokens.Template):
		return p.Template(p.expression)
	case next.Is("("):
		if all := p.List(p.expression); len(all) > 0 {
			return all[0]
		}
	case next.Is("["):
		return ir.New(ir.List, "", p.List(p.item)...)
	case next.Is("{"):
		p.objects++
		defer func() { p.objects-- }()
		return ir.New(ir.Object, "", append([]*ir.Node{nil}, p.List(p.property)...)...)
	case next.Is("function"), p.Peek(1).Is("function") && p.Take("async"):
		p.Next()
		return p.namedFunction()
	case p.Take("class"):
		return p.class(nil)
	case p.Take("import"):
		return ir.New(ir.Name, "require")
	case next.Kind == tokens.Word:
		return ir.New(ir.Name, p.Next().Text).At(next.Line)
	default:
		p.Unexpected()
	}
	return nil
}

func (p *parser) property() *ir.Node {
	if p.Take("...") {
		return ir.New(ir.Spread, "", p.assignment())
	}
	p.modifiers()
	start := p.At
	name, computed := p.key()
	var value, source *ir.Node
	switch {
	case p.Sees("(", "<"):
		value = p.function(name.Text)
	case p.Take(":"):
		start = p.At
		value = p.assignment()
	case p.Take("="): // A default in a pattern.
		value = ir.New(ir.Assign, "", ir.New(ir.Name, name.Text), p.assignment())
	default:
		value = ir.New(ir.Name, name.Text).At(name.Line)
	}
	if p.mayHaveSchemas && p.objects == 1 && !value.Is(ir.Func) {
		source = ir.New(ir.String, p.Source(start, p.At))
	}
	return ir.New(ir.Field, name.Text, value, source, computed)
}

// key reads the name of a property or a member.
func (p *parser) key() (name tokens.Token, computed *ir.Node) {
	if !p.Sees("[") {
		return p.Next(), nil
	}
	p.Inside(func() {
		computed = p.assignment()
		p.annotation()
	})
	return tokens.Token{}, computed
}
