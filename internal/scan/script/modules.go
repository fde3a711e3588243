package script

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

// A specifier is "name as alias" in an import or an export. The name * is the whole module.
type specifier struct {
	name, alias string
	line        int
}

// clause reads what follows import or export, and returns the module if one is named.
func (p *parser) clause() (names []specifier, module *ir.Node) {
	one := func() *ir.Node {
		if p.Sees("type") && p.Peek(1).Kind == tokens.Word && !p.Peek(1).Is("as") {
			p.Next()
		}
		t := p.Next()
		s := specifier{name: t.Text, alias: t.Text, line: t.Line}
		if p.Take("as") {
			s.alias = p.Next().Text
		}
		names = append(names, s)
		return nil
	}
	if p.Sees("type") && !p.Peek(1).Is("from", ",", "=") {
		p.Next()
	}
	if p.Peek(0).Kind == tokens.Word {
		names = append(names, specifier{name: "default", alias: p.Next().Text})
		p.Take(",")
	}
	switch {
	case p.Sees("{"):
		p.List(one)
	case p.Sees("*"):
		one()
	}
	if p.Take("=") {
		return names, p.expression()
	}
	if p.Take("from") || (len(names) == 0 && p.Peek(0).Kind == tokens.String) {
		module = ir.New(ir.Import, p.Next().Text)
	}
	if p.Peek(1).Is("{") && p.Take("with", "assert") {
		p.Next()
	}
	return names, module
}

func (s specifier) of(module *ir.Node) *ir.Node {
	if s.name == "*" {
		return module
	}
	return ir.Dot(module, s.name)
}

func (p *parser) imports() {
	names, module := p.clause()
	for _, s := range names {
		p.hoisted = append(p.hoisted, ir.New(ir.Lazy, s.alias, s.of(module)))
	}
}

func (p *parser) exports(decorators []*ir.Node) *ir.Node {
	line := p.Next().Line
	switch {
	case p.Take("="):
		return ir.New(ir.Assign, "", ir.Dot(ir.New(ir.Name, "module"), "exports"), p.expression())
	case p.Take("as"): // export as namespace N
		p.Next()
		p.Next()
		return nil
	case p.Sees("{", "*") || (p.Sees("type") && p.Peek(1).Is("{", "*")):
		return p.exportList()
	case p.Take("default"):
		return p.exportDefault(decorators, line)
	}
	declaration, names := p.declaration(decorators)
	code := []*ir.Node{declaration}
	for _, name := range names {
		code = append(code, p.export(name, name, line))
	}
	return ir.Statements(ir.Group, code...)
}

func (p *parser) exportDefault(decorators []*ir.Node, line int) *ir.Node {
	if p.seesDeclaration() {
		code, names := p.declaration(decorators)
		return ir.Statements(ir.Group, code, p.export(strings.Join(names, ""), "default", line))
	}
	name := p.Temporary().Text
	return ir.New(ir.Group, "", ir.New(ir.Declare, name, p.expression()), p.export(name, "default", line))
}

func (p *parser) exportList() *ir.Node {
	names, module := p.clause()
	code := make([]*ir.Node, len(names))
	for i, s := range names {
		if module == nil {
			code[i] = p.export(s.name, s.alias, s.line)
		} else {
			code[i] = ir.New(ir.Export, s.alias, s.of(module)).At(s.line)
		}
	}
	return ir.Statements(ir.Group, code...)
}

func (p *parser) export(inner, outer string, line int) *ir.Node {
	if p.blocks > 0 { // It belongs to a namespace.
		return nil
	}
	p.exported[inner] = outer
	return ir.New(ir.Export, outer, ir.New(ir.Name, inner)).At(line)
}
