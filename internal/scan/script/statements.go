package script

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

func (p *parser) block() *ir.Node {
	outer := p.hoisted
	p.hoisted = nil
	p.blocks++
	var code []*ir.Node
	p.Inside(func() { code = append(code, p.statement()) })
	p.blocks--
	code = append(p.hoisted, code...)
	p.hoisted = outer
	return ir.Statements(ir.Block, code...)
}

func (p *parser) statement() *ir.Node {
	code := p.Nested(p.bareStatement)
	p.Take(";")
	return code
}

// bareStatement keeps every branch, since any of them may be taken.
func (p *parser) bareStatement() *ir.Node {
	decorators := p.decorators()
	switch {
	case p.Sees(";") || !p.More():
	case p.Sees("{"):
		return p.block()
	case p.Sees("export"):
		return p.exports(decorators)
	case p.seesDeclaration():
		code, _ := p.declaration(decorators)
		return code
	case !p.Peek(1).Is("(", ".") && p.Take("import"):
		p.imports()
	case p.Take("if"):
		condition := p.primary()
		then := p.statement()
		if p.Take("else") {
			return ir.Branch(condition, then, p.statement())
		}
		return ir.Branch(condition, then, nil)
	case p.Take("for"):
		return p.loop()
	case p.Take("switch"):
		return p.cases()
	case p.Take("while"):
		return ir.Statements(ir.Block, p.primary(), p.statement())
	case p.Take("catch"):
		if p.Sees("(") {
			p.Next()
		}
	case p.Take("try", "finally", "do"): // What follows is a statement of its own.
	case p.Take("return"):
		if p.More() && !p.Peek(0).First && !p.Sees(";") {
			return ir.New(ir.Return, "", p.expression())
		}
	case p.Peek(0).Kind == tokens.Word && p.Peek(1).Is(":"): // A label.
		p.At += 2
	case p.Take("break", "continue"):
	default:
		return p.expression()
	}
	return nil
}

func (p *parser) seesDeclaration() bool {
	next := p.Peek(1)
	named := next.Kind == tokens.Word && !next.First && !next.Is("in", "of", "instanceof", "as")
	return p.Sees("const", "var", "function", "class", "@") || (p.Sees("let") && (next.Kind == tokens.Word || next.Is("{", "["))) ||
		(p.Sees("async") && next.Is("function")) || (p.Sees("global") && next.Is("{")) ||
		(named && p.Sees("type", "interface", "enum", "namespace", "module", "declare", "abstract", "using")) ||
		(p.Sees("module") && next.Kind == tokens.String)
}

// declaration also returns the names that it declares.
func (p *parser) declaration(decorators []*ir.Node) (code *ir.Node, names []string) {
	decorators = append(decorators, p.decorators()...)
	p.Take("declare")
	if !p.Take("abstract", "async") && p.Peek(1).Is("enum") {
		p.Take("const")
	}
	switch {
	case p.Take("const", "let", "var", "using"):
		code = p.variables()
		return code, declared(code, nil)
	case p.Take("function"):
		fn := p.namedFunction()
		p.hoisted = append(p.hoisted, ir.New(ir.Declare, fn.Text, fn))
		return nil, []string{fn.Text}
	case p.Take("class"):
		class := p.class(decorators)
		return ir.New(ir.Declare, class.Text, class), []string{class.Text}
	case p.Take("enum"):
		code = p.enum()
		return code, []string{code.Text}
	case p.Sees("type", "interface"):
		return nil, []string{p.typeDeclaration()}
	case p.Take("import"):
		p.imports()
	case p.Take("namespace", "module", "global"):
		for p.More() && !p.Sees("{", ";") {
			p.Next()
		}
		if p.Sees("{") {
			return p.block(), nil
		}
	default:
		p.Unexpected()
	}
	return nil, nil
}

func declared(code *ir.Node, names []string) []string {
	if code.Is(ir.Declare) && !strings.HasPrefix(code.Text, "#") {
		return append(names, code.Text)
	}
	if code.Is(ir.Group) {
		for _, kid := range code.Kids {
			names = declared(kid, names)
		}
	}
	return names
}

func (p *parser) variables() *ir.Node {
	var code []*ir.Node
	for more := true; more; more = p.Take(",") {
		pattern := p.pattern()
		p.Take("!")
		kind := p.annotation()
		declaration := p.Bind(pattern, p.initialValue())
		if declaration.Is(ir.Declare) {
			declaration.Kids = append(declaration.Kids, kind)
		}
		code = append(code, declaration)
	}
	return ir.Statements(ir.Group, code...)
}

func (p *parser) pattern() *ir.Node {
	if p.Sees("{", "[") {
		return p.primary()
	}
	name := p.name()
	return ir.New(ir.Name, name.Text).At(name.Line)
}

func (p *parser) initialValue() *ir.Node {
	if p.Take("=") {
		return p.assignment()
	}
	return nil
}

func (p *parser) loop() *ir.Node {
	p.Take("await")
	var head []*ir.Node
	var pattern, collection *ir.Node
	p.Inside(func() {
		start := p.At
		p.Take("const", "let", "var")
		if pattern == nil && len(head) == 0 {
			first := p.pattern()
			if p.Take("of", "in") {
				pattern = first
				collection = p.expression()
				return
			}
		}
		p.At = start
		head = append(head, p.statement())
	})
	if pattern != nil {
		return p.Each(pattern, collection, p.statement())
	}
	return ir.Statements(ir.Block, append(head, p.statement())...)
}

func (p *parser) cases() *ir.Node {
	subject := p.primary()
	var cases ir.Cases
	var options []*ir.Node
	p.Inside(func() {
		if p.Take("case") {
			options = append(options, p.expression())
		}
		if p.Take("default") {
			options = nil
		}
		if p.Take(":") && p.Sees("case", "default") {
			return
		}
		var body []*ir.Node
		for p.More() && !p.Sees("case", "default") {
			before := p.At
			body = append(body, p.statement())
			if p.At == before {
				p.Unexpected()
			}
		}
		cases = append(cases, ir.Case{Options: options, Body: ir.Statements(ir.Group, body...)})
		options = nil
	})
	return cases.On(subject)
}
