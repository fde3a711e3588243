package script

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

func (p *parser) seesArrow() bool {
	start := p.At
	defer func() { p.At = start }()
	if !p.Peek(1).Is("=>") {
		p.Take("async")
	}
	if p.Peek(0).Kind == tokens.Word {
		return p.Peek(1).Is("=>")
	}
	p.typeArguments()
	if !p.Take("(") {
		return false
	}
	if p.Take(":") {
		p.skipType()
	}
	return p.Sees("=>")
}

func (p *parser) arrow() *ir.Node {
	if !p.Peek(1).Is("=>") {
		p.Take("async")
	}
	return p.function("")
}

func (p *parser) namedFunction() *ir.Node {
	p.Take("*")
	return p.function(p.name().Text)
}

// function reads from the parameters to the end of the body, if there is one.
func (p *parser) function(name string) *ir.Node {
	params := ir.New(ir.List, "")
	var code []*ir.Node
	p.typeArguments()
	if p.Sees("(") {
		p.List(func() *ir.Node {
			param, setUp := p.parameter()
			code = append(code, setUp)
			if param.Text != "this" {
				params.Kids = append(params.Kids, param)
			}
			return nil
		})
	} else {
		params.Kids = append(params.Kids, ir.New(ir.Param, p.name().Text))
	}
	result := p.annotation()
	switch isArrow := p.Take("=>"); {
	case p.Sees("{"):
		code = append(code, p.block())
	case isArrow:
		code = append(code, ir.New(ir.Return, "", p.assignment()))
	}
	return ir.New(ir.Func, name, params, ir.Statements(ir.Group, code...), result)
}

// parameter also returns the code that takes it apart, or that makes it a field of the instance.
func (p *parser) parameter() (param, setUp *ir.Node) {
	p.decorators()
	start := p.At
	p.modifiers()
	isField := p.At > start
	takesRest := p.Take("...")
	name := p.pattern()
	switch {
	case !name.Is(ir.Name):
		whole := p.Temporary()
		setUp = p.Bind(name, whole)
		name = whole
	case isField:
		setUp = ir.New(ir.Assign, "", ir.Dot(ir.New(ir.Name, "this"), name.Text), name)
	}
	p.Take("?")
	param = ir.New(ir.Param, name.Text, p.annotation(), p.initialValue())
	if takesRest {
		param.Text = "*" + param.Text
	}
	return param, setUp
}

// modifiers passes the words before a name, and reports whether static is among them.
func (p *parser) modifiers() (isStatic bool) {
	for p.Sees("public", "private", "protected", "readonly", "static", "abstract", "override", "declare", "accessor", "async", "get", "set") {
		if next := p.Peek(1); next.Kind == 0 || (next.Kind == tokens.Mark && !next.Is("[", "*", "{")) {
			break
		}
		isStatic = p.Next().Text == "static" || isStatic
	}
	p.Take("*")
	return isStatic
}

func (p *parser) decorators() (all []*ir.Node) {
	for p.Take("@") {
		line := p.Peek(0).Line
		value := p.dottedName()
		p.typeArguments()
		if p.Sees("(") {
			value = p.call(value, line)
		}
		all = append(all, value)
	}
	return all
}

// class also notes a class that has only fields as a type: that is how NestJS describes its data.
func (p *parser) class(decorators []*ir.Node) *ir.Node {
	var name tokens.Token
	if !p.Sees("extends", "implements") {
		name = p.name()
	}
	bases := ir.New(ir.List, "")
	members := ir.New(ir.List, "")
	p.typeArguments()
	if p.Take("extends") {
		bases.Kids = append(bases.Kids, p.postfix(p.operand()))
		p.typeArguments()
	}
	for p.Take("implements", ",") {
		p.skipType()
	}
	var fields []string
	p.Inside(func() {
		if p.Take(";") {
			return
		}
		member, source := p.member()
		members.Kids = append(members.Kids, member)
		if source != "" {
			fields = append(fields, source)
		}
	})
	if len(fields) > 0 && len(fields) == len(members.Kids) {
		p.noteType(name, strings.Join(fields, "; "), 0.9)
	}
	return ir.New(ir.Class, name.Text, bases, members, ir.New(ir.List, "", decorators...))
}

// member also returns the name and type of a field of the instance.
func (p *parser) member() (member *ir.Node, source string) {
	decorators := p.decorators()
	isStatic := p.modifiers()
	if p.Sees("{") {
		return ir.New(ir.Field, "", p.block()), ""
	}
	start := p.At
	name, _ := p.key()
	p.Take("?", "!")
	if p.Sees("(", "<") {
		member = p.function(name.Text)
		member.Kids = append(member.Kids, decorators...)
		return member, ""
	}
	kind := p.annotation()
	source = strings.Replace(p.Source(start, p.At), "!:", ":", 1)
	value := p.initialValue()
	if isStatic {
		return ir.New(ir.Field, name.Text, value), ""
	}
	if value.Is(ir.Func) {
		source = ""
	}
	return ir.New(ir.Declare, name.Text, value, kind), source
}
